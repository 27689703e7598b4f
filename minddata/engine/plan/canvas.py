"""One image's plan: a window of a source, flipped, looked up in a table, and placed within margins.

Each method folds one more stage in, or returns None and changes nothing if that would not equal the plain op.
The canvas of a block stands for several images: any of its numbers may then be an array with an entry per image.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from minddata.codecs.png_windows import Png
from minddata.core.each import Each, any_of, common, listed, pick
from minddata.core.ops import user_id
from minddata.core.spec import Layout, PilMode, TensorSpec
from minddata.core.stages import (
    Blurring,
    Covering,
    Decoding,
    Flip,
    Margins,
    Projection,
    Recolouring,
    Resampling,
    Window,
)
from minddata.core.transform import MAX_OUTPUT_VALUES, Transform
from minddata.core.types import Array
from minddata.engine.plan.table import LookupTable, extended, filled, spec_at, stored_fill

MAX_DEPTH = 32
"""How deeply canvases may nest. The op that would go deeper runs plain, and a new canvas begins after it."""

BLOCK_ORIENTATIONS = 1, 5, 6, 7, 8
"""The EXIF orientations that files in a block may have: upright, or with the axes swapped.

All files of a block run the same kernel steps, and only the step that swaps the axes can be skipped for some images.
"""

Axis = tuple[Each, Each, Each, Each]
"""The window on one axis: its start in the source, its length, its start on the canvas, and whether it is flipped."""


class FileRange(NamedTuple):
    """A part of a file, such as a member of an archive. A size of -1 means the whole file."""

    path: str
    offset: int
    size: int


@dataclass(slots=True, eq=False)
class Encoded:
    """A file's bytes within a block of memory.

    `height` and `width` are the stored size of a JPEG that the kernels can decode, and 0 for any other file.
    """

    memory: Array
    address: Each
    start: Each
    size: Each
    height: Each
    width: Each
    orientation: Each

    def view(self) -> Array:
        """The file's bytes, as a view that keeps the whole block of memory alive."""
        return self.memory[self.start : self.start + self.size]


@dataclass(slots=True)
class Decoded:
    file: Encoded
    reduction: int
    orientation: Each
    size: tuple[int, int]
    op: Transform
    png: Png | None = None
    """None for a JPEG."""

    @property
    def channels(self) -> int:
        return self.png.channels if self.png else 3


@dataclass(slots=True)
class Sheet:
    """A mosaic's four tiles, each with its top and left, on a background. `fill` has one level for each channel."""

    tiles: Sequence[tuple[Array, int, int]]
    fill: bytes


@dataclass(slots=True)
class Derived:
    """The source of an outer canvas: the result of resizing, recolouring, blurring or warping an inner `canvas`."""

    canvas: "Canvas"
    stage: Resampling | Recolouring | Blurring | Projection
    op: Transform
    depth: int


CanvasInput = Array | Sheet | Decoded | Derived


class Canvas:
    """An image that is planned but not computed. Until it is painted, it keeps `held_bytes` of decoded pixels alive.

    `covers` overwrite parts of the painted result in place. After a cover, only further covers can fold in.
    """

    __slots__ = ("backend", "columns", "covers", "height", "held_bytes", "rows", "source", "table", "width")

    def __init__(
        self,
        source: CanvasInput,
        height: int,
        width: int,
        table: LookupTable,
        backend: "Backend",
        held_bytes: int,
    ) -> None:
        self.source = source
        self.height = height
        self.width = width
        self.rows: Axis = 0, height, 0, False
        self.columns: Axis = 0, width, 0, False
        self.table = table
        self.backend = backend
        self.held_bytes = held_bytes
        self.covers: tuple[Callable[[Array], None], ...] = ()

    @property
    def size(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def layout(self) -> Layout | None:
        return self.table.spec.layout

    @property
    def pil(self) -> PilMode | None:
        return self.table.spec.pil

    def spec(self) -> TensorSpec:
        return spec_at(self.table, self.height, self.width)

    def common_spec(self) -> TensorSpec | None:
        """The spec that all images of a block share, or None if their sizes differ."""
        height, width = common(self.height), common(self.width)
        return None if height is None or width is None else spec_at(self.table, height, width)

    def is_window(self) -> bool:
        """Whether the canvas only crops its source, with no flip, margin, lookup or change of layout."""
        table, (_, rows, _, flips_rows), (_, columns, _, flips_columns) = self.table, self.rows, self.columns
        is_more = flips_rows | flips_columns | (rows != self.height) | (columns != self.width)
        return table.keeps_levels and not table.channels_first and not any_of(is_more)

    def look_up(self, op: Transform) -> "Canvas | None":
        if (table := extended(self.table, op, user_id(op))) is None:
            return None
        self.table = table
        return self

    def crop(self, stage: Window, op: Transform | None = None) -> "Canvas | None":
        if any_of((stage.top + stage.height > self.height) | (stage.left + stage.width > self.width)):
            return None
        rows, columns = _cropped(self.rows, stage.top, stage.height), _cropped(self.columns, stage.left, stage.width)
        # The crop holds only margin. It runs plain, so that a bad file is still decoded and fails.
        if any_of((rows[1] <= 0) | (columns[1] <= 0)):
            return None
        self.height, self.width, self.rows, self.columns = stage.height, stage.width, rows, columns
        return self

    def flip(self, stage: Flip, op: Transform) -> "Canvas":
        self.rows = _mirrored(self.rows, self.height, stage.rows)
        self.columns = _mirrored(self.columns, self.width, stage.columns)
        return self

    def pad(self, stage: Margins, op: Transform) -> "Canvas | None":
        height, width = stage.top + self.height + stage.bottom, stage.left + self.width + stage.right
        table = stage.fill and filled(self.table, stage.fill)
        if table is None or not self._has_room(height, width):
            return None
        self.height, self.width, self.table = height, width, table
        self.rows, self.columns = _moved(self.rows, stage.top), _moved(self.columns, stage.left)
        return self

    def resize(self, stage: Resampling, op: Transform) -> "Canvas | None":
        if not (self.table.is_image and self.backend.computes(stage.method)):
            return None
        if not any_of((stage.height != self.height) | (stage.width != self.width)):
            # The size is the same, but an earlier crop may have left it as arrays. Make it plain numbers.
            self.height, self.width = stage.height, stage.width
            return self
        if not (self._has_room(stage.height, stage.width) and self.backend.takes(self.height, self.width)):
            return None
        return self._derived(stage, op, stage.height, stage.width)

    def recolour(self, stage: Recolouring, op: Transform) -> "Canvas | None":
        if not (self.table.is_rgb and all(map(self.backend.computes, listed(stage.method)))):
            return None
        return self._derived(stage, op, self.height, self.width)

    def blur(self, stage: Blurring, op: Transform) -> "Canvas | None":
        reaches_past = (len(stage.across) // 2 >= self.width) | (len(stage.down) // 2 >= self.height)
        is_grey_or_rgb = self.table.is_image and self.table.channels in (1, 3) and not self.table.spec.quantization
        if any_of(reaches_past) or not (is_grey_or_rgb and self.backend.computes(stage.method)):
            return None
        return self._derived(stage, op, self.height, self.width)

    def cover(self, stage: Covering, op: Transform) -> "Canvas | None":
        # A cover ends all folding, so decline it on an HWC uint8 image, where later ops could still fold.
        if self.table.levels.dtype == "uint8" and not self.table.channels_first:
            return None
        try:
            self.covers += (stage.painter(self.spec()),)
        except ValueError:
            return None
        return self

    def warp(self, stage: Projection, op: Transform) -> "Canvas | None":
        if not (self.table.is_image and self.backend.computes(stage.method) and stored_fill(self.table, stage.fill)):
            return None
        if not self._has_room(stage.height, stage.width):
            return None
        return self._derived(stage, op, stage.height, stage.width)

    def _derived(
        self, stage: Resampling | Recolouring | Blurring | Projection, op: Transform, height: Each, width: Each
    ) -> "Canvas | None":
        depth = self.source.depth + 1 if isinstance(self.source, Derived) else 1
        if depth > MAX_DEPTH:
            return None
        source = Derived(self, stage, op, depth)
        return Canvas(source, height, width, self.table.identity, self.backend, self.held_bytes)

    def _has_room(self, height: Each, width: Each) -> bool:
        is_too_large = height * width * self.table.channels > MAX_OUTPUT_VALUES
        return not any_of(is_too_large) and self.backend.takes(height, width)

    def innermost(self) -> "Canvas":
        """The canvas at the bottom of the nest, whose source is a file or pixels."""
        return self.source.canvas.innermost() if isinstance(self.source, Derived) else self


Painting = tuple[Canvas, Array, Each | None]
"""A canvas, the array to paint it into, and its row or rows in that array.

A row of None means the whole array, which then comes from `Backend.empty`.
"""


class Backend:
    """Paints canvases, and tells the planner which stages, files and sizes it supports."""

    least_block = 12
    """The fewest rows that are worth a block. Fewer are quicker to plan one by one."""
    draws_outlines = False

    def computes(self, method: str | None) -> bool:
        """Whether this back end gives exactly the pixels of a stage with this method, such as "Pillow BICUBIC"."""
        raise NotImplementedError

    def decodes(self, reduction: int) -> bool:
        return False

    def for_single_rows(self) -> "Backend | None":
        return self

    def takes(self, height: Each, width: Each) -> bool:
        return True

    def fetch(self, files: Sequence[str | FileRange | None]) -> Iterator[Encoded | None]:
        """Read the files. None stands for a file that the caller must read itself, and so report any error."""
        return (None for _ in files)

    def fetch_block(self, files: Sequence[str | FileRange | None]) -> tuple[Encoded, Array] | None:
        """Read the files. Returns the JPEGs that can be decoded as one block, and their indices in `files`."""
        return None

    def probe_block(self, files: Sequence[Array]) -> tuple[Encoded, Array] | None:
        """Like `fetch_block`, for files that are already in memory."""
        return None

    def probe(self, data: Array) -> Encoded | None:
        return None

    def open_png(self, data: Array, stage: Decoding) -> Png | None:
        """The opened file, or None unless it is a sound PNG that this back end can decode."""
        return None

    def empty(self, canvas: Canvas) -> Array:
        raise NotImplementedError

    def paint(self, paintings: Sequence[Painting]) -> list[int]:
        """Paint the canvases, and return the indices of those whose files this back end has declined.

        A block's canvas must be the only one in the call, and the indices are then those of its images.
        """
        raise NotImplementedError


def _cropped(axis: Axis, start: int, length: int) -> Axis:
    first, count, offset, is_flipped = axis
    before, after = start - offset, offset + count - start - length
    before, after = before * (before > 0), after * (after > 0)  # The source pixels cut off at each end.
    return first + pick(is_flipped, after, before), count - before - after, offset + before - start, is_flipped


def _mirrored(axis: Axis, length: Each, flips: Each) -> Axis:
    first, count, offset, is_flipped = axis
    return first, count, pick(flips, length - offset - count, offset), is_flipped ^ flips


def _moved(axis: Axis, distance: int) -> Axis:
    return axis[0], axis[1], axis[2] + distance, axis[3]
