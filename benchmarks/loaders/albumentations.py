"""Albumentations on images that OpenCV decodes."""

from collections.abc import Iterator
from typing import Any

import albumentations
import cv2
import numpy as np

from benchmarks.loaders import SHORT_SIDE, SIZE, Task, in_threads

VERSION = albumentations.__version__


def batches(task: Task) -> Iterator[Any]:
    cv2.setNumThreads(0)
    if task.recipe.train:
        ops = [albumentations.RandomResizedCrop((SIZE, SIZE)), albumentations.HorizontalFlip()]
    else:
        ops = [albumentations.SmallestMaxSize(SHORT_SIDE), albumentations.CenterCrop(SIZE, SIZE)]
    transform = albumentations.Compose([*ops, albumentations.Normalize()])

    def make_batch(files: list[str]) -> Any:
        batch = np.empty((len(files), 3, SIZE, SIZE), np.float32)
        for row, file in zip(batch, files, strict=True):
            image = cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_COLOR_RGB)
            row[:] = transform(image=image)["image"].transpose(2, 0, 1)
        return batch

    return in_threads(make_batch, task)
