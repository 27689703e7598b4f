"""Time under the interpreter lock per image on the train job: python -m benchmarks.lock_time

The images are tiny and one worker runs them, so nearly all CPU time is Python's. The system calls and kernels, which
release the lock, are counted too, so the figure is an upper bound.
"""

import statistics
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

import minddata as md
from minddata import vision

IMAGES, SIDE, ROUNDS = 4000, 16, 9


def microseconds_per_image(folder: Path) -> list[float]:
    md.config.set_optimize("always")
    md.config.set_num_parallel_workers(1)
    ops = [
        vision.Decode(),
        vision.RandomResizedCrop(SIDE // 2),
        vision.RandomHorizontalFlip(),
        vision.Normalize([124, 116, 104], [58, 57, 57]),
        vision.HWC2CHW(),
    ]
    data = md.ImageFolderDataset(folder).map(ops).batch(100)
    rounds = []
    for _ in range(ROUNDS + 1):
        start = time.process_time()
        images = sum(len(labels) for _, labels in data)
        rounds.append((time.process_time() - start) / images * 1e6)
    return rounds[1:]


def main() -> None:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        for number in range(IMAGES):
            cv2.imwrite(f"{name}/{number}.jpg", rng.integers(0, 256, (SIDE, SIDE, 3), np.uint8))
        rounds = microseconds_per_image(Path(name))
    print(f"At most {statistics.median(rounds):.0f} µs an image (rounds from {min(rounds):.0f} to {max(rounds):.0f})")


if __name__ == "__main__":
    main()
