"""Instance masks kept as outlines. Geometric ops move the outlines, and the masks are drawn once, at the end."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from minddata.core.errors import DataError
from minddata.core.spec import TensorSpec
from minddata.core.stages import Size, scale_and_shift
from minddata.core.transform import MAX_OUTPUT_VALUES
from minddata.core.types import Array
from minddata.kernels.calls import DRAW
from minddata.transforms.annotations.edges import Edges
from minddata.transforms.annotations.tracing import Runs, traced

MAP_DTYPE = np.dtype(np.int16)


@dataclass(frozen=True, eq=False)
class Instances:
    """An immutable stand-in for `count` masks of 0 and 1 in an image of `size`."""

    edges: Edges
    count: int
    size: Size
    by_kernels: bool = False
    """Whether compiled kernels trace and draw the masks. The pixels are the same either way."""
    keeps_corners: bool = False
    """Whether the objects will be written as polygons again. A crop then cuts the polygons, not the drawn pixels."""

    ndim, dtype = 3, np.dtype(np.uint8)

    @classmethod
    def of(cls, masks: "Instances | Array") -> "Instances":
        """Convert an (n, height, width) array, in which a pixel belongs to its object if it is not 0."""
        if isinstance(masks, Instances):
            return masks
        count, height, width = masks.shape
        runs = Runs.joined([Runs.of_mask(mask, owner) for owner, mask in enumerate(masks)])
        return cls(runs.edges((height, width)), count, (height, width))

    @classmethod
    def joined(cls, parts: Sequence["Instances"]) -> "Instances":
        """The objects of each part in turn. The parts have one size."""
        edges, count = [], 0
        for part in parts:
            edges.append(part.edges._replace(owners=part.edges.owners + count))
            count += part.count
        return cls(Edges.joined(edges), count, parts[0].size, parts[0].by_kernels)

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: Any) -> "Instances":
        """Select objects by a slice, a boolean mask or an array of indices."""
        numbers = np.arange(self.count)[index]
        return self._with(self.edges.of_objects(numbers), len(numbers), self.size)

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.count, *self.size

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.edges)

    def spec(self) -> TensorSpec:
        return TensorSpec(self.dtype, self.shape)

    def for_kernels(self) -> "Instances":
        return self if self.by_kernels else Instances(self.edges, self.count, self.size, True, self.keeps_corners)

    def moved(self, matrix: Array, size: Size) -> "Instances":
        """The objects moved into an image of this size. What an earlier move has cut off does not come back."""
        return self._with(self.edges.within(self.size).moved(matrix, size), self.count, size)

    def bent(self, move: Callable[[Array], Array]) -> "Instances":
        return replace(self, edges=self.edges.within(self.size).bent(move))

    def as_drawn(self) -> "Instances":
        """The objects outlined along the sides of their pixels, so that a crop or a flip keeps those pixels exactly."""
        return replace(self, edges=self._runs.edges(self.size))

    def behind(self, cover: Array) -> "Instances":
        """The objects without the pixels where the (height, width) array `cover` is not 0."""
        patches = self._runs.patches(np.arange(self.count))
        hit = [(number, at, patch) for number, at, patch in patches if patch[cover[at] != 0].any()]
        rests = [Runs.of_mask(patch & (cover[at] == 0), n, at[0].start, at[1].start) for n, at, patch in hit]
        whole = self.edges.where(~np.isin(self.edges.owners, [number for number, _, _ in hit]))
        return replace(self, edges=Edges.joined([whole, Runs.joined(rests).edges(self.size)]))

    def frames(self) -> Array:
        """(n, 4): left, top, right and bottom around each object's pixels, or zeros if it has none."""
        return self._runs.frames(self.count)

    def areas(self) -> Array:
        """How many pixels each object has."""
        runs = self._runs
        return np.bincount(runs.owners, runs.bottoms - runs.tops, self.count).astype(np.int64)

    def run_lengths(self) -> Array:
        """COCO's run lengths for a single object: counts of zeros and ones in turn, down one column after another."""
        (height, width), runs = self.size, self._runs
        turns = (runs.columns * height + np.stack([runs.tops, runs.bottoms])).T.ravel()
        places, counts = np.unique(turns, return_counts=True)  # A run may go on in the next column.
        lengths: Array = np.diff(places[(counts == 1) & (places < height * width)], prepend=0, append=height * width)
        return lengths

    def at_stride(self, stride: int) -> "Instances":
        """The objects shrunk by `stride`. Each square of that side becomes one pixel, which is on if its middle is."""
        height, width = (-(-side // stride) for side in self.size)
        return self if stride == 1 else self.moved(scale_and_shift(1 / stride, 1 / stride), (height, width))

    def traced(self) -> Runs:
        """Check the size and trace the outlines. If this succeeds, `masks` only has to draw, and cannot fail."""
        height, width = self.size
        if self.count * height * width > MAX_OUTPUT_VALUES:
            raise DataError(
                f"{self.count:,} masks of {height} x {width} have over {MAX_OUTPUT_VALUES:,} pixels. Ask for fewer, as "
                'in augment(ops, instances="map") or augment(ops, stride=4)'
            )
        return self._runs

    def masks(self, memory: Array | None = None) -> Array:
        """(n, height, width) uint8, in `memory` if that is given."""
        runs = self.traced()
        masks = np.empty(self.shape, self.dtype) if memory is None else memory.reshape(self.shape)
        if self.by_kernels:
            DRAW(*runs, masks)
            return masks
        masks.fill(0)
        for number, at, patch in runs.patches(np.arange(self.count)):
            masks[number][at] = patch
        return masks

    def map(self) -> Array:
        """(height, width): 0 for no object, and k + 1 for object k. Where they overlap, the smallest is on top."""
        if self.count > (most := np.iinfo(MAP_DTYPE).max):
            raise DataError(f'a map holds {most:,} objects, but there are {self.count:,}. Use instances="masks"')
        numbers = np.zeros(self.size, MAP_DTYPE)
        for number, at, patch in self._runs.patches((-self.areas()).argsort(kind="stable")):
            np.copyto(numbers[at], number + 1, where=patch.view(bool))
        return numbers

    def __reduce__(self) -> tuple[Any, ...]:
        return Instances, (self.edges, self.count, self.size, False, self.keeps_corners)

    def _with(self, edges: Edges, count: int, size: Size) -> "Instances":
        return Instances(edges, count, size, self.by_kernels, self.keeps_corners)

    @functools.cached_property
    def _runs(self) -> Runs:
        return traced(self.edges, self.size, by_kernel=self.by_kernels)


def frames_of(masks: Instances | Array) -> Array:
    """As `Instances.frames`, also for an (n, height, width) array."""
    if isinstance(masks, Instances):
        return masks.frames()
    frames = np.zeros((len(masks), 4), np.int64)
    for frame, mask in zip(frames, masks, strict=True):
        if len(rows := np.flatnonzero(mask.any(1))):
            columns = np.flatnonzero(mask[rows[0] : rows[-1] + 1].any(0))
            frame[:] = columns[0], rows[0], columns[-1] + 1, rows[-1] + 1
    return frames
