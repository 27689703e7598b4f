"""Split an image into tiles and stitch the results, for a model that cannot take the whole image."""

import itertools
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from minddata.core.arguments import MAX_SIDE, checked, integer, one_or, pair, sequence
from minddata.core.spec import with_leading_axis
from minddata.core.tensor import from_user, mark, spec_of, without_pil_mark
from minddata.core.types import Array


@dataclass(frozen=True)
class Tiles:
    """Tiles of `size` (height, width), row by row, that share at least `overlap` pixels with their neighbours.

    >>> tiles = Tiles((1, 3), overlap=(0, 1))
    >>> tiles.split([[1.0, 2, 3, 4]]).tolist()
    [[[1.0, 2.0, 3.0]], [[2.0, 3.0, 4.0]]]
    >>> tiles.stitch(tiles.split([[1.0, 2, 3, 4]]), (1, 4)).tolist()
    [[1.0, 2.0, 3.0, 4.0]]
    """

    size: int | Sequence[int]
    _: KW_ONLY
    overlap: int | Sequence[int] = 0

    def __post_init__(self) -> None:
        for name, least in ("size", 1), ("overlap", 0):
            vars(self)[name] = checked(f"Tiles: {name}", getattr(self, name), one_or(integer(least, MAX_SIDE), 2))
        if any(overlap >= side for overlap, side in zip(pair(self.overlap), pair(self.size), strict=True)):
            raise ValueError(f"Tiles: overlap, {self.overlap}, must be less than size, {self.size}")

    def corners(self, size: Sequence[int]) -> list[tuple[int, int]]:
        """The (top, left) of each tile of an image of this (height, width). Add them to what is found in a tile."""
        sides = zip(checked("size", size, sequence(integer(1), 2)), pair(self.size), pair(self.overlap), strict=True)
        rows, columns = (
            [*range(0, whole - side, side - shared), max(whole - side, 0)] for whole, side, shared in sides
        )
        return list(itertools.product(rows, columns))

    def split(self, image: Any) -> Array:
        """All tiles in one array, laid out as the image is. An image smaller than a tile is padded with zeros."""
        image = without_pil_mark(from_user(image))
        x, (height, width) = spec_of(image), pair(self.size)
        if image.ndim > 3:
            raise ValueError(f"Tiles: needs one image, but got {x}")
        corners, tile = self.corners(x.size), x.with_size(height, width)
        tiles = np.zeros((len(corners), *(side or 0 for side in tile.shape or ())), image.dtype)
        for out, (top, left) in zip(tiles, corners, strict=True):
            rows, columns = slice(top, top + height), slice(left, left + width)
            part = image[:, rows, columns] if x.layout == "CHW" else image[rows, columns]
            out[tuple(map(slice, part.shape))] = part
        return mark(tiles, with_leading_axis(tile, len(tiles)))

    def stitch(self, tiles: Any, size: Sequence[int]) -> Array:
        """Join the tiles' results into one of `size`. Their channels may be first, last or absent.

        Floats fade from tile to tile. Other types may be labels, so each pixel comes from the tile it lies deepest in.
        """
        corners, parts = self.corners(size), [from_user(tile) for tile in tiles]
        first, tile = parts[0] if parts else np.empty(0), pair(self.size)
        is_chw = first.shape[1:] == tile and (first.shape[:2] != tile or getattr(tiles, "layout", None) == "CHW")
        if (
            len(parts) != len(corners)
            or any(part.shape != first.shape for part in parts)
            or not (is_chw or first.shape[:2] == tile)
        ):
            given = f"{len(parts)} of {first.shape}"
            raise ValueError(f"Tiles: an image of {tuple(size)} has {len(corners)} tiles of {tile}, but got {given}")
        views = [np.moveaxis(part, 0, -1) if is_chw else part.reshape(*tile, -1) for part in map(np.asarray, parts)]
        joined = _joined(views, corners, np.maximum(size, tile).tolist())[: size[0], : size[1]]
        joined = np.moveaxis(joined, -1, 0) if is_chw else joined.reshape(*size, *first.shape[2:])
        return np.ascontiguousarray(joined, first.dtype)


def _joined(tiles: list[Array], corners: list[tuple[int, int]], size: list[int]) -> Array:
    height, width, channels = tiles[0].shape
    blends = tiles[0].dtype.kind == "f"
    dtype = np.result_type(tiles[0].dtype, np.float32) if blends else tiles[0].dtype
    down, across = (np.minimum(np.arange(1, side + 1), np.arange(side, 0, -1)) for side in (height, width))
    weight = np.outer(down, across).astype(np.float32)[..., None]
    joined, weights = np.zeros((*size, channels), dtype), np.zeros((*size, 1), dtype if blends else np.float32)
    for tile, (top, left) in zip(tiles, corners, strict=True):
        out, so_far = (whole[top : top + height, left : left + width] for whole in (joined, weights))
        if blends:  # Keep a running mean, so that tiles which agree give exactly their value.
            so_far += weight
            out += (tile - out) * (weight / so_far)
        else:
            np.copyto(out, tile, where=weight > so_far)
            np.maximum(so_far, weight, out=so_far)
    return joined
