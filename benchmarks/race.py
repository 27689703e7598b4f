"""Times several loaders on one job, taking turns, so that a noisy machine slows them all alike."""

import contextlib
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.loaders import Task
from benchmarks.process import LoaderError, LoaderProcess


@dataclass
class Result:
    version: str = ""
    rates: list[float] = field(default_factory=list)  # images per second in each round
    peak_bytes: int = 0
    error: str | None = None

    @property
    def rate(self) -> float:
        return statistics.median(self.rates)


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
        for name in list(running):
            with turn(name) as process:
                process.warm_up()
        for _ in range(rounds):
            for name in list(running):
                with turn(name) as process:
                    results[name].rates.append(process.time_pass())
                    results[name].peak_bytes = process.peak_bytes
    finally:
        for process in running.values():
            process.close()
    return results
