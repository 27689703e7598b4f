"""minddata, through its public API."""

from collections.abc import Iterator
from typing import Any

import minddata as md
from benchmarks.loaders import HUE, JITTER, MEAN, SHORT_SIDE, SIZE, STD, Task
from minddata import vision

VERSION = md.__version__


def batches(task: Task) -> Iterator[Any]:
    md.config.set_optimize("always")
    md.config.set_num_parallel_workers(task.workers)
    recipe = task.recipe
    ops: list[Any] = [vision.Decode(draft=recipe.draft)]
    if recipe.train:
        ops += [vision.RandomResizedCrop(SIZE), vision.RandomHorizontalFlip()]
    else:
        interpolation = vision.Inter.BICUBIC if recipe.bicubic else vision.Inter.LINEAR
        ops += [vision.Resize(SHORT_SIDE, interpolation, antialias=recipe.antialias), vision.CenterCrop(SIZE)]
    if recipe.augment == "jitter":
        ops.append(vision.RandomColorAdjust(JITTER, JITTER, JITTER, HUE))
    if recipe.augment == "randaugment":
        ops.append(vision.RandAugment())
    ops += [vision.Normalize(MEAN, STD), vision.HWC2CHW()]
    data = md.ImageFolderDataset(task.folder, shuffle=False).map(ops, "image").batch(task.batch_size)
    while True:
        for images, _ in data:
            yield images
