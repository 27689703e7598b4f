"""Copy a scan's bits out of the file, without the zero that follows each 0xFF.

Each marker is replaced by 16 one bits, which are never a valid code. The loop that decodes coefficients therefore stops
at a restart by itself, and need not count blocks.
"""

from minddata.core.types import Array
from minddata.kernels.compiler.arrays import Struct
from minddata.kernels.compiler.parts import part
from minddata.kernels.compiler.vectors import Memory, Vector, vector_code
from minddata.kernels.jpeg.bits import unsigned
from minddata.kernels.jpeg.headers import RST0
from minddata.kernels.jpeg.layout import CHUNK_BLOCKS
from minddata.kernels.jpeg.statuses import BAD_RESTART, ENDS_EARLY, NO_END, SOUND

CHUNK = 64
MARKER_BITS = 16
# Readers test for the end of the stream only now and then, so spare bytes follow it. A reader may decode a whole chunk
# of blocks between two tests, and this allows 24 bits for each coefficient, more than `lookups.MAX_LENGTH`.
PADDING = CHUNK_BLOCKS * 64 * 3
ZEROED_PADDING = 768  # Only this much of the padding is cleared, which is more than the walk can overrun.


@vector_code
def copy_chunk(data: Memory, position: Vector, stream: Memory, size: Vector) -> Vector:
    """Returns how many of the bytes copied come before the first 0xFF."""
    chunk = data.load(position, CHUNK)
    stream.store(size, chunk)
    return chunk.first("==", 0xFF)


@part
def unstuff(data: Array, header: Struct, stream: Array, bounds: Array) -> tuple[int, int]:
    """Returns a status and the position of the marker that ends the scan.

    `stream` holds the rest of the file plus PADDING. Restart interval i gets the bits from `bounds[i]` on.
    """
    position = header.scan_start
    size = interval = 0
    bounds[0] = 0
    while True:
        while position + CHUNK <= len(data):
            plain = copy_chunk(data, position, stream, size)
            if plain < CHUNK:
                position += plain
                size += plain
                break
            # A constant step lets the next load start before this chunk has been searched.
            position += CHUNK
            size += CHUNK
        if position + 2 > len(data):
            return NO_END, position
        byte, marker = data[unsigned(position)], data[unsigned(position + 1)]
        if byte != 0xFF or marker == 0:
            stream[unsigned(size)] = byte
            size += 1
            position += 2 if byte == 0xFF else 1
            continue
        while marker == 0xFF and position + 2 < len(data):  # Padding before a marker.
            position += 1
            marker = data[position + 1]
        stream[unsigned(size)] = stream[unsigned(size + 1)] = 0xFF
        size += MARKER_BITS // 8
        interval += 1
        bounds[interval] = 8 * size
        if interval == header.intervals:
            break
        if marker != RST0 + (interval - 1 & 7):
            return (BAD_RESTART if marker & ~7 == RST0 else ENDS_EARLY), position
        position += 2
    for index in range(ZEROED_PADDING):
        stream[unsigned(size + index)] = 0
    return SOUND, position
