"""minddata, through its public API."""

import itertools
from collections.abc import Iterator
from typing import Any

import minddata as md
from benchmarks.annotated import DEGREES, GREY, HUE, JITTER, SCALE, SHIFT, SIZES
from benchmarks.loaders import MEAN, STD, Task
from minddata import vision

VERSION = md.__version__


def batches(task: Task) -> Iterator[Any]:
    md.config.set_optimize("always")
    md.config.set_num_parallel_workers(task.workers)
    job, size = task.recipe.annotated, SIZES[task.recipe.annotated]
    if job == "segment":
        data = md.SegmentationDataset(f"{task.folder}/images", f"{task.folder}/masks", shuffle=False)
        ops = [vision.RandomResizedCrop(size), vision.RandomColorAdjust(JITTER, JITTER, JITTER)]
    else:
        data = md.YoloDataset(task.folder, shuffle=job == "mosaic")  # A mosaic's partners are its shuffled neighbours.
        affine = vision.RandomAffine(DEGREES, (-SHIFT, SHIFT) * 2, SCALE, resample="bilinear", fill_value=GREY)
        if job == "detect":
            ops = [vision.Letterbox(size, GREY), affine]
        elif hasattr(data, "mixup"):
            data, ops = data.mosaic(size, scale=SCALE, translate=SHIFT, degrees=DEGREES), []
        else:  # The task's checkout is of release 0.1.0, whose mosaic has no affine.
            data, ops = data.mosaic(size), [affine]
        ops.append(vision.RandomColorAdjust(JITTER, saturation=JITTER, hue=HUE))
    ops += [vision.RandomHorizontalFlip(), vision.Normalize(MEAN, STD), vision.HWC2CHW()]
    data = data.augment(ops).batch(task.batch_size, ragged=True)
    return (tuple(batch) for _ in itertools.count() for batch in data)
