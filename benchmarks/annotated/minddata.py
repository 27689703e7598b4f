"""minddata, through its public API."""

from collections.abc import Iterator
from typing import Any

import minddata as md
from benchmarks.annotated import DEGREES, GREY, HUE, JITTER, SCALE, SHIFT
from benchmarks.loaders import Task
from benchmarks.loaders.minddata import FLIP, TO_FLOATS, epochs
from benchmarks.loaders.minddata import VERSION as VERSION
from minddata import vision

YOLO_SCALE, YOLO_SATURATION = (0.5, 1.5), 0.7


def batches(task: Task) -> Iterator[Any]:
    return epochs(
        rows(task.recipe.annotated, task.folder, *task.recipe.sizes).batch(task.batch_size, ragged=True), task
    )


def rows(job: str, folder: str, size: int) -> md.Dataset:
    if job == "mosaic":
        return yolo_recipe(md.YoloDataset(folder), size)
    if job == "instances":
        data = md.YoloDataset(folder, task="segment", shuffle=False)
        return data.augment([vision.RandomResizedCrop(size), FLIP, vision.HWC2CHW()])
    if job == "detect":
        data = md.YoloDataset(folder, shuffle=False)
        ops = [vision.Letterbox(size, GREY), affine(DEGREES, SCALE)]
        ops.append(vision.RandomColorAdjust(JITTER, saturation=JITTER, hue=HUE))
    else:
        data = md.SegmentationDataset(f"{folder}/images", f"{folder}/masks", shuffle=False)
        crop = vision.RandomCrop if job == "streets" else vision.RandomResizedCrop
        ops = [crop(size), vision.RandomColorAdjust(JITTER, JITTER, JITTER)]
    return data.augment([*ops, FLIP, *TO_FLOATS])


def yolo_recipe(data: md.Dataset, size: int) -> md.Dataset:
    ops = [vision.RandomColorAdjust(JITTER, saturation=YOLO_SATURATION, hue=HUE), FLIP, vision.HWC2CHW()]
    if hasattr(data, "mixup"):
        data = data.mosaic(size, scale=YOLO_SCALE, translate=SHIFT)
    else:  # In release 0.1.0, the affine is an op of its own.
        data, ops = data.mosaic(size), [affine(0, YOLO_SCALE), *ops]
    return data.augment(ops, min_visibility=0.1, min_size=2)


def affine(degrees: float, scale: tuple[float, float]) -> Any:
    return vision.RandomAffine(degrees, (-SHIFT, SHIFT) * 2, scale, resample="bilinear", fill_value=GREY)
