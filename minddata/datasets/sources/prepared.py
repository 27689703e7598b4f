"""What `minddata run` wrote."""

import mmap
from array import array
from typing import Any

import numpy as np

from minddata.core.errors import BadFileError, DataError
from minddata.core.forks import Lock
from minddata.core.spec import TensorSpec
from minddata.core.tensor import mark
from minddata.core.types import Array, Values
from minddata.datasets.listing.texts import Texts
from minddata.datasets.options import DatasetCache
from minddata.datasets.sources.base import LABEL, IndexedDataset
from minddata.datasets.sources.source import Source
from minddata.datasets.steps.indexed import Indexed
from minddata.formats.layouts import format_of
from minddata.formats.locations import open_folder
from minddata.formats.manifest import Manifest, read_manifest, require_manifest
from minddata.formats.shards import survey
from minddata.formats.storage import NO_STAMP, REQUESTS_IN_FLIGHT, Folder, LocalFolder, Location, Status

TEXT = TensorSpec("str", ())
MAPPED_FILES = 64
"""Each holds a file descriptor, and a process may have as few as 256."""


class PreparedDataset(IndexedDataset):
    """Columns `image`, `label` (int32) and `path` (relative to the job's source), in order unless `shuffle` is set.

    It reads every format of `minddata run`, from a folder or an fsspec URL. Local shards are memory-mapped.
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
    def __init__(self, folder: Folder) -> None:
        manifest = require_manifest(folder)
        self.columns = {"image": manifest.image, "label": LABEL, "path": TEXT}
        self.class_indexing = {name: label for label, name in enumerate(manifest.classes)}
        self.fingerprint = f"PreparedDataset (job {manifest.job})"
        self.workers = 1 if folder.is_local else REQUESTS_IN_FLIGHT
        self.paths = Texts()
        self._folder, self._manifest = folder, manifest
        self._format = format_of(manifest)
        self._labels = array("i")
        self._places = array("q")
        """Three numbers a row: file, offset and size."""
        self._names = Texts()
        self._statuses = array("q")
        self._maps = _Maps()
        self._index(manifest)

    def __len__(self) -> int:
        return len(self.paths)

    def path(self, index: int) -> str:
        return self.paths[index]

    def row(self, index: int) -> Values:
        file, offset, size = self._places[3 * index : 3 * index + 3]
        name, path = self._names[file], self.paths[index]
        try:
            image = self._format.decode(self._bytes(file, name, offset, size))
        except DataError as error:
            raise BadFileError(f"{error.cause}. Run minddata verify.", file=self._folder.path(name)) from error
        return mark(image, self._format.image), np.array(self._labels[index], np.int32), np.array(path)

    def _index(self, manifest: Manifest) -> None:
        way_out = "Run the job again to finish it"
        if not manifest.complete:
            raise ValueError(f"{self._folder.location}: the job that writes this folder is unfinished. {way_out}.")
        for shard in survey(self._folder, manifest):
            if not (shard.is_good and shard.record):
                fault = shard.fault or f"minddata verify found shard {shard.number} damaged"
                raise ValueError(f"{self._folder.location}: {fault}, so the folder is unfinished. {way_out}.")
            for file, offset, size in self._format.places(shard.record):
                self._places.extend((len(self._names) + file, offset, size))
            for stored, status in zip(shard.record.files, shard.statuses, strict=True):
                self._names.append(stored.name)
                self._statuses.extend(status or ())
            self._labels.extend(shard.record.labels)
            for path in shard.record.paths:
                self.paths.append(path)

    def _bytes(self, file: int, name: str, offset: int, size: int) -> Array:
        folder = self._folder
        if not isinstance(folder, LocalFolder):
            try:
                return np.frombuffer(folder.read(name, offset, size), np.uint8)
            finally:  # Afterwards, or the file could change in between.
                self._check_unchanged(file, name)
        if (mapped := self._maps.get(name)) is None:
            self._check_unchanged(file, name)
            if self._format.mirrors_source:
                return np.frombuffer(folder.read(name), np.uint8)
            mapped = self._maps.add(folder, name)
        return mapped[offset : offset + size]

    def _check_unchanged(self, file: int, name: str) -> None:
        folder, was = self._folder, Status(*self._statuses[2 * file : 2 * file + 2])
        # A job that replaces another rewrites the manifest before it touches any shard.
        if read_manifest(folder) != self._manifest if was.stamp == NO_STAMP else folder.status(name) != was:
            raise OSError(f"{folder.path(name)}: changed since this PreparedDataset was made. Make a new one.")


class _Maps:
    """The files mapped last. A map lives on while a row refers to it."""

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
