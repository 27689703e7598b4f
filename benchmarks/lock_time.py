"""Time under the interpreter lock per image on the train job: python -m benchmarks.lock_time [--release FOLDER]

One worker runs tiny images of the shapes that photos have. From the CPU time of the whole process go the calls that
release the lock (the kernels, and opening, reading and closing a file), and the cost of timing those.
With `--release`, a checkout of another version takes turns with this one.
"""

import argparse
import gc
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import cv2
import numpy as np

IMAGES, EPOCHS, ROUNDS = 4000, 3, 15
SIDES = 24, 37


def train_job(folder: str):
    import minddata as md
    from minddata import vision

    md.config.set_optimize("always")
    md.config.set_num_parallel_workers(1)
    ops = [
        vision.Decode(),
        vision.RandomResizedCrop(8),
        vision.RandomHorizontalFlip(),
        vision.Normalize([124, 116, 104], [58, 57, 57]),
        vision.HWC2CHW(),
    ]
    return md.ImageFolderDataset(folder).map(ops).repeat(EPOCHS).batch(100)


def whole_pass(data) -> float:
    start = time.process_time()
    for _ in data:
        pass
    return time.process_time() - start


def timed(function, laps: list[float]):
    def call(*arguments):
        start = time.thread_time()
        result = function(*arguments)
        laps.append(time.thread_time() - start)
        return result

    return call


def under_the_lock(data, kernels: list) -> float:
    laps, empty_laps = [], []
    with ExitStack() as patches:
        for owner, name in [*((os, name) for name in ("open", "fstat", "read", "close")), *kernels]:
            patches.enter_context(mock.patch.object(owner, name, timed(getattr(owner, name), laps)))
        seconds = whole_pass(data)
    nothing, start = timed(int, empty_laps), time.process_time()
    for _ in laps:
        nothing()
    return seconds - sum(laps) - (time.process_time() - start - sum(empty_laps))


def serve(folder: str) -> None:
    """One round for each line of input."""
    whole_pass(data := train_job(folder))
    kernels = [found for found in gc.get_objects() if type(found).__name__ == "Kernel"]
    without_the_lock = [(kernel, "_call") for kernel in kernels if not kernel.keeps_lock]
    for _ in sys.stdin:
        print(under_the_lock(data, without_the_lock) / IMAGES / EPOCHS * 1e6, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", type=Path, help="a checkout of the version to compare with")
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        return serve(options.serve)
    checkouts = {"this checkout": Path(__file__).parents[1]} | ({"release": options.release} if options.release else {})
    rng, rounds = np.random.default_rng(0), {name: [] for name in checkouts}
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        for number in range(IMAGES):
            cv2.imwrite(f"{folder}/{number}.jpg", rng.integers(0, 256, (*rng.integers(*SIDES, 2), 3), np.uint8))
        command, pipes = [sys.executable, "-P", __file__, "--serve", folder], dict.fromkeys(["stdin", "stdout"], -1)
        servers = {
            name: stack.enter_context(subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(path)}, **pipes))
            for name, path in checkouts.items()
        }
        for _ in range(ROUNDS):
            for name, server in servers.items():
                os.write(server.stdin.fileno(), b"\n")
                rounds[name].append(float(server.stdout.readline()))
    if options.release:
        rounds["ratio"] = np.divide(rounds["this checkout"], rounds["release"])
    for name, values in rounds.items():
        low, middle, high = statistics.quantiles(values)
        unit = "" if name == "ratio" else " µs an image under the lock"
        print(f"{name}: {middle:.3g}{unit} (the middle half of the rounds: {low:.3g} to {high:.3g})")
    return None


if __name__ == "__main__":
    main()
