"""What every indexable source is: a picklable value that datasets and jobs read runs of rows from."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from minddata.codecs import read_bytes
from minddata.core.each import stacked
from minddata.core.errors import DataError
from minddata.core.spec import TensorSpec, looks_channels_first
from minddata.core.tensor import from_user
from minddata.core.types import Array
from minddata.core.users_ops import is_ours
from minddata.datasets.roles import Roles
from minddata.datasets.samplers.base import Catalog
from minddata.engine.plan.canvas import Backend, FileRange
from minddata.engine.plan.values import File, Value
from minddata.engine.profile import timed
from minddata.engine.run.rows import Block, Outcome, Row, named
from minddata.engine.runtime import Runtime

Decrypt = Callable[[str], bytes]
"""A user's function that gives the bytes for a path."""

SMALL_ROW_BYTES = 64 * 64 * 4


class Source:
    """A subclass sets `columns` and `fingerprint`, and defines `__len__`, `row` and, if it has files, `path`."""

    columns: Mapping[str, TensorSpec]
    fingerprint: str
    """Tells it from other sources. Saved iterator states hash this, so it cannot change."""
    class_indexing: dict[str, Any] | None = None
    has_given_classes = False
    """Whether the user chose those numbers, so that `concat` leaves them alone."""
    roles: Roles | None = None
    root = ""
    """The folder that rows are named from. By default, the deepest one that holds all their files."""
    changed_in = 0
    """The version of saved states since which it gives these rows and labels."""
    former_words: tuple[tuple[str, str], ...] = ()
    """Text that its `roles` put into the fingerprints of later steps, and what states of version 1 hold for it."""
    catalog = Catalog()
    borrows_data = False
    """Whether it reads from the user's own arrays, which they may change between epochs."""
    is_users = False
    """Whether `read` runs a user's code, and so needs each row's key."""
    workers = 1
    """How many reads it would have under way at once."""
    is_downloaded = False
    """Whether its rows come from hosts that may fail. Its `read` then works ahead by itself."""

    def __len__(self) -> int:
        raise NotImplementedError

    def path(self, index: int) -> str:
        """What errors call this row."""
        return f"row {index}"

    @property
    def can_move(self) -> bool:
        """Whether worker processes may read it.

        Remote reads mostly wait, so threads serve those better. Rows that are stored in groups stay as well, since
        every process would read every group.
        """
        return is_ours(type(self)) and self.workers == 1 and not self.catalog.neighbours

    @property
    def has_paths(self) -> bool:
        """Whether `path` says where a row is stored, rather than being its name already."""
        return type(self).path is not Source.path

    @property
    def has_file_for_each_name(self) -> bool:
        """Whether rows with the same `path` hold the same image."""
        return False

    def made_from(self, index: int) -> tuple[Sequence[str], object] | None:
        """The files on this machine that the row comes from, and a picklable value of all else that decides it.

        Without them, a job has to read the row to see whether it has changed.
        """
        return None

    def row(self, index: int) -> tuple[Value, ...]:
        """It runs on any thread, and gives read-only arrays for whatever the source keeps."""
        raise NotImplementedError

    def read(self, indices: Sequence[int], runtime: Runtime, keys: Sequence[int] = ()) -> Iterator[Outcome]:
        for index in indices:
            try:
                yield Row(timed("read", self.row, index), self.path(index))
            except DataError as error:
                yield named(error, self.path(index))

    def read_block(self, indices: Sequence[int], runtime: Runtime) -> Block | None:
        """Small rows, whose shapes are known, are stacked."""
        specs = self.columns.values()
        if self.is_users or not all(map(_is_small_and_plain, specs)):
            return None
        rows = [row for row in self.read(indices, runtime) if isinstance(row, Row)]
        if len(rows) < len(indices):
            return None
        columns = tuple(map(stacked, zip(*(row.values for row in rows), strict=True)))
        return Block(columns, np.arange(len(rows)), lambda place: self.path(indices[place]))


class FileSource(Source):
    """Each row has an image file, and those of a run are fetched together. A subclass defines `row_with`."""

    decrypt: Decrypt | None = None
    is_in_memory = False
    """Whether `content` is the only way to its files, and is quick to ask twice."""

    @property
    def has_file_for_each_name(self) -> bool:
        return not self.is_in_memory  # Images that a table holds may all have the same name.

    @property
    def can_move(self) -> bool:
        return super().can_move and not self.decrypt

    def files(self, indices: Sequence[int]) -> Sequence[str | FileRange | None]:
        """Where each row's file lies on this machine, or None if only `content` can read it."""
        return [None] * len(indices) if self.decrypt else list(map(self.path, indices))

    def content(self, index: int) -> Array:
        """The file's bytes, for one that was not fetched. This is what words the errors."""
        return read_file(self.path(index), self.decrypt)

    def row_with(self, index: int, content: File) -> tuple[Value, ...]:
        raise NotImplementedError

    def planned_row(self, index: int, content: File, backend: Backend | None) -> tuple[Value, ...]:
        """For a source that decodes further files, and can leave that to the back end."""
        return self.row_with(index, content)

    def other_columns(self, indices: Array) -> tuple[Array, ...] | None:
        """All that follows these rows' files, stacked, if `row_with` does no more than look it up."""
        return None

    def read_block(self, indices: Sequence[int], runtime: Runtime) -> Block | None:
        if not runtime.backend or (others := self.other_columns(np.array(indices))) is None:
            return None
        try:
            if self.is_in_memory:
                found = runtime.backend.probe_block(timed("read", list, map(self.content, indices)))
            else:
                found = runtime.backend.fetch_block(self.files(indices))
        except DataError:
            return None
        if not found:
            return None
        files, places = found
        if not len(places):
            return None
        values: list[Value] = [files, *(column[places] for column in others)]
        return Block(tuple(values), places, lambda place: self.path(indices[place]))

    def row(self, index: int) -> tuple[Value, ...]:
        return self.row_with(index, self.content(index))

    def read(self, indices: Sequence[int], runtime: Runtime, keys: Sequence[int] = ()) -> Iterator[Outcome]:
        files = self.files(indices)
        for index, file, fetched in zip(indices, files, runtime.fetch(files), strict=True):
            origin = file if type(file) is str else self.path(index)
            try:
                row = self.planned_row(index, fetched, runtime.backend) if fetched else timed("read", self.row, index)
                yield Row(row, origin)
            except DataError as error:
                yield named(error, origin)


def _is_small_and_plain(x: TensorSpec) -> bool:
    """Plain means that an array says all that the spec does."""
    is_small = x.nbytes is not None and x.nbytes <= SMALL_ROW_BYTES and 0 not in (x.shape or ())
    return is_small and x.layout != "CHW" and not (x.quantization or looks_channels_first(x.shape or ()))


def read_file(path: str, decrypt: Decrypt | None = None) -> Array:
    """A file's bytes, or what `decrypt(path)` makes of them."""
    try:
        return read_bytes(path) if decrypt is None else from_user(decrypt(path))
    except DataError as error:
        error.file = path
        raise
    except Exception as error:
        raise DataError(f"{type(error).__name__}: {error}", file=path, op="decrypt") from error
