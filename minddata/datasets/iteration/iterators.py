"""Iterators over a dataset, and their saved state."""

import os
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from typing import Any

import numpy as np

from minddata.core import config
from minddata.core.dicts import holds_dict, mapped
from minddata.core.errors import DataError
from minddata.core.tensor import Tensor, to_user
from minddata.core.types import Array
from minddata.datasets.iteration.node import Node
from minddata.datasets.iteration.passes import Pass
from minddata.datasets.iteration.progress import Progress
from minddata.datasets.iteration.spans import Cursor
from minddata.datasets.iteration.state import Pipeline, Place, from_state, to_state


class _State(Enum):
    BETWEEN_EPOCHS = auto()
    """No row of the coming epoch has been taken, so which epoch that is follows the dataset."""
    RUNNING = auto()
    """Threads are preparing the rows after the cursor."""
    PAUSED = auto()
    """A loop was left in the middle of an epoch. The next one goes on from the cursor."""
    LOADED = auto()
    """Paused at a saved place, which a `set_epoch` of that same epoch does not discard."""


class DatasetIterator:
    """Yields one epoch per loop. A loop that is left early stops the threads, and the next goes on from there."""

    def __init__(self, node: Node, progress: Progress, num_epochs: int, output_numpy: bool, as_dict: bool) -> None:
        self._dropped: dict[int, DataError] = {}
        self._node = node
        self._progress = progress
        self._epochs_left = num_epochs
        self._output_numpy = output_numpy
        self._as_dict = as_dict
        self._seed = progress.seed()
        self._on_error = config.get_error_samples_mode()
        self._state = _State.BETWEEN_EPOCHS
        self._cursor: Cursor = None
        self._rows_left: int | None = None
        """In this epoch, if they are being counted."""
        self._is_counted = False
        """Whether the dataset knows that this loop has handed out a row."""
        self._start_over()
        self._pass()  # Refuses an error mode that does not go with the pipeline.

    def __iter__(self) -> Iterator[Any]:
        try:
            while (row := self._next()) is not None:
                yield row
        finally:
            self._pause()

    def __next__(self) -> Any:
        if (row := self._next()) is None:
            raise StopIteration
        return row

    @property
    def dropped(self) -> list[DataError]:
        """The error of each sample that the latest epoch has skipped or replaced."""
        return list(self._dropped.copy().values())

    def state_dict(self) -> dict[str, Any]:
        """The place after the last row that was handed out, as a little JSON data."""
        self._follow_dataset()
        return to_state(Place(self._seed, self._epoch, self._turn, self._cursor), self._pipeline())

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Go on from a saved place, with its seed and epoch. Rows before it are not read, unless from a stream."""
        place = from_state(state, self._pipeline())
        self._seed = place.seed
        self._progress.load(place.seed, place.epoch, place.turn)
        self._start_over()
        if place.cursor is not None:
            self._state, self._cursor, self._rows_left = _State.LOADED, place.cursor, None

    def _next(self) -> Any:
        self._follow_dataset()
        if self._state is _State.RUNNING and self._process != os.getpid():  # A fork leaves the threads behind.
            self._pause()
        if self._state is not _State.RUNNING:
            self._run()
        try:
            row, span, index = next(self._rows)
        except StopIteration:
            self._epochs_left -= 1
            self._count_epoch()
            self._start_over()
            return None
        except BaseException:
            self._pause()
            raise
        if not self._is_counted:
            self._progress.count_loop()
            self._is_counted = True
        self._cursor = span.after(index)
        if self._rows_left is not None:
            self._rows_left -= 1
            if not self._rows_left:  # `zip` and `islice` never ask for the row after the last.
                self._count_epoch()
        values = [handed_over(array, self._output_numpy) for array in row.arrays()]
        return dict(zip(self._node.columns, values, strict=True)) if self._as_dict else values

    def _count_epoch(self) -> None:
        self._progress.epoch = max(self._progress.epoch, self._epoch + 1)

    def _pass(self) -> Pass:
        epochs = max(self._epochs_left, 1)
        return Pass(self._node, self._seed, self._epoch, self._on_error, self._dropped, epochs, self._turn)

    def _follow_dataset(self) -> None:
        """`set_epoch` starts over at any time. Another iterator's finished pass counts only between our epochs."""
        if self._state is _State.LOADED and self._epoch == self._progress.epoch:
            self._times_set = self._progress.times_set
        if self._state is _State.BETWEEN_EPOCHS or self._times_set != self._progress.times_set:
            self._start_over()

    def _start_over(self) -> None:
        """Go to the start of the dataset's epoch."""
        self._pause()
        self._state, self._cursor = _State.BETWEEN_EPOCHS, None
        self._epoch, self._times_set = self._progress.epoch, self._progress.times_set
        self._turn, self._is_counted = self._progress.turn(), False
        length = None if self._node.endless else self._node.length()
        # `next(iter(data))` must not move the epoch, even if that row is the only one.
        self._rows_left = length if length and length > 1 else None

    def _run(self) -> None:
        if self._epochs_left == 0:
            raise RuntimeError("this iterator has run all its epochs. Raise num_epochs, or create a new one")
        if self._state is _State.BETWEEN_EPOCHS:
            self._dropped = {}
        self._rows, self._process = self._pass().rows(self._cursor), os.getpid()
        self._state = _State.RUNNING

    def _pause(self) -> None:
        if self._state is _State.RUNNING:
            self._state = _State.BETWEEN_EPOCHS if self._cursor is None else _State.PAUSED
            rows = self._rows
            del self._rows  # A generator cannot be copied or pickled, and a paused iterator can.
            rows.close()

    def _pipeline(self) -> Pipeline:
        return Pipeline(self._node, self._on_error)


class OnePass(DatasetIterator):
    """What `iter(dataset)` gives: an ordinary Python iterator, which stays exhausted."""

    def __iter__(self) -> "OnePass":
        return self

    def _next(self) -> Any:
        return super()._next() if self._epochs_left else None


def handed_over(array: Array, as_numpy: bool) -> Any:
    """What the user gets for a column: an array that is theirs, a list for a ragged column, or a dict."""
    if holds_dict(array):
        return mapped(lambda x: x if as_numpy or type(x) is not np.ndarray else x.view(Tensor), to_user(array))
    if array.dtype == object:
        return [handed_over(item, as_numpy) for item in array]
    array = to_user(array)
    return np.asarray(array) if as_numpy else array if isinstance(array, Tensor) else array.view(Tensor)
