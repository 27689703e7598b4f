"""The loaders of the jobs with boxes or masks. Each batch is a tuple that starts with the images."""

import random
from collections.abc import Iterator
from pathlib import Path

import numpy as np

SIZES = {"detect": 640, "mosaic": 640, "segment": 512}
GREY = 114
DEGREES, SHIFT, SCALE = 10, 0.1, (0.8, 1.2)
JITTER, HUE = 0.4, 0.015


def labels_of(file: str) -> np.ndarray:
    """Rows of a class and a box in shares of the image."""
    text = (Path(file).parent.parent / "labels" / f"{Path(file).stem}.txt").read_text()
    return np.array(text.split(), np.float32).reshape(-1, 5)


def mask_of(file: str) -> str:
    return str(Path(file).parent.parent / "masks" / f"{Path(file).stem}.png")


def quarters(first: str, files: list[str], size: int) -> Iterator[tuple[str, int, int, int, int]]:
    """The files of a mosaic, each with its top, left, height and width."""
    y, x = (round(random.uniform(0.25, 0.75) * size) for _ in range(2))
    names = iter([first, *random.choices(files, k=3)])
    for top, height in (0, y), (y, size - y):
        for left, width in (0, x), (x, size - x):
            yield next(names), top, left, height, width
