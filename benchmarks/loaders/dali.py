"""NVIDIA DALI on the CPU. For training it decodes only the crop, and for evaluation it resizes only the centre."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from nvidia import dali
from nvidia.dali import fn

from benchmarks.loaders import MEAN, SHORT_SIDE, SIZE, STD, Task

VERSION = dali.__version__


def batches(task: Task) -> Iterator[Any]:
    pipeline = dali.Pipeline(task.batch_size, task.workers, device_id=None)
    with pipeline:
        files, labels = fn.readers.file(file_root=task.folder)
        if task.recipe.train:
            images = fn.resize(fn.decoders.image_random_crop(files), size=[SIZE, SIZE], antialias=False)
            mirror = fn.random.coin_flip()
        else:
            images = fn.decoders.image(files)
            images = fn.resize_crop_mirror(images, resize_shorter=SHORT_SIDE, crop=[SIZE, SIZE], antialias=False)
            mirror = 0
        images = fn.crop_mirror_normalize(images, mirror=mirror, mean=MEAN, std=STD)
        pipeline.set_outputs(images, labels)
    pipeline.build()
    while True:
        images, _ = pipeline.run()
        yield np.asarray(images.as_tensor())
