"""Where the time goes."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar, TypeVarTuple

from minddata.core.forks import Lock

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")

PAINTING = "pointwise ops, flips and pads"


@dataclass
class Profile:
    """The seconds that each stage took, summed over the workers, for `samples` samples in `seconds` on the clock."""

    workers: int
    samples: int = 0
    seconds: float = 0.0
    stages: dict[str, float] = field(default_factory=dict)

    @property
    def bottleneck(self) -> str | None:
        """The stage that took longest."""
        return max(self.stages, key=self.stages.__getitem__, default=None)

    def __str__(self) -> str:
        total = sum(self.stages.values())
        if not (total and self.samples):
            return "No sample was timed."
        width = max(map(len, [*self.stages, "stage"]))
        lines = [f"{'stage':<{width}}  µs/sample  share"]
        for name, seconds in self.stages.items():
            lines.append(f"{name:<{width}}  {seconds / self.samples * 1e6:9,.0f}  {seconds / total:5.0%}")
        busy = min(total / self.seconds / self.workers, 1)
        rate = f"{self.samples:,} samples at {self.samples / self.seconds:,.0f} a second"
        lines.append(f"{rate}, with {self.workers} worker(s) busy {busy:.0%} of the time.")
        lines.append(f"Bottleneck: {self.bottleneck}.")
        return "\n".join(lines)


class _Clock(threading.local):
    inner = 0
    """The time of the stages that ran inside the current one."""


_clock = _Clock()
_laps: Counter[str] | None = None
_laps_lock = Lock()


@contextmanager
def recording(workers: int) -> Iterator[Profile]:
    """Time every stage that runs in this process. The caller counts the profile's `samples`."""
    global _laps
    profile, start = Profile(workers), time.perf_counter()
    _laps = laps = Counter[str]()
    try:
        yield profile
    finally:
        _laps = None
        profile.seconds = time.perf_counter() - start
        profile.stages = {name: nanoseconds / 1e9 for name, nanoseconds in laps.items()}


def is_recording() -> bool:
    return _laps is not None


def timed(stage: str, function: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    """Call the function. While recording, its time goes to `stage`, less that of the stages inside it."""
    if _laps is None:
        return function(*arguments)
    outer, _clock.inner = _clock.inner, 0
    start = time.perf_counter_ns()
    try:
        return function(*arguments)
    finally:
        inner, _clock.inner = _clock.inner, outer + _clock.inner
        add(stage, time.perf_counter_ns() - start - inner)


def add(stage: str, nanoseconds: int) -> None:
    """Add time to `stage` that was measured without `timed`, such as inside a kernel."""
    if (laps := _laps) is not None and nanoseconds:
        with _laps_lock:
            laps[stage] += nanoseconds
        _clock.inner += nanoseconds
