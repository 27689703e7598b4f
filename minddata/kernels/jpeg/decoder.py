"""The JPEG decoder's entry points: `probe` a file's size, decode a window, or `check` a file for damage.

Each reads the headers for itself, and so trusts nothing but array lengths. *Irregular* means a kind of JPEG or of
damage that this decoder leaves to OpenCV.
"""

from minddata.core.types import Array
from minddata.kernels.compiler.arrays import Struct, uint8_at, uint32_at
from minddata.kernels.compiler.jit import integers, kernel, reads, writes
from minddata.kernels.compiler.parts import compact, inlined, part
from minddata.kernels.compiler.system import set_bytes
from minddata.kernels.jpeg.chunks import decode_next, reset_lanes
from minddata.kernels.jpeg.colour import convert_row, repeat_row, upsample_row
from minddata.kernels.jpeg.entries import find_entries
from minddata.kernels.jpeg.headers import EOI, has_room, is_regular, read_headers
from minddata.kernels.jpeg.huffman import build_codes
from minddata.kernels.jpeg.layout import HEADER_BYTES, HEADER_PLACE, WORK_BYTES, blank_header, work_at
from minddata.kernels.jpeg.locate import has_zeroed_block, is_followed_by_stray_bytes, locate_blocks
from minddata.kernels.jpeg.lookups import build_lookups
from minddata.kernels.jpeg.progressive.decoder import decode_progressive
from minddata.kernels.jpeg.statuses import ENDS_EARLY, LEFT_OVER, SOUND, UNSUPPORTED, ZEROED
from minddata.kernels.jpeg.steps import build_walk
from minddata.kernels.jpeg.unstuff import MARKER_BITS, PADDING, unstuff
from minddata.kernels.jpeg.window import row_start, set_reduction, set_window
from minddata.kernels.program import Rectangle
from minddata.kernels.scratch import emptied, take


@compact
def probe_jpeg(data: Array) -> tuple[int, int, int, int]:
    """The height and width of a regular JPEG, and where its EXIF block starts and ends; zeros for any other file."""
    header = blank_header()
    if read_headers(data, header, 0) and is_regular(data, header):
        return header.height, header.width, header.exif_start, header.exif_end
    return 0, 0, 0, 0


@kernel(data=reads(1), found=integers(1))
def probe(data: Array, found: Array) -> int:
    found[0], found[1], found[2], found[3] = probe_jpeg(data)
    return 0


@compact
def new_work(scratch: Struct) -> int:
    address = take(scratch, WORK_BYTES)
    set_bytes(address + HEADER_PLACE, 0, HEADER_BYTES)
    return address


@compact
def copy_scan(data: Array, work: Struct, scratch: Struct) -> tuple[int, int]:
    """Unstuff the scan into `work.stream` and build its codes. Returns a status and where its ending marker is."""
    header = work.header
    work.stream_size = len(data) - header.scan_start + PADDING
    work.stream, work.bounds = take(scratch, work.stream_size), take(scratch, 4 * header.intervals + 4)
    build_codes(header, work)
    return unstuff(data, header, uint8_at(work.stream, work.stream_size), uint32_at(work.bounds, header.intervals + 1))


@compact
def open_jpeg(data: Array, reduction: int, window: Rectangle, index: int, scratch: Struct) -> int:
    """The address of a decoder for `read_row`, or 0 at anything irregular.

    `window` is a part of the image after its `reduction` by 1, 2, 4 or 8, with the sides rounded up. `index` is the
    address of a seek index, or 0.
    """
    decoder = new_work(scratch)
    work = work_at(decoder)
    header = work.header
    if not (read_headers(data, header, 0) and is_regular(data, header)):
        return 0
    if header.is_progressive:
        return decoder if decode_progressive(data, work, reduction, window, index, scratch) else 0
    if not (set_reduction(header, reduction) and set_window(work, window)):
        return 0
    status, marker = copy_scan(data, work, scratch)
    # OpenCV may refuse a file for what follows its scan, so leave the file to OpenCV unless the end marker follows.
    if status != SOUND or data[marker + 1] != EOI:
        return 0
    build_lookups(header, work, len(data))
    work.planes = take(scratch, work.planes_size)
    reset_lanes(work)
    return decoder if find_entries(data, work, index, scratch) else 0


@inlined
def chroma_row(work: Struct, planes: Array, component: int, y: int) -> int:
    """Where in `planes` the window's chroma for row `y` is, after upsampling it if need be."""
    header, left = work.header, work.left
    if not header.halved_across:
        return int(row_start(work, component, y) + left)
    near = far = y
    is_420 = header.halved_down == 1
    if is_420:
        near = y >> 1
        far = min(near + 1, header.height - 1 >> 1) if y & 1 else max(near - 1, 0)
    near, far = row_start(work, component, near) + (left >> 1), row_start(work, component, far) + (left >> 1)
    target = component * work.plane_stride
    upsample_row(planes, near, far, target, work.width + 1, is_420, header.blends)
    return int(target + (left & 1))


@part
def read_row(decoder: int, row: int, out: Array, step: int) -> bool:
    """Write a row of the window as lines of red, green and blue, `step` apart. False at anything irregular.

    Rows must be asked for from the top down. Each line has room for a whole number of vectors.
    """
    work = work_at(decoder)
    header, planes, y = work.header, uint8_at(work.planes, work.planes_size), work.top + row
    # The last pixel row of a 4:2:0 MCU also needs chroma from the row of MCUs below.
    mcu_row = min(y + header.halved_down >> header.block_shift[0] + header.down[0] - 1, work.last_row)
    while mcu_row >= work.ready_rows:
        if not decode_next(work, planes):
            return False
    luma = row_start(work, 0, y) + work.left
    if header.components == 1:
        repeat_row(planes, luma, out, step, work.width)
    else:
        convert_row(planes, luma, chroma_row(work, planes, 1, y), chroma_row(work, planes, 2, y), out, step, work.width)
    return True


@compact
def check_scan(data: Array, work: Struct, scratch: Struct) -> tuple[int, int]:
    """Walk one scan in search of damage. Returns a status and the position of the marker that ends the scan."""
    header = work.header
    status, marker = copy_scan(data, work, scratch)
    stream, bounds = uint8_at(work.stream, work.stream_size), uint32_at(work.bounds, header.intervals + 1)
    starts = uint32_at(take(scratch, 4 * header.blocks + 4), header.blocks + 1)
    if status == SOUND:
        build_walk(header, work)
        starts[header.blocks] = 0  # This stays 0 if the walk stops before the last block.
        status = locate_blocks(stream, bounds, header, work, starts, 0, header.blocks)
    is_located = status == SOUND or (status == LEFT_OVER and starts[header.blocks] > 0)
    if is_located and has_zeroed_block(stream, starts, header.blocks):
        return ZEROED, marker
    if is_located and status == LEFT_OVER:
        end = bounds[header.intervals] - MARKER_BITS
        return SOUND if is_followed_by_stray_bytes(stream, header, work, starts, end) else LEFT_OVER, marker
    return status, marker


@kernel(memory=writes(2), data=reads(1))
def check(memory: Array, data: Array) -> int:
    """Walk every scan of a sequential JPEG, and return a status."""
    work = work_at(new_work(emptied(memory[0])))
    header = work.header
    position = components = 0
    while components == 0 or components < header.components:
        if not read_headers(data, header, position):
            return ENDS_EARLY if components and header.has_ended else UNSUPPORTED
        if header.is_progressive:
            return UNSUPPORTED
        if not has_room(data, header):
            return ENDS_EARLY
        status, position = check_scan(data, work, emptied(memory[1]))
        if status != SOUND:
            return status
        components += header.scan_components
    return SOUND
