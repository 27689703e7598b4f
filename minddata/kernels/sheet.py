"""A sheet: several images (*tiles*) on a plain background. It is never stored: each row is assembled when asked for."""

from minddata.kernels.compiler.arrays import Struct, int64_at, to_fixed_tuple
from minddata.kernels.compiler.parts import part
from minddata.kernels.compiler.system import set_bytes
from minddata.kernels.compiler.vectors import Vector, loop, vector_code
from minddata.kernels.lines import split_channels
from minddata.kernels.program import TILE_WORDS, TILES
from minddata.kernels.scratch import CACHE_LINE

# Prefetch this many rows ahead. A tile is not in the cache, and the processor cannot predict the jump to its next row.
ROWS_AHEAD = 3


@vector_code
def _prefetch(start: Vector, size: Vector) -> None:
    for offset in loop(0, size + CACHE_LINE, CACHE_LINE):
        start.memory().prefetch(offset)


@part
def fill_row(row: int, channels: int, step: int, fill: int) -> None:
    """Fill a row with one colour. `fill` has a byte for each channel, the first one lowest."""
    for channel in range(channels):
        set_bytes(row + channel * step, fill >> 8 * channel & 255, step)


@part
def sheet_row(sheet: Struct, y: int, out: int) -> None:
    """Assemble row `y` in `out`. `sheet.start` is the address of the fill and tiles, as `Program.sheet` writes them."""
    words = int64_at(sheet.start, 1 + TILES * TILE_WORDS)
    fill_row(out, sheet.channels, sheet.step, words[0])
    for at in range(1, len(words), TILE_WORDS):
        start, stride, top, left, height, width = to_fixed_tuple(words[at:], TILE_WORDS)
        if top <= y < top + height:
            _prefetch(start + (y - top + ROWS_AHEAD) * stride, width * sheet.channels)
            split_channels(start + (y - top) * stride, width, sheet.channels, out + left, sheet.step)
