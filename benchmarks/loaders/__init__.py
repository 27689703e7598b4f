"""One module per loader. Each has `VERSION` and `batches(task)`, an endless stream of NCHW batches.

They run in the peers' own environments, so this package imports nothing beyond the standard library.
"""

import itertools
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

SIZE, SHORT_SIDE = 224, 256
MEAN, STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]
JITTER, HUE = 0.4, 0.1
TIMM_POLICY, ERASING_PROB = "rand-m9-mstd0.5-inc1", 0.25
ANNOTATED_SIZES = {"detect": 640, "segment": 512, "streets": 768, "mosaic": 640, "instances": 640}
VIEW_SIZES = {"simclr": [SIZE] * 2, "dino": [SIZE] * 2 + [96] * 6}
BAD = "-bad"
"""Ends the name of a file that is no image. Peers are not given those."""

# What must be installed for each loader.
REQUIREMENTS = {
    "minddata": ["minddata"],
    "mindspore": ["mindspore"],
    "dali": ["nvidia.dali"],
    "turboloader": ["turboloader"],
    "torchvision": ["torchvision", "torchcodec"],
    "albumentations": ["albumentations"],
    "timm": ["timm"],
    "ultralytics": ["ultralytics"],
}


@dataclass(frozen=True)
class Recipe:
    """What is done to each image. Training takes a random crop and flips it, evaluation takes the centre."""

    train: bool = True
    bicubic: bool = False
    antialias: bool = False
    draft: bool = False
    skip: bool = False
    cifar: bool = False
    augment: Literal["jitter", "randaugment", "timm"] | None = None
    annotated: Literal["detect", "segment", "streets", "mosaic", "instances"] | None = None
    views: Literal["simclr", "dino"] | None = None

    @property
    def sizes(self) -> list[int]:
        """The side of each view in the result."""
        return VIEW_SIZES.get(self.views) or [32 if self.cifar else ANNOTATED_SIZES.get(self.annotated, SIZE)]

    @property
    def normalizes(self) -> bool:
        """YOLO's recipes end in uint8 instead."""
        return self.annotated not in ("mosaic", "instances")

    @property
    def package(self) -> str:
        """The one that has its loaders."""
        return "annotated" if self.annotated else "views" if self.views else "loaders"


@dataclass(frozen=True)
class Task:
    """A recipe on a folder of class folders. Every loader reads its files in order, so all do the same ones."""

    loader: str
    recipe: Recipe
    folder: str
    images: int
    """In an epoch."""
    batch_size: int
    workers: int
    cores: int
    in_processes: bool = False
    on_pil: bool = False
    worker_kind: str | None = None
    checkout: str | None = None
    """Of another version of minddata, to load in place of this one."""

    def files(self) -> list[str]:
        return sorted(str(file) for file in Path(self.folder).glob("images/*") if not file.stem.endswith(BAD))


def in_threads(make_batch: Callable[[list[str]], Any], task: Task) -> Iterator[Any]:
    """Make whole batches in a pool of threads."""
    files = itertools.cycle(task.files())
    with ThreadPoolExecutor(task.workers) as pool:
        futures = (pool.submit(make_batch, list(itertools.islice(files, task.batch_size))) for _ in itertools.count())
        pending = deque(itertools.islice(futures, 2 * task.workers))
        for future in futures:
            pending.append(future)
            yield pending.popleft().result()


def in_processes(make_batch: Callable[[list[str]], Any], task: Task) -> Iterator[Any]:
    """Make whole batches in a DataLoader. They start with uint8 images, a quarter of the bytes to send."""
    import torch

    def as_tensors(files: list[str]) -> list[Any]:  # These travel in shared memory.
        return [torch.as_tensor(part) if hasattr(part, "shape") else part for part in make_batch(files)]

    torch.set_num_threads(1)
    options = {"num_workers": task.workers, "collate_fn": as_tensors, "multiprocessing_context": "fork"}
    loader = torch.utils.data.DataLoader(task.files(), task.batch_size, persistent_workers=True, **options)
    mean, std = (torch.tensor(values).view(3, 1, 1) for values in (MEAN, STD))

    def normalized(batch: list[Any]) -> tuple[Any, ...]:
        views = len(task.recipe.sizes) if task.recipe.normalizes else 0
        return *(images.float().sub_(mean).div_(std) for images in batch[:views]), *batch[views:]

    return (normalized(batch) for _ in itertools.count() for batch in loader)
