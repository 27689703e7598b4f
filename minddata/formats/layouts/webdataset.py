"""WebDataset shards: tar files in which a sample is the members that share a name up to its first dot."""

import functools
import json
import tarfile
from collections.abc import Iterable, Sequence
from typing import Any

from minddata.core.types import Array
from minddata.formats.layouts.base import Format, SampleInfo, Writer, size_of
from minddata.formats.layouts.encodings import ENCODINGS, PICTURES, ByteChunks, Encoding
from minddata.formats.layouts.npy import npy_header
from minddata.formats.staging import GrowingFile, Staging

BLOCK = tarfile.BLOCKSIZE
CAPTION_COLUMNS = "caption", "text", "txt"
"""The first of these columns that a job has, in any letter case, is written as the `.txt` member."""


class WebDataset(Format):
    """Keys are numbers, since a dot in a source file's name would split its key. The `.json` member has the path."""

    encodings = "npy", *PICTURES
    bytes_around_row = 6 * BLOCK

    @functools.cached_property
    def masks(self) -> dict[str, Encoding]:
        """A mask that was a member of the source's shards stays a PNG."""
        columns = self.schema.columns_with("mask")
        return {name: ENCODINGS["png"] for name in columns if self.encoding.is_picture or name in self.schema.members}

    @functools.cached_property
    def extensions(self) -> dict[str, str]:
        """The member's extension for each column that gets no `.npy` or `.json` wrapping.

        Those columns are masks, captions, and whatever the source's shards held as members.
        """
        names, members = self.schema.file_names, self.schema.members
        captions = [column for word in CAPTION_COLUMNS for column in self.schema.others if column.lower() == word]
        found = dict.fromkeys(captions[:1], "txt") | dict(members)
        found |= {column: f"{members.get(column, '').rpartition('.')[0] or names[column]}.png" for column in self.masks}
        own = self.encoding.endings[0][1:]
        return {column: f"{names[column]}.{each}" if each == own else each for column, each in found.items()}

    def names(self, shard: int, samples: Iterable[SampleInfo]) -> tuple[str]:
        return (f"shard-{shard:05d}.tar",)

    def framed(self, sample: SampleInfo, encoded: ByteChunks) -> ByteChunks:
        key, size = _key(sample), size_of(encoded)
        after = bytes(-size % BLOCK)
        if self.schema.has_labels:
            after += _member(f"{key}.cls", str(sample.label).encode())
        if "json" not in self.extensions.values():
            after += _member(f"{key}.json", json.dumps({"path": sample.path}).encode())
        return _member_header(key + self.encoding.endings[0], size), *encoded, after

    def writer(self, staging: Staging, shard: int, samples: Sequence[SampleInfo]) -> Writer:
        return TarWriter(staging.start(*self.names(shard, samples)), self)


class TarWriter(Writer):
    def __init__(self, file: GrowingFile, layout: WebDataset) -> None:
        self._file, self._layout, self._names = file, layout, layout.schema.file_names
        self._spans: list[tuple[int, int]] = []

    def add(self, sample: SampleInfo, chunks: ByteChunks, entry: str | None) -> None:
        self._spans.append((self._file.size + len(chunks[0]), size_of(chunks[1:-1])))
        self._file.append(*chunks)

    def add_cell(self, sample: SampleInfo, column: str, value: Array, chunks: ByteChunks) -> list[Any] | None:
        key, extension = _key(sample), self._layout.extensions.get(column)
        if value.dtype.kind == "U":
            if not (extension and value.ndim == 0):
                self._file.append(_member(f"{key}.{self._names[column]}.json", json.dumps(value.tolist()).encode()))
            elif value.item() or extension == "txt":  # Readers expect a caption in every sample, if only an empty one.
                self._file.append(_member(f"{key}.{extension}", value.item().encode(errors="replace")))
            return None
        if column not in self._layout.masks and column not in self._layout.schema.members:
            return self._append(f"{key}.{self._names[column]}.npy", npy_header(value.dtype, value.shape), chunks)
        return self._append(f"{key}.{extension}", b"", chunks) if value.size else [self._file.name, 0, 0]

    def finish(self) -> list[tuple[int, int]]:
        self._file.append(bytes(2 * BLOCK))
        self._file.finish()
        return self._spans

    def _append(self, name: str, header: bytes, chunks: ByteChunks) -> list[Any]:
        self._file.append(_member_header(name, size := len(header) + size_of(chunks)), header)
        offset = self._file.size
        self._file.append(*chunks, bytes(-size % BLOCK))
        return [self._file.name, offset, size_of(chunks)]


def _key(sample: SampleInfo) -> str:
    return f"{sample.number:09d}"


def _member_header(name: str, size: int) -> bytes:
    member = tarfile.TarInfo(name)
    member.size = size
    return member.tobuf(tarfile.GNU_FORMAT)


def _member(name: str, content: bytes) -> bytes:
    return _member_header(name, len(content)) + content + bytes(-len(content) % BLOCK)
