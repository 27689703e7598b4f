"""The loaders of the jobs with boxes or masks. Each batch is a tuple that starts with the images."""

from pathlib import Path

import numpy as np

GREY = 114
DEGREES, SHIFT, SCALE = 10, 0.1, (0.8, 1.2)
JITTER, HUE = 0.4, 0.015


def labels_of(file: str) -> np.ndarray:
    """Rows of a class and a box or a polygon, in shares of the image."""
    text = (Path(file).parent.parent / "labels" / f"{Path(file).stem}.txt").read_text()
    return np.array(text.split(), np.float32).reshape(len(text.splitlines()), -1)


def mask_of(file: str) -> str:
    return str(Path(file).parent.parent / "masks" / f"{Path(file).stem}.png")
