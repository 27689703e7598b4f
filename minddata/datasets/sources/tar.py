"""WebDataset shards."""

import contextlib
import os
import sys
import zlib
from array import array
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import xxhash

from minddata.codecs.reading import MAX_FILE_BYTES
from minddata.core.arguments import boolean, checked, is_sequence
from minddata.core.errors import BadFileError
from minddata.core.spec import UNKNOWN, TensorSpec
from minddata.core.text import decode_text
from minddata.core.types import Array
from minddata.datasets.iteration.node import Node, column_names
from minddata.datasets.listing.changes import changed, check_unchanged
from minddata.datasets.listing.pieces import Piece, Pieces
from minddata.datasets.listing.tar_images import names_mask
from minddata.datasets.listing.tar_index import read_shards, shards_by_store
from minddata.datasets.listing.tar_samples import TarSample, Wanted, first_key
from minddata.datasets.listing.texts import Texts
from minddata.datasets.options import DatasetCache
from minddata.datasets.roles import LABEL
from minddata.datasets.sources.base import FILE_BYTES, TEXT, IndexedDataset
from minddata.datasets.sources.captions import checked_extensions
from minddata.datasets.sources.former import Relisted
from minddata.datasets.sources.source import FileSource
from minddata.datasets.steps.map import Map
from minddata.engine.plan.canvas import FileRange
from minddata.engine.plan.values import File, Value
from minddata.engine.run.rows import Block, Outcome
from minddata.engine.runtime import Runtime
from minddata.formats.layouts.npy import from_npy
from minddata.formats.storage import REQUESTS_IN_FLIGHT, Folder, Location, Status
from minddata.formats.unpacking import UnpackedFolder, is_compressed
from minddata.transforms.values.decode import Decode

KEY = "__key__"
ANY_IMAGE = "__image__"
_MISSING = -1
"""The offset of a member that a sample lacks."""
_SPECS = {"npy": UNKNOWN, "cls": LABEL, "txt": TEXT, "json": TEXT, KEY: TEXT}


class TarDataset(IndexedDataset):
    """The samples of WebDataset shards, in any order. Shuffles unless told not to.

    `dataset_files` is a tar file, a folder of them, a pattern like `{000..099}.tar`, or a list of such paths or URLs.
    The columns are `image` (a file's bytes, pixels with `decode`, or the array in a `.npy` member) and `label` (the
    `.cls` member, or -1). `columns` adds others by extension: `{"caption": "txt", "key": "__key__"}`.
    """

    def __init__(
        self,
        dataset_files: Location | Sequence[Location],
        *,
        columns: Mapping[str, str] | None = None,
        decode: bool = False,
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | None = None,
        sampler: Any = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: DatasetCache | None = None,
    ) -> None:
        wanted = {"image": ANY_IMAGE, "label": "cls", **checked_extensions(columns)}
        column_names("TarDataset", list(wanted))
        extensions = [value.lower() for value in wanted.values()]
        locations: Any = dataset_files if is_sequence(dataset_files) else [dataset_files]
        found = [shards for location in locations for shards in shards_by_store(location)]
        found = [(UnpackedFolder(at) if any(map(is_compressed, names)) else at, names) for at, names in found]
        samples = _Samples(found, dict(zip(wanted, extensions, strict=True)))
        rows: Node = Relisted(samples, (_fingerprint(samples.former_listing), samples.former_count))
        if checked("decode", decode, boolean) and rows.specs[0] is not UNKNOWN:
            rows = Map(rows, [Decode()])
        super().__init__(rows, num_samples, num_parallel_workers, shuffle, sampler, num_shards, shard_id, cache)


class _Samples(FileSource):
    """The samples of tar shards. `members` has each column's extension, and the first column is the row's file.

    A local shard's status shows whether it has changed. On a remote store that would cost a request for each row, so
    there each member is compared with the checksum that it had when the headers were read.
    """

    def __init__(self, found: Sequence[tuple[Folder, list[str]]], members: Mapping[str, str]) -> None:
        extensions = list(members.values())
        self.shards = [(folder, name) for folder, names in found for name in names]
        self._is_remote = not all(folder.is_local for folder, _ in found)
        self.workers = REQUESTS_IN_FLIGHT if self._is_remote else 1
        self.keys = Texts()
        self.listing = 0
        """A checksum of the keys, each cut at its first dot. Saved states hold it, so that rule must stay."""
        self.former_listing = self.former_count = 0
        """The checksum and the count in states of version 1, which omit samples whose names start with "../"."""
        self._extensions = extensions
        self._checksums = [array("Q") for _ in extensions]
        self._statuses: list[Status] = []
        self._shard_of, self._labels = array("i"), array("i")
        self._places = [array("q") for _ in extensions]
        """For each column, the offset and the size of each row's member."""
        self._specs_seen: list[set[TensorSpec]] = [set() for _ in extensions]
        image, *others = extensions
        masks = [extension for name, extension in list(members.items())[1:] if names_mask(name)]
        wanted = Wanted(None if image == ANY_IMAGE else image, others, masks, checksums=self._is_remote)
        for number, index in enumerate(read_shards(self.shards, wanted)):
            self._statuses.append(index.status)
            for sample in index.samples:
                self._add(number, sample)
        lengths = zip(self.shards, self._statuses, strict=True)
        self._pieces = Pieces([sys.maxsize if is_compressed(name) else status.size for (_, name), status in lengths])
        self.specs = [self._spec(*column) for column in zip(extensions, self._specs_seen, strict=True)]
        self.columns = dict(zip(members, self.specs, strict=True))
        self.fingerprint = _fingerprint(self.listing)

    def __len__(self) -> int:
        return len(self._labels)

    def path(self, index: int) -> str:
        folder, shard = self.shards[self._shard_of[index]]
        return f"{folder.path(shard)}/{self.keys[index]}"

    def files(self, indices: Sequence[int]) -> list[FileRange | None]:
        return list(map(self._file, indices))

    def other_columns(self, indices: Array) -> tuple[Array, ...] | None:
        return (np.frombuffer(self._labels, np.int32)[indices],) if self._extensions[1:] == ["cls"] else None

    def _file(self, index: int) -> FileRange | None:
        folder, shard = self.shards[self._shard_of[index]]
        offset, size = self._places[0][2 * index : 2 * index + 2]
        is_fetched = self.specs[0].shape == FILE_BYTES.shape and size and not self._is_remote
        return folder.file_range(shard, offset, size) if is_fetched else None

    def content(self, index: int) -> Array:
        return self._values(index, range(1))[0]

    def row(self, index: int) -> tuple[Value, ...]:
        return self._values(index, range(len(self.specs)))

    def row_with(self, index: int, content: File) -> tuple[Value, ...]:
        return content, *self._values(index, range(1, len(self.specs)))

    def read(self, indices: Sequence[int], runtime: Runtime, keys: Sequence[int] = ()) -> Iterator[Outcome]:
        with self._unchanged(indices):
            rows = list(super().read(indices, runtime))
        yield from rows

    def read_block(self, indices: Sequence[int], runtime: Runtime) -> Block | None:
        with self._unchanged(indices):
            return super().read_block(indices, runtime)

    @contextlib.contextmanager
    def _unchanged(self, indices: Sequence[int]) -> Iterator[None]:
        try:
            yield
        finally:  # Check after the read, or a shard could change between the two.
            for number in () if self._is_remote else {self._shard_of[index] for index in indices}:
                check_unchanged(*self.shards[number], self._statuses[number])

    def _add(self, shard: int, sample: TarSample) -> None:
        members = [sample.chosen() if each == ANY_IMAGE else sample.members.get(each) for each in self._extensions]
        first_image = next(iter(sample.images().values()), None) if self._extensions[0] == ANY_IMAGE else members[0]
        if not (any(members) or first_image):  # A README or a licence.
            return
        self.keys.append(sample.key)
        key = os.fsencode(first_key(sample.key))
        self.listing = zlib.crc32(key, self.listing)
        leads_out = all(member.leads_out for member in sample.members.values())
        if not leads_out:
            self.former_listing, self.former_count = zlib.crc32(key, self.former_listing), self.former_count + 1
        if leads_out or first_image != members[0]:
            self.changed_in = 2
        self._shard_of.append(shard)
        self._labels.append(sample.label)
        for member, places, checksums, specs in zip(
            members, self._places, self._checksums, self._specs_seen, strict=True
        ):
            places.extend((member.offset, member.size) if member else (_MISSING, 0))
            if self._is_remote:
                checksums.append(member.checksum if member else 0)
            if member:
                specs.add(_SPECS.get(member.name.lower().rpartition(".")[2], FILE_BYTES))

    def _spec(self, extension: str, seen: set[TensorSpec]) -> TensorSpec:
        if extension in (KEY, "cls"):
            return _SPECS[extension]
        if not seen:
            raise ValueError(f"TarDataset: no sample has {_member_kind(extension)}.")
        if len(seen) > 1:
            raise ValueError('TarDataset: some images are files and some .npy arrays. Pick: columns={"image": "jpg"}')
        return seen.pop()

    def _values(self, index: int, columns: range) -> tuple[Array, ...]:
        contents = self._contents(index, columns)
        return tuple(self._value(index, column, contents.get(column, b"")) for column in columns)

    def _contents(self, index: int, columns: range) -> dict[int, bytes]:
        """The bytes of these columns' members. A remote label is read only to see that it is unchanged."""
        pieces = {}
        for column in columns:
            extension, (offset, size) = self._extensions[column], self._places[column][2 * index : 2 * index + 2]
            if extension == KEY or (extension == "cls" and (offset == _MISSING or not self._is_remote)):
                continue
            if offset == _MISSING:
                raise BadFileError(f"this sample lacks {_member_kind(extension)}")
            if size > MAX_FILE_BYTES:
                raise BadFileError(f"too large: a member has {size:,} bytes, and the limit is {MAX_FILE_BYTES:,}")
            pieces[column] = Piece(self._shard_of[index], offset, size)
        if self._is_remote and pieces:
            found = self._pieces.read(list(pieces.values()), self._fetch)
        else:
            found = {piece: self._fetch(piece) for piece in pieces.values()}
        for column, piece in pieces.items():
            is_other = self._is_remote and xxhash.xxh3_64_intdigest(found[piece]) != self._checksums[column][index]
            if is_other or len(found[piece]) != piece.size:
                folder, shard = self.shards[piece.file]
                raise changed(folder.path(shard))
        return {column: found[piece] for column, piece in pieces.items()}

    def _fetch(self, piece: Piece) -> bytes:
        folder, shard = self.shards[piece.file]
        return folder.read(shard, piece.offset, piece.size)

    def _value(self, index: int, column: int, content: bytes) -> Array:
        extension, spec = self._extensions[column], self.specs[column]
        if extension == KEY:
            return np.array(self.keys[index])
        if extension == "cls":
            return np.array(self._labels[index], np.int32)
        if spec in (FILE_BYTES, UNKNOWN):
            data = np.frombuffer(content, np.uint8)
            return from_npy(data) if spec == UNKNOWN else data
        try:
            return np.array(decode_text(content))
        except ValueError as error:
            raise BadFileError(f"its .{extension} member: {error}") from None


def _fingerprint(listing: int) -> str:
    return f"TarDataset (listing {listing:08x})"


def _member_kind(extension: str) -> str:
    return "an image" if extension == ANY_IMAGE else f"a .{extension} member"
