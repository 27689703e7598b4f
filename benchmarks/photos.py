"""The files that jobs read, made from the user's JPEGs."""

import itertools
import os
import shutil
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import ExifTags, Image, ImageOps

from benchmarks.labels import Labels, annotate
from benchmarks.loaders import BAD

TURNED = Image.Exif()
TURNED[ExifTags.Base.Orientation] = 6
FORMATS: dict[str, tuple[str, dict[str, Any]]] = {
    "4:2:0": (".jpg", {"quality": 85}),
    "rotated": (".jpg", {"quality": 85, "exif": TURNED.tobytes()}),
    "progressive": (".jpg", {"quality": 85, "progressive": True}),
    "640": (".jpg", {"quality": 95}),
    "camera": (".jpg", {"quality": 90}),
    "png": (".png", {}),
    "streets": (".png", {}),
    "webp": (".webp", {"quality": 85}),
}
"""How Pillow saves each kind of photo. Its JPEGs are 4:2:0."""
COLLAGES = {"camera": ((500, 375), (8, 8)), "streets": ((512, 342), (4, 3))}
"""The size of a tile, and the tiles across and down. An enlarged photo would lack the detail that is slow to decode."""
STREET = 2048, 1024
DISTINCT_COLLAGES, MOST_DISTINCT, ONE_BAD_IN = 8, 200, 200
PNG_HEADER_BYTES = 33


@dataclass(frozen=True)
class Files:
    kind: str = "original"
    """Or one of `FORMATS`."""
    labels: Labels | None = None
    some_bad: bool = False


def find(folder: Path) -> list[Path]:
    files = (file for file in folder.resolve().rglob("*") if file.suffix.lower() in (".jpg", ".jpeg"))
    return sorted(file for file in files if not file.name.startswith("."))


def data_set(files: Files, count: int, originals: list[Path], scratch: Path) -> Path:
    """A folder with so many files. Only the latest is kept, since one can take gigabytes."""
    folder = scratch / "set" / f"{abs(hash(files))}-{count}"
    if not folder.exists():
        shutil.rmtree(folder.parent, ignore_errors=True)
        distinct = make(files.kind, originals[:count], scratch)
        copy(distinct, count, folder)
        for number in range(0, count, ONE_BAD_IN) if files.some_bad else ():
            (folder / "images" / f"{number:07}{BAD}.jpg").write_text("<html>")
        if files.labels:
            annotate(folder, files.labels, len(distinct))
        os.sync()
    return folder


def make(kind: str, originals: list[Path], scratch: Path) -> list[Path]:
    """The photos of this kind, which are made on first use."""
    if kind == "original":
        return originals
    folder = scratch / kind.replace(":", "")
    if not folder.exists():
        folder.mkdir()
        suffix, options = FORMATS[kind]

        def save(number: int, image: Image.Image) -> None:
            image.save(folder / f"{number:07}{suffix}", **options)

        with ThreadPoolExecutor() as pool:
            list(pool.map(save, itertools.count(), _images(kind, originals)))
    return sorted(folder.iterdir())


def copy(files: list[Path], count: int, folder: Path) -> None:
    """Make `folder` a data set of one class, with `count` files that go through `files` over and over."""
    (folder / "images").mkdir(parents=True)
    for number, file in zip(range(count), itertools.cycle(files)):
        suffix = file.suffix if file.suffix in (".png", ".webp") else ".jpg"
        (path := folder / "images" / f"{number:07}{suffix}").write_bytes(numbered(file, number))
        with path.open("rb", buffering=0) as written:
            written.read(1)  # The first reader would pay for noting the time of access.
    os.sync()  # Or the disk would be busy during the first turns.


def numbered(file: Path, number: int) -> bytes:
    """The file with the number as a comment, so that no loader has seen these bytes before."""
    data, text = file.read_bytes(), b"%08d" % number
    if file.suffix == ".png":
        body = b"Comment\0" + text
        chunk = len(body).to_bytes(4) + b"tEXt" + body + zlib.crc32(b"tEXt" + body).to_bytes(4)
        return data[:PNG_HEADER_BYTES] + chunk + data[PNG_HEADER_BYTES:]
    if file.suffix == ".webp":
        body = data[8:] + b"NOTE" + len(text).to_bytes(4, "little") + text
        return b"RIFF" + len(body).to_bytes(4, "little") + body
    return data[:2] + b"\xff\xfe" + (2 + len(text)).to_bytes(2) + text + data[2:]


def _images(kind: str, originals: list[Path]) -> Iterator[Image.Image]:
    if kind in COLLAGES:
        files = itertools.cycle(originals)
        collages = (_collage(files, *COLLAGES[kind]) for _ in range(DISTINCT_COLLAGES))
        return (collage.crop((0, 0, *STREET)) for collage in collages) if kind == "streets" else collages
    images = map(_read, originals[:MOST_DISTINCT])
    if kind == "rotated":
        return (image.transpose(Image.Transpose.ROTATE_90) for image in images)
    return (ImageOps.contain(image, (640, 640)) for image in images) if kind == "640" else images


def _read(file: Path) -> Image.Image:
    with Image.open(file) as image:
        pixels = image.convert("RGB")
    pixels.info.clear()  # Pillow would save the file's colour profile again.
    return pixels


def _collage(files: Iterator[Path], tile: tuple[int, int], tiles: tuple[int, int]) -> Image.Image:
    collage = Image.new("RGB", (tile[0] * tiles[0], tile[1] * tiles[1]))
    for corner in itertools.product(range(0, collage.width, tile[0]), range(0, collage.height, tile[1])):
        collage.paste(ImageOps.fit(_read(next(files)), tile), corner)
    return collage
