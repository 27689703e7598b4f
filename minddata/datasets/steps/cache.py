"""Keep rows in memory for later epochs."""

import functools
from collections.abc import Iterator

from minddata.core.composite import Function, RandomTransform
from minddata.core.dicts import arrays_in
from minddata.core.ops import draws, parts
from minddata.core.users_ops import is_ours
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.position import Cursor
from minddata.datasets.iteration.spans import Indices, Span, Visits
from minddata.datasets.steps.map import Map
from minddata.datasets.steps.mixing import Mixing
from minddata.engine.run.kept_rows import KeptRows
from minddata.engine.run.rows import Loading, Outcome, Row, computed
from minddata.engine.usercode.libraries import may_draw

TRIAL_ROWS = 16


class Cache(Node):
    """Keeps the first rows that fit and never swaps one out: with shuffled epochs, no rule would hit more often.

    Rows are found by their place in the source, so a shuffle before the cache stays fresh too.
    """

    computes = keeps_rows = True

    def __init__(self, node: Node, max_bytes: int, freeze: bool = False) -> None:
        if not node.indexed:
            raise ValueError(
                "cache: rows of a stream cannot be found again. Cache before the filter, or index the source"
            )
        if node.batches:
            raise ValueError("cache: it keeps samples, so put it before batch")
        if not freeze and (random := _random_step(node)):
            raise _would_freeze(random)
        super().__init__(node)
        suspects = not freeze and any(may_draw(_code_of(step)) for step in node.walk() if step.has_user_code)
        self._trials_left = TRIAL_ROWS if suspects else 0
        self._rows = KeptRows(max_bytes)

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        for span in context.spans_of(self.input, cursor):
            yield span._replace(load=functools.partial(self._load, span), load_block=None)

    def _load(self, span: Span, indices: Indices, visits: Visits) -> Iterator[Loading]:
        if self._trials_left:
            self._try_twice(span, indices)
        identities = list(map(span.identity, indices))
        kept = list(map(self._rows.get, identities))
        missing = [place for place, row in enumerate(kept) if row is None]
        loading = span.load([indices[place] for place in missing], [visits[place] for place in missing])
        for identity, row in zip(identities, kept, strict=True):
            if row is None and self._rows.has_room:
                (new,) = computed([next(loading)], keeps_outlines=True)
                yield self._rows.keep(identity, new) if isinstance(new, Row) else new
            else:
                yield row or next(loading)

    def _try_twice(self, span: Span, indices: Indices) -> None:
        """Load rows twice with other draws, and raise if they differ. Only that shows if a user's code is random."""
        for index in indices[: self._trials_left]:
            first, second = (_content(row) for visit in (1, 2) for row in computed(span.load([index], [visit])))
            if first != second:
                raise _would_freeze("your own code")
            self._trials_left = max(self._trials_left - 1, 0)

    def fingerprint(self) -> str:
        return "cache"


def _random_step(node: Node) -> str | None:
    """The name of the first built-in step or op up to this node that is random."""
    for step in node.walk():
        if isinstance(step, Mixing):
            return step.name
        for op in parts(step.chain.ops if isinstance(step, Map) else ()):
            if isinstance(op, RandomTransform) or (is_ours(type(op)) and draws(op) and type(op) is not Function):
                return type(op).__name__
    return None


def _code_of(step: Node) -> object:
    return step.chain.ops if isinstance(step, Map) else step


def _would_freeze(step: str) -> ValueError:
    return ValueError(
        f"cache: {step} is random, and every epoch would get its first result. Put the cache before it or, if that "
        "is what you want, write cache(freeze=True)"
    )


def _content(row: Outcome) -> list[bytes]:
    return [array.tobytes() for array in arrays_in(*row.arrays())] if isinstance(row, Row) else []
