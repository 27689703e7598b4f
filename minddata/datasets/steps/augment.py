"""The step that moves an image together with the columns that its source says belong to it."""

from collections.abc import Sequence
from typing import Any

from minddata.core.transform import Transform
from minddata.datasets.iteration.node import Node
from minddata.datasets.steps.map import Map
from minddata.transforms import Together
from minddata.transforms.control.compose import decodes


def together(step: str, node: Node, ops: Sequence[Transform], **options: Any) -> tuple[Together, list[str]]:
    """The op for the node's columns, and those that it takes. `Decode` goes first if the image is still a file."""
    if node.batches:
        raise ValueError(f"{step} goes before batch")
    roles = node.roles.moving(node.columns) if node.roles else {}
    if not node.roles or "image" not in roles.values():
        raise ValueError(
            f"{step} needs to know which column is the image, and which are masks, boxes or keypoints. Say so, as in "
            'with_roles(pixels="image", where="boxes")'
        )
    image = next(spec for name, spec in zip(node.columns, node.specs, strict=True) if roles.get(name) == "image")
    is_file = len(image.shape or ()) == 1 and not decodes(ops)
    if options.get("flip_pairs") is None:
        options["flip_pairs"] = node.roles.flip_pairs
    ops = [node.roles.decode] * is_file + list(ops)
    op = Together(ops, list(roles.values()), box_format=node.roles.box_format, frame_once=True, **options)
    return op, list(roles)


def augmented(node: Node, ops: Sequence[Transform], **options: Any) -> Map:
    op, columns = together("augment", node, ops, **options)
    return Map(node, [op], columns)
