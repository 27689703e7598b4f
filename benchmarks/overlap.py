"""How well loading overlaps with a training step: python -m benchmarks.overlap PHOTOS [--torch] [--release FOLDER]

One worker loads batches of the train job, and the loop's step is made to take as long as loading a batch does. With a
core for each, full overlap would make an epoch take as long as the slower of the two alone. The first figure is that
time over the time that it took, so 50% is no overlap. It moves with the machine's speed from one epoch to the next.
The second does not: it is the CPU time of the busier side over the time of that same epoch. The step is pure Python
or, with `--torch`, many small PyTorch ops.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

BATCH_SIZE, BATCHES, ROUNDS = 50, 80, 7


def ours(folder, kind):
    import minddata as md
    from minddata import vision

    md.config.set_optimize("always")
    md.config.set_num_parallel_workers(1)
    if kind != "release":
        md.config.set_worker_kind(kind)
    ops = [vision.Decode(), vision.RandomResizedCrop(224), vision.RandomHorizontalFlip()]
    ops += [vision.Normalize([124, 116, 104], [58, 57, 57]), vision.HWC2CHW()]
    return md.ImageFolderDataset(folder).map(ops).batch(BATCH_SIZE)


def dataloader(folder):
    import torch
    from torchvision import datasets, io
    from torchvision.transforms import v2

    ops = [v2.RandomResizedCrop(224, antialias=False), v2.RandomHorizontalFlip(), v2.ToDtype(torch.float32)]
    ops.append(v2.Normalize([124, 116, 104], [58, 57, 57]))
    files = datasets.ImageFolder(folder, v2.Compose(ops), loader=lambda path: io.decode_image(path, "RGB"))
    return torch.utils.data.DataLoader(files, BATCH_SIZE, shuffle=True, num_workers=1, persistent_workers=True)


def python_step(size):
    total = 0
    for number in range(size):
        total += number


def torch_step(size):
    import torch

    torch.set_num_threads(1)
    x = torch.ones(16, 16)
    for _ in range(size):
        x = torch.relu(x @ x) * 0.01


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def clocks():
    """The time, this thread's CPU time, and that of all other threads and processes."""
    children = sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())
    return np.array([time.perf_counter(), time.thread_time(), time.process_time() - time.thread_time() + children])


def epoch(data, step, size):
    """The `clocks` from the third batch on, so that starting the loader does not count."""
    batches = iter(data)
    for _ in range(2):
        next(batches)
        step(size)
    start = clocks()
    for _ in batches:
        step(size)
    return clocks() - start


def measure(data, step):
    epoch(data, step, 0)
    for _ in range(ROUNDS):
        loading = epoch(data, step, 0)[0]
        size = int(2000 * loading / (BATCHES - 2) / min(seconds(step, 2000) for _ in range(20)))
        size = int(size * loading / epoch(range(BATCHES), step, size)[0])
        (both, *busy), stepping = epoch(data, step, size), epoch(range(BATCHES), step, size)[0]
        alone = max(stepping, (loading + epoch(data, step, 0)[0]) / 2)
        yield alone / both, max(busy) / both, (BATCHES - 2) * BATCH_SIZE / both


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--torch", action="store_true", help="a PyTorch step, and a DataLoader beside us")
    parser.add_argument("--kinds", nargs="+", default=["threads", "processes", "auto"])
    parser.add_argument("--release", type=Path, help="a checkout of the version to compare with")
    parser.add_argument("--under", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.under:
        data = dataloader(options.photos) if options.under == "DataLoader" else ours(options.photos, options.under)
        *shares, rates = zip(*measure(data, torch_step if options.torch else python_step), strict=True)
        for low, middle, high in map(statistics.quantiles, shares):
            print(f"{middle:.0%} (the middle half: {low:.0%} to {high:.0%}), ", end="")
        print(f"{statistics.median(rates):,.0f} images/s")
        return
    from benchmarks import photos

    loaders = [(kind, Path(__file__).parents[1]) for kind in options.kinds]
    loaders += [("release", options.release)] * bool(options.release)
    loaders += [("DataLoader", "")] * options.torch
    with tempfile.TemporaryDirectory() as folder:
        photos.copy(photos.find(options.photos), BATCH_SIZE * BATCHES, Path(folder))
        for name, checkout in loaders:
            print(f"{name}: ", end="", flush=True)
            command = [sys.executable, "-P", __file__, folder, "--under", name, *["--torch"] * options.torch]
            subprocess.run(command, env=os.environ | {"PYTHONPATH": str(checkout)}, check=True)


if __name__ == "__main__":
    main()
