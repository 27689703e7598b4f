"""Albumentations on images that OpenCV decodes."""

from collections.abc import Iterable, Iterator
from typing import Any

import albumentations
import cv2
import numpy as np

from benchmarks.loaders import SHORT_SIDE, SIZE, Task, in_processes, in_threads

VERSION = albumentations.__version__


def read(file: str) -> Any:
    return cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_COLOR_RGB)


def stacked(images: Iterable[Any], count: int) -> Any:
    """With channels first. Each image is copied as it comes, while it is still in the CPU's cache."""
    for number, image in enumerate(images):
        if number == 0:
            batch = np.empty((count, 3, *image.shape[:2]), image.dtype)
        batch[number] = image.transpose(2, 0, 1)
    return batch


def batches(task: Task) -> Iterator[Any]:
    cv2.setNumThreads(0)
    if task.recipe.train:
        ops = [albumentations.RandomResizedCrop((SIZE, SIZE)), albumentations.HorizontalFlip()]
    else:
        ops = [albumentations.SmallestMaxSize(SHORT_SIDE), albumentations.CenterCrop(SIZE, SIZE)]
    transform = albumentations.Compose(ops + [albumentations.Normalize()] * (not task.in_processes))

    def make_batch(files: list[str]) -> Any:
        return (stacked((transform(image=read(file))["image"] for file in files), len(files)),)

    return (in_processes if task.in_processes else in_threads)(make_batch, task)
