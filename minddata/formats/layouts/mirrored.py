"""One file per image, in a tree like the source's."""

import functools
import os
import re
from array import array
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from minddata.core.types import Array
from minddata.formats.layouts.base import Extent, Format, SampleInfo, Writer, size_of
from minddata.formats.layouts.encodings import ByteChunks, Encoding
from minddata.formats.manifest import Record
from minddata.formats.staging import Staging, checksum

MAX_NAME_BYTES = 255
SHORTENED_NAME_CHARACTERS = 56  # A character takes up to four bytes.

_TILE = re.compile(r"(\.\w+)?#top=(\d+),left=(\d+)$")


class Mirrored(Format):
    """A format that stores each image as a file, under its source's path.

    A name gains the format's extension unless it has it: `a.png` and `a.jpg` become `a.png` and `a.jpg.png`. Masks are
    files too. If there are any, the images and each mask column get a folder of their own.
    """

    mirrors_source = True
    bytes_around_row = 2048  # Half a block of the file system.

    @property
    def files_a_row(self) -> int:
        return 1 + len(self.masks)

    def clashes(self, paths: Iterable[str]) -> frozenset[int]:
        """The indices of the names that are too long, or equal a folder's or an earlier file's in any letter case."""
        keys, stems, folders = array("q"), array("q"), set()  # Hashes, since there may be millions of names.
        too_long, has_partners = [], self.files_a_row > 1
        for index, name in enumerate(map(self._plain_name, paths)):
            if len(os.fsencode(name.rpartition("/")[2])) > MAX_NAME_BYTES:
                too_long.append(index)
            name = name.casefold()
            keys.append(hash(name))
            if has_partners:  # The masks of a.jpg and a.jpeg would have one name.
                stems.append(hash(stem_of(name)))
            while (name := name.rpartition("/")[0]) and hash(name) not in folders:
                folders.add(hash(name))
        clashing = np.ones(len(keys), bool)
        clashing[np.unique(stems or keys, return_index=True)[1]] = False
        clashing |= np.isin(keys, np.array(list(folders), np.int64))
        return frozenset([*too_long, *np.flatnonzero(clashing).tolist()])

    def names(self, shard: int, samples: Iterable[SampleInfo]) -> Iterable[str]:
        yield from (name for sample in samples for name in self.files_of(sample))
        yield from super().names(shard, ())

    def files_of(self, sample: SampleInfo) -> list[str]:
        """The names of a row's files, with the image's first."""
        name, folders = self.own_name(sample), self.schema.file_names
        masks = [f"{folders[column]}/{stem_of(name)}{each.endings[0]}" for column, each in self.masks.items()]
        return [f"image/{name}", *masks] if masks else [name]

    def own_name(self, sample: SampleInfo) -> str:
        if not sample.renamed:
            return self._plain_name(sample.path)
        folder, slash, own = self.below_folder(sample.path).rpartition("/")
        mark = checksum(f"{sample.number} ".encode() + os.fsencode(sample.path))[:12]
        return f"{folder}{slash}{own[:SHORTENED_NAME_CHARACTERS]}~{mark}{self.encoding.endings[0]}"

    def below_folder(self, path: str) -> str:
        return _below_folder(path)

    def writer(self, staging: Staging, shard: int, samples: Sequence[SampleInfo]) -> Writer:
        return FileWriter(self, staging)

    def extents(self, record: Record) -> Iterable[Extent]:
        """A record lists each row's files in turn. The other columns' files come last."""
        files = range(len(record.files))[:: self.files_a_row][: len(record.paths)]
        return (Extent(file, 0, record.files[file].size) for file in files)

    def _plain_name(self, path: str) -> str:
        name, endings = _TILE.sub(r"_\2_\3\1", path) if "#" in path else path, self.encoding.endings
        return self.below_folder(name if name.lower().endswith(endings) else name + endings[0])


def stem_of(name: str) -> str:
    return name.rpartition(".")[0]


def _below_folder(path: str) -> str:
    """The path, made relative and unable to leave the output folder. A list or a table may name files anywhere.

    >>> _below_folder("/data//a.jpg"), _below_folder("../b/./c.jpg")
    ('data/a.jpg', '__/b/c.jpg')
    """
    if path[0] not in "./" and "/." not in path and "//" not in path:
        return path
    return "/".join("__" if part == ".." else part for part in path.split("/") if part not in ("", "."))


class FileWriter(Writer):
    def __init__(self, layout: Mirrored, staging: Staging) -> None:
        self._layout = layout
        self._staging = staging
        self._mask_files: dict[str, str] = {}
        """The names of the latest row's mask files, by column."""

    def add(self, sample: SampleInfo, chunks: ByteChunks, entry: str | None) -> None:
        image, *masks = self._layout.files_of(sample)
        self._staging.add(image, *chunks)
        self._mask_files = dict(zip(self._layout.masks, masks, strict=True))

    def add_cell(self, sample: SampleInfo, column: str, value: Array, chunks: ByteChunks) -> list[Any] | None:
        if not (name := self._mask_files.get(column)):
            return None
        self._staging.add(name, *chunks)
        return [name, 0, size_of(chunks)]


class NpyFiles(Mirrored):
    @functools.cached_property
    def masks(self) -> dict[str, Encoding]:
        return dict.fromkeys(self.schema.columns_with("mask"), self.encoding)
