"""Iterators over a dataset, and their saved state."""

import os
from collections.abc import Generator, Iterator, Mapping
from typing import Any

import numpy as np

from minddata.core.dicts import holds_dict, mapped
from minddata.core.errors import DataError
from minddata.core.tensor import Tensor, to_user
from minddata.core.types import Array, Values
from minddata.datasets.iteration.loader import Loader, as_they_are
from minddata.datasets.iteration.node import Node
from minddata.datasets.iteration.progress import Progress


class DatasetIterator:
    """Yields one epoch per loop. A loop that is left early stops the workers, and the next goes on from there."""

    def __init__(self, node: Node, progress: Progress, num_epochs: int, output_numpy: bool, as_dict: bool) -> None:
        self._loader = Loader(node, progress, seed=progress.seed())
        self._epochs_left, self._output_numpy, self._as_dict = num_epochs, output_numpy, as_dict
        self._rows: Generator[Values, None, None] | None = None
        """The running pass. It is None while paused, so that a paused iterator can be copied and pickled."""
        self._process = os.getpid()
        self._rows_left: int | None = None
        """The rows left in this epoch, or None if they are not being counted."""
        self._loader.pass_at(self._loader.position())  # Refuses an error mode that does not go with the pipeline.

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
        return self._loader.dropped

    def state_dict(self) -> dict[str, Any]:
        """The position after the last row that was handed out, as a little JSON data."""
        return self._loader.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Go on from a saved position, with its seed and epoch. Rows before it are not read, unless from a stream."""
        self._loader.load_state_dict(state)
        self._pause()
        self._rows_left = None

    def _next(self) -> Any:
        loader = self._loader
        if not loader.is_in_an_epoch() or self._process != os.getpid():  # A fork leaves the threads behind.
            self._pause()
        rows, self._rows = self._rows or self._started(), None  # After an error, the next row needs a new pass.
        if (arrays := next(rows, None)) is None:
            self._epochs_left -= 1
            return None
        self._rows = rows
        if self._rows_left is not None:
            self._rows_left -= 1
            if not self._rows_left:  # `zip` and `islice` never ask for the row after the last.
                loader.progress.end_epoch(loader.position().epoch)
        values = [handed_over(array, self._output_numpy) for array in arrays]
        return dict(zip(loader.node.columns, values, strict=True)) if self._as_dict else values

    def _started(self) -> Generator[Values, None, None]:
        if self._epochs_left == 0:
            raise RuntimeError("this iterator has run all its epochs. Raise num_epochs, or create a new one")
        loader, self._process = self._loader, os.getpid()
        if (position := loader.position()).cursor is None:
            length = None if loader.node.endless else loader.node.length()
            # `next(iter(data))` must not move the epoch, even if that row is the only one.
            self._rows_left = length if length and length > 1 else None
        return loader.loop(loader.pass_at(position, epochs=max(self._epochs_left, 1)), as_they_are)

    def _pause(self) -> None:
        rows, self._rows = self._rows, None
        if rows:
            rows.close()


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
