"""A detector's batch: images padded to the largest, a mask of their own pixels, and their objects as lists."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from minddata.core.dicts import boxed
from minddata.core.errors import DataError
from minddata.core.ops import apply_all
from minddata.core.spec import TensorSpec, is_encoded, with_leading_axis
from minddata.core.stages import Size
from minddata.core.tensor import spec_of
from minddata.core.types import Array
from minddata.datasets.iteration.node import Context, Node, column_names
from minddata.datasets.steps.batch import BatchInfo, BatchSize, ragged_columns
from minddata.datasets.steps.columns import Columns
from minddata.datasets.steps.edited_batch import Lists, PaddedBatch, PadInfo
from minddata.transforms.geometry.padding import PadEnd

PIXEL_MASK = "pixel_mask"
MAX_STRIDE = 64


class PaddedImages(PaddedBatch):
    """Every column that is not ragged is padded, and `pad_info` says how. Masks grow as their image does.

    `targets` names one column that takes the place of the ragged ones, with a dict of them for each row.
    """

    def __init__(
        self,
        node: Node,
        size: BatchSize,
        drop_remainder: bool,
        pad_info: PadInfo | None,
        ragged: bool | Columns,
        pixel_mask: bool = False,
        targets: str | None = None,
    ) -> None:
        roles = node.column_roles()
        lists = ragged_columns(node, ragged or targets is not None)
        # Padded rows of zeros would look like objects, so a per-object column is padded only if `pad_info` names it.
        unpadded = [*lists, *ragged_columns(node, bool(roles))]
        rules = {name: None for name in node.columns if name not in unpadded}
        super().__init__(node, size, drop_remainder, rules | dict(pad_info or {}), lists)
        if both := [name for name in lists if name in (pad_info or {})]:
            raise ValueError(f'padded_batch: "{both[0]}" is ragged, so it is not padded. Take it out of pad_info')
        image = next((name for name, role in roles.items() if role == "image"), "image")
        self._image = node.columns.index(image) if image in node.columns and image not in lists else None
        self._followers = {node.columns.index(x): role for x, role in roles.items() if role in ("mask", "instances")}
        self._has_pixel_mask, self._targets = pixel_mask, targets
        self._gathered = {name: node.columns.index(name) for name in lists if targets}
        if pixel_mask and (self._image is None or is_encoded(node.specs[self._image])):
            raise ValueError(
                "padded_batch: pixel_mask needs decoded images in a column that is not ragged. Decode first, and if "
                'the column is not called "image", say with_roles(pixels="image")'
            )
        if targets and not lists:
            raise ValueError("padded_batch: no column has a row for each object. Name those for targets: ragged=[...]")
        self._name_columns()

    def _name_columns(self) -> None:
        """Set the output's columns and specs. The pixel mask comes right after its image, and the targets come last."""
        columns = list(zip(self.input.columns, self.specs, strict=True))
        length = (self.specs[0].shape or (None,))[0]
        for place in self._followers.keys() & self._pads.keys():
            name, spec = columns[place]
            if spec.shape and self._pads[place][0] is None:
                columns[place] = name, replace(spec, shape=(length, *[None] * len(spec.shape[1:])))
        if self._has_pixel_mask and self._image is not None:
            image = self.specs[self._image]
            mask = with_leading_axis(TensorSpec("bool", (image.height, image.width) if image.shape else None), length)
            columns.insert(self._image + 1, (PIXEL_MASK, mask))
        columns = [column for column in columns if column[0] not in self._gathered]
        if self._targets:
            self.roles = self.roles and self.roles.renamed({name: name for name, _ in columns})
            columns.append((self._targets, TensorSpec(object, (length,))))
            self._ragged = [self._targets]
        self.columns = column_names("padded_batch", [name for name, _ in columns])
        self.specs = tuple(spec for _, spec in columns)

    def _edit(self, columns: Lists, context: Context, key: int, info: BatchInfo) -> Lists:
        edited = list(super()._edit(columns, context, key, info))
        results = dict(zip(self.input.columns, edited, strict=True))
        if self._image is not None and all(image.ndim > 1 for image in columns[self._image]):
            sizes, padded = (
                [spec_of(image).size for image in columns[self._image]],
                spec_of(edited[self._image][0]).size,
            )
            results |= {
                self.input.columns[at]: self._grown(at, edited[at], columns[at], sizes, padded)
                for at in self._followers
            }
            if self._has_pixel_mask:
                results[PIXEL_MASK] = [_pixel_mask(size, padded) for size in sizes]
        elif self._has_pixel_mask:
            raise DataError("pixel_mask needs decoded images", op="padded_batch")
        if self._targets:
            rows = zip(*(results[name] for name in self._gathered), strict=True)
            results[self._targets] = [boxed(dict(zip(self._gathered, row, strict=True))) for row in rows]
        return [results[name] for name in self.columns]

    def _grown(
        self, place: int, masks: Sequence[Array], originals: Sequence[Array], sizes: Sequence[Size], padded: Size
    ) -> Sequence[Array]:
        """Pad masks to the padded image's size, divided by their stride. Masks of an unrelated size are left alone."""
        shape, value = self._pads.get(place, (None, None))
        if shape is not None or any(mask.ndim < 2 for mask in originals):
            return masks
        first_axis = masks[0].ndim - 2 if self._followers[place] == "instances" else 0
        own = np.array([mask.shape[first_axis : first_axis + 2] for mask in originals])
        strides = (stride for stride in range(1, MAX_STRIDE + 1) if (-(-np.array(sizes) // stride) == own).all())
        if (stride := next(strides, None)) is None:
            return masks
        wanted = [-(-side // stride) for side in padded]
        pad = PadEnd([*[None] * first_axis, *wanted, *[None] * (masks[0].ndim - 2 - first_axis)], value)
        return [apply_all([pad], (mask,))[0] for mask in masks]

    def fingerprint(self) -> str:
        return f"{super().fingerprint()}, giving {', '.join(self.columns)}"


def _pixel_mask(size: Size, padded: Size) -> Array:
    mask = np.zeros(padded, bool)
    mask[: size[0], : size[1]] = True
    return mask
