"""A dataset's steps as a source."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from minddata.core.config import ErrorSamplesMode
from minddata.core.types import Array
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.position import Seed
from minddata.datasets.iteration.spans import Span, join
from minddata.datasets.sources.source import Source
from minddata.engine.run.rows import Outcome, computed
from minddata.engine.runtime import Runtime
from minddata.engine.workers.pool import Pool


class DatasetRows(Source):
    """The rows that a dataset's steps give in one fixed pass, on the plain path."""

    def __init__(self, node: Node, seed: int) -> None:
        self._node, self._seed = node, seed
        self.columns = dict(zip(node.columns, node.specs, strict=True))
        self.workers = max(each.workers for each in node.walk())
        runtime = Runtime(workers=self.workers, optimize="off", seeded=True)
        context = Context(runtime, Pool(1), Seed(seed, True), 0, ErrorSamplesMode.RETURN, False)
        self.span: Span = join(list(node.spans(context, None)))

    def __reduce__(self) -> tuple[Any, ...]:
        return DatasetRows, (self._node, self._seed)

    def __len__(self) -> int:
        return self.span.length

    @property
    def can_move(self) -> bool:
        return False  # A user's sampler among the steps could give each process another order.

    def origins(self, leaves: Sequence[Node]) -> tuple[Array, Array]:
        """For each row, which of the leaves it comes from, and its index there."""
        numbers = {leaf: number for number, leaf in enumerate(leaves)}
        origins = (self._node.origin(self.span.identity(row)) for row in range(len(self)))
        pairs = np.fromiter(((numbers[leaf], index) for leaf, index in origins), np.dtype((np.intp, 2)))
        return pairs[:, 0], pairs[:, 1]

    def read(self, indices: Sequence[int], runtime: Runtime, keys: Sequence[int] = ()) -> Iterator[Outcome]:
        return computed(self.span.load(indices, [0] * len(indices)), keeps_outlines=True)
