"""Albumentations on images that OpenCV decodes. A mosaic is pasted together first, as YOLO's own loaders do."""

import random
from collections.abc import Iterator
from typing import Any

import albumentations as A
import cv2
import numpy as np
from PIL import Image

from benchmarks.annotated import DEGREES, GREY, HUE, JITTER, SCALE, SHIFT, SIZES, labels_of, mask_of
from benchmarks.loaders import Task, in_processes, in_threads

VERSION = A.__version__


def read(file: str) -> Any:
    return cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_COLOR_RGB)


def in_pixels(rows: Any, height: int, width: int) -> Any:
    centres, halves = rows[:, 1:3], rows[:, 3:] / 2
    return np.hstack([centres - halves, centres + halves]) * [width, height, width, height]


def mosaic(first: str, files: list[str], size: int) -> tuple[Any, Any, Any]:
    """Four photos meet on a canvas of twice the size, and one affine cuts the result from it."""
    canvas, boxes, labels = np.full((2 * size, 2 * size, 3), GREY, np.uint8), [], []
    y, x = (round(random.uniform(0.5, 1.5) * size) for _ in range(2))
    for corner, file in enumerate([first, *random.choices(files, k=3)]):
        image, rows = read(file), labels_of(file)
        if (scale := size / max(image.shape[:2])) != 1:
            image = cv2.resize(image, None, fx=scale, fy=scale)
        height, width = image.shape[:2]
        top, left = y - height * (corner < 2), x - width * (corner % 2 == 0)
        part = canvas[max(top, 0) : top + height, max(left, 0) : left + width]
        part[:] = image[max(-top, 0) :, max(-left, 0) :][: part.shape[0], : part.shape[1]]
        boxes.append(in_pixels(rows, height, width) + [left, top] * 2), labels.append(rows[:, 0])
    matrix = cv2.getRotationMatrix2D((size, size), random.uniform(-DEGREES, DEGREES), random.uniform(*SCALE))
    matrix[:, 2] += [size * (random.uniform(-SHIFT, SHIFT) - 0.5) for _ in range(2)]
    corners = np.vstack(boxes).clip(0, 2 * size)[:, [[0, 1], [2, 1], [2, 3], [0, 3]]] @ matrix[:, :2].T + matrix[:, 2]
    frames = np.hstack([corners.min(1), corners.max(1)]).clip(0, size)
    is_kept = (frames[:, 2:] - frames[:, :2]).min(1) > 0.01
    image = cv2.warpAffine(canvas, matrix, (size, size), borderValue=(GREY,) * 3)
    return image, frames[is_kept], np.hstack(labels)[is_kept]


def batches(task: Task) -> Iterator[Any]:
    cv2.setNumThreads(0)
    job, size, files = task.recipe.annotated, SIZES[task.recipe.annotated], task.files()
    if job == "segment":
        ops = [A.RandomResizedCrop((size, size)), A.ColorJitter(JITTER, JITTER, JITTER, 0, p=1)]
    else:
        affine = A.Affine(SCALE, (-SHIFT, SHIFT), rotate=(-DEGREES, DEGREES), keep_ratio=True, fill=GREY, p=1)
        ops = [] if job == "mosaic" else [A.LongestMaxSize(size), A.PadIfNeeded(size, size, fill=GREY), affine]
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
