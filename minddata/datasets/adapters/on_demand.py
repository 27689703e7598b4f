"""Batches for a DataLoader that a framework has built of our pieces, and that asks for one batch at a time.

Its requests advance by a fixed number of places. Once two requests have shown that number, the next batches are loaded
ahead.
"""

import contextlib
from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import Any

from minddata.datasets.adapters.ranks import share_by_default
from minddata.datasets.adapters.torch_epochs import TorchEpochs
from minddata.datasets.iteration.node import Node, Picks
from minddata.datasets.iteration.passes import Pass
from minddata.datasets.steps.picked import picked, stretches_of


class OnDemand:
    def __init__(self, epochs: TorchEpochs) -> None:
        self._epochs = epochs
        self._pass: Pass | None = None
        self._nodes: dict[int, Node] = {}
        """The pipelines that `picked` has built, by batch size."""
        self._latest: list[int] = []
        self._shift = 0
        self._coming: Generator[Any, None, None] | None = None

    @property
    def has_begun(self) -> bool:
        return self._pass is not None

    @contextlib.contextmanager
    def epoch(self, order_seed: int) -> Iterator[None]:
        """Begin an epoch. Requests may still come after its end, when Accelerate fills up the last batches."""
        position = self._epochs.new_epoch(share_by_default()._replace(order_seed=order_seed))
        self._stop()
        self._pass, self._latest = self._epochs.loader.pass_at(position._replace(cursor=None)), []
        self._epochs.loader.hand_over_epoch(position)
        try:
            yield
        finally:
            self._stop()

    def batch(self, places: list[int]) -> Any:
        latest, self._latest = self._latest, places
        shift = places[0] - latest[0] if latest else 0
        if shift > len(places) and not self._epochs.deals:
            raise ValueError(
                "this loader's rows are shared out already, or are for every rank, but the framework shares them out "
                "again. Leave the loader out of prepare, or leave out num_shards, the sampler's rank and shard=False"
            )
        is_regular = shift > 0 and places == [place + shift for place in latest]
        if not (self._coming and is_regular and shift == self._shift):
            self._stop()
            self._shift = shift if is_regular else 0
            self._coming = self._batches(places)
        coming, self._coming = self._coming, None  # After an error, the next request needs a new pass.
        if (batch := next(coming, None)) is None:
            raise IndexError(f"this epoch has fewer rows than were counted, and no row {max(places)}")
        self._coming = coming if self._shift else None
        return batch

    def _batches(self, places: list[int]) -> Generator[Any, None, None]:
        assert self._pass
        if (count := len(places)) not in self._nodes:
            self._nodes[count] = picked(self._epochs.node, count)
        expected = (self._epochs.node.length() or 0) * count // max(self._shift, count)
        picks = Picks(stretches_of(places), self._shift)
        return _converted(
            self._epochs, replace(self._pass, node=self._nodes[count], picks=picks, expected_rows=expected)
        )

    def _stop(self) -> None:
        coming, self._coming = self._coming, None
        if coming:
            coming.close()


def _converted(epochs: TorchEpochs, epoch: Pass) -> Generator[Any, None, None]:
    with contextlib.closing(epoch.rows()) as rows:
        for batch, _ in epochs.converted((row.arrays(), None) for row, _, _ in rows):
            yield batch
