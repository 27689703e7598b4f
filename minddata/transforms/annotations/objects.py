"""One sample's boxes and keypoints as they move."""

from collections.abc import Callable, Sequence

import numpy as np

from minddata.core.spec import Shape
from minddata.core.stages import Size
from minddata.core.types import Array
from minddata.transforms.annotations import boxes

COCO_VISIBILITIES = (-1, 0, 1, 2)
"""The visibility flags of COCO's keypoints, and -1, which `CocoDataset` pads with."""
IDENTITY = np.eye(3)

FlipPairs = tuple[tuple[int, int], ...] | None
"""The keypoints that swap in a mirror image. None says that they are not known, and () that there are none."""


class Objects:
    """One image's boxes and keypoints, and how much of each box is still visible.

    The arrays in `keypoints` and `oriented` are changed in place. If there are oriented boxes, the first array of them
    gives the boxes their outlines. Without `frame_once`, each outline becomes a box again after every move.

    An object whose given box has no area, such as a lone point, is kept and framed by its visible keypoints.
    """

    def __init__(
        self,
        corners: Array,
        keypoints: Sequence[Array],
        oriented: Sequence[Array] = (),
        *,
        frame_once: bool,
        min_visibility: float,
    ) -> None:
        self.is_mirrored = False
        self._given, self._keypoints, self._oriented, self._frame_once = corners, keypoints, oriented, frame_once
        self._shapes = oriented[0].copy() if oriented and len(corners) else corners
        """What is left of each box: two opposite corners, (n, 4), or once it has been turned its outline, (n, k, 2)."""
        self._min_visibility = min_visibility
        self._visibility: Array | float = 1.0
        self._are_inside = [np.ones(points.shape[:-1], bool) for points in keypoints]

    def move(self, matrix: Array, size: Size) -> None:
        """Move everything by the matrix, and clip the boxes to an image of this size."""
        (a, b, _), (c, d, _), (e, f, _) = matrix.tolist()
        self.is_mirrored ^= bool(np.linalg.det(matrix) < 0 if e or f else a * d < b * c)
        self._move_points(lambda points: boxes.move_points(points, matrix), size)
        if self._shapes.ndim == 2 and not (b or c or e or f):
            whole = boxes.move_upright(self._shapes, matrix)
            self._shapes = np.minimum(np.maximum(whole, 0.0), size[::-1] * 2)
            if self._min_visibility:
                self._count_cut(boxes.upright_areas(self._shapes), boxes.upright_areas(whole))
            self._frame()
        elif len(self._shapes):
            self._clip(self._outlines(), matrix, size)

    def bend(self, move: Callable[[Array], Array], size: Size) -> None:
        self._move_points(move, size)
        if len(self._shapes):
            self._clip(move(boxes.with_more_points(self._outlines())), IDENTITY, size)

    def seen_boxes(self) -> Array:
        """The corners of the boxes that have some area left."""
        corners = self._boxes()
        return np.asarray(corners[boxes.least_sides(corners) > boxes.SLIVER])

    def keep_if(self, test: Callable[[Array], Array]) -> None:
        """`test` gets the corners of all boxes, and says which of them stay."""
        self._shapes = (self._shapes.T * test(self._boxes())).T

    def finished(self, min_size: float) -> tuple[Array, Array]:
        """The corners of each box, and whether enough of the box is left to keep it."""
        corners = self._boxes()
        is_seen = boxes.least_sides(corners) > boxes.SLIVER
        if self._min_visibility:
            is_seen &= self._visibility >= self._min_visibility - 1e-9
        for index in np.flatnonzero(boxes.least_sides(self._given) <= boxes.SLIVER).tolist() if self._keypoints else ():
            if len(places := self._visible_points(index)):
                corners[index], is_seen[index] = boxes.framed(places[None])[0], True
        if self._oriented and is_seen.any():
            self._oriented[0][is_seen] = boxes.tightened(self._oriented[0][is_seen], self._outlines()[is_seen])
        return corners, is_seen & boxes.is_large(corners, min_size) if min_size else is_seen

    def _boxes(self) -> Array:
        return boxes.in_order(self._shapes) if self._shapes.ndim == 2 else boxes.framed(self._shapes)

    def _outlines(self) -> Array:
        if self._shapes.ndim == 3:
            return self._shapes
        outlines = boxes.outlines_of(self._shapes)
        outlines[boxes.upright_areas(self._shapes) == 0] = 0  # Otherwise a rotation would give a flat box an area.
        return outlines

    def _visible_points(self, index: int) -> Array:
        """The coordinates of this object's keypoints that are labelled and have never left the image."""
        inputs = zip(self._keypoints, self._are_inside, strict=True)
        own = [points[index][is_inside[index]] for points, is_inside in inputs if points.ndim == 3]
        return np.concatenate([np.empty((0, 2)), *(points[(points[:, 2:3] > 0).all(1), :2] for points in own)])

    def _move_points(self, move: Callable[[Array], Array], size: Size) -> None:
        for corners in filter(len, self._oriented):
            corners[:] = move(corners)
        for points, is_inside in zip(self._keypoints, self._are_inside, strict=True):
            places = move(points[..., :2])
            nearest = np.minimum(np.maximum(places, 0), size[::-1])
            # Rounding may move a point on the image's edge just outside, so allow a small tolerance.
            is_in_image = np.asarray((abs(places - nearest) <= boxes.SLIVER).all(-1))
            points[..., :2] = np.where(is_in_image[..., None], nearest, places)
            points[~is_in_image, 2:3] = 0
            is_inside &= is_in_image

    def _clip(self, outlines: Array, matrix: Array, size: Size) -> None:
        self._shapes = boxes.visible_parts(outlines, matrix, size)
        if self._min_visibility:
            self._count_cut(boxes.areas(self._shapes), boxes.areas(boxes.move_points(outlines, matrix)))
        self._frame()

    def _count_cut(self, left: Array, whole: Array) -> None:
        """Lower each box's visibility by a clip, which has reduced its area from `whole` to `left`."""
        self._visibility *= np.minimum(left / np.where(whole > 0, whole, np.inf), 1.0)

    def _frame(self) -> None:
        if not self._frame_once:
            self._shapes = self._boxes()
            # Otherwise a later rotation would give a flat box an area.
            self._shapes[boxes.least_sides(self._shapes) <= boxes.SLIVER] = 0


def may_be_flat(shape: Shape) -> bool:
    """Whether a row of keypoints could be COCO's: x, y and visibility of one joint after another."""
    return len(shape) == 2 and (shape[1] is None or (shape[1] > 3 and shape[1] % 3 == 0))


def unflattened(points: Array) -> Array:
    """COCO's flat rows as (n, k, 3). Any other row that could hold several keypoints is refused."""
    width = points.shape[-1]
    if may_be_flat(points.shape) and np.isin(points[:, 2::3], COCO_VISIBILITIES).all():
        return points.reshape(len(points), width // 3, 3)
    if points.ndim == 2 and len(points) and width > 3 and (width % 2 == 0 or width % 3 == 0):
        raise ValueError(
            f"a row of {width} values may be one keypoint or several. Reshape them to (n, k, 2) or (n, k, 3), or to "
            f"(n, 1, {width}) if each row is one point with further values"
        )
    return points


def check_can_mirror(joints: int, pairs: Sequence[Sequence[int]] | None) -> None:
    if pairs is None and joints > 1:
        raise ValueError(
            "a mirror image turns a left keypoint into a right one, and it is not known which those are. Name the "
            "pairs to swap, as in flip_pairs=[(1, 2), (3, 4)], or pass flip_pairs=[] if no point has a twin"
        )


def swapped(points: Array, pairs: Sequence[Sequence[int]], *, is_mirrored: bool) -> Array:
    """The keypoints with each pair exchanged if the image is mirrored, so that a left hand is still labelled left."""
    order = np.arange(points.shape[-2])
    for first, second in pairs if points.size else ():
        if max(first, second) >= len(order):
            raise ValueError(f"flip_pairs names keypoint {max(first, second)}, but there are only {len(order)}")
        order[[first, second]] = second, first
    return points[..., order, :] if is_mirrored else points
