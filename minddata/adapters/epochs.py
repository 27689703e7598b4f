"""Looping over a dataset as training frameworks do."""

import math
from collections.abc import Callable, Generator, Iterator, Mapping
from typing import Any, TypeVar

from minddata.core import config
from minddata.core.arguments import checked, integer
from minddata.core.errors import DataError
from minddata.core.types import Values
from minddata.datasets.iteration.node import Node, Seed
from minddata.datasets.iteration.passes import ROWS_IN_A_PEEK, Pass
from minddata.datasets.iteration.progress import Progress
from minddata.datasets.iteration.spans import Cursor
from minddata.datasets.iteration.state import Pipeline, Place, from_state, to_state
from minddata.datasets.samplers.base import as_of_first_shard

Batch = TypeVar("Batch")
Rows = Generator[tuple[Values, Cursor], None, None]


class Epochs:
    """Each loop is a new epoch, however the last one ended. `progress` is the dataset's, and says which comes next."""

    def __init__(self, node: Node, progress: Progress) -> None:
        self._node, self._progress = node, progress
        self._on_error = config.get_error_samples_mode()
        self._dropped: dict[int, DataError] = {}
        self._place: Place | None = None
        """After the last batch that was handed out, or as it was loaded. None between epochs."""
        self._loaded: Place | None = None
        """Until the next loop begins."""

    @property
    def dropped(self) -> list[DataError]:
        """The error of each sample that the latest epoch has skipped or replaced."""
        return list(self._dropped.copy().values())

    def set_epoch(self, epoch: int) -> None:
        """Set the epoch of the next loop. A loaded place in that same epoch is kept."""
        self._progress.set_epoch(checked("epoch", epoch, integer(0)))
        self._place = self._resumed()

    def state_dict(self) -> dict[str, Any]:
        """The place after the last batch that was handed out, as a little JSON data. It loads on every rank."""
        return to_state(self._place or self._next_epoch(), self._pipeline())

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Have the next loop give the rest of the saved epoch. Its seed holds for the later ones too."""
        self._place = self._loaded = from_state(state, self._pipeline())
        self._progress.load(self._place.seed, self._place.epoch, self._place.turn)

    def _seed(self) -> Seed:
        return self._progress.seed()

    def _resumed(self) -> Place | None:
        return self._loaded if self._loaded and self._loaded.epoch == self._progress.epoch else None

    def _start(self) -> Place:
        return self._resumed() or self._next_epoch()

    def _next_epoch(self) -> Place:
        return Place(self._seed(), self._progress.epoch, self._progress.turn(on_all_ranks=self._is_on_all_ranks()))

    def _is_on_all_ranks(self) -> bool:
        """Whether other processes run each loop too."""
        return False

    def _loop(self, node: Node, convert: Callable[[Rows], Iterator[tuple[Batch, Cursor]]]) -> Iterator[Batch]:
        """The epoch begins with the first `next`, since Lightning calls `iter` to look, and `set_epoch` after it."""
        place = self._start()
        self._progress.count_loop()
        self._progress.epoch, self._loaded, self._dropped = place.epoch + 1, None, {}
        rows = Pass(node, place.seed, place.epoch, self._on_error, self._dropped, turn=place.turn).rows(place.cursor)
        batches = convert((row.arrays(), span.after(index)) for row, span, index in rows)
        # One rank may peek by itself, so a peek does not count for all of them.
        past_a_peek = min(ROWS_IN_A_PEEK + 1, node.length() or math.inf)
        try:
            for number, (batch, cursor) in enumerate(batches, 1):
                if number == past_a_peek and self._is_on_all_ranks():
                    self._progress.count_loop(on_all_ranks=True)
                self._place = place._replace(cursor=cursor)
                yield batch
        finally:
            rows.close()
        self._place = None

    def _pipeline(self) -> Pipeline:
        """Without the shard's number, because one rank's checkpoint is loaded on all of them."""
        return Pipeline(self._node, self._on_error, as_of_first_shard)
