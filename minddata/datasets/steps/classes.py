"""The class names of a pipeline, and merging those of several by name."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from minddata.core.types import Array
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.position import Cursor
from minddata.datasets.iteration.spans import Span
from minddata.datasets.listing.classes import twins_among, twins_error
from minddata.datasets.steps.columns import Rename
from minddata.datasets.steps.map import Map
from minddata.engine.plan.values import to_array
from minddata.engine.run.rows import Row
from minddata.transforms import Together, TypeCast

CLASS_COLUMNS = "label", "labels", "category_id"
"""What sources call the column that holds their classes' numbers."""


def class_holder(node: Node) -> Node | None:
    """The last step up to here that says what the classes are."""
    return node if node.class_indexing else next(filter(None, map(class_holder, node.inputs)), None)


def class_indexing_of(node: Node) -> dict[str, Any]:
    holder = class_holder(node)
    return dict(holder.class_indexing or {}) if holder else {}


def class_count(class_indexing: Mapping[str, Any]) -> int | None:
    """The largest label plus one, which is how many outputs a model needs."""
    return max(labels_by_name(class_indexing).values(), default=-1) + 1 or None


def with_merged_classes(nodes: Sequence[Node]) -> tuple[list[Node], dict[str, Any] | None]:
    """The inputs of a `concat`, renumbered so that each class name has one label, and the merged class indexing."""
    nodes = [node.input if isinstance(node, Renumbered) else node for node in nodes]
    named = {node: classes for node in nodes if _has_names(classes := class_indexing_of(node))}
    given = [labels_by_name(classes) for node, classes in named.items() if _is_given(node)]
    merged = _merged(given, [labels_by_name(classes) for node, classes in named.items() if not _is_given(node)])
    # Two spellings of a name are intended only if the user has listed both, or if one input has both by itself.
    meant = [{name for classes in given for name in classes}, *map(set, named.values())]
    for twins in twins_among(merged):
        if not any(names.issuperset(twins) for names in meant):
            raise twins_error("concat", twins)
    results = [
        Renumbered(node, own, merged) if (own := labels_by_name(named.get(node, {}))).items() - merged.items() else node
        for node in nodes
    ]
    as_stated = {name: value for classes in named.values() for name, value in classes.items()}
    return results, {name: _with_label(as_stated[name], label) for name, label in merged.items()} or None


def _merged(given: Sequence[dict[str, int]], others: Sequence[dict[str, int]]) -> dict[str, int]:
    """One label for each class name.

    Labels that the user has given stay. Other labels stay where they are free. But if all labels are only positions in
    a sorted list of names, the joined names are sorted and numbered afresh.
    """
    merged: dict[str, int] = {}
    for name, label in (item for classes in given for item in classes.items()):
        if merged.setdefault(name, label) != label:
            raise ValueError(
                f'concat: one class_indexing gives "{name}" the label {merged[name]}, and another {label}. Give all '
                "the sources the same class_indexing"
            )
    if not merged and all(classes == _in_sorted_order(classes) for classes in others):
        return _in_sorted_order({name: 0 for classes in others for name in classes})
    for classes in others:
        taken = set(merged.values())
        merged |= {name: label for name, label in classes.items() if name not in merged and label not in taken}
        new = [name for name in classes if name not in merged]
        merged |= {name: label for label, name in enumerate(new, max(merged.values()) + 1)}
    return merged


def _in_sorted_order(classes: Mapping[str, int]) -> dict[str, int]:
    return {name: label for label, name in enumerate(sorted(classes))}


def labels_by_name(class_indexing: Mapping[str, Any]) -> dict[str, int]:
    """Each class's label as a number. As in MindSpore, COCO's values are lists that start with the label."""
    labels = {name: value[0] if isinstance(value, list) else value for name, value in class_indexing.items()}
    return {name: label for name, label in labels.items() if isinstance(label, int)}


def _with_label(value: Any, label: int) -> Any:
    return [label, *value[1:]] if isinstance(value, list) else label


def _has_names(class_indexing: Mapping[str, Any]) -> bool:
    """Whether the classes have real names. A table of numeric labels names each class by its number."""
    return any(name != str(label) for name, label in class_indexing.items())


def _is_given(node: Node) -> bool:
    return any(step.has_given_classes for step in node.walk())


class Renumbered(Node):
    changed_in = 2

    def __init__(self, node: Node, own: Mapping[str, int], merged: Mapping[str, int]) -> None:
        super().__init__(node)
        self._new_labels = {label: merged[name] for name, label in own.items()}
        try:
            self.places_of_labels = [node.columns.index(name) for name in _class_columns(node)]
        except _UnknownLabelsError as cause:
            name = next(name for name in own if own[name] != merged[name])
            raise ValueError(
                f'concat: "{name}" has the label {own[name]} in one dataset, and needs {merged[name]} beside the '
                f"others, but {cause}. Concat the sources themselves, or give them all the same class_indexing"
            ) from None

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        return (span.then(self._renumber) for span in context.spans_of(self.input, cursor))

    def _renumber(self, row: Row, _: int) -> Row:
        values = list(row.values)
        for place in self.places_of_labels:
            values[place] = self.renumbered(to_array(values[place]))
        return Row(tuple(values), row.origin)

    def renumbered(self, labels: Array) -> Array:
        new = [self._new_labels.get(label, label) for label in labels.ravel().tolist()]
        return np.array(new, labels.dtype).reshape(labels.shape)

    def fingerprint(self) -> str:
        return "concat's class numbers"

    def fingerprints(self) -> list[str]:
        """The inputs of the `concat` decide these numbers, so a saved state holds nothing more for them."""
        return self.input.fingerprints()


class _UnknownLabelsError(Exception):
    pass


def _class_columns(node: Node) -> list[str]:
    """The columns that still hold the numbers that the source gave. Raises if a step has made something else of any."""
    if not node.inputs:
        specs = {name: spec for name, spec in zip(node.columns, node.specs, strict=True) if name in CLASS_COLUMNS}
        if not specs or any(spec.dtype is not None and spec.dtype.kind == "f" for spec in specs.values()):
            raise _UnknownLabelsError("its labels are not a column of numbers")
        return list(specs)
    earlier = next(each for each in node.inputs if class_holder(each))
    columns = _class_columns(earlier)
    if isinstance(node, Rename):
        return [node.columns[earlier.columns.index(name)] for name in columns]
    if node.batches or (isinstance(node, Map) and set(columns) & set(node.wiring.inputs) and not _keeps_labels(node)):
        raise _UnknownLabelsError(f"they have been through {node.fingerprint()}")
    return [name for name in columns if name in node.columns]


def _keeps_labels(step: Map) -> bool:
    is_in_place = step.wiring.inputs == step.wiring.outputs
    return is_in_place and all(isinstance(op, TypeCast | Together) for op in step.chain.ops)
