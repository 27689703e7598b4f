"""minddata, through its public API, with Pillow's pixels for the resize and the colours."""

from collections.abc import Iterator
from typing import Any

import minddata as md
from benchmarks.loaders import Task
from benchmarks.loaders.minddata import FLIP, PIL_TO_FLOATS, epochs
from benchmarks.loaders.minddata import VERSION as VERSION
from benchmarks.views import AREAS, BLUR_PROB, BLUR_SIZE, GREY_PROB, JITTER, JITTER_PROB, SIGMAS
from minddata import transforms, vision


def batches(task: Task) -> Iterator[Any]:
    job = task.recipe.views
    blur = vision.RandomGaussianBlur(SIGMAS, kernel_size=BLUR_SIZE if job == "simclr" else None)
    rest = [
        FLIP,
        transforms.RandomApply([vision.RandomColorAdjust(*JITTER[job])], JITTER_PROB),
        vision.RandomGrayscale(GREY_PROB),
        transforms.RandomApply([blur], BLUR_PROB),
        *PIL_TO_FLOATS,
    ]
    views = [[crop, *rest] for crop in map(vision.RandomResizedCrop, task.recipe.sizes, AREAS[job])]
    ops, names = [vision.Decode(to_pil=True), vision.Views(views)], [f"view{n}" for n in range(len(views))]
    return epochs(
        md.ImageFolderDataset(task.folder, shuffle=False).map(ops, "image", names).batch(task.batch_size), task
    )
