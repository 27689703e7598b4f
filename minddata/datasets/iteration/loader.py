"""The loader that iterators, framework adapters, the folder job, `check` and `stats` all run on."""

from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing
from typing import Any, TypeVar

from minddata.core import config
from minddata.core.config import ErrorSamplesMode
from minddata.core.errors import DataError
from minddata.datasets.iteration.node import Node
from minddata.datasets.iteration.passes import ROWS_IN_A_PEEK, Pass
from minddata.datasets.iteration.position import Cursor, Position, Seed
from minddata.datasets.iteration.progress import Progress
from minddata.datasets.iteration.state import Pipeline, Spelling, from_state, to_state

Item = TypeVar("Item")
Rows = Iterator[tuple[Any, Cursor]]
"""Each row's arrays, and the cursor after it."""


class Loader:
    """Runs passes, and keeps the position after the last row that it has handed out.

    `progress` belongs to the dataset, and says which epoch comes next. Without a `seed`, each epoch takes the
    dataset's.
    """

    def __init__(
        self,
        node: Node,
        progress: Progress,
        *,
        seed: Seed | None = None,
        on_error: ErrorSamplesMode | None = None,
        spelling: Spelling = str,
    ) -> None:
        self.node, self.progress, self.seed = node, progress, seed
        self.on_error = config.get_error_samples_mode() if on_error is None else on_error
        self.pipeline = Pipeline(node, self.on_error, spelling)
        self.is_on_all_ranks = False
        """Whether other ranks run each of this loader's loops too, and so must count the same turns."""
        self._dropped: dict[int, DataError] = {}
        self._position: Position | None = None
        """The position after the last row handed out, or None between epochs."""
        self._is_loaded = False
        """Whether `_position` comes from a saved state, and no loop has gone on from it yet."""
        self._times_set = progress.times_set

    @property
    def dropped(self) -> list[DataError]:
        return list(self._dropped.copy().values())

    def is_in_an_epoch(self) -> bool:
        """Whether an epoch is under way.

        The dataset's `set_epoch` ends the current epoch, unless it names the epoch of a state that has just been
        loaded.
        """
        if self._times_set != self.progress.times_set:
            self._times_set = self.progress.times_set
            if not (self._is_loaded and self._position and self._position.epoch == self.progress.epoch):
                self._position, self._is_loaded = None, False
        return self._position is not None

    def position(self) -> Position:
        if self.is_in_an_epoch() and self._position:
            return self._position
        turn = self.progress.turn(on_all_ranks=self.is_on_all_ranks)
        return Position(self.seed or self.progress.seed(), self.progress.epoch, turn)

    def state_dict(self) -> dict[str, Any]:
        return to_state(self.position(), self.pipeline)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        position = from_state(state, self.pipeline)
        self.progress.load(position)
        self.seed, self._times_set = position.seed, self.progress.times_set
        self._position, self._is_loaded = position, True

    def new_epoch(self) -> Position:
        """Start a new epoch, even if the last loop was left early. Only a freshly loaded state resumes its epoch."""
        if not (self.is_in_an_epoch() and self._is_loaded):
            self._position = None
        position = self.position()
        self.progress.end_epoch(position.epoch)
        return position

    def hand_over_epoch(self, start: Position) -> None:
        """Count an epoch as begun, for a consumer that picks the rows itself and keeps its own count of them."""
        self._position, self._is_loaded = start._replace(cursor=None), False
        self.progress.count_loop(start)

    def pass_at(self, position: Position, node: Node | None = None, **settings: Any) -> Pass:
        """A pass from `position`. `node` may be one rank's shard of the pipeline, and `settings` go to `Pass`."""
        if position.cursor is None:
            self._dropped = {}
        return Pass(node or self.node, position, self.on_error, self._dropped, **settings)

    def loop(
        self, epoch: Pass, convert: Callable[[Rows], Iterator[tuple[Item, Cursor]]]
    ) -> Generator[Item, None, None]:
        """The rest of an epoch. `convert` may look ahead, since each of its items brings its own cursor."""
        start = epoch.position
        is_new = self._is_loaded or start.cursor is None
        # A single rank may look at the first rows, so only a longer loop counts as one that all ranks ran.
        past_a_peek = min(ROWS_IN_A_PEEK + 1, epoch.node.length() or ROWS_IN_A_PEEK + 1)
        with closing(epoch.rows()) as rows:
            items = convert((row.values, span.after(index)) for row, span, index in rows)
            for number, (item, cursor) in enumerate(items, 1):
                if is_new and number == 1:
                    self.progress.count_loop(start)
                if is_new and number == past_a_peek and self.is_on_all_ranks:
                    self.progress.count_loop_on_all_ranks()
                self._position, self._is_loaded = start._replace(cursor=cursor), False
                yield item
        self._position, self._is_loaded = None, False
        self.progress.end_epoch(start.epoch)


def as_they_are(rows: Rows) -> Rows:
    return rows
