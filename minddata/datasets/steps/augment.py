"""The step that moves an image together with the columns that its source says belong to it."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from minddata.core.arguments import checked, integer, one_of
from minddata.core.spec import TensorSpec, is_encoded
from minddata.core.transform import Transform
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.position import Cursor
from minddata.datasets.iteration.spans import Span
from minddata.datasets.steps.map import Map
from minddata.engine.plan.values import Value, to_array
from minddata.engine.run.rows import Row
from minddata.transforms import Together
from minddata.transforms.annotations.instances import MAP_DTYPE, Instances
from minddata.transforms.control.compose import decodes


def together(step: str, node: Node, ops: Sequence[Transform], **options: Any) -> tuple[Together, list[str]]:
    """A `Together` of these ops, and the columns that it takes. `Decode` goes first if the image is still a file."""
    if node.batches:
        raise ValueError(f"{step} goes before batch")
    roles = node.moving_roles()
    if not node.roles or "image" not in roles.values():
        raise ValueError(
            f"{step} needs to know which column is the image, and which are masks, boxes or keypoints. Say so, as in "
            'with_roles(pixels="image", where="boxes")'
        )
    check_not_drawn(step, node)
    image = next(spec for name, spec in zip(node.columns, node.specs, strict=True) if roles.get(name) == "image")
    is_file = is_encoded(image) and not decodes(ops)
    if options.get("flip_pairs") is None:
        options["flip_pairs"] = node.roles.flip_pairs
    ops = [node.roles.decode] * is_file + list(ops)
    op = Together(ops, list(roles.values()), box_format=node.roles.box_format, frame_once=True, **options)
    return op, list(roles)


def check_not_drawn(step: str, node: Node) -> None:
    """Raise if the instances are already a map or at a stride. A step that moves, drops or adds objects calls this."""
    has_instances = "instances" in node.column_roles().values()
    if has_instances and any(isinstance(earlier, _Drawn) for earlier in node.walk()):
        raise ValueError(
            f"{step}: the instances have been drawn as a map or at a stride, and can no longer follow their image and "
            "boxes. Pass instances= and stride= to an augment after this step instead"
        )


def augmented(node: Node, ops: Sequence[Transform], instances: str = "masks", stride: int = 1, **options: Any) -> Node:
    form, stride = checked("instances", instances, one_of(("masks", "map"))), checked("stride", stride, integer(1))
    op, columns = together("augment", node, ops, **options)
    moved = Map(node, [op], columns)
    return moved if (form, stride) == ("masks", 1) else _Drawn(moved, form, stride)


class _Drawn(Node):
    """Draws the instances in their final form, masks or a map, with one pixel for each `stride` x `stride` square."""

    runs_ops = True

    def __init__(self, node: Node, form: str, stride: int) -> None:
        super().__init__(node)
        self._form, self._stride = form, stride
        roles = node.column_roles()
        self._are_instances = [roles.get(name) == "instances" for name in node.columns]
        if not any(self._are_instances):
            raise ValueError(
                f"augment: instances= and stride= are for instance masks, and none of {', '.join(node.columns)} has "
                'that role. A YOLO set gives them with task="segment"'
            )
        self.specs = tuple(
            self._spec(x) if is_ours else x for x, is_ours in zip(node.specs, self._are_instances, strict=True)
        )

    def _spec(self, x: TensorSpec) -> TensorSpec:
        count, *sides = x.shape or (None, None, None)
        size = tuple(side and -(-side // self._stride) for side in sides)
        if self._form == "map":
            return TensorSpec(MAP_DTYPE, size, name=x.name)
        return TensorSpec(x.dtype, (count, *size), name=x.name)

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        def step(row: Row, _: int) -> Row:
            columns = zip(row.values, self._are_instances, strict=True)
            return Row(tuple(self._drawn(x) if is_ours else x for x, is_ours in columns), row.origin)

        return (span.then(step) for span in context.spans_of(self.input, cursor))

    def _drawn(self, value: Value) -> Value:
        stride = self._stride
        if isinstance(value, Instances):
            coarse = value.at_stride(stride)
            return coarse.map() if self._form == "map" else coarse
        masks, middle = to_array(value), (stride - 1) // 2
        picked = masks[:, middle::stride, middle::stride]
        squares = np.zeros((len(masks), *(-(-side // stride) for side in masks.shape[1:])), masks.dtype)
        squares[:, : picked.shape[1], : picked.shape[2]] = picked
        return Instances.of(squares).map() if self._form == "map" else squares

    def fingerprint(self) -> str:
        return f"instances as {self._form}, stride {self._stride}"
