"""TurboLoader's fused path. It cannot crop the centre, so for evaluation it stretches the whole image."""

import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import turboloader

from benchmarks.loaders import SIZE, Task

VERSION = turboloader.__version__
IMAGES_IN_THE_TAR = 1600


def batches(task: Task) -> Iterator[Any]:
    # It reads only tar files. A short one is enough, since a new epoch costs it nothing.
    archive = "images.tar"
    with tarfile.open(archive, "w", dereference=True, format=tarfile.USTAR_FORMAT) as tar:
        for file in task.files()[: max(IMAGES_IN_THE_TAR // task.batch_size, 1) * task.batch_size]:
            tar.add(file, Path(file).name)
    loader = turboloader.DataLoader(
        archive,
        task.batch_size,
        task.workers,
        transform=turboloader.ImageNetNormalize(),
        image_size=SIZE,
        output_format="numpy_chw",
        train_aug=task.recipe.train,
        antialias=task.recipe.antialias,
    )
    while True:
        for images, _ in loader:
            yield images
