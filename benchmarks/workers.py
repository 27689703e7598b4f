"""How many cores a pipeline can use: python -m benchmarks.workers PHOTOS [--jobs JOB ...] [--workers N ...]

With processes, only the parent's share of the work is not spread over the cores. So the workers' CPU time over the
parent's is about the most cores that they can keep busy. Each setting has a process of its own, and the settings of a
job take turns. All figures are of later epochs.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np
import psutil

import minddata as md
from minddata import vision

BATCH_SIZE, OBJECTS, ONE_BAD_IN = 32, 7, 200
IMAGES = {"many": 6400, "some bad": 6400, "photos": 800, "png": 800, "polygons": 400}
"""By the kind of files. An epoch takes a second or two."""
SECONDS_TO_WARM, SECONDS_A_ROUND, ROUNDS = 5, 1, 5
TO_FLOATS = [vision.Normalize([124, 116, 104], [58, 57, 57]), vision.HWC2CHW()]
FLIP = vision.RandomHorizontalFlip()


def train(folder):
    ops = [vision.Decode(), vision.RandomResizedCrop(224), FLIP, *TO_FLOATS]
    return md.ImageFolderDataset(folder).map(ops).batch(BATCH_SIZE)


def skip(folder):
    md.config.set_error_samples_mode("skip")
    return train(folder)


def timm(folder):
    ops = [vision.Decode(to_pil=True), vision.RandomResizedCrop(224, interpolation="bicubic"), FLIP]
    ops += [vision.TimmRandAugment("rand-m9-mstd0.5-inc1"), *TO_FLOATS, vision.RandomErasing(0.25, value="random")]
    return md.ImageFolderDataset(folder).map(ops).batch(BATCH_SIZE)


def dino(folder):
    def view(size, scale):
        jitter = md.transforms.RandomApply([vision.RandomColorAdjust(0.4, 0.4, 0.2, 0.1)], 0.8)
        blur = md.transforms.RandomApply([vision.RandomGaussianBlur()], 0.5)
        return [vision.RandomResizedCrop(size, scale), FLIP, jitter, vision.RandomGrayscale(0.2), blur, *TO_FLOATS]

    views = vision.Views([view(224, (0.4, 1))] * 2 + [view(96, (0.05, 0.4))] * 6)
    names = [f"view{number}" for number in range(8)]
    return md.ImageFolderDataset(folder).map([vision.Decode(to_pil=True), views], "image", names).batch(BATCH_SIZE)


def mosaic(folder):
    source = md.YoloDataset(folder / "data.yaml")
    ops = [vision.RandomColorAdjust(0.4, saturation=0.7, hue=0.015), FLIP, vision.HWC2CHW()]
    if hasattr(source, "mixup"):
        return source.mosaic(640, scale=(0.5, 1.5), translate=0.1).augment(ops).batch(16, ragged=True)
    # In release 0.1.0, which --release runs, the affine is an op of its own.
    affine = vision.RandomAffine(0, (-0.1, 0.1) * 2, (0.5, 1.5), resample="bilinear", fill_value=114)
    return source.mosaic(640).augment([affine, *ops]).batch(16, ragged=True)


def instances(folder):
    data = md.YoloDataset(folder / "data.yaml", task="segment")
    return data.augment([vision.RandomResizedCrop(640), FLIP, vision.HWC2CHW()]).batch(16, ragged=True)


def cifar(folder):
    pixels = np.random.default_rng(0).integers(0, 256, (50_000, 32, 32, 3), np.uint8)
    data = md.NumpySlicesDataset((pixels, np.arange(len(pixels)) % 10), ["image", "label"])
    return data.map([vision.RandomCrop(32, 4), FLIP, *TO_FLOATS]).batch(128)


JOBS = {
    "train": (train, "many"),
    "skip": (skip, "some bad"),
    "png": (train, "png"),
    "timm": (timm, "photos"),
    "dino": (dino, "photos"),
    "mosaic": (mosaic, "polygons"),
    "instances": (instances, "polygons"),
    "cifar": (cifar, "photos"),
}
"""Each one's pipeline, and the files that it reads."""


def make_files(kind, originals, folder):
    from benchmarks import photos

    photos.copy(originals, IMAGES[kind], folder)
    files = sorted((folder / "images").iterdir())
    for file in files[::ONE_BAD_IN] if kind == "some bad" else ():
        file.write_text("<html>")
    for file in files if kind == "png" else ():
        cv2.imwrite(str(file.with_suffix(".png")), cv2.imread(str(file)))
        file.unlink()
    if kind == "polygons":
        (folder / "data.yaml").write_text(f"train: images\nnc: {OBJECTS}\n")
        (folder / "labels").mkdir()
        for file in files:
            image = cv2.imread(str(file))
            cv2.imwrite(str(file), cv2.resize(image, None, fx=(scale := 640 / max(image.shape)), fy=scale))
            (folder / "labels" / f"{file.stem}.txt").write_text(polygons(random.Random(file.name)))


def polygons(rng):
    turns, lines = np.exp(2j * np.pi * np.arange(20) / 20), []
    for label in range(OBJECTS):
        points = complex(rng.uniform(0.25, 0.75), rng.uniform(0.25, 0.75)) + rng.uniform(0.03, 0.25) * turns
        lines.append(f"{label} {' '.join(f'{point.real:.5f} {point.imag:.5f}' for point in points)}\n")
    return "".join(lines)


def epochs(data, seconds):
    """Whole epochs for at least so long. Returns the images a second, and the workers' CPU time over the parent's."""

    def cpu_times():
        return np.array([time.process_time(), sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())])

    images, start, cpu_start = 0, time.perf_counter(), cpu_times()
    while time.perf_counter() - start < seconds:
        images += sum(len(batch[0]) for batch in data)
    parent, workers = cpu_times() - cpu_start
    return images / (time.perf_counter() - start), workers / parent


def serve(job, folder, kind, workers):
    """One round for each line of input. The first only warms up."""
    md.config.set_optimize("always")
    md.config.set_num_parallel_workers(int(workers))
    if kind != "release":
        md.config.set_worker_kind(kind)
    data = JOBS[job][0](Path(folder))
    for number, _ in enumerate(sys.stdin):
        print(*epochs(data, SECONDS_A_ROUND if number else SECONDS_TO_WARM), flush=True)


def measured(job, folder, settings, release):
    """For each (kind, workers): the rate and the ratio of CPU times in each round."""
    with ExitStack() as stack:
        servers = {}
        for kind, workers in settings:
            path = release if kind == "release" else Path(__file__).parents[1]
            command = [sys.executable, "-P", __file__, "--serve", job, folder, kind, str(workers)]
            server = subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(path)}, stdin=-1, stdout=-1)
            servers[kind, workers] = stack.enter_context(server)
        rounds = {setting: [] for setting in settings}
        for _ in range(1 + ROUNDS):
            for setting, server in servers.items():
                os.write(server.stdin.fileno(), b"\n")
                rounds[setting].append(tuple(map(float, server.stdout.readline().split())))
    return {setting: np.array(figures[1:]) for setting, figures in rounds.items()}


def main():
    from benchmarks import photos

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--kinds", nargs="+", default=["threads", "processes", "auto"])
    parser.add_argument("--workers", nargs="+", type=int, default=[2])
    parser.add_argument("--release", type=Path, help="a checkout of the version to compare with")
    options = parser.parse_args()
    kinds = ["release"] * bool(options.release) + options.kinds
    settings = [(kind, workers) for workers in options.workers for kind in kinds]
    print("| Job | Workers | Images/s | Times the first | Workers' CPU over the parent's |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for job in options.jobs:
            if not (folder := Path(scratch, JOBS[job][1])).exists():
                make_files(folder.name, photos.find(options.photos), folder)
            results = measured(job, folder, settings, options.release)
            for (kind, workers), figures in results.items():
                rate, share = np.median(figures, axis=0)
                ratio = statistics.median(figures[:, 0] / results[settings[0]][:, 0])
                print(f"| {job} | {workers}, {kind} | {rate:,.0f} | {ratio:.2f} | {share:.0f} |", flush=True)


if __name__ == "__main__":
    serve(*sys.argv[2:]) if sys.argv[1:2] == ["--serve"] else main()
