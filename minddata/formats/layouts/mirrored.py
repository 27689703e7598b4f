"""One file per image, in a tree like the source's: `files` (`.npy`), `png` and `jpg`."""

import os
from array import array
from collections.abc import Iterable, Sequence
from typing import ClassVar

import numpy as np

from minddata import codecs
from minddata.core.errors import DataError
from minddata.core.types import Array
from minddata.formats.layouts.base import Format, Pieces, Place, Sample, Writer, to_npy
from minddata.formats.manifest import Record
from minddata.formats.staging import Stage, checksum

MAX_NAME_BYTES = 255
SHORTENED_NAME_CHARACTERS = 56  # Of up to four bytes each.
PNG_COMPRESSION = 3


class Mirrored(Format):
    """A name gains the format's extension unless it has it: `a.png` and `a.jpg` become `a.png` and `a.jpg.png`."""

    mirrors_source = True
    bytes_around_row = 2048  # Half a block of the file system.
    extension: ClassVar[str]

    def clashes(self, paths: Iterable[str]) -> frozenset[int]:
        """The names that are too long, that a folder has, or that an earlier file has in any letter case."""
        keys, folders = array("q"), set()
        too_long = []
        for place, path in enumerate(paths):
            name = self._plain_name(path).casefold()
            keys.append(hash(name))
            while (name := name.rpartition("/")[0]) and hash(name) not in folders:
                folders.add(hash(name))
            if len(os.fsencode(self._plain_name(path).rpartition("/")[2])) > MAX_NAME_BYTES:
                too_long.append(place)
        clashing = np.ones(len(keys), bool)
        clashing[np.unique(keys, return_index=True)[1]] = False
        clashing |= np.isin(keys, np.array(list(folders), np.int64))
        return frozenset([*too_long, *np.flatnonzero(clashing).tolist()])

    def names(self, shard: int, samples: Iterable[Sample]) -> Iterable[str]:
        return map(self.name, samples)

    def name(self, sample: Sample) -> str:
        if not sample.renamed:
            return self._plain_name(sample.path)
        folder, slash, name = sample.path.rpartition("/")
        mark = checksum(f"{sample.place} ".encode() + os.fsencode(sample.path))[:12]
        return f"{folder}{slash}{name[:SHORTENED_NAME_CHARACTERS]}~{mark}{self.extension}"

    def writer(self, stage: Stage, shard: int, samples: Sequence[Sample]) -> Writer:
        return FileWriter(self, stage)

    def places(self, record: Record) -> Iterable[Place]:
        return (Place(row, 0, file.size) for row, file in enumerate(record.files))

    def _plain_name(self, path: str) -> str:
        return path if path.endswith(self.extension) else path + self.extension


class FileWriter(Writer):
    def __init__(self, layout: Mirrored, stage: Stage) -> None:
        self._layout = layout
        self._stage = stage

    def add(self, sample: Sample, pieces: Pieces) -> None:
        self._stage.add(self._layout.name(sample), *pieces)


class NpyFiles(Mirrored):
    extension = ".npy"

    def encode(self, sample: Sample, row: Array) -> Pieces:
        return to_npy(row)


class ImageFiles(Mirrored):
    compresses = True

    def decode(self, data: Array) -> Array:
        pixels = codecs.decode(data, mode="unchanged")
        return pixels[..., 0] if len(self.image.shape or ()) == 2 else pixels

    def _checked(self, row: Array) -> Array:
        if row.dtype.kind == "f" or getattr(row, "layout", None) == "CHW":
            raise DataError(
                f"a {self.extension} file holds uint8 pixels with channels last, but the result is {row.dtype} "
                f"{row.shape}. Leave out the ops that normalize or transpose, or use the files format."
            )
        return np.asarray(row)


class PngFiles(ImageFiles):
    extension = ".png"

    def encode(self, sample: Sample, row: Array) -> Pieces:
        return (codecs.encode_png(self._checked(row), PNG_COMPRESSION),)


class JpegFiles(ImageFiles):
    extension = ".jpg"

    def encode(self, sample: Sample, row: Array) -> Pieces:
        return (codecs.encode_jpeg(self._checked(row), self.quality or 95),)
