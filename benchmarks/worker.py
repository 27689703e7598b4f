"""Runs one loader: `python -m benchmarks.worker TASK_FILE`. After each pass it stops itself.

The file `pass` then says how long the next one is to be, and `batches` lists how many each took.
"""

import importlib
import os
import pickle
import signal
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.loaders import Task


def images_of(batch: Any, view: int = 0) -> Any:
    return batch[view] if isinstance(batch, tuple) else batch


def check(images: Any, size: int, task: Task) -> None:
    """Refuse a loader that does other work than the rest."""
    array, shape = np.asarray(images), (task.batch_size, 3, size, size)
    dtype = "float32" if task.recipe.normalizes else "uint8"
    if (array.shape, array.dtype) != (shape, dtype) or not array.flags.c_contiguous:
        raise SystemExit(f"expected a contiguous {dtype} batch of {shape}, but got {array.dtype} {array.shape}")
    low, high = np.percentile(array, [1, 99])  # Erasing paints a few values beyond black and white.
    if task.recipe.normalizes and not -2.2 < low < high < 2.7:
        raise SystemExit(f"expected normalized values, but they run from {low} to {high}")


def take_a_pass(batches: Iterator[Any], task: Task, seconds: float, least: int, most: float) -> int:
    """Take from `least` to `most` batches, for so many seconds, and the same number for each worker."""
    taken, end = 0, time.perf_counter() + seconds
    while taken < most and (taken < least or taken % task.workers or time.perf_counter() < end):
        if len(images_of(next(batches))) != task.batch_size:
            raise SystemExit("got a short batch")
        taken += 1
    return taken


def main(task_file: Path) -> None:
    task: Task = pickle.loads(task_file.read_bytes())
    if hasattr(os, "sched_setaffinity"):  # Some loaders start more threads than they are given workers.
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: task.cores])
    loader = importlib.import_module(f"benchmarks.{task.recipe.package}.{task.loader}")
    task_file.with_name("version").write_text(loader.VERSION)
    batches = loader.batches(task)
    first = next(batches)
    for view, size in enumerate(task.recipe.sizes):
        check(images_of(first, view), size, task)
    del first
    while True:
        os.kill(os.getpid(), signal.SIGSTOP)
        taken = take_a_pass(batches, task, *pickle.loads(task_file.with_name("pass").read_bytes()))
        with task_file.with_name("batches").open("a") as counts:  # Replacing a file's content would wait for the disk.
            print(taken, file=counts)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
