"""MindSpore's own C++ ops. For training it decodes only the crop."""

from collections.abc import Iterator
from typing import Any

import mindspore
from mindspore import dataset as ds
from mindspore.dataset import vision

from benchmarks.loaders import HUE, JITTER, MEAN, SHORT_SIDE, SIZE, STD, Task

VERSION = mindspore.__version__


def batches(task: Task) -> Iterator[Any]:
    ds.config.set_num_parallel_workers(task.workers)
    recipe = task.recipe
    if recipe.train:
        ops = [vision.RandomCropDecodeResize(SIZE), vision.RandomHorizontalFlip()]
    else:
        ops = [vision.Decode(), vision.Resize(SHORT_SIDE), vision.CenterCrop(SIZE)]
    if recipe.augment == "jitter":
        ops.append(vision.RandomColorAdjust(JITTER, JITTER, JITTER, HUE))
    if recipe.augment == "randaugment":
        ops.append(vision.RandAugment())
    ops += [vision.Normalize(MEAN, STD), vision.HWC2CHW()]
    data = ds.ImageFolderDataset(task.folder, shuffle=False).map(ops, "image").batch(task.batch_size)
    rows = data.create_tuple_iterator(output_numpy=True, do_copy=False)
    while True:
        for images, _ in rows:
            yield images
