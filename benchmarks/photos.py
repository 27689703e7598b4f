"""The files that jobs read, made from the user's JPEGs."""

import itertools
import os
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from PIL import Image, ImageDraw, ImageOps

Kind = Literal["original", "4:2:0", "camera"]
TILE, TILES_PER_SIDE = (500, 375), 8
CAMERA_PHOTOS, OBJECTS = 8, 7
COMMENT = b"\xff\xfe\x00\x06"


def find(folder: Path) -> list[Path]:
    files = (file for file in folder.resolve().rglob("*") if file.suffix.lower() in (".jpg", ".jpeg"))
    return sorted(file for file in files if not file.name.startswith("."))


def make(kind: Kind, originals: list[Path], scratch: Path) -> list[Path]:
    """The photos of this kind, which are made on first use."""
    if kind == "original":
        return originals
    folder = scratch / kind.replace(":", "")
    if not folder.exists():
        folder.mkdir()
        images = _mosaics(originals) if kind == "camera" else map(_read, originals)
        for number, image in enumerate(images):
            image.save(folder / f"{number:07}.jpg", quality=90 if kind == "camera" else 85, subsampling="4:2:0")
    return find(folder)


def copy(files: list[Path], count: int, folder: Path) -> None:
    """Make `folder` a data set of one class, with `count` files that go through `files` over and over."""
    (folder / "images").mkdir(parents=True)
    for number, file in zip(range(count), itertools.cycle(files)):
        (path := folder / "images" / f"{number:07}.jpg").write_bytes(numbered(file, number))
        path.read_bytes()  # The first reader would pay for noting the time of access.
    os.sync()  # Or the disk would be busy during the first turns.


def annotate(folder: Path) -> None:
    """Give each of its images seven random boxes as YOLO has them, and a palette mask of as many ellipses."""
    (folder / "data.yaml").write_text(f"train: images\nnc: {OBJECTS}\n")
    (folder / "labels").mkdir(), (folder / "masks").mkdir()
    for file in (folder / "images").iterdir():
        with Image.open(file) as image:
            mask, rng, lines = Image.new("P", ImageOps.exif_transpose(image).size), random.Random(file.name), []
        for label in range(OBJECTS):
            x, y, width, height = (rng.uniform(*limits) for limits in [(0.25, 0.75)] * 2 + [(0.05, 0.5)] * 2)
            lines.append(f"{label} {x:.6f} {y:.6f} {width:.6f} {height:.6f}\n")
            corners = [((x + side * width) * mask.width, (y + side * height) * mask.height) for side in (-0.5, 0.5)]
            ImageDraw.Draw(mask).ellipse(corners, label + 1)
        mask.putpalette(rng.randbytes(768))
        mask.save(folder / "masks" / f"{file.stem}.png")
        (folder / "labels" / f"{file.stem}.txt").write_text("".join(lines))
    os.sync()


def numbered(file: Path, number: int) -> bytes:
    """The JPEG with the number as a comment, so that no loader has seen these bytes before."""
    data = file.read_bytes()
    return data[:2] + COMMENT + number.to_bytes(4) + data[2:]


def _read(file: Path) -> Image.Image:
    with Image.open(file) as image:
        return image.convert("RGB")


def _mosaics(originals: list[Path]) -> Iterator[Image.Image]:
    """Pictures of 4000 x 3000. An enlarged photo would lack the detail that makes a camera's file slow to decode."""
    files = itertools.cycle(originals)
    width, height = TILE
    for _ in range(CAMERA_PHOTOS):
        mosaic = Image.new("RGB", (width * TILES_PER_SIDE, height * TILES_PER_SIDE))
        for corner in itertools.product(range(0, mosaic.width, width), range(0, mosaic.height, height)):
            mosaic.paste(ImageOps.fit(_read(next(files)), TILE), corner)
        yield mosaic
