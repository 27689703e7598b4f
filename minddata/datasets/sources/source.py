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
    """Tells this source from others. Saved iterator states hash this text, so its form must not change."""
    class_indexing: dict[str, Any] | None = None
    has_given_classes = False
    """Whether the user chose the numbers in `class_indexing`, so that `concat` leaves them alone."""
    roles: Roles | None = None
    root = ""
    """The folder that rows are named from. By default, the deepest one that holds all their files."""
    changed_in = 0
    """The version of saved states in which this source's rows or labels last changed. Older states do not fit."""
    former_words: tuple[tuple[str, str], ...] = ()
    """Pairs of a text that `roles` puts into later steps' fingerprints, and its spelling in states of version 1."""
    catalog = Catalog()
    borrows_data = False
    """Whether the source reads from the user's own arrays, which they may change between epochs."""
    is_users = False
    """Whether `read` runs a user's code, and so needs each row's key."""
    workers = 1
    """How many reads should be under way at once."""
    is_downloaded = False
    """Whether its rows come from hosts that may fail. Its `read` then works ahead by itself."""

    def __len__(self) -> int:
        raise NotImplementedError

    def path(self, index: int) -> str:
        """What errors call this row."""
        return f"row {index}"

    @property
    def can_move(self) -> bool:
        """Whether worker processes may read this source.

        Remote reads mostly wait, so threads serve them better. Rows stored in groups also stay with the threads, since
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

        A job compares these to see whether the row has changed. With None, it has to read the row.
        """
        return None

    def row(self, index: int) -> tuple[Value, ...]:
        """One row's values. This may run on any thread, and arrays that the source keeps must be read-only."""
        raise NotImplementedError

    def read(self, indices: Sequence[int], runtime: Runtime, keys: Sequence[int] = ()) -> Iterator[Outcome]:
        for index in indices:
            try:
                yield Row(timed("read", self.row, index), self.path(index))
            except DataError as error:
                yield named(error, self.path(index))

    def read_block(self, indices: Sequence[int], runtime: Runtime) -> Block | None:
        """These rows as one block, or None to have them read one by one. Only small rows of known shape qualify."""
        specs = self.columns.values()
        if self.is_users or not all(map(_is_small_and_plain, specs)):
            return None
        if (columns := self.stacked_columns(indices, runtime)) is None:
            return None
        return Block(columns, np.arange(len(indices)), lambda place: self.path(indices[place]))

    def stacked_columns(self, indices: Sequence[int], runtime: Runtime) -> tuple[Array, ...] | None:
        """Each column of these rows as one array in C order, or None if a row is bad."""
        rows = [row for row in self.read(indices, runtime) if isinstance(row, Row)]
        if len(rows) < len(indices):
            return None
        return tuple(map(stacked, zip(*(row.values for row in rows), strict=True)))


class FileSource(Source):
    """A source with an image file in each row. A run's files are fetched together. A subclass defines `row_with`."""

    decrypt: Decrypt | None = None
    is_in_memory = False
    """Whether the files can only be had through `content`, and asking for one twice is cheap."""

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
        """Read a file that the back end did not fetch. A failed fetch ends here too, to get its error message."""
        return read_file(self.path(index), self.decrypt)

    def row_with(self, index: int, content: File) -> tuple[Value, ...]:
        raise NotImplementedError

    def planned_row(self, index: int, content: File, backend: Backend | None) -> tuple[Value, ...]:
        """Like `row_with`, but a source that decodes further files, such as masks, may leave that to the back end."""
        return self.row_with(index, content)

    def other_columns(self, indices: Array) -> tuple[Array, ...] | None:
        """The columns after the file, stacked for these rows. None unless `row_with` merely looks them up."""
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


def picked_rows(columns: Sequence[Any], indices: Sequence[int]) -> tuple[Array, ...]:
    """`Source.stacked_columns` for a source that holds each column as one array."""
    picks = np.array(indices)
    return tuple(np.ascontiguousarray(column[picks]) for column in columns)


def _is_small_and_plain(x: TensorSpec) -> bool:
    """Whether the column may be stacked: it is small, and a bare array would lose no layout or quantization."""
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
