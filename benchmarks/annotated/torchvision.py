"""torchvision's v2 transforms on uint8 tensors, decoded by torchcodec."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from PIL import Image
from torchcodec.decoders import decode_jpeg
from torchvision import tv_tensors
from torchvision.transforms import v2

from benchmarks.annotated import DEGREES, GREY, HUE, JITTER, SCALE, SHIFT, labels_of, mask_of
from benchmarks.loaders import MEAN, STD, Task, in_processes, in_threads
from benchmarks.loaders.torchvision import VERSION as VERSION


def batches(task: Task) -> Iterator[Any]:
    torch.set_num_threads(1)
    job, size = task.recipe.annotated, task.recipe.sizes[0]
    if job == "segment":
        ops = [v2.RandomResizedCrop(size, antialias=False), v2.ColorJitter(JITTER, JITTER, JITTER)]
    else:
        ops = [v2.RandomAffine(DEGREES, (SHIFT, SHIFT), SCALE, None, v2.InterpolationMode.BILINEAR, GREY)]
        ops += [v2.ColorJitter(JITTER, saturation=JITTER, hue=HUE), v2.SanitizeBoundingBoxes()]
    transform, fit = v2.Compose([*ops, v2.RandomHorizontalFlip()]), v2.Resize(None, max_size=size, antialias=False)

    def sample(file: str) -> tuple[Any, Any]:
        image = decode_jpeg(file)
        if job == "segment":
            return transform(image, tv_tensors.Mask(np.array(Image.open(mask_of(file)))))
        rows, (height, width) = torch.from_numpy(labels_of(file)), image.shape[1:]
        boxes = rows[:, 1:] * torch.tensor([width, height] * 2)
        image, boxes = fit(image, tv_tensors.BoundingBoxes(boxes, format="cxcywh", canvas_size=(height, width)))
        down, across = size - image.shape[1], size - image.shape[2]
        image, boxes = v2.Pad([across // 2, down // 2, across - across // 2, down - down // 2], GREY)(image, boxes)
        return transform(image, {"boxes": boxes, "labels": rows[:, 0]})

    def make_batch(files: list[str]) -> Any:
        images, others = zip(*map(sample, files), strict=True)
        images = torch.stack(images)
        images = images if task.in_processes else v2.functional.normalize(images.float(), MEAN, STD, inplace=True)
        return images, torch.stack(others) if job == "segment" else others

    return (in_processes if task.in_processes else in_threads)(make_batch, task)
