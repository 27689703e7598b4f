"""The step that writes boxes as a model wants them."""

from collections.abc import Iterator
from typing import get_args

import numpy as np

from minddata.core.arguments import checked, one_of
from minddata.core.errors import DataError
from minddata.core.spec import is_encoded
from minddata.core.tensor import spec_of
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.position import Cursor
from minddata.datasets.iteration.spans import Span
from minddata.engine.plan.canvas import Canvas
from minddata.engine.plan.values import to_array
from minddata.engine.run.rows import Row
from minddata.transforms.annotations.boxes import BoxFormat, from_corners, to_corners


def with_box_format(node: Node, box_format: str | None) -> Node:
    if box_format is None:
        return node
    return BoxesAs(node, checked("box_format", box_format, one_of(get_args(BoxFormat))))


class BoxesAs(Node):
    """Converts the boxes' format. It runs before a batch is padded, so "yolo" is relative to each image's own size."""

    def __init__(self, node: Node, box_format: BoxFormat) -> None:
        super().__init__(node)
        roles = [node.roles.columns.get(name) for name in node.columns] if node.roles else []
        if not (node.roles and "boxes" in roles and "image" in roles) or node.batches:
            raise ValueError(
                "box_format needs rows with an image and its boxes. Say which columns those are, as in "
                'with_roles(pixels="image", where="boxes")'
            )
        self._image, self._boxes = roles.index("image"), roles.index("boxes")
        self._formats = node.roles.box_format, box_format
        if "yolo" in self._formats and is_encoded(node.specs[self._image]):
            raise ValueError('box_format: "yolo" needs the size of the image, which is still a file. Decode it first')
        self.roles = node.roles._replace(box_format=box_format)
        self.specs = tuple(x.with_dtype("float32") if at == self._boxes else x for at, x in enumerate(node.specs))

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        return (span.then(self._convert) for span in context.spans_of(self.input, cursor))

    def _convert(self, row: Row, _: int) -> Row:
        values, size, (given, wanted) = list(row.values), (1, 1), self._formats
        if "yolo" in self._formats:
            if not isinstance(image := values[self._image], Canvas):
                values[self._image] = image = to_array(image)
            size = (image.spec() if isinstance(image, Canvas) else spec_of(image)).size
        boxes = to_array(values[self._boxes])
        boxes = boxes.reshape(0, 4) if boxes.shape == (0,) else boxes
        try:
            if boxes.ndim != 2 or boxes.shape[1] < 4:
                raise ValueError(f"boxes must be rows of 4 numbers or more, but have the shape {boxes.shape}")
            converted = from_corners(to_corners(boxes, given, size), wanted, size)
        except ValueError as error:
            raise DataError(str(error), op="box_format") from None
        values[self._boxes] = np.hstack([converted, boxes[:, 4:]]).astype(np.float32)
        return Row(tuple(values), row.origin)

    def fingerprint(self) -> str:
        return f"boxes as {self._formats[1]}"
