"""Times several loaders on one job, taking turns, so that a noisy machine slows them all alike."""

import contextlib
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.loaders import Task
from benchmarks.process import LoaderError, LoaderProcess

EPOCHS = "first", "later"
UNTIMED_PASSES = 2, 2
"""Before each epoch's rounds: to warm up, and then to get past the first epoch's end and all that was prefetched."""


@dataclass
class Result:
    version: str = ""
    rates: dict[str, list[float]] = field(default_factory=lambda: {epoch: [] for epoch in EPOCHS})
    """Images per second in each round."""
    peak_bytes: int = 0
    error: str | None = None

    def rate(self, epoch: str) -> float:
        return statistics.median(self.rates[epoch])


def passes_in_an_epoch(rounds: int) -> int:
    return sum(UNTIMED_PASSES) + rounds


def race(tasks: dict[str, Task], pythons: dict[str, str], rounds: int, scratch: Path) -> dict[str, Result]:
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

    try:
        for name, task in tasks.items():
            running[name] = LoaderProcess(task, pythons[task.loader], scratch)
        for name in list(running):
            with turn(name) as process:
                results[name].version = process.wait_until_ready()
        for epoch, untimed in zip(EPOCHS, UNTIMED_PASSES, strict=True):
            for name in list(running):
                with turn(name) as process:
                    for _ in range(untimed):
                        process.warm_up()
            for number in range(rounds):
                for name in list(running)[:: -1 if number % 2 else 1]:  # Each finds the caches as another left them.
                    with turn(name) as process:
                        results[name].rates[epoch].append(process.time_pass())
                        results[name].peak_bytes = process.peak_bytes
    finally:
        for process in running.values():
            process.close()
    return results
