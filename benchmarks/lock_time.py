"""Time under the interpreter lock per image on the train job: python -m benchmarks.lock_time

One worker runs tiny images. A first pass gives the CPU time of the whole process. A second one times the calls that
release the lock: the kernels, and opening, reading and closing the file. The rest is under the lock.
"""

import os
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import cv2
import numpy as np

import minddata as md
from minddata import vision
from minddata.kernels import paint
from minddata.kernels.jpeg import entry
from minddata.kernels.resize import linear

IMAGES, SIDE, ROUNDS = 2000, 16, 21
WITHOUT_THE_LOCK = [
    *((os, name) for name in ("open", "fstat", "read", "close")),
    *((kernel, "_call") for kernel in (entry.decode, linear.resize_linear, paint._paint)),
]


def train_job(folder: Path) -> md.Dataset:
    md.config.set_optimize("always")
    md.config.set_num_parallel_workers(1)
    ops = [
        vision.Decode(),
        vision.RandomResizedCrop(SIDE // 2),
        vision.RandomHorizontalFlip(),
        vision.Normalize([124, 116, 104], [58, 57, 57]),
        vision.HWC2CHW(),
    ]
    return md.ImageFolderDataset(folder).map(ops).batch(100)


def whole_pass(data: md.Dataset) -> float:
    start = time.process_time()
    for _ in data:
        pass
    return time.process_time() - start


def outside_the_lock(data: md.Dataset) -> float:
    laps = []

    def timed(function):
        def call(*arguments):
            start = time.perf_counter()
            result = function(*arguments)
            laps.append(time.perf_counter() - start)
            return result

        return call

    with ExitStack() as patches:
        for owner, name in WITHOUT_THE_LOCK:
            patches.enter_context(mock.patch.object(owner, name, timed(getattr(owner, name))))
        whole_pass(data)
    return sum(laps)


def main() -> None:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        for number in range(IMAGES):
            cv2.imwrite(f"{name}/{number}.jpg", rng.integers(0, 256, (SIDE, SIDE, 3), np.uint8))
        data = train_job(Path(name))
        whole_pass(data)
        rounds = np.array([(whole_pass(data), outside_the_lock(data)) for _ in range(ROUNDS)]) / IMAGES * 1e6
    for title, times in {"In all": rounds[:, 0], "Under the lock": rounds[:, 0] - rounds[:, 1]}.items():
        low, middle, high = statistics.quantiles(times)
        print(f"{title}: {middle:.0f} µs an image (the middle half of the rounds: {low:.0f} to {high:.0f})")


if __name__ == "__main__":
    main()
