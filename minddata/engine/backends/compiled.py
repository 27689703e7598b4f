"""Fetches a run's files in one compiled call, and paints its canvases in another."""

import copy
import os
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from minddata.codecs.orientation import exif_orientation
from minddata.codecs.png_windows import Png, is_png
from minddata.core import config
from minddata.core.each import any_of
from minddata.core.stages import Decoding
from minddata.core.types import Array
from minddata.engine import profile
from minddata.engine.backends.sharing import write_paintings
from minddata.engine.backends.writer import METHODS, ProgramWriter
from minddata.engine.buffers import Buffers
from minddata.engine.plan.canvas import BLOCK_ORIENTATIONS, Backend, Canvas, Encoded, FileRange, Painting
from minddata.kernels import program as steps
from minddata.kernels.calls import FETCH, PROBE
from minddata.kernels.compiler.native import address
from minddata.kernels.seek_index import SeekIndex

STAGE_NAMES = {
    steps.DECODE: "Decode",
    steps.UNFILTER: "Decode",
    steps.TRANSPOSE: "Decode",
    steps.RESIZE: "Resize",
    steps.RECOLOUR: "colour",
    steps.WARP: "warps",
    steps.PILLOW_WARP: "warps",
    steps.BLUR: "blur",
    steps.PAINT: profile.PAINTING,
}
FETCH_BYTES = 32 << 20
"""The size of a block of memory for a run's files. Pages that the run does not fill are never touched."""


class Compiled(Backend):
    """The back end of compiled kernels. Creating it loads no kernel, so `explain` can plan with it for free."""

    draws_outlines = True

    def __init__(self) -> None:
        self._buffers = Buffers()
        self._seek_index: SeekIndex | None = None

    def with_index(self, seek_index: SeekIndex | None) -> Self:
        backend = copy.copy(self)
        backend._seek_index = seek_index
        return backend

    def computes(self, method: str | None) -> bool:
        return method in METHODS

    def decodes(self, reduction: int) -> bool:
        return reduction in (1, 2, 4, 8)

    def fetch(self, files: Sequence[str | FileRange | None]) -> Iterator[Encoded | None]:
        done = 0
        while done < len(files):
            memory, found = self._fetched(files[done:])
            base = address(memory)
            for start, size, *header in found.tolist():
                yield _encoded(memory, base, start, size, *header) if size else None
            if not len(found):  # The file is larger than a block, or one of the paths is invalid.
                yield None
            done += len(found) or 1

    def fetch_block(self, files: Sequence[str | FileRange | None]) -> tuple[Encoded, Array]:
        return _block(*self._fetched(files))

    def probe_block(self, files: Sequence[Array]) -> tuple[Encoded, Array]:
        sizes, found = list(map(len, files)), np.zeros((len(files), 6), np.int64)
        found[:, 0], found[:, 1] = np.cumsum(sizes) - sizes, sizes
        for file, header in zip(files, found[:, 2:], strict=True):
            PROBE(file, header)
        memory = self._buffers.empty((max(sum(sizes), FETCH_BYTES),), np.dtype(np.uint8))
        return _block(np.concatenate(files, out=memory[: sum(sizes)]), found)

    def _fetched(self, files: Sequence[str | FileRange | None]) -> tuple[Array, Array]:
        """Read as many files as fit one block. Returns the block, and the row of `kernels.fetch`'s `found` for each."""
        paths, ranges = list(files), np.empty((len(files), 2), np.int64)
        ranges[:] = 0, -1
        for place, file in enumerate(files):
            if not isinstance(file, str):
                paths[place], *ranges[place] = file or ("", 0, 0)
        memory, found = self._buffers.empty((FETCH_BYTES,), np.dtype(np.uint8)), np.empty((len(files), 6), np.int64)
        names = _names(paths)
        count = 0 if names is None else profile.timed("read", FETCH, names, ranges, memory, found)
        return memory, found[:count]

    def probe(self, data: Array) -> Encoded:
        PROBE(data, found := np.empty(4, np.int64))
        return _encoded(data, address(data), 0, len(data), *found.tolist())

    def open_png(self, data: Array, stage: Decoding) -> Png | None:
        return Png.opened(data, stage, self._index_memory()) if is_png(data) else None

    def _index_memory(self) -> Array | None:
        return self._seek_index.memory(config.get_seek_index_size()) if self._seek_index else None

    def empty(self, canvas: Canvas) -> Array:
        return np.empty(canvas.height * canvas.width * canvas.table.channels, canvas.table.levels.dtype)

    def paint(self, paintings: Sequence[Painting]) -> list[int]:
        places, limit = paintings[0][2], config.get_seek_index_size()
        block_rows = len(places) if isinstance(places, np.ndarray) else None
        writer = ProgramWriter(block_rows)
        has_index = self._seek_index is not None and self._seek_index.has_room(limit)
        needed_by = write_paintings(writer, paintings, has_index)
        declined = _run(writer.program, self._index_memory() if writer.decodes else None)
        for canvas, out, place in paintings:
            for cover in canvas.covers:
                shape: Any = canvas.spec().shape
                profile.timed("erasing", cover, out.reshape(shape) if place is None else out[place])
        return (
            sorted({painting for image in declined for painting in needed_by[image]})
            if block_rows is None
            else declined
        )


def _run(program: steps.Program, index: Array | None) -> list[int]:
    if not profile.is_recording():
        return program.run(index)
    declined = program.run(index, nanoseconds := np.zeros(len(steps.STEPS), np.int64))
    for step, name in STAGE_NAMES.items():
        profile.add(name, nanoseconds.item(step))
    return declined


def _names(paths: list[Any]) -> Array | None:
    """The paths as one array of zero-terminated strings. None if a path holds a zero or cannot be encoded."""
    try:
        names = os.fsencode("\0".join([*paths, ""]))
    except UnicodeEncodeError:
        return None
    return np.frombuffer(names, np.uint8) if names.count(0) == len(paths) else None


def _block(memory: Array, found: Array) -> tuple[Encoded, Array]:
    starts, sizes, heights, widths, _, exif_ends = found.T
    is_taken, orientations = heights > 0, np.ones(len(found), np.int64)
    for place in exif_ends.nonzero()[0].tolist():
        orientations[place] = orientation = _encoded(memory, 0, *found[place].tolist()).orientation
        is_taken[place] &= orientation in BLOCK_ORIENTATIONS
    starts, sizes, heights, widths = (column[is_taken] for column in (starts, sizes, heights, widths))
    turned = orientations[is_taken] if any_of(orientations > 1) else 1
    return Encoded(memory, address(memory) + starts, starts, sizes, heights, widths, turned), is_taken.nonzero()[0]


def _encoded(
    memory: Array, base: int, start: int, size: int, height: int, width: int, exif_start: int, exif_end: int
) -> Encoded:
    orientation = exif_orientation(memory.data[start + exif_start : start + exif_end]) if exif_end else 1
    return Encoded(memory, base + start, start, size, height, width, orientation)
