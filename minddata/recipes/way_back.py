"""From a recipe's result back to the image that it was given."""

import os
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from PIL import Image

from minddata import codecs
from minddata.codecs.orientation import upright_size
from minddata.core.ops import NO_DRAWS, Runner, draws, stage_of
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.stages import Decoding, scale_and_shift
from minddata.core.tensor import from_user, spec_of
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.recipes import pictures
from minddata.transforms.annotations.boxes import framed, move_points, outlines_of, to_corners
from minddata.transforms.control.compose import decodes
from minddata.transforms.values.decode import Decode

STRIP_ROWS = 256
"""A mask is moved in strips, because its pixels' coordinates take far more memory than the mask itself."""


class WayBack(Runner):
    """Follows the ops on the image's spec alone, so no pixel is decoded."""

    def __init__(self, ops: Sequence[Transform], image: Any) -> None:
        if isinstance(image, Image.Image):  # As for `predict`, its orientation counts.
            image = pictures.file_of(image)
        elif pictures.is_file_object(image):
            image = pictures.content_of(image)
        self._given = codecs.read_bytes(os.fspath(image)) if isinstance(image, str | os.PathLike) else from_user(image)
        super().__init__((spec_of(self._given),))
        self._source_size = self.spec().size if self._given.ndim > 1 else (0, 0)  # `take` reads a file's size.
        self._forward = np.eye(3)
        if random := next(filter(draws, ops), None):
            raise ValueError(f"to_source: {random!r} may do something else in each call, so there is no one way back")
        self.run([Decode(), *ops] if self._given.ndim == 1 and not decodes(ops) else ops, NO_DRAWS)
        self._result_size, self._back = self.spec().size, np.linalg.inv(self._forward)

    def spec(self) -> TensorSpec:
        x: TensorSpec = self.values[0]
        return x

    def file(self) -> None:
        """None, which turns drafts off. The result has the same size with or without a draft."""

    def fanned_out(self, ways: Sequence[Any]) -> tuple[Any, ...]:
        raise ValueError("to_source: each of the Views has its own way back. Ask a Recipe of one view's ops")

    def take(self, op: Transform, rng: RandomStream) -> None:
        x, stage = self.spec(), stage_of(op, self.spec())
        if isinstance(stage, Decoding):
            if self._given.ndim == 1:
                header = codecs.probe(np.ascontiguousarray(self._given).view(np.uint8))
                orientation = header.orientation if stage.is_upright else 1
                self._source_size = upright_size(header.height, header.width, orientation)
            decoded = op.output_spec(TensorSpec("uint8", (None,)))
            self.values = (decoded.with_size(*self._source_size),)
            return
        if stage is None and not op.pointwise:
            raise ValueError(f"to_source: it is not known where {op!r} moves pixels")
        if stage and (matrix := stage.matrix(x.size)) is not None:
            self._forward = matrix @ self._forward
        result = op.output_spec(x)
        self.values = (result if isinstance(result, TensorSpec) else result[0],)

    def boxes(self, boxes: Array) -> Array:
        """The boxes in the source image, clipped to it. No box is dropped, so the caller's scores still line up."""
        moved = _floats(boxes.reshape(0, 4) if boxes.shape == (0,) else boxes)
        if moved.ndim != 2 or moved.shape[1] < 4:
            raise ValueError(f"to_source: boxes must be (n, 4 or more), but are {boxes.shape}")
        outlines = move_points(outlines_of(to_corners(moved, "xyxy", self._result_size)), self._back)
        height, width = self._source_size
        moved[:, :4] = framed(outlines).clip(0, (width, height, width, height))
        return moved

    def keypoints(self, points: Array) -> Array:
        moved = _floats(points.reshape(0, 2) if points.shape == (0,) else points)
        if not moved.ndim or moved.shape[-1] < 2:
            raise ValueError(f"to_source: keypoints must be (..., 2 or more), but are {points.shape}")
        moved[..., :2] = move_points(moved[..., :2], self._back)
        return moved

    def mask(self, mask: Array) -> Array:
        """Floats are blended, and other types take the nearest pixel. What the recipe cropped away is 0."""
        if mask.ndim < 2 or 0 in mask.shape[-2:]:
            raise ValueError(f"to_source: a mask must end in (height, width), but is {mask.shape}")
        (rows, columns), (height, width) = mask.shape[-2:], self._source_size
        matrix = scale_and_shift(columns / self._result_size[1], rows / self._result_size[0]) @ self._forward
        planes = np.asarray(mask).reshape(-1, rows, columns)
        moved = np.zeros((len(planes), height, width), mask.dtype)
        for top in range(0, height, STRIP_ROWS):
            bottom = min(top + STRIP_ROWS, height)
            centres = np.stack(np.meshgrid(np.arange(width), np.arange(top, bottom)), -1) + 0.5
            places = move_points(centres, matrix)
            is_inside = np.asarray(((places >= 0) & (places < (columns, rows))).all(-1))
            places = np.where(is_inside[..., None], places, 0)
            for plane, out in zip(planes, moved[:, top:bottom], strict=True):
                np.copyto(out, _sampled(plane, places), casting="unsafe", where=is_inside)
        return moved.reshape(*mask.shape[:-2], height, width)


def _sampled(plane: Array, places: Array) -> Array:
    if plane.dtype.kind != "f":
        picked: Array = plane[places[..., 1].astype(int), places[..., 0].astype(int)]
        return picked
    x, y = np.moveaxis((places - 0.5).astype(np.float32), -1, 0)
    return cv2.remap(np.asarray(plane, np.float32), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _floats(values: Array) -> Array:
    return np.array(values, np.float64 if values.dtype == np.float64 else np.float32)
