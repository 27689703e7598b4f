"""Iterators over a dataset, and their saved state."""

import hashlib
import json
import os
from collections.abc import Generator, Iterator, Mapping
from typing import Any

import numpy as np

from minddata.core import config
from minddata.core.errors import DataError
from minddata.core.tensor import Tensor, to_user
from minddata.core.transform import without_addresses
from minddata.core.types import Array
from minddata.datasets.node import Node
from minddata.datasets.passes import Pass, Progress, Seed
from minddata.datasets.spans import Cursor, Row, Span

STATE_VERSION = 1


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
        self._rows: Generator[tuple[Row, Span, int], None, None] | None = None
        self._cursor: Cursor = None
        self._rows_left: int | None = None
        self._is_loaded = False
        self._process = os.getpid()
        self._restart()
        self._pass()  # Refuses an error mode that does not go with the pipeline.

    def __iter__(self) -> Iterator[Any]:
        try:
            while (row := self._next()) is not None:
                yield row
        finally:
            self._stop()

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
        state = {
            "version": STATE_VERSION,
            "pipeline": self._fingerprint(),
            "seed": self._seed.value,
            "seeded": self._seed.is_users,
            "epoch": self._epoch,
            "cursor": self._cursor,
        }
        return {**state, "checksum": _checksum(state)}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Go on from a saved place, with its seed and epoch. Rows before it are not read, unless from a stream."""
        if not isinstance(state, Mapping) or not isinstance(state.get("version"), int):
            raise ValueError("this is not an iterator's state: pass what state_dict() returned")
        if state["version"] != STATE_VERSION:
            raise ValueError(f"this state has version {state['version']}, which needs a newer minddata")
        if state.get("checksum") != _checksum(state):
            raise ValueError("this state was changed or cut short after it was saved")
        if state["pipeline"] != self._fingerprint():
            raise ValueError("this state is from another pipeline: its source, shard, steps, ops or error mode differ")
        self._seed = Seed(state["seed"], state["seeded"])
        self._progress.loaded = self._seed, config._settings.times_seeded
        self._progress.epoch = state["epoch"]
        self._restart()
        self._cursor, self._rows_left, self._is_loaded = state["cursor"], None, True

    def _next(self) -> Any:
        self._follow_dataset()
        if self._rows is None or self._process != os.getpid():  # A fork leaves the threads behind.
            if self._epochs_left == 0:
                raise RuntimeError("this iterator has run all its epochs. Raise num_epochs, or create a new one")
            if self._cursor is None:
                self._dropped = {}
            self._rows, self._is_loaded, self._process = self._pass().rows(self._cursor), False, os.getpid()
        try:
            row, span, index = next(self._rows)
        except StopIteration:
            self._epochs_left -= 1
            self._advance()
            self._restart()
            return None
        except BaseException:
            self._stop()
            raise
        self._cursor = span.after(index)
        if self._rows_left is not None:
            self._rows_left -= 1
            if not self._rows_left:  # `zip` and `islice` never ask for the row after the last.
                self._advance()
        values = [self._hand_over(array) for array in row.arrays()]
        return dict(zip(self._node.columns, values, strict=True)) if self._as_dict else values

    def _advance(self) -> None:
        self._progress.epoch = max(self._progress.epoch, self._epoch + 1)

    def _hand_over(self, array: Array) -> Array:
        array = to_user(array)
        return np.asarray(array) if self._output_numpy else array if isinstance(array, Tensor) else array.view(Tensor)

    def _pass(self) -> Pass:
        return Pass(self._node, self._seed, self._epoch, self._on_error, self._dropped, max(self._epochs_left, 1))

    def _follow_dataset(self) -> None:
        """`set_epoch` starts over at any time. Another iterator's finished pass counts only between ours."""
        is_between_passes = self._rows is None and self._cursor is None
        if self._is_loaded and self._epoch == self._progress.epoch:  # A resumed loop sets the epoch that it is in.
            self._times_set = self._progress.times_set
        if is_between_passes or self._times_set != self._progress.times_set:
            self._restart()

    def _restart(self) -> None:
        self._stop()
        self._epoch, self._times_set = self._progress.epoch, self._progress.times_set
        self._cursor, self._is_loaded = None, False
        length = None if self._node.endless else self._node.length()
        self._rows_left = length if length and length > 1 else None  # Taking a lone row is a peek.

    def _stop(self) -> None:
        rows, self._rows = self._rows, None
        if rows is not None:
            rows.close()

    def _fingerprint(self) -> str:
        lines = [self._on_error.name, *(node.describe() for node in self._node.walk())]
        return _digest(without_addresses("\n".join(lines)))


class OnePass(DatasetIterator):
    """What `iter(dataset)` gives: an ordinary Python iterator, which stays exhausted."""

    def __iter__(self) -> "OnePass":
        return self

    def _next(self) -> Any:
        return super()._next() if self._epochs_left else None


def _checksum(state: Mapping[str, Any]) -> str:
    fields = [state.get(name) for name in ("pipeline", "seed", "seeded", "epoch", "cursor")]
    return _digest(json.dumps(fields, default=repr))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]
