"""Steps with several inputs."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import replace

from minddata.core.spec import merged
from minddata.datasets.node import Node, Run, column_names
from minddata.datasets.spans import Cursor, Row, Span, Tag
from minddata.engine.pool import Parts


class Concat(Node):
    def __init__(self, *nodes: Node) -> None:
        nodes = tuple(part for node in nodes for part in (node.inputs if isinstance(node, Concat) else [node]))
        super().__init__(*nodes)
        for node in nodes:
            if node.columns != self.columns:
                raise ValueError(
                    f"concat: the columns {list(node.columns)} differ from {list(self.columns)}. Use rename or project"
                )
        self.specs = tuple(itertools.starmap(merged, zip(*(node.specs for node in nodes), strict=True)))

    @functools.cached_property
    def repeats_rows(self) -> bool:  # type: ignore[override]
        """Whether two inputs hold all the rows of one source."""
        chains = [list(node.walk()) for node in self.inputs]
        whole = [steps[0] for steps in chains if not any(step.picks_rows for step in steps)]
        return len(set(whole)) < len(whole)

    def spans(self, run: Run, cursor: Cursor) -> Iterator[Span]:
        first, inner = cursor or (0, None)
        for place in range(first, len(self.inputs)):
            for span in self.inputs[place].spans(run.into_branch(place), inner):
                yield _told_apart(span, place).within(place)
            inner = None

    def length(self) -> int | None:
        lengths = [node.length() for node in self.inputs]
        return None if None in lengths else sum(filter(None, lengths))

    def describe(self) -> str:
        return f"concat of {len(self.inputs)}"


def _told_apart(span: Span, place: int) -> Span:
    """Two inputs may make different things of the same source row."""

    def tag(index: int) -> Tag:
        own = span.tag(index)
        return Tag(own.identity and (place, own.identity), own.key)

    return span._replace(tag=tag)


class Zip(Node):
    needs_equal_lengths = True

    def __init__(self, *nodes: Node) -> None:
        super().__init__(*nodes)
        self.columns = column_names("zip", [name for node in nodes for name in node.columns])
        self.specs = tuple(spec for node in nodes for spec in node.specs)
        self.endless = all(node.endless for node in nodes)
        self.indexed &= not any(node.endless for node in nodes)

    def spans(self, run: Run, cursor: Cursor) -> Iterator[Span]:
        run = replace(run, one_round=run.one_round and self.endless)
        feeds = [
            (span for span in node.spans(run.into_branch(place), cursor and cursor[place]) if span.length)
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

    def describe(self) -> str:
        return f"zip of {len(self.inputs)}"


def _side_by_side(spans: list[Span]) -> Span:
    def load(index: int) -> Row | Parts[Row]:
        results = [span.load(index) for span in spans]
        parts = [(result.do, part) for result in results if isinstance(result, Parts) for part in range(result.count)]

        def finish() -> Row:
            rows = [result.finish() if isinstance(result, Parts) else result for result in results]
            return Row(tuple(array for row in rows for array in row.arrays()), rows[0].origin)

        return Parts(len(parts), lambda place: parts[place][0](parts[place][1]), finish) if parts else finish()

    def tag(index: int) -> Tag:
        identities = tuple(span.tag(index).identity for span in spans)
        return Tag(identities if all(identities) else None, spans[0].tag(index).key)

    samples = max(span.samples for span in spans)
    return Span(spans[0].length, load, tag, lambda i: [span.after(i) for span in spans], samples)
