"""Fetches a run's files in one compiled call, and paints its canvases in another."""

import copy
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from minddata.codecs.orientation import TURNS, exif_orientation, stored_window
from minddata.core.each import any_of
from minddata.core.stages import Window
from minddata.core.types import Array
from minddata.engine import profile
from minddata.engine.buffers import Buffers
from minddata.engine.plan.canvas import Backend, Canvas, Decoded, Encoded, Job, Resized, Stretch
from minddata.engine.plan.table import LookupTable
from minddata.kernels import program as steps
from minddata.kernels.program import SCRATCH, Program, Rectangle, address, result_array, source_span

RESIZE_METHODS = {
    "OpenCV BILINEAR": steps.LINEAR,
    "Pillow BILINEAR": steps.PILLOW_BILINEAR,
    "Pillow BICUBIC": steps.PILLOW_BICUBIC,
    "Pillow LANCZOS": steps.PILLOW_LANCZOS,
}
STAGE_NAMES = {steps.DECODE: "Decode", steps.TURN: "Decode", steps.RESIZE: "Resize", steps.PAINT: profile.PAINTING}
FETCH_BYTES = 32 << 20
"""Of a block of memory for files. Only what a run fills is ever touched."""


class Compiled(Backend):
    """Making one loads nothing, and `explain` does no more with it."""

    resize_methods = frozenset(RESIZE_METHODS)
    reductions = frozenset([1, 2, 4, 8])

    def __init__(self) -> None:
        self._buffers = Buffers()

    def fetch(self, files: Sequence[str | Stretch | None]) -> Iterator[Encoded | None]:
        done = 0
        while done < len(files):
            memory, found = self._fetched(files[done:])
            base = address(memory)
            for start, size, *header in found.tolist():
                yield _encoded(memory, base, start, size, *header) if size else None
            if not len(found):  # The file is larger than a block, or its name is none that the system could take.
                yield None
            done += len(found) or 1

    def fetch_block(self, files: Sequence[str | Stretch | None]) -> tuple[Encoded, Array]:
        memory, found = self._fetched(files)
        starts, sizes, heights, widths, _, exif_ends = found.T
        is_taken = heights > 0
        for place in exif_ends.nonzero()[0].tolist():
            is_taken[place] = _encoded(memory, 0, *found[place].tolist()).orientation == 1
        starts, sizes, heights, widths = (column[is_taken] for column in (starts, sizes, heights, widths))
        return Encoded(memory, address(memory) + starts, starts, sizes, heights, widths, 1), is_taken.nonzero()[0]

    def _fetched(self, files: Sequence[str | Stretch | None]) -> tuple[Array, Array]:
        """As many of the files as one block of memory holds."""
        from minddata.kernels.fetch import fetch

        paths, stretches = list(files), np.empty((len(files), 2), np.int64)
        stretches[:] = 0, -1
        for place, file in enumerate(files):
            if not isinstance(file, str):
                paths[place], *stretches[place] = file or ("", 0, 0)
        memory, found = self._buffers.empty((FETCH_BYTES,), np.dtype(np.uint8)), np.empty((len(files), 6), np.int64)
        names = _names(paths)
        return memory, found[: 0 if names is None else profile.timed("read", fetch, names, stretches, memory, found)]

    def probe(self, data: Array) -> Encoded:
        from minddata.kernels.jpeg.entry import probe

        return _encoded(data, address(data), 0, len(data), *probe(data))

    def empty(self, canvas: Canvas) -> Array:
        table = canvas.table
        return result_array(*canvas.size, table.channels * table.levels.itemsize).reshape(-1).view(table.levels.dtype)

    def paint(self, jobs: Sequence[Job]) -> list[int]:
        writer, batch, base = _Writer(len(jobs[0][2]) if isinstance(jobs[0][2], np.ndarray) else None), None, 0
        for canvas, out, place in jobs:
            if out is not batch:
                batch, base = out, address(out)
            if place is None and canvas.is_window() and not isinstance(canvas.source, np.ndarray):
                writer.window(canvas, 0, 0, canvas.height, canvas.width, base)
            else:
                writer.paint(canvas, base if place is None else base + place * out.strides[0])
        declined = writer.program.run()
        for step, name in STAGE_NAMES.items():
            profile.add(name, writer.program.nanoseconds.item(step))
        return declined


class _Writer:
    """Asks each source for just the window that is left, and a resize its own for just what that window needs."""

    def __init__(self, rows: int | None) -> None:
        self.program = Program(rows)
        self._copies: list[Array] = []
        self._table: LookupTable | None = None
        self._addresses = 0, 0

    def paint(self, canvas: Canvas, out: int) -> None:
        (first_row, rows, top, flips_rows), (first_column, columns, left, flips_columns) = canvas.rows, canvas.columns
        row, column = self._source(canvas.source, (first_row, first_column, rows, columns), SCRATCH)
        table, height, width = canvas.table, canvas.height, canvas.width
        if table is not self._table:
            self._table, self._addresses = table, (address(table.levels), address(table.fills))
        levels, fill = self._addresses
        layout = height, width, table.channels, table.levels.itemsize, table.channels_first
        fill *= (rows < height) | (columns < width)
        self.program.paint(
            (row, column, rows, columns), flips_rows, flips_columns, levels, fill, out, layout, top, left
        )

    def window(self, canvas: Canvas, top: int, left: int, height: int, width: int, out: int) -> tuple[int, int]:
        """Leave an image that holds this window of the canvas. Returns where in that image it is."""
        if canvas.is_window():
            return self._source(canvas.source, (canvas.rows[0] + top, canvas.columns[0] + left, height, width), out)
        part = copy.copy(canvas).crop(Window(top, left, height, width))
        self.paint(part or canvas, out)
        return (0, 0) if part else (top, left)

    def _source(self, source: Array | Decoded | Resized, window: Rectangle, out: int) -> tuple[int, int]:
        top, left, height, width = window
        if isinstance(source, Resized):
            canvas, stage = source.canvas, source.stage
            method, old, new = RESIZE_METHODS[stage.method or ""], canvas.size, (stage.height, stage.width)
            (first_row, rows), (first_column, columns) = (0, old[0]), (0, old[1])
            if any_of((height != new[0]) | (width != new[1])):
                first_row, rows = source_span(method, old[0], new[0], top, height)
                first_column, columns = source_span(method, old[1], new[1], left, width)
            row, column = self.window(canvas, first_row, first_column, rows, columns, SCRATCH)
            self.program.resize(method, (first_row - row, first_column - column), old, new, window, out)
        elif not isinstance(source, Decoded):
            self._copies.append(pixels := np.ascontiguousarray(source if source.ndim > 2 else source[..., None]))
            self.program.pixels(pixels)
            return top, left
        elif source.orientation == 1:
            self.program.decode(source.file.address, source.file.size, source.reduction, window, out)
        else:
            stored = stored_window(window, source.size, source.orientation)
            self.program.decode(source.file.address, source.file.size, source.reduction, stored, SCRATCH)
            self.program.turn(*TURNS[source.orientation], out)
        return 0, 0


def _names(paths: list[Any]) -> Array | None:
    """None if one of them is no path that the system could take."""
    try:
        names = os.fsencode("\0".join([*paths, ""]))
    except UnicodeEncodeError:
        return None
    return np.frombuffer(names, np.uint8) if names.count(0) == len(paths) else None


def _encoded(
    memory: Array, base: int, start: int, size: int, height: int, width: int, exif_start: int, exif_end: int
) -> Encoded:
    orientation = exif_orientation(memory.data[start + exif_start : start + exif_end]) if exif_end else 1
    return Encoded(memory, base + start, start, size, height, width, orientation)
