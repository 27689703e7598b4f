"""torchvision's v2 transforms on uint8 tensors, decoded by torchcodec."""

from collections.abc import Iterator
from typing import Any

import torch
import torchcodec
import torchvision
from torchcodec.decoders import decode_jpeg
from torchvision.transforms import v2

from benchmarks.loaders import HUE, JITTER, MEAN, SHORT_SIDE, SIZE, STD, Task, in_processes, in_threads

VERSION = f"{torchvision.__version__} with torchcodec {torchcodec.__version__}"


def batches(task: Task) -> Iterator[Any]:
    torch.set_num_threads(1)
    recipe = task.recipe
    if recipe.train:
        ops = [v2.RandomResizedCrop(SIZE, antialias=recipe.antialias), v2.RandomHorizontalFlip()]
    else:
        interpolation = v2.InterpolationMode.BICUBIC if recipe.bicubic else v2.InterpolationMode.BILINEAR
        ops = [v2.Resize(SHORT_SIDE, interpolation, antialias=recipe.antialias), v2.CenterCrop(SIZE)]
    if recipe.augment == "jitter":
        ops.append(v2.ColorJitter(JITTER, JITTER, JITTER, HUE))
    if recipe.augment == "randaugment":
        ops.append(v2.RandAugment())
    transform = v2.Compose(ops)
    normalize = v2.Normalize(MEAN, STD, inplace=True)

    def make_batch(files: list[str]) -> Any:
        return torch.stack([normalize(transform(decode_jpeg(file)).float()) for file in files])

    def make_uint8_batch(files: list[str]) -> Any:
        return [torch.stack([transform(decode_jpeg(file)) for file in files])]

    return in_processes(make_uint8_batch, task) if task.in_processes else in_threads(make_batch, task)
