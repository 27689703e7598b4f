"""Which of a pipeline's columns is the image, for looking at it and measuring it."""

from minddata.datasets.iteration.node import Node
from minddata.transforms.values.decode import Decode


def image_column(node: Node) -> str:
    """The column whose role is "image", or else the column of that name, or else the first."""
    roles = node.column_roles()
    by_role = (name for name, role in roles.items() if role == "image")
    return next(by_role, "image" if "image" in node.columns else node.columns[0])


def decoder_of(node: Node) -> Decode:
    return node.roles.decode if node.roles else Decode()
