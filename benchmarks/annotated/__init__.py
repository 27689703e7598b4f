"""The loaders of the jobs with boxes or masks. Each batch is a tuple that starts with the images."""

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
