"""Times several loaders on one job, taking turns, so that a noisy machine slows them all alike."""

import contextlib
import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.jobs import OURS
from benchmarks.loaders import Task
from benchmarks.process import LoaderError, LoaderProcess

EPOCHS = "first", "later"
WARM_UP_PASSES = 3
"""For minddata, whose `auto` takes a few seconds to choose and start processes. A peer gets one."""
PASSES_BEFORE_LATER = 20
"""Where processes gain little, `auto` starts them only after some 13 s. Later epochs are timed after that."""


@dataclass
class Result:
    version: str = ""
    rates: dict[str, list[float]] = field(default_factory=lambda: {epoch: [] for epoch in EPOCHS})
    """Images per second in each round."""
    peak_bytes: int = 0
    parent_seconds: float = 0
    children_seconds: float = 0
    """CPU time in the later epochs' rounds."""
    error: str | None = None

    def rate(self, epoch: str) -> float:
        return statistics.median(self.rates[epoch])


def passes_in_an_epoch(rounds: int) -> int:
    """One more than the first epoch's turns may take, so that none of them prefetches from the second."""
    return WARM_UP_PASSES + rounds + 1


def race(
    tasks: dict[str, Task], pythons: dict[str, str], rounds: int, seconds: float, scratch: Path
) -> dict[str, Result]:
    """A loader that fails drops out with its error, and the others go on."""
    results = {name: Result() for name in tasks}
    running: dict[str, LoaderProcess] = {}

    @contextlib.contextmanager
    def turn(name: str) -> Iterator[LoaderProcess]:
        try:
            yield running[name]
        except LoaderError as error:
            results[name].error = str(error)
            running.pop(name).close()

    def most_at_first_sight(task: Task) -> float:
        """Only minddata keeps anything from one epoch for the next, so only its passes must stay inside the first."""
        return task.images // task.batch_size // passes_in_an_epoch(rounds) if task.loader == OURS else math.inf

    def take_rounds(epoch: str) -> None:
        for number in range(rounds):
            for name in list(running)[:: -1 if number % 2 else 1]:  # Each finds the caches as another left them.
                with turn(name) as process:
                    most = most_at_first_sight(process.task) if epoch == "first" else math.inf
                    results[name].rates[epoch].append(process.time_pass(seconds, most))

    try:
        for name, task in tasks.items():
            running[name] = LoaderProcess(task, pythons[task.loader], scratch)
        for name in list(running):
            with turn(name) as process:
                results[name].version = process.wait_until_ready()
        for name in list(running):
            with turn(name) as process:
                passes = WARM_UP_PASSES if process.task.loader == OURS else 1
                process.warm_up(passes * seconds, 1, passes * most_at_first_sight(process.task))
        take_rounds("first")
        for name in [name for name in running if tasks[name].loader == OURS]:
            with turn(name) as process:
                process.warm_up(0, process.task.images // process.task.batch_size - sum(process.passes()))
                process.warm_up(PASSES_BEFORE_LATER * seconds, 1)
        before = {name: process.cpu_seconds() for name, process in running.items()}
        take_rounds("later")
        for name, process in running.items():
            result, (parent, children) = results[name], process.cpu_seconds()
            result.parent_seconds, result.children_seconds = parent - before[name][0], children - before[name][1]
            result.peak_bytes = process.peak_bytes
    finally:
        for process in running.values():
            process.close()
    return results
