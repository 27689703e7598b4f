"""Albumentations on images that OpenCV decodes, and on instances that pycocotools draws."""

from collections.abc import Iterator
from typing import Any

import albumentations as A
import cv2
import numpy as np
from PIL import Image

from benchmarks.annotated import DEGREES, GREY, HUE, JITTER, SCALE, SHIFT, labels_of, mask_of
from benchmarks.loaders import Task, in_processes, in_threads
from benchmarks.loaders.albumentations import VERSION as VERSION
from benchmarks.loaders.albumentations import read, stacked


def ops_of(job: str, size: int) -> list[Any]:
    if job == "detect":
        affine = A.Affine(SCALE, (-SHIFT, SHIFT), rotate=(-DEGREES, DEGREES), keep_ratio=True, fill=GREY, p=1)
        jitter = A.ColorJitter(JITTER, 0, JITTER, HUE, p=1)
        return [A.LongestMaxSize(size), A.PadIfNeeded(size, size, fill=GREY), affine, jitter]
    crop = A.RandomCrop(size, size) if job == "streets" else A.RandomResizedCrop((size, size))
    return [crop] if job == "instances" else [crop, A.ColorJitter(JITTER, JITTER, JITTER, 0, p=1)]


def labels_beside(image: Any, file: str, job: str) -> dict[str, Any]:
    if job == "segment":  # OpenCV cannot give a palette's indices.
        return {"mask": np.asarray(Image.open(mask_of(file)))}
    if job == "streets":
        return {"mask": cv2.imread(mask_of(file), cv2.IMREAD_UNCHANGED)}
    rows, (height, width) = labels_of(file), image.shape[:2]
    points = rows[:, 1:].reshape(len(rows), -1, 2) * [width, height]
    if job == "detect":
        centres, halves = points[:, 0], points[:, 1] / 2
        return {"bboxes": np.hstack([centres - halves, centres + halves]), "labels": rows[:, 0]}
    from pycocotools import mask

    drawn = mask.decode(mask.frPyObjects(points.reshape(len(rows), -1).tolist(), height, width))
    return {
        "bboxes": np.hstack([points.min(1), points.max(1)]),
        "labels": range(len(rows)),
        "masks": drawn.transpose(2, 0, 1),
    }


def batches(task: Task) -> Iterator[Any]:
    cv2.setNumThreads(0)
    job, has_boxes = task.recipe.annotated, task.recipe.annotated in ("detect", "instances")
    ops = [*ops_of(job, *task.recipe.sizes), A.HorizontalFlip()]
    ops += [A.Normalize()] * (task.recipe.normalizes and not task.in_processes)
    transform = A.Compose(ops, A.BboxParams("pascal_voc", ["labels"], clip=True) if has_boxes else None)

    def make_batch(files: list[str]) -> Any:
        results = []

        def image_of(file: str) -> Any:
            results.append(transform(image=(image := read(file)), **labels_beside(image, file, job)))
            return results[-1].pop("image")

        images = stacked(map(image_of, files), len(files))
        if job == "instances":  # A mask goes with its box. In one array, all travel in shared memory.
            masks = [result.pop("masks")[np.intp(result["labels"])] for result in results]
            return images, np.concatenate(masks) if task.in_processes else masks, results
        return images, results if has_boxes else np.stack([result["mask"] for result in results])

    return (in_processes if task.in_processes else in_threads)(make_batch, task)
