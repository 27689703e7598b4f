"""timm's own training transform. From processes it sends uint8, and normalizes and erases whole batches."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import timm
import torch
from PIL import Image
from timm.data import create_transform
from timm.data.random_erasing import RandomErasing

from benchmarks.loaders import ERASING_PROB, SIZE, TIMM_POLICY, Task, in_processes, in_threads

VERSION = timm.__version__


def batches(task: Task) -> Iterator[Any]:
    torch.set_num_threads(1)
    transform = create_transform(
        SIZE,
        is_training=True,
        auto_augment=TIMM_POLICY,
        interpolation="bicubic",
        re_prob=ERASING_PROB,
        re_mode="pixel",
        use_prefetcher=task.in_processes,
    )

    def make_batch(files: list[str]) -> Any:
        return (np.array([np.asarray(transform(Image.open(file).convert("RGB"))) for file in files]),)

    if not task.in_processes:
        return in_threads(make_batch, task)
    erase = RandomErasing(ERASING_PROB, mode="pixel", device="cpu")
    return (erase(images) for (images,) in in_processes(make_batch, task))
