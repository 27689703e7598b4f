"""minddata, through its public API. Each pipeline also runs on release 0.1.0."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

import minddata as md
from benchmarks.loaders import ERASING_PROB, HUE, JITTER, MEAN, SHORT_SIDE, SIZE, STD, TIMM_POLICY, Recipe, Task
from minddata import vision

VERSION = md.__version__
FLIP = vision.RandomHorizontalFlip()
TO_FLOATS = [vision.Normalize(MEAN, STD), vision.HWC2CHW()]
PIL_TO_FLOATS = [vision.ToTensor(), vision.Normalize(np.divide(MEAN, 255), np.divide(STD, 255), is_hwc=False)]


def ops_of(recipe: Recipe) -> list[Any]:
    if recipe.augment == "timm":
        return [
            vision.Decode(to_pil=True),
            vision.RandomResizedCrop(SIZE, interpolation="bicubic", rules="torchvision"),
            FLIP,
            vision.TimmRandAugment(TIMM_POLICY, "bicubic", [round(level) for level in MEAN]),
            *PIL_TO_FLOATS,
            vision.RandomErasing(ERASING_PROB, (0.02, 1 / 3), (0.3, 1 / 0.3), "random", rules="torchvision"),
        ]
    ops: list[Any] = [vision.Decode(draft=recipe.draft)]
    if recipe.train:
        ops += [vision.RandomResizedCrop(SIZE), FLIP]
    else:
        interpolation = vision.Inter.BICUBIC if recipe.bicubic else vision.Inter.LINEAR
        ops += [vision.Resize(SHORT_SIDE, interpolation, antialias=recipe.antialias), vision.CenterCrop(SIZE)]
    if recipe.augment == "jitter":
        ops.append(vision.RandomColorAdjust(JITTER, JITTER, JITTER, HUE))
    if recipe.augment == "randaugment":
        ops.append(vision.RandAugment())
    return ops + TO_FLOATS


def batches(task: Task) -> Iterator[Any]:
    if task.recipe.cifar:
        pixels = np.random.default_rng(0).integers(0, 256, (task.images, 32, 32, 3), np.uint8)
        data = md.NumpySlicesDataset((pixels, np.arange(len(pixels)) % 10), ["image", "label"])
        data = data.map([vision.RandomCrop(32, 4), FLIP, *TO_FLOATS])
    else:
        data = md.ImageFolderDataset(task.folder, shuffle=False).map(ops_of(task.recipe), "image")
    return epochs(data.batch(task.batch_size), task)


def epochs(data: md.Dataset, task: Task) -> Iterator[Any]:
    md.config.set_optimize("always")
    md.config.set_num_parallel_workers(task.workers)
    if task.worker_kind:
        md.config.set_worker_kind(task.worker_kind)
    if task.recipe.skip:
        md.config.set_error_samples_mode("skip")
    return (tuple(batch) for _ in itertools.count() for batch in data)
