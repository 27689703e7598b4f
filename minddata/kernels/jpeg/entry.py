"""What others call. Each reads the headers for itself, and so trusts nothing but array lengths."""

import numpy as np

from minddata.core.types import Array
from minddata.kernels.compiler.jit import kernel, reads
from minddata.kernels.compiler.parts import allocating, compact, inlined
from minddata.kernels.jpeg.coefficients import read_dc
from minddata.kernels.jpeg.headers import EOI, has_room, is_regular, read_headers
from minddata.kernels.jpeg.huffman import build_tables
from minddata.kernels.jpeg.layout import (
    ENDS_EARLY,
    SOUND,
    UNSUPPORTED,
    WORK_BYTES,
    ZEROED,
    Record,
    as_work,
    blank_header,
)
from minddata.kernels.jpeg.locate import has_zeroed_block, locate_blocks
from minddata.kernels.jpeg.unstuff import PADDING, unstuff
from minddata.kernels.jpeg.window import PLANE_ROWS, Window, decode_window, mcu_rows, plane_stride, set_reduction

# Memory for a WORK, the unstuffed stream, the bounds of its restart intervals, and the start of each block.
Scan = tuple[Array, Array, Array, Array]


@compact
def probe_jpeg(data: Array) -> tuple[int, int, int, int]:
    """The height and width of a regular JPEG, and where its EXIF block starts and ends; zeros for any other file."""
    header = blank_header()
    if read_headers(data, header, 0) and is_regular(data, header):
        return header.height, header.width, header.exif_start, header.exif_end
    return 0, 0, 0, 0


@kernel(data=reads(1), nogil=False)
def probe(data: Array) -> tuple[int, int, int, int]:
    return probe_jpeg(data)


# Each of these allocates and then hands over to a part: Numba frees an array after its last mention, which for the
# memory under a WORK record would be too soon.


@inlined
def decode_scan(
    data: Array, header: Record, scan: Scan, dc: Array, planes: Array, window: Window, pixels: Array
) -> bool:
    memory, stream, bounds, starts = scan
    work = as_work(memory)
    status, marker = unstuff(data, header, stream, bounds)
    # OpenCV refuses a file for what follows its scan, so anything but the end marker is left to it.
    if status != SOUND or data[marker + 1] != EOI:
        return False
    build_tables(header, work)
    first_row, last_row = mcu_rows(header, window)
    row_blocks = header.mcu_columns * header.mcu_blocks
    first, last = first_row * row_blocks, (last_row + 1) * row_blocks
    if locate_blocks(stream, bounds, header, work, starts, first, last) != SOUND:
        return False
    read_dc(stream, header, work, starts, dc, first, last)
    return decode_window((stream, starts, dc), header, work, planes, window, pixels)


@allocating
def decode_jpeg(data: Array, reduction: int, window: Window, pixels: Array) -> bool:
    """Fill the flat RGB `pixels` with the window. False at anything irregular.

    The window is one of the image reduced by 1, 2, 4 or 8, whose sides round up.
    """
    header = blank_header()
    if not (read_headers(data, header, 0) and is_regular(data, header) and set_reduction(header, reduction)):
        return False
    top, left, height, width = window
    if not (0 <= top < top + height <= header.height and 0 <= left < left + width <= header.width):
        return False
    scan = (
        np.empty(WORK_BYTES, np.uint8),
        np.empty(len(data) - header.scan_start + PADDING, np.uint8),
        np.empty(header.intervals + 1, np.uint32),
        np.empty(header.blocks + 1, np.uint32),
    )
    dc = np.empty(header.blocks, np.uint32)
    planes = np.empty(PLANE_ROWS * plane_stride(width), np.uint8)
    return decode_scan(data, header, scan, dc, planes, window, pixels)


@inlined
def check_scan(data: Array, header: Record, scan: Scan) -> tuple[int, int]:
    """Returns a status and the position of the marker that ends the scan."""
    memory, stream, bounds, starts = scan
    work = as_work(memory)
    status, marker = unstuff(data, header, stream, bounds)
    if status == SOUND:
        build_tables(header, work)
        status = locate_blocks(stream, bounds, header, work, starts, 0, header.blocks)
    if status == SOUND and has_zeroed_block(stream, starts, header.blocks):
        status = ZEROED
    return status, marker


@kernel(data=reads(1))
def check(data: Array) -> int:
    """Walk every scan of a sequential JPEG, and return a status."""
    header = blank_header()
    position = components = 0
    while components == 0 or components < header.components:
        if not read_headers(data, header, position):
            return ENDS_EARLY if components and header.has_ended else UNSUPPORTED
        if not has_room(data, header):
            return ENDS_EARLY
        scan = (
            np.empty(WORK_BYTES, np.uint8),
            np.empty(len(data) - header.scan_start + PADDING, np.uint8),
            np.empty(header.intervals + 1, np.uint32),
            np.empty(header.blocks + 1, np.uint32),
        )
        status, position = check_scan(data, header, scan)
        if status != SOUND:
            return status
        components += header.scan_components
    return SOUND
