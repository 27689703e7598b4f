"""Albumentations on images that OpenCV decodes. A mosaic is pasted together first, as YOLO's own loaders do."""

import random
from collections.abc import Iterator
from typing import Any

import albumentations as A
import cv2
import numpy as np
from PIL import Image

from benchmarks.annotated import DEGREES, GREY, HUE, JITTER, SCALE, SHIFT, SIZES, labels_of, mask_of, quarters
from benchmarks.loaders import Task, in_processes, in_threads

VERSION = A.__version__


def read(file: str) -> Any:
    return cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_COLOR_RGB)


def in_pixels(rows: Any, height: int, width: int) -> Any:
    centres, halves = rows[:, 1:3], rows[:, 3:] / 2
    return np.hstack([centres - halves, centres + halves]) * [width, height, width, height]


def mosaic(first: str, files: list[str], size: int) -> tuple[Any, Any, Any]:
    whole, boxes, labels = np.empty((size, size, 3), np.uint8), [], []
    for file, top, left, height, width in quarters(first, files, size):
        image, rows = read(file), labels_of(file)
        scale = max(height / image.shape[0], width / image.shape[1])
        image = cv2.resize(
            image, (max(round(image.shape[1] * scale), width), max(round(image.shape[0] * scale), height))
        )
        y, x = random.randint(0, image.shape[0] - height), random.randint(0, image.shape[1] - width)
        whole[top : top + height, left : left + width] = image[y : y + height, x : x + width]
        own = (in_pixels(rows, *image.shape[:2]) - [x, y] * 2).clip(0, [width, height] * 2) + [left, top] * 2
        is_kept = (own[:, 2:] - own[:, :2]).min(1) > 0.01
        boxes.append(own[is_kept]), labels.append(rows[is_kept, 0])
    return whole, np.vstack(boxes), np.hstack(labels)


def batches(task: Task) -> Iterator[Any]:
    cv2.setNumThreads(0)
    job, size, files = task.recipe.annotated, SIZES[task.recipe.annotated], task.files()
    if job == "segment":
        ops = [A.RandomResizedCrop((size, size)), A.ColorJitter(JITTER, JITTER, JITTER, 0, p=1)]
    else:
        ops = [] if job == "mosaic" else [A.LongestMaxSize(size), A.PadIfNeeded(size, size, fill=GREY)]
        ops.append(A.Affine(SCALE, (-SHIFT, SHIFT), rotate=(-DEGREES, DEGREES), keep_ratio=True, fill=GREY, p=1))
        ops.append(A.ColorJitter(JITTER, 0, JITTER, HUE, p=1))
    ops += [A.HorizontalFlip()] + [A.Normalize()] * (not task.in_processes)
    transform = A.Compose(ops, None if job == "segment" else A.BboxParams("pascal_voc", ["labels"], clip=True))

    def sample(file: str) -> dict[str, Any]:
        if job == "segment":
            return transform(image=read(file), mask=np.asarray(Image.open(mask_of(file))))
        if job == "mosaic":
            image, boxes, labels = mosaic(file, files, size)
        else:
            image, rows = read(file), labels_of(file)
            boxes, labels = in_pixels(rows, *image.shape[:2]), rows[:, 0]
        return transform(image=image, bboxes=boxes, labels=labels)

    def make_batch(files: list[str]) -> Any:
        images, others = np.empty((len(files), 3, size, size), np.uint8 if task.in_processes else np.float32), []
        for image, result in zip(images, map(sample, files), strict=True):
            image[:] = result.pop("image").transpose(2, 0, 1)
            others.append(result)
        return images, np.stack([other["mask"] for other in others]) if job == "segment" else others

    return (in_processes if task.in_processes else in_threads)(make_batch, task)
