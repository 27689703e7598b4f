"""Reading the folders that `minddata run` wrote."""

import functools
import json
import mmap
from array import array
from collections.abc import Callable
from typing import Any

import numpy as np

from minddata.core.errors import BadFileError, DataError
from minddata.core.forks import Lock
from minddata.core.names import without_secrets
from minddata.core.spec import UNKNOWN, TensorSpec, merged
from minddata.core.tensor import mark
from minddata.core.types import Array, Values
from minddata.datasets.listing.changes import changed, check_unchanged
from minddata.datasets.listing.pieces import Piece, Pieces
from minddata.datasets.listing.texts import Texts
from minddata.datasets.options import DatasetCache
from minddata.datasets.roles import LABEL, Roles, with_any_count
from minddata.datasets.sources.base import TEXT, IndexedDataset
from minddata.datasets.sources.source import Source
from minddata.datasets.steps.indexed import Indexed
from minddata.formats.cells import cell_spec
from minddata.formats.layouts import format_of
from minddata.formats.locations import open_folder
from minddata.formats.manifest import Manifest, read_manifest, require_manifest
from minddata.formats.schema import CLASS
from minddata.formats.shards import survey
from minddata.formats.staging import checksum
from minddata.formats.storage import NO_STAMP, REQUESTS_IN_FLIGHT, Folder, LocalFolder, Location, Status

MAPPED_FILES = 64
"""How many files stay memory-mapped. Each holds a file descriptor, and a process may have as few as 256."""


class PreparedDataset(IndexedDataset):
    """Columns `image`, `label` (int32) and `path` (relative to the job's source), in order unless `shuffle` is set.

    If the job's source had other columns, or its recipe further outputs, those come before `path`. It reads every
    format of `minddata run`, from a folder or an fsspec URL. Local shards are memory-mapped.
    """

    def __init__(
        self,
        dataset_dir: Location,
        shuffle: bool | None = None,
        *,
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        sampler: Any = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: DatasetCache | None = None,
    ) -> None:
        rows = Indexed(_Shards(open_folder(dataset_dir)))
        shuffle = False if shuffle is None and sampler is None else shuffle
        super().__init__(rows, num_samples, num_parallel_workers, shuffle, sampler, num_shards, shard_id, cache)


class _Shards(Source):
    has_paths, has_file_for_each_name = False, True

    def __init__(self, folder: Folder) -> None:
        manifest = require_manifest(folder)
        schema = manifest.schema
        revision = f", revision {manifest.revision} of {manifest.inputs['checksum']}" if manifest.revision else ""
        self.class_indexing = manifest.classes
        self.fingerprint = f"PreparedDataset (job {manifest.job}{revision})"
        self.workers = 1 if folder.is_local else REQUESTS_IN_FLIGHT
        self.paths = Texts()
        self._folder, self._manifest = folder, manifest
        self._format = format_of(manifest)
        if self._format.is_annotated_set:
            raise ValueError(
                f"{folder.location} holds a {manifest.format.upper()} set. Open one of its splits with YoloDataset or "
                "CocoDataset."
            )
        self._labels = array("i")
        self._places = array("q")
        """Three numbers a row: file, offset and size."""
        self._file_names = Texts()
        self._statuses = array("q")
        self._checksums = array("Q")
        """Each file's checksum, if the folder is remote."""
        self._maps = _Maps()
        self._cells = {column: _Cells() for column in schema.others}
        self._index(manifest)
        self._pieces = Pieces(self._statuses[::2])
        specs = {"image": manifest.image, CLASS: LABEL}
        columns = {name: specs.get(role) or self._cells[name].spec(role) for name, role in schema.roles.items()}
        self.columns = columns | {"path": columns.get("path", TEXT)}
        if any(schema.others.values()):
            roles = {name: role for name, role in schema.roles.items() if role not in (None, CLASS)}
            self.roles = Roles(roles, schema.box_format, schema.flip_pairs)

    def __len__(self) -> int:
        return len(self.paths)

    def path(self, index: int) -> str:
        return self.paths[index]

    def row(self, index: int) -> Values:
        piece = Piece(*self._places[3 * index : 3 * index + 3])
        cells = {column: cells[index] for column, cells in self._cells.items()}
        data = self._bytes([piece, *(place for spec, place in cells.values() if spec)])
        image = self._decoded(self._format.decode, piece, data)
        known = {"image": mark(image, self._format.image), CLASS: np.array(self._labels[index], np.int32)}
        roles = self._manifest.schema.roles
        row = tuple(
            known[role] if role in known else self._cell(name, *cells[name], data) for name, role in roles.items()
        )
        return row if "path" in roles else (*row, np.array(self.paths[index]))

    def _cell(self, column: str, spec: TensorSpec | None, piece: Piece, data: dict[Piece, Array]) -> Array:
        if spec is None:
            return np.array(json.loads(self._cells[column].texts[piece[0]]), str)
        return mark(self._decoded(functools.partial(self._format.decode_cell, column, spec), piece, data), spec)

    def _decoded(self, decode: Callable[[Array], Array], piece: Piece, data: dict[Piece, Array]) -> Array:
        try:
            return decode(data[piece])
        except DataError as error:
            raise self._damaged(piece.file, error.cause) from error

    def _damaged(self, file: int, cause: str) -> BadFileError:
        return BadFileError(f"{cause}. Run minddata verify.", file=self._folder.path(self._file_names[file]))

    def _index(self, manifest: Manifest) -> None:
        way_out = "Run the job again to finish it"
        if not manifest.complete:
            raise ValueError(f"{self._folder.location}: the job that writes this folder is unfinished. {way_out}.")
        for shard in survey(self._folder, manifest):
            if not (shard.is_good and shard.record):
                fault = shard.fault or f"minddata verify found shard {shard.number} damaged"
                raise ValueError(f"{self._folder.location}: {fault}, so the folder is unfinished. {way_out}.")
            for file, offset, size in self._format.extents(shard.record):
                self._places.extend((len(self._file_names) + file, offset, size))
            for column, cells in shard.record.cells.items():
                self._cells[column].extend(cells, len(self._file_names))
            for stored, status in zip(shard.record.files, shard.statuses, strict=True):
                self._file_names.append(stored.name)
                self._statuses.extend(status or ())
                if not self._folder.is_local:
                    self._checksums.append(int(stored.checksum, 16))
            self._labels.extend(shard.record.labels)
            for path in shard.record.paths:
                self.paths.append(without_secrets(path))  # Release 0.1.0 stored whole URLs.

    def _bytes(self, pieces: list[Piece]) -> dict[Piece, Array]:
        if isinstance(self._folder, LocalFolder):
            return {piece: self._local_bytes(*piece) for piece in pieces}
        found = self._pieces.read(pieces, self._fetch)
        return {piece: np.frombuffer(data, np.uint8) for piece, data in found.items()}

    def _fetch(self, piece: Piece) -> bytes:
        """Read a remote piece, and check it: a whole file by its checksum, and a part by the file's status."""
        file, name, is_whole = piece.file, self._file_names[piece.file], piece.size == self._statuses[2 * piece.file]
        require_unchanged = functools.partial(self._check_unchanged, file, name)
        try:
            data = self._folder.read(name, piece.offset, piece.size)
        except OSError:
            require_unchanged()
            raise
        if len(data) != piece.size or (is_whole and int(checksum(data), 16) != self._checksums[file]):
            require_unchanged()
            raise self._damaged(file, "corrupt: this is not what the job wrote")
        if not is_whole:
            require_unchanged()  # Check after the read, or the file could change between the two.
        return data

    def _local_bytes(self, file: int, offset: int, size: int) -> Array:
        folder, name = self._folder, self._file_names[file]
        if (mapped := self._maps.get(name)) is None:
            self._check_unchanged(file, name)
            if self._format.mirrors_source:
                return np.frombuffer(folder.read(name, offset, size), np.uint8)
            mapped = self._maps.add(folder, name)
        return mapped[offset : offset + size]

    def _check_unchanged(self, file: int, name: str) -> None:
        folder, was = self._folder, Status(*self._statuses[2 * file : 2 * file + 2])
        check_unchanged(folder, name, was)
        # A job that replaces another rewrites the manifest before it touches any shard.
        if was.stamp == NO_STAMP and read_manifest(folder) != self._manifest:
            raise changed(folder.path(name))


class _Cells:
    """One of the other columns, with four numbers for each row: the number of its spec, and its place."""

    def __init__(self) -> None:
        self.texts = Texts()
        self._numbers = array("q")
        self._specs: list[TensorSpec] = []
        self._known: dict[Any, int] = {}

    def __getitem__(self, index: int) -> tuple[TensorSpec | None, Piece]:
        """The row's spec and place. A text has no spec, and its place's first number is its index in `texts`."""
        number, *place = self._numbers[4 * index : 4 * index + 4]
        return None if number < 0 else self._specs[number], Piece(*place)

    def extend(self, cells: list[dict[str, Any]], files_before: int) -> None:
        for cell in cells:
            if "text" in cell:
                self._numbers.extend((-1, len(self.texts), 0, 0))
                self.texts.append(json.dumps(cell["text"]))
                continue
            key = cell["dtype"], *cell["shape"], cell.get("layout"), str(cell.get("quantization"))
            if key not in self._known:
                self._known[key] = len(self._specs)
                self._specs.append(cell_spec(cell))
            file, offset, size = cell["place"]
            self._numbers.extend((self._known[key], files_before + file, offset, size))

    def spec(self, role: str | None) -> TensorSpec:
        if self.texts or not self._specs:
            return UNKNOWN
        return with_any_count(merged(*self._specs), role)


class _Maps:
    """The files that were memory-mapped last. An evicted map lives on while a row refers to it."""

    def __init__(self) -> None:
        self._maps: dict[str, Array] = {}
        self._lock = Lock()
        self.get = self._maps.get

    def __reduce__(self) -> tuple[Any, ...]:
        return _Maps, ()

    def add(self, folder: Folder, name: str) -> Array:
        with folder.open(name) as file:
            mapped = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)
        with self._lock:
            self._maps[name] = mapped
            if len(self._maps) > MAPPED_FILES:
                del self._maps[next(iter(self._maps))]
        return mapped
