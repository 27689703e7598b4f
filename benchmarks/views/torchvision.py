"""torchvision's v2 transforms, on PIL images or on uint8 tensors that torchcodec has decoded."""

import random
from collections.abc import Iterator
from typing import Any

import torch
from PIL import Image, ImageFilter
from torchcodec.decoders import decode_jpeg
from torchvision.transforms import v2

from benchmarks.loaders import MEAN, STD, Task, in_processes, in_threads
from benchmarks.loaders.torchvision import VERSION as VERSION
from benchmarks.views import AREAS, BLUR_PROB, BLUR_SIZE, GREY_PROB, JITTER, JITTER_PROB, SIGMAS


def pillow_blur(image: Image.Image) -> Image.Image:
    """An approximation, but far quicker than torchvision's, which convolves with the whole square."""
    return image.filter(ImageFilter.GaussianBlur(random.uniform(*SIGMAS)))


def batches(task: Task) -> Iterator[Any]:
    job = task.recipe.views
    torch.set_num_threads(1)
    rest = [
        v2.RandomHorizontalFlip(),
        v2.RandomApply([v2.ColorJitter(*JITTER[job])], JITTER_PROB),
        v2.RandomGrayscale(GREY_PROB),
        v2.RandomApply([pillow_blur if task.on_pil else v2.GaussianBlur(BLUR_SIZE, SIGMAS)], BLUR_PROB),
        v2.PILToTensor(),
    ]
    views = [v2.Compose([crop, *rest]) for crop in map(v2.RandomResizedCrop, task.recipe.sizes, AREAS[job])]

    def views_of(file: str) -> list[Any]:
        image = Image.open(file).convert("RGB") if task.on_pil else decode_jpeg(file)
        return [view(image) for view in views]

    def make_uint8_batch(files: list[str]) -> Any:
        return [torch.stack(view) for view in zip(*map(views_of, files), strict=True)]

    def make_batch(files: list[str]) -> Any:
        return tuple(v2.functional.normalize(view.float(), MEAN, STD, inplace=True) for view in make_uint8_batch(files))

    return in_processes(make_uint8_batch, task) if task.in_processes else in_threads(make_batch, task)
