"""Random labels for the photos: YOLO's text files, or masks."""

import cmath
import io
import random
from pathlib import Path
from typing import Literal

from PIL import Image, ImageDraw, ImageOps

Labels = Literal["boxes", "polygons", "palette", "grey"]
OBJECTS, CORNERS, STREET_OBJECTS = 7, 20, 60


def annotate(folder: Path, labels: Labels, distinct: int) -> None:
    """Label each file in `folder / "images"`. Those repeat after `distinct` files, and so do their masks."""
    files = sorted((folder / "images").iterdir())
    if labels in ("boxes", "polygons"):
        (folder / "data.yaml").write_text(f"train: images\nnc: {OBJECTS}\n")
        (folder / "labels").mkdir()
        for file in files:
            rng, shape = random.Random(file.name), _box if labels == "boxes" else _polygon
            lines = [" ".join([str(label), *(f"{share:.5f}" for share in shape(rng))]) for label in range(OBJECTS)]
            (folder / "labels" / f"{file.stem}.txt").write_text("\n".join(lines))
    else:
        (folder / "masks").mkdir()
        masks = [_mask(file, labels) for file in files[:distinct]]
        for number, file in enumerate(files):
            (folder / "masks" / f"{file.stem}.png").write_bytes(masks[number % distinct])


def _box(rng: random.Random) -> list[float]:
    """Its centre and size, in shares of the image."""
    return [rng.uniform(*limits) for limits in [(0.25, 0.75)] * 2 + [(0.05, 0.5)] * 2]


def _polygon(rng: random.Random) -> list[float]:
    x, y, width, height = _box(rng)
    turns = [cmath.rect(0.5, cmath.tau * corner / CORNERS) for corner in range(CORNERS)]
    return [share for turn in turns for share in (x + width * turn.real, y + height * turn.imag)]


def _mask(file: Path, labels: Labels) -> bytes:
    """A PNG of ellipses."""
    with Image.open(file) as image:
        mask, rng = Image.new("L", ImageOps.exif_transpose(image).size), random.Random(file.name)
    for label in range(OBJECTS if labels == "palette" else STREET_OBJECTS):
        x, y, width, height = _box(rng)
        corners = [((x + side * width) * mask.width, (y + side * height) * mask.height) for side in (-0.5, 0.5)]
        ImageDraw.Draw(mask).ellipse(corners, label + 1)
    if labels == "palette":
        mask.putpalette(random.Random(0).randbytes(768))
    mask.save(png := io.BytesIO(), "png")
    return png.getvalue()
