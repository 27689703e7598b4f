"""Which row of which source each row of a pipeline comes from."""

import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator

import numpy as np

from minddata.core.types import Array
from minddata.datasets.iteration.node import Node
from minddata.datasets.iteration.spans import Span
from minddata.datasets.steps.indexed import Indexed

SpansOf = Callable[[Node], Iterator[Span]]
"""A function that gives the spans of one pass over a node."""


class Origins:
    """The source row of each of a node's rows. Streamed rows count as one more source, in the order that they come."""

    def __init__(self, node: Node, identities: Iterable[Hashable]) -> None:
        self.leaves = list(dict.fromkeys(each for each in node.walk() if isinstance(each, Indexed)))
        *starts, self.first_streamed = 0, *itertools.accumulate(leaf.length() for leaf in self.leaves)
        self._start_of: dict[Node, int] = dict(zip(self.leaves, starts, strict=True))
        start_of, streamed = self._start_of, itertools.count(self.first_streamed)
        origins = map(node.origin, identities)
        indices = (start_of[leaf] + index if leaf in start_of else next(streamed) for leaf, index in origins)
        self.indices = np.fromiter(indices, np.intp)
        """Each row's index among the rows of all the sources, laid end to end."""

    def of(self, leaf: Indexed) -> tuple[Array, Array]:
        """The places of the rows that come from this source, and their indices there."""
        own = self.indices - self._start_of[leaf]
        places = np.flatnonzero((own >= 0) & (own < leaf.length()))
        return places, own[places]


def identities_of(node: Node, rows: SpansOf) -> Iterator[Hashable]:
    return (span.identity(index) for span in rows(node) for index in range(span.length))
