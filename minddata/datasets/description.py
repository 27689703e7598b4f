"""A dataset's `repr` and notebook view. Making them reads no row, and runs none of the user's sources or samplers."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from minddata.core.display import CODE, FAINT, counted, element, fit_to_show, notebook_html, table
from minddata.core.transform import Transform
from minddata.datasets.iteration.node import Node
from minddata.datasets.samplers.resampling import Balancer
from minddata.datasets.steps.classes import class_indexing_of
from minddata.datasets.steps.image_column import image_column
from minddata.datasets.steps.index_order import only_orders
from minddata.datasets.steps.indexed import Indexed, Sampled
from minddata.datasets.steps.map import Map
from minddata.datasets.steps.meaning import WithRoles
from minddata.transforms import Together

MOST_CLASSES, MOST_COLUMNS, MOST_STEPS = 10, 40, 60
NAME_LENGTH = 60

_CHECKSUM = re.compile(r" ?\(\w+[ =][0-9a-f]{8}\)|, \w+[ =][0-9a-f]{8}\b|(?<=\()\w+[ =][0-9a-f]{8}, ")
"""Matches the checksum of a list of rows in a fingerprint. It means nothing to a reader, so titles leave it out."""


class Description(NamedTuple):
    kind: str
    size: str
    classes: str
    columns: list[tuple[str, str, str]]
    """The name, spec and role of each column."""
    steps: list[str]

    def text(self) -> str:
        names, specs = (max(len(column[part]) for column in self.columns) for part in (0, 1))
        columns = [f"  {name:<{names}}  {spec:<{specs}}  {role}".rstrip() for name, spec, role in self.columns]
        head = [f"{self.kind}: {self.size}", *filter(None, [self.classes])]
        return "\n".join([*head, "Columns", *columns, "Steps", *(f"  {step}" for step in self.steps)])

    def html(self) -> str:
        header = ("Column", "Type and shape", "Role")[: 3 if any(role for *_, role in self.columns) else 2]
        return notebook_html(
            element("div", element("strong", self.kind), f": {self.size}"),
            element("div", self.classes, style=FAINT),
            table(header, (column[: len(header)] for column in self.columns)),
            table(["Steps"], [[element("div", "\n".join(self.steps), style=CODE)]]),
        )


def described(kind: str, node: Node, count: int | None) -> Description:
    """Describe a pipeline. `count` is its length, if `len` has already run a stream or a filter to find it."""
    columns = [
        (fit_to_show(name, NAME_LENGTH), _spec_text(node, place), _role_text(node, name))
        for place, name in enumerate(node.columns[:MOST_COLUMNS])
    ]
    if (more := len(node.columns) - MOST_COLUMNS) > 0:
        columns.append((f"and {more:,} more", "", ""))
    steps = list(islice(_steps_last_first(node), MOST_STEPS + 1))
    steps[MOST_STEPS:] = ["..."] * (len(steps) > MOST_STEPS)
    return Description(kind, _size(node, count), _classes(list(class_indexing_of(node))), columns, steps[::-1])


def step_title(node: Node) -> str:
    """One line for a step, without its ops."""
    if isinstance(node, Map):
        return fit_to_show(f"{'augment' if augmenting_op(node) else 'map'}({node.wiring})")
    if isinstance(node, Indexed):
        name = _CHECKSUM.sub("", node.source.fingerprint).partition(" of ")[0]
        root = f" in {node.source.root}" if node.source.root else ""
        return f"{fit_to_show(name + root)}, {counted(node.length(), 'row')}"
    if isinstance(node, Sampled) and only_orders(node.sampler) and not node.deals:
        return "shuffled in each epoch" if node.shuffles else "in order"
    if isinstance(node, Sampled) and isinstance(node.sampler, Balancer):
        return "balanced()"
    if isinstance(node, WithRoles) and node.roles:
        return fit_to_show(f"with_roles({', '.join(map('='.join, node.roles.columns.items()))})")
    return fit_to_show(_CHECKSUM.sub("", node.fingerprint()).partition(": ")[0])


def augmenting_op(step: Map) -> Together | None:
    """The `Together` that holds the ops of an `augment`, or None for any other map."""
    ops = step.chain.ops
    return ops[0] if len(ops) == 1 and isinstance(ops[0], Together) else None


def _spec_text(node: Node, place: int) -> str:
    spec = node.specs[place]
    if spec.dtype == "uint8" and spec.shape == (None,) and node.columns[place] == image_column(node):
        return f"{spec}, a file's bytes"
    return "not known until it is read" if spec.dtype is None and spec.shape is None else fit_to_show(str(spec))


def _role_text(node: Node, column: str) -> str:
    if not node.roles:
        return ""
    role = node.roles.columns.get(column, "")
    return f"boxes as {node.roles.box_format}" if role == "boxes" else role


def _size(node: Node, count: int | None) -> str:
    nouns = ("batch", "batches") if node.batches else ("row", "rows")
    if count is None and node.indexed:  # Even the `__len__` of a user's stream may read it.
        count = node.length()
    size = f"{nouns[1]} not counted yet" if count is None else counted(count, *nouns)
    return size + ", repeated without end" * node.endless


def _classes(names: Sequence[str]) -> str:
    shown = [fit_to_show(str(name), NAME_LENGTH) for name in names[:MOST_CLASSES]]
    shown += ["..."] * (len(names) > MOST_CLASSES)
    return f"{counted(len(names), 'class', 'classes')}: {', '.join(shown)}" if names else ""


def _steps_last_first(node: Node) -> Iterator[str]:
    """Lines for the steps and their ops, last first. Each input of a `concat` or `zip` is indented under a dash."""
    while True:
        yield from (f"  {fit_to_show(repr(op))}" for op in reversed(_ops_of(node)))
        yield step_title(node)
        if len(node.inputs) != 1:
            break
        node = node.input
    for branch in reversed(node.inputs):
        first, *rest = reversed(list(islice(_steps_last_first(branch), MOST_STEPS + 1)))
        yield from (f"  {line}" for line in reversed(rest))
        yield f"- {first}"


def _ops_of(node: Node) -> Sequence[Transform]:
    if not isinstance(node, Map):
        return ()
    together = augmenting_op(node)
    return together.transforms if together else node.chain.ops
