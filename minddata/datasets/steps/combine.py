"""Steps with several inputs."""

import functools
import itertools
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from minddata.core.random import derive
from minddata.core.spec import merged
from minddata.datasets.iteration.node import Context, Node, column_names
from minddata.datasets.iteration.position import Cursor, Seed
from minddata.datasets.iteration.spans import Indices, Span, Visits
from minddata.datasets.roles import Roles
from minddata.datasets.steps.classes import with_merged_classes
from minddata.datasets.steps.split import check_parts_pair_up
from minddata.engine.run.rows import Loading, Row, finished, unwrapped
from minddata.engine.workers.pool import Parts


class Concat(Node):
    def __init__(self, *nodes: Node) -> None:
        nodes = tuple(part for node in nodes for part in (node.inputs if isinstance(node, Concat) else [node]))
        for node in nodes:
            if (columns := list(node.columns)) != (first := list(nodes[0].columns)):
                raise ValueError(f"concat: the columns {columns} differ from {first}. Use rename or project")
        inputs, self.class_indexing = with_merged_classes(nodes)
        super().__init__(*inputs)
        self.specs = tuple(itertools.starmap(merged, zip(*(node.specs for node in nodes), strict=True)))
        self.roles = _joined_roles("concat", nodes)

    @functools.cached_property
    def repeats_rows(self) -> bool:  # type: ignore[override]
        """Whether two inputs hold all the rows of one source."""
        chains = [list(node.walk()) for node in self.inputs]
        sources = [steps[0] for steps in chains if not any(step.picks_rows for step in steps)]
        return len(set(sources)) < len(sources)

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        first, inner = cursor or (0, None)
        for place in range(first, len(self.inputs)):
            own = replace(context.into_branch(place), order_branch=derive(context.order_branch, place))
            for span in own.spans_of(self.inputs[place], inner):
                yield _told_apart(span, place).within(place)
            inner = None

    def length(self) -> int | None:
        lengths = [node.length() for node in self.inputs]
        return None if None in lengths else sum(filter(None, lengths))

    def origin(self, identity: Any) -> tuple[Node, int]:
        return self.inputs[int(identity[0])].origin(identity[1])

    def fingerprint(self) -> str:
        return f"concat of {len(self.inputs)}"


def _joined_roles(step: str, nodes: Sequence[Node]) -> Roles | None:
    """The roles of all inputs together. A zip of two annotated sets has none, since each set has its own image."""
    known = [node.roles._replace(columns=node.roles.among(node.columns)) for node in nodes if node.roles]
    if not known or (step == "zip" and len(known) > 1):
        return None
    if len(formats := {roles.box_format for roles in known if "boxes" in roles.columns.values()}) > 1:
        raise ValueError(
            f"concat: the boxes are written as {' and as '.join(sorted(formats))}. Convert one kind with map, and "
            "state its new format with with_roles(box_format=)"
        )
    return Roles(
        {name: role for roles in known for name, role in roles.columns.items()},
        next(iter(formats), known[0].box_format),
        known[0].flip_pairs if len({roles.flip_pairs for roles in known}) == 1 else None,
        all(roles.allows_fixed_geometry for roles in known),
        max(roles.channels for roles in known),
        any(roles.is_deep for roles in known),
    )


def _told_apart(span: Span, place: int) -> Span:
    """The span with its input's number in each identity, since two inputs may treat one source row differently."""
    return span._replace(identity=lambda index: (own := span.identity(index)) and (place, own))


class Zip(Node):
    pairs_rows = computes = True

    def __init__(self, *nodes: Node) -> None:
        super().__init__(*nodes)
        self.columns = column_names("zip", [name for node in nodes for name in node.columns])
        self.specs = tuple(spec for node in nodes for spec in node.specs)
        self.endless = all(node.endless for node in nodes)
        self.indexed &= not any(node.endless for node in nodes)
        self.roles = _joined_roles("zip", nodes)
        check_parts_pair_up(nodes)

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        context = replace(context, one_round=context.one_round and self.endless)
        feeds = [
            (span for span in context.into_branch(place).spans_of(node, cursor and cursor[place]) if span.length)
            for place, node in enumerate(self.inputs)
        ]
        current = [next(feed, None) for feed in feeds]
        used = [0] * len(feeds)
        while len(spans := [span for span in current if span]) == len(feeds):
            length = min(span.length - start for span, start in zip(spans, used, strict=True))
            yield _side_by_side([span.cut(start, start + length) for span, start in zip(spans, used, strict=True)])
            for place, span in enumerate(spans):
                used[place] += length
                if used[place] == span.length:
                    current[place], used[place] = next(feeds[place], None), 0

    def length(self) -> int | None:
        lengths = [node.length() for node in self.inputs if self.endless or not node.endless]
        return None if None in lengths else min(length or 0 for length in lengths)

    def origin(self, identity: Any) -> tuple[Node, int]:
        return self.input.origin(identity[0])

    def fingerprint(self) -> str:
        return f"zip of {len(self.inputs)}"

    def has_changed_since(self, version: int, seed: Seed) -> bool:
        """Until version 2, each input had an order of its own unless a seed was set."""
        return version < 2 and not seed.is_users and any(step.shuffles for step in self.walk())


def _side_by_side(spans: list[Span]) -> Span:
    def load(indices: Indices, visits: Visits) -> Iterator[Loading]:
        return map(_joined, *(span.load(indices, visits) for span in spans))

    def identity(index: int) -> Hashable:
        identities = tuple(span.identity(index) for span in spans)
        return identities if all(identities) else None

    samples = max(span.samples for span in spans)
    return Span(spans[0].length, load, spans[0].keys, identity, lambda i: [span.after(i) for span in spans], samples)


def _joined(*loading: Loading) -> Loading:
    """One row with the columns of all these rows. If some are batches, the workers share all their parts."""
    parts = [(row.do, part) for row in loading if isinstance(row, Parts) for part in range(row.count)]

    def finish() -> Row:
        rows = [row.finish() if isinstance(row, Parts) else unwrapped(row) for row in loading]
        return Row(tuple(value for row in rows for value in row.painted().values), rows[0].origin)

    def do(place: int) -> None:
        do_part, part = parts[place]
        do_part(part)

    joined = Parts(len(parts), do, finish)
    return joined if parts else finished(joined)
