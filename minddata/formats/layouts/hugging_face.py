"""A row's further columns as Hugging Face's `datasets` has them, for Parquet and for `metadata.jsonl`."""

from collections.abc import Mapping
from typing import Any

from minddata.core.stages import Size
from minddata.core.types import Array
from minddata.formats.schema import Schema, unused
from minddata.transforms.annotations.boxes import from_corners, to_corners

Cells = dict[str, Any]
"""An array for each column. The column `objects` holds a dict of arrays."""


def with_objects(schema: Schema, values: Mapping[str, Array], size: Size) -> Cells:
    """The values, with all per-object columns gathered into `objects`. Boxes become (x, y, width, height) in pixels."""
    if not (boxes := schema.column_with("boxes")):
        return dict(values)
    corners = to_corners(values[boxes], schema.box_format, size)
    objects = {"bbox": from_corners(corners, "xywh", size).astype("float32")}
    if labels := schema.column_with("labels"):
        objects["category"] = values[labels].reshape(-1).astype("int64")
    own = [name for name in values if schema.roles[name] in ("boxes", "labels", "keypoints", "corners")]
    objects |= {unused(name, objects): values[name] for name in own if name not in (boxes, labels)}
    others: Cells = {name: value for name, value in values.items() if name not in own}
    return others | {unused("objects", others): objects}
