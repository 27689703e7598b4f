"""Gives the rows of a window, from the inflated rows of a PNG.

Nothing to the right of the window is unfiltered. Above the window, unfiltering starts at the nearest row with the
filter NONE or SUB, because such a row does not depend on earlier ones.
"""

import numpy as np

from minddata.kernels.compiler.arrays import Struct, int64_at, records_of, uint8_at
from minddata.kernels.compiler.parts import compact, inlined, part
from minddata.kernels.compiler.system import copy_bytes, set_bytes
from minddata.kernels.compiler.vectors import Vector, loop, vector_code
from minddata.kernels.lines import RUN, split_channels
from minddata.kernels.png.facts import NONE, SUB
from minddata.kernels.png.filters import COLUMNS_BEFORE, MAX_PIXEL_BYTES, unfilter
from minddata.kernels.program import NO_BACKGROUND, Rectangle
from minddata.kernels.scratch import CACHE_LINE, take
from minddata.kernels.strips import STRIP

READER = np.dtype(
    [
        ("rows", "i8"),  # The address of the inflated rows, and the bytes from one to the next.
        ("row_bytes", "i8"),
        ("bits", "i8"),
        ("samples", "i8"),  # Samples in a pixel. The filters take this as a pixel's bytes, even below 8 bits.
        ("background", "i8"),
        ("top", "i8"),
        ("left", "i8"),
        ("bottom", "i8"),
        ("width", "i8"),
        ("needed", "i8"),  # The bytes of a row, up to the window's right edge.
        # The strip's first line holds the row above `first`, and its others the rows from there to before `end`.
        ("strip", "i8"),
        ("stride", "i8"),
        ("count", "i8"),  # The bytes to unfilter in each line: `needed` plus the last line's lag, rounded up.
        ("first", "i8"),
        ("end", "i8"),
        # The addresses of spare memory.
        ("filters", "i8"),
        ("columns", "i8"),
        ("addresses", "i8"),
        ("lines", "i8"),
    ]
)
READER_BYTES = READER.itemsize
reader_at = records_of(READER)


@compact
def open_png(rows: int, layout: tuple[int, int, int], background: int, window: Rectangle, scratch: Struct) -> int:
    """The address of a reader for `read_png_row`. See `Program.unfilter`."""
    address = take(scratch, READER_BYTES)
    reader = reader_at(address)
    top, left, height, width = window
    reader.rows, reader.background, reader.first, reader.end = rows, background, 0, 0
    reader.row_bytes, reader.bits, reader.samples = layout
    reader.top, reader.left, reader.bottom, reader.width = top, left, top + height, width
    reader.needed = (left + width) * reader.samples * reader.bits + 7 >> 3
    reader.count = reader.needed + (STRIP - 1) * reader.samples + STRIP - 1 & -STRIP
    # With a stride of an odd number of cache lines, the strip's lines fall into different cache sets.
    reader.stride = reader.count + CACHE_LINE - 1 & -CACHE_LINE | CACHE_LINE
    reader.strip, reader.columns = (
        take(scratch, STRIP * reader.stride),
        take(scratch, COLUMNS_BEFORE + STRIP * reader.count),
    )
    reader.filters, reader.addresses = take(scratch, STRIP), take(scratch, 8 * STRIP)
    reader.lines = take(scratch, MAX_PIXEL_BYTES * (width + RUN))
    set_bytes(reader.strip, 0, STRIP * reader.stride)
    set_bytes(reader.filters, NONE, STRIP)
    return address


@inlined
def _filter_of(reader: Struct, y: int) -> int:
    return int(uint8_at(reader.rows + y * reader.row_bytes, 1)[0]) | 0


@inlined
def _line_of(reader: Struct, y: int) -> int:
    return int(reader.strip + (y + 1 - reader.first) * (reader.stride + reader.samples))


@compact
def _next_strip(reader: Struct, first: int) -> None:
    """Unfilter the strip of rows from `first` on. That row must follow the last strip, or need no row above it."""
    if reader.end:
        copy_bytes(reader.strip, _line_of(reader, reader.end - 1), reader.needed)
    reader.first, reader.end = first, min(first + STRIP - 1, reader.bottom)
    for y in range(first, reader.end):
        uint8_at(reader.filters, STRIP)[y + 1 - first] = _filter_of(reader, y)
        copy_bytes(_line_of(reader, y), reader.rows + y * reader.row_bytes + 1, reader.needed)
    addresses = int64_at(reader.addresses, STRIP)
    unfilter(reader.strip, reader.stride, reader.count, reader.samples, reader.filters, reader.columns, addresses)


@compact
def _unfiltered(reader: Struct, y: int) -> int:
    """The address of row `y` of the whole image, unfiltered."""
    if _filter_of(reader, y) == NONE:
        return int(reader.rows + y * reader.row_bytes + 1)
    first = y
    while first > reader.end and _filter_of(reader, first) > SUB:
        first -= 1
    while y >= reader.end:
        _next_strip(reader, max(first, reader.end))
    return _line_of(reader, y)


@compact
def _unpack(reader: Struct, row: int, line: int) -> None:
    """Widen the window's samples of 1, 2 or 4 bits to a byte each."""
    packed, out, bits = uint8_at(row, reader.needed), uint8_at(line, reader.width), reader.bits
    for x in range(reader.width):
        bit = (reader.left + x) * bits
        out[x] = packed[bit >> 3] >> 8 - bits - (bit & 7) & (1 << bits) - 1


@vector_code
def _blend(line: Vector, alpha: Vector, background: Vector, width: Vector, out: Vector) -> None:
    for x in loop(0, width, RUN):
        level, weight = (each.memory().load(x, RUN).astype(np.uint16) for each in (line, alpha))
        total = level * weight + (weight ^ 255) * background + 128
        out.memory().store(x, (total + (total >> 8)) >> 8)  # With the 128, this divides by 255 and rounds.


@part
def read_png_row(address: int, y: int, out: int, step: int, channels: int) -> None:
    """Write a row of the window as a line for each channel, `step` apart. Rows must be asked for from the top down."""
    reader = reader_at(address)
    row, samples, width = _unfiltered(reader, reader.top + y), reader.samples, reader.width
    lines, own_step = (out, step) if samples == channels else (reader.lines, width + RUN)
    if reader.bits < 8:
        _unpack(reader, row, lines)
    else:
        split_channels(row + reader.left * samples, width, samples, lines, own_step)
    for channel in range(channels if lines != out else 0):
        line = lines + (channel * own_step if samples > 2 else 0)
        if samples % 2 or reader.background == NO_BACKGROUND:
            copy_bytes(out + channel * step, line, width)
        else:
            level = reader.background >> 8 * channel & 255
            _blend(line, lines + (samples - 1) * own_step, level, width, out + channel * step)
