"""Writes canvases as a program for the kernels. Each source computes only the window that later stages need."""

import copy
import functools
import math

import numpy as np

from minddata.codecs.orientation import stored_window, turns_of
from minddata.core.each import Each, any_of, listed
from minddata.core.stages import Blurring, Projection, Recolouring, Resampling, Window
from minddata.core.types import Array
from minddata.engine.plan.canvas import Canvas, CanvasInput, Decoded, Derived, Sheet
from minddata.engine.plan.table import LookupTable, stored_fill
from minddata.engine.profile import timed
from minddata.kernels import program as steps
from minddata.kernels.compiler.native import address
from minddata.kernels.program import BY_PILLOW, SCRATCH, Program, Rectangle, source_span

METHODS = {
    "OpenCV BILINEAR": steps.LINEAR,
    "Pillow BILINEAR": steps.PILLOW_BILINEAR,
    "Pillow BICUBIC": steps.PILLOW_BICUBIC,
    "Pillow LANCZOS": steps.PILLOW_LANCZOS,
    "OpenCV NEAREST": steps.NEAREST,
    "Pillow NEAREST": steps.PILLOW_NEAREST,
    "OpenCV brightness": steps.BRIGHTNESS,
    "OpenCV contrast": steps.CONTRAST,
    "OpenCV saturation": steps.SATURATION,
    "OpenCV hue": steps.HUE,
    "OpenCV sharpness": steps.SHARPNESS,
    "OpenCV auto contrast": steps.AUTO_CONTRAST,
    "OpenCV equalize": steps.EQUALIZE,
    "Pillow brightness": steps.BRIGHTNESS + BY_PILLOW,
    "Pillow contrast": steps.CONTRAST + BY_PILLOW,
    "Pillow saturation": steps.SATURATION + BY_PILLOW,
    "Pillow hue": steps.HUE + BY_PILLOW,
    "Pillow sharpness": steps.SHARPNESS + BY_PILLOW,
    "Pillow auto contrast": steps.AUTO_CONTRAST + BY_PILLOW,
    "Pillow equalize": steps.EQUALIZE + BY_PILLOW,
    "OpenCV blur": steps.BLUR,
    "OpenCV float blur": steps.BLUR,
    "Pillow NEAREST warp": steps.PILLOW_NEAREST,
    "Pillow BILINEAR warp": steps.PILLOW_BILINEAR,
    "Pillow BICUBIC warp": steps.PILLOW_BICUBIC,
    "OpenCV NEAREST warp": steps.NEAREST,
    "OpenCV BILINEAR warp": steps.LINEAR,
}
CACHED_BYTES = 4 << 20
"""A larger batch is written past the CPU caches, because it would only evict the files and the lookup tables."""

_NO_MEMORY = np.empty(0, np.uint8)


class ProgramWriter:
    """Builds one `Program`. Given `start`, it omits that source's steps, and records its needed window in `wanted`."""

    def __init__(self, rows: int | None = None, start: Decoded | Derived | None = None) -> None:
        self.program = Program(rows)
        self.decodes = False
        self.wanted: Rectangle = 0, 0, 0, 0
        self._start = start
        self._kept_alive: list[Array] = []
        self._batch: tuple[Array | None, int] = None, 0
        self._stored = _NO_MEMORY

    def stored(self, source: Decoded | Derived, window: Rectangle) -> Array:
        """Add steps that store this window of the source, and return the array that will hold it.

        The next stored window overwrites it, because reusing the memory keeps it in the CPU cache.
        """
        shape = window[2], window[3], source.canvas.table.channels if isinstance(source, Derived) else source.channels
        if len(self._stored) < (size := math.prod(shape)):
            self._stored = np.empty(2 * size, np.uint8)
            self._kept_alive.append(self._stored)
        self.source(source, window)
        self.program.paint((False, False), 0, 0, address(self._stored), (*shape, 1, False))
        return self._stored[:size].reshape(shape)

    def painting(self, canvas: Canvas, out: Array, place: Each | None) -> None:
        if out is not self._batch[0]:
            self._batch = out, address(out)
        if place is None:
            self._paint(canvas, self._batch[1])
        else:
            self._paint(canvas, self._batch[1] + place * out.strides[0], out.nbytes > CACHED_BYTES)

    def _paint(self, canvas: Canvas, out: int, streams: bool = False) -> None:
        (first_row, rows, top, flips_rows), (first_column, columns, left, flips_columns) = canvas.rows, canvas.columns
        self.source(canvas.source, (first_row, first_column, rows, columns))
        table, height, width = canvas.table, canvas.height, canvas.width
        levels, fill = _addresses(table)
        layout = height, width, table.channels, table.levels.itemsize, table.channels_first
        fill *= (rows < height) | (columns < width)
        self.program.paint((flips_rows, flips_columns), levels, fill, out, layout, (top, left), streams)

    def _window(self, canvas: Canvas, window: Rectangle) -> None:
        """Add the steps that produce this window of the canvas, as the next step's input."""
        top, left, height, width = window
        if canvas.is_window():
            self.source(canvas.source, (canvas.rows[0] + top, canvas.columns[0] + left, height, width))
        elif _is_whole(window, canvas):
            self._paint(canvas, SCRATCH)
        elif part := copy.copy(canvas).crop(Window(*window)):
            self._window(part, (0, 0, height, width))
        else:  # The window lies wholly in the margins.
            self._paint(canvas, SCRATCH)
            self.program.crop(window)

    def source(self, source: CanvasInput, window: Rectangle) -> None:
        """Add the steps that produce this window of the source, as the next step's input."""
        if source is self._start:
            self.wanted = window
        elif isinstance(source, Decoded):
            self._decode(source, window)
        elif isinstance(source, Sheet):
            tiles = [(np.ascontiguousarray(pixels), top, left) for pixels, top, left in source.tiles]
            self._kept_alive += [pixels for pixels, _, _ in tiles]
            self.program.sheet(tiles, source.fill, window)
        elif not isinstance(source, Derived):
            self._kept_alive.append(pixels := np.ascontiguousarray(source if source.ndim > 2 else source[..., None]))
            self.program.pixels(pixels, window)
        elif isinstance(source.stage, Resampling):
            self._resize(source.canvas, source.stage, window)
        elif isinstance(source.stage, Recolouring):
            self._recolour(source.canvas, source.stage, window)
        elif isinstance(source.stage, Blurring):
            self._blur(source.canvas, source.stage, window)
        elif str(source.stage.method).startswith("Pillow"):
            self._pillow_warp(source.canvas, source.stage, window)
        else:
            self._warp(source.canvas, source.stage, window)

    def _decode(self, source: Decoded, window: Rectangle) -> None:
        if not any_of(source.orientation != 1):
            self._as_stored(source, window)
            return
        self._as_stored(source, stored_window(window, source.size, source.orientation))
        swaps_axes, *flips = turns_of(source.orientation)
        if any_of(swaps_axes):  # A block's other files are upright: see `BLOCK_ORIENTATIONS`.
            self.program.transpose(flips[0], flips[1], swaps_axes)
        else:
            self.program.paint((flips[0], flips[1]), 0, 0, SCRATCH, (*window[2:], source.channels, 1, False))

    def _as_stored(self, source: Decoded, window: Rectangle) -> None:
        if not (png := source.png):
            self.decodes = True
            self.program.decode(source.file.address, source.file.size, source.reduction, window)
            return
        self._kept_alive.append(rows := timed("Decode", png.rows, window[0] + window[2]))
        self.program.unfilter(rows, png.layout, png.channels, png.background and bytes(png.background), window)
        if png.levels is not None:
            self.program.paint((False, False), address(png.levels), 0, SCRATCH, (*window[2:], png.channels, 1, False))

    def _resize(self, canvas: Canvas, stage: Resampling, window: Rectangle) -> None:
        top, left, height, width = window
        method, old, new = METHODS[stage.method or ""], canvas.size, (stage.height, stage.width)
        (first_row, rows), (first_column, columns) = (0, old[0]), (0, old[1])
        if any_of((height != new[0]) | (width != new[1])):
            first_row, rows = source_span(method, old[0], new[0], top, height)
            first_column, columns = source_span(method, old[1], new[1], left, width)
        self._window(canvas, (first_row, first_column, rows, columns))
        self.program.resize(method, (first_row, first_column), old, new, window)

    def _recolour(self, canvas: Canvas, stage: Recolouring, window: Rectangle) -> None:
        changes = [METHODS[method] for method in listed(stage.method)]
        needs_whole = not (_is_whole(window, canvas) or all(change % BY_PILLOW in steps.BY_PIXEL for change in changes))
        self._window(canvas, (0, 0, *canvas.size) if needs_whole else window)
        self.program.recolour(np.array(changes) if len(changes) > 1 else changes[0], stage.amount)
        if needs_whole:
            self.program.crop(window)

    def _blur(self, canvas: Canvas, stage: Blurring, window: Rectangle) -> None:
        self._window(canvas, (0, 0, *canvas.size))
        self.program.blur(stage.across, stage.down, stage.method == "OpenCV blur")
        if not _is_whole(window, canvas):
            self.program.crop(window)

    def _pillow_warp(self, canvas: Canvas, stage: Projection, window: Rectangle) -> None:
        self._window(canvas, (0, 0, *canvas.size))
        fill = stored_fill(canvas.table, stage.fill) or b""
        self.program.pillow_warp(METHODS[stage.method or ""], stage.inverse[:6], fill, window)

    def _warp(self, canvas: Canvas, stage: Projection, window: Rectangle) -> None:
        fill, read = stored_fill(canvas.table, stage.fill) or b"", (0, 0, *canvas.size)
        if canvas.table.fills[:1].tobytes() == fill:  # Margins of the warp's own fill need not be painted.
            (_, rows, top, _), (_, columns, left, _) = canvas.rows, canvas.columns
            read = top, left, rows, columns
        self._window(canvas, read)
        self.program.warp(METHODS[stage.method or ""], stage.inverse[:6], fill, read[:2], window)


@functools.lru_cache(256)
def _addresses(table: LookupTable) -> tuple[int, int]:
    """The addresses of the table's levels and of its fill. The first is 0 if the table changes no level."""
    return 0 if table.keeps_levels else address(table.levels), address(table.fills)


def _is_whole(window: Rectangle, canvas: Canvas) -> bool:
    return not any_of((window[2] != canvas.height) | (window[3] != canvas.width))
