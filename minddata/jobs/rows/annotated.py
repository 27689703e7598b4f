"""Running a recipe on an image that has masks, boxes or keypoints beside it."""

from collections.abc import Sequence

from minddata.core.ops import apply_all
from minddata.core.random import RandomStream
from minddata.core.transform import Transform
from minddata.core.types import Values
from minddata.formats.schema import Schema
from minddata.transforms.annotations.rules import Role
from minddata.transforms.annotations.together import Together
from minddata.transforms.control.compose import flatten
from minddata.transforms.geometry.fit import PadWithMask
from minddata.transforms.geometry.padding import PadToSize


def beside_annotations(ops: Sequence[Transform], roles: Sequence[Role], schema: Schema) -> list[Transform]:
    """The ops for an image with masks, boxes or keypoints. A last `PadWithMask` adds its mask after those."""

    def together(steps: Sequence[Transform]) -> Together:
        return Together(steps, roles, frame_once=True, box_format=schema.box_format, flip_pairs=schema.flip_pairs)

    *before, last = flatten(ops)
    if type(last) is not PadWithMask:
        return [together(ops)]
    return [together(before), _PadAll(last, (together([PadToSize(last.size, offset=0)]),) if last.size else ())]


class _PadAll(Transform):
    """`PadWithMask` for an annotated image.

    `Together` takes no op with two results, so the annotations go through `follow`, a plain pad of the same size.
    """

    pad: PadWithMask
    follow: tuple[Transform, ...]

    def _apply(self, values: Values, rng: RandomStream) -> Values:
        image, mask = apply_all([self.pad], values[:1])
        return image, *apply_all(self.follow, values)[1:], mask
