"""The files that jobs read, made from the user's JPEGs."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from PIL import Image, ImageOps

Kind = Literal["original", "4:2:0", "camera"]
TILE, TILES_PER_SIDE = (500, 375), 8
CAMERA_PHOTOS = 8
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
    (folder / "photos").mkdir(parents=True)
    for number, file in zip(range(count), itertools.cycle(files)):
        (path := folder / "photos" / f"{number:07}.jpg").write_bytes(numbered(file, number))
        path.read_bytes()  # The first reader would pay for noting the time of access.
    os.sync()  # Or the disk would be busy during the first turns.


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
