"""List a file's scans, each with its own copy of its bits and its tables."""

from minddata.core.types import Array
from minddata.kernels.compiler.arrays import Struct, uint8_at, uint32_at
from minddata.kernels.compiler.parts import compact, inlined
from minddata.kernels.compiler.system import set_bytes
from minddata.kernels.jpeg.bits import load_word
from minddata.kernels.jpeg.headers import read_headers
from minddata.kernels.jpeg.layout import TILE_BLOCKS
from minddata.kernels.jpeg.progressive.layout import COMPONENT_LINES, MAX_SCANS, SCAN_BYTES, scan_at
from minddata.kernels.jpeg.progressive.symbols import GUARD_BYTES, build_table
from minddata.kernels.jpeg.statuses import HOLE_BYTES, SOUND
from minddata.kernels.jpeg.unstuff import MARKER_BITS, PADDING, unstuff
from minddata.kernels.scratch import take

MAX_LOW_BIT = 13  # libjpeg's limit
UNKNOWN = -1


@inlined
def scan_of(frame: Struct, number: int) -> Struct:
    return scan_at(frame.scans + number * SCAN_BYTES)


@inlined
def line_start(frame: Struct, component: int, line: int) -> int:
    return int((COMPONENT_LINES * component + line) * frame.line_cells)


@compact
def continues_script(header: Struct, frame: Struct) -> bool:
    """Whether the current scan is legal after those before it. Notes the bits that it gives."""
    first, last = header.band_first, header.band_last
    if not (last == 0 if first == 0 else first <= last < 64 and header.scan_components == 1):
        return False
    if header.low_bit > MAX_LOW_BIT or (header.known_bit and header.low_bit != header.known_bit - 1):
        return False
    for phase in range(header.mcu_blocks):
        start = 64 * header.component[phase]
        if first and frame.known_bit[start] == UNKNOWN:  # A component's DC comes first.
            return False
        if phase == 0 or header.component[phase] != header.component[phase - 1]:
            for index in range(start + first, start + last + 1):
                if frame.known_bit[index] != (header.known_bit if header.known_bit else UNKNOWN):
                    return False
                frame.known_bit[index] = header.low_bit
    return True


@compact
def set_up_scan(header: Struct, frame: Struct, scan: Struct) -> None:
    scan.first, scan.last, scan.low_bit = header.band_first, header.band_last, header.low_bit
    scan.is_refinement = header.known_bit > 0
    scan.columns, scan.rows, scan.phases = header.mcu_columns, header.mcu_rows, header.mcu_blocks
    scan.interval, scan.intervals = header.interval_blocks // header.mcu_blocks, header.intervals
    scan.across = header.across[header.component[0]] if scan.phases == 1 else 1
    scan.down = header.down[header.component[0]] if scan.phases == 1 else 1
    scan.position = scan.ended_blocks = scan.dc[0] = scan.dc[1] = scan.dc[2] = 0
    for phase in range(scan.phases):
        component = scan.component[phase] = header.component[phase]
        across, block = header.across[component] // scan.across, 0 if component else phase
        scan.cell[phase] = line_start(frame, component, block // across) + 64 * (block % across)
        scan.cell_step[phase] = 64 * across
        if block == 0 and (scan.first or not scan.is_refinement):
            build_table(header, header.ac_slot[phase] if scan.first else header.dc_slot[phase], scan.tables[component])


@compact
def read_scans(data: Array, header: Struct, frame: Struct, scratch: Struct) -> bool:
    """List and unstuff all scans, given the first one's header. False unless they give every coefficient in full."""
    frame.mcu_columns = (header.width - 1) // (8 * header.across[0]) + 1
    frame.mcu_rows = (header.height - 1) // (8 * header.down[0]) + 1
    frame.line_cells = 64 * (frame.mcu_columns * header.across[0] + TILE_BLOCKS)  # A tile may read past the last block.
    for index in range(3 * 64):
        frame.known_bit[index] = UNKNOWN if index < 64 * header.components else 0
    frame.scans, frame.scan_count = take(scratch, MAX_SCANS * SCAN_BYTES), 0
    size = len(data) + MAX_SCANS * GUARD_BYTES + PADDING
    start = take(scratch, size)
    end = start + size
    while not header.has_ended:
        if frame.scan_count == MAX_SCANS or header.is_odd or not continues_script(header, frame):
            return False
        if header.intervals > len(data) - header.scan_start:  # This keeps memory in proportion to the file.
            return False
        scan = scan_of(frame, frame.scan_count)
        frame.scan_count += 1
        set_up_scan(header, frame, scan)
        scan.stream, scan.bounds = start, take(scratch, 4 * scan.intervals + 4)
        bounds = uint32_at(scan.bounds, scan.intervals + 1)
        status, marker = unstuff(data, header, uint8_at(start, end - start), bounds)
        if status != SOUND or not (read_headers(data, header, marker) or header.has_ended):
            return False
        scan.end = bounds[scan.intervals] - MARKER_BITS
        set_bytes(start + (scan.end >> 3), 0xFF, GUARD_BYTES)
        scan.stream_size = (scan.end >> 3) + GUARD_BYTES
        start += scan.stream_size
    for index in range(3 * 64):
        if frame.known_bit[index]:  # libjpeg would guess the missing bits from neighbouring blocks.
            return False
    return not header.is_odd


@compact
def may_have_hole(frame: Struct) -> bool:
    """True if `codecs.jpeg_damage` might find a zeroed stretch, even though every scan ends with its last block.

    Zeros in a DC scan are a flat area. AC scans are probed two words at a time, which finds any run of HOLE_BYTES.
    """
    for number in range(frame.scan_count):
        scan = scan_of(frame, number)
        stream = uint8_at(scan.stream, scan.stream_size)
        for start in range(0, scan.end >> 3 if scan.first else 0, HOLE_BYTES - 16):
            if load_word(stream, start) | load_word(stream, start + 8) == 0:
                return True
    return False
