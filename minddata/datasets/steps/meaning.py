"""The `with_roles` step, and the checks that keep `map` from moving an image without its annotations."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args

from minddata.core.arguments import checked, one_of, optional
from minddata.core.composite import RandomTransform
from minddata.core.ops import parts
from minddata.core.transform import Transform
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.position import Cursor
from minddata.datasets.iteration.spans import Span
from minddata.datasets.roles import Roles
from minddata.datasets.steps.columns import Columns
from minddata.datasets.steps.map import Map
from minddata.transforms.annotations.boxes import BoxFormat
from minddata.transforms.annotations.rules import Role
from minddata.transforms.annotations.together import checked_pairs
from minddata.transforms.control.movement import blends_pixels, for_labels, moves_pixels


class WithRoles(Node):
    only_selects = True

    def __init__(self, node: Node, roles: Mapping[str, Any], box_format: str | None, flip_pairs: Any) -> None:
        super().__init__(node)
        before = node.roles or Roles({})
        columns: dict[str, Any] = before.among(node.columns)
        for name, role in roles.items():
            node.places("with_roles", name)
            columns[name] = checked(f"with_roles: {name}", role, optional(one_of(get_args(Role))))
        if "image" not in columns.values() and "image" in node.columns:
            columns.setdefault("image", "image")
        self.roles = Roles(
            {name: role for name, role in columns.items() if role},
            checked("box_format", box_format or before.box_format, one_of(get_args(BoxFormat))),
            before.flip_pairs if flip_pairs is None else checked("flip_pairs", flip_pairs, checked_pairs),
            before.allows_fixed_geometry,
            before.channels,
            before.is_deep,
        )
        self.catalog = node.catalog

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        return context.spans_of(self.input, cursor)

    def fingerprint(self) -> str:
        return f"with_roles({self.roles and self.roles.columns})"

    def fingerprints(self) -> list[str]:
        """This step changes no row, so a saved state holds nothing for it."""
        return self.input.fingerprints()


def mapped(node: Node, ops: Sequence[Transform], inputs: Columns | None, *options: Any) -> Map:
    """A `Map`, checked so that it neither moves an image without its boxes and masks, nor blends a mask's labels."""
    step = Map(node, ops, inputs, *options)
    roles = node.column_roles()
    taken = {roles.get(name) for name in step.wiring.inputs}
    if not (node.roles and taken & {"image", "mask", "target"}):
        return step
    left = [name for name, role in roles.items() if role != "labels" and name not in step.wiring.inputs]
    # A mask may be wanted at another size than its image, as for a model with a stride.
    if left and (op := _moving_op(step.chain.ops, node.roles.allows_fixed_geometry or "image" not in taken)):
        raise ValueError(
            f"map: {type(op).__name__} moves {' and '.join(step.wiring.inputs)}, but {' and '.join(left)} would stay "
            f"behind. Use augment, which moves them together, or say with_roles({left[0]}=None) if that is meant"
        )
    blending = [op for op in step.chain.ops if "mask" in taken and not op._leads and blends_pixels(op)]
    if blending and taken != {"mask"}:
        raise ValueError(f"map: {type(blending[0]).__name__} would blend the labels of the mask. Use augment")
    return _OnMask(step, inputs, *options) if blending else step


def _moving_op(ops: Sequence[Transform], only_random: bool) -> Transform | None:
    suspects = [op for op in parts(ops) if isinstance(op, RandomTransform)] if only_random else ops
    return next(filter(moves_pixels, suspects), None)


class _OnMask(Map):
    changed_in = 2

    def __init__(self, as_written: Map, *arguments: Any) -> None:
        super().__init__(as_written.input, for_labels(as_written.chain.ops), *arguments)
        self._former_fingerprint = as_written.fingerprint()

    def former_fingerprint(self, version: int) -> str:
        return self._former_fingerprint if version < self.changed_in else self.fingerprint()
