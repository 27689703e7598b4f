"""Read the coefficients of a row of MCUs from every scan in turn."""

from minddata.kernels.compiler.arrays import Struct, int16_at, int64_at, uint32_at
from minddata.kernels.compiler.parts import compact, inlined
from minddata.kernels.compiler.system import set_bytes
from minddata.kernels.jpeg.progressive.entries import recall, remember
from minddata.kernels.jpeg.progressive.first import read_band, read_dc
from minddata.kernels.jpeg.progressive.layout import LINES
from minddata.kernels.jpeg.progressive.refine import correct, find_nonzero, read_refinements, refine_dc
from minddata.kernels.jpeg.progressive.scans import line_start, scan_of
from minddata.kernels.jpeg.unstuff import MARKER_BITS


@inlined
def restart(scan: Struct, interval: int) -> bool:
    """Move on to this restart interval, or to the scan's end.

    False unless the previous interval's data ended with its last block.
    """
    start = uint32_at(scan.bounds, scan.intervals + 1)[interval] | 0
    is_exact = scan.ended_blocks == 0 and 0 <= start - MARKER_BITS - scan.position < 8
    scan.position = start
    scan.dc[0] = scan.dc[1] = scan.dc[2] = 0
    return bool(is_exact)


@compact
def read_units(work: Struct, frame: Struct, scan: Struct, mcu_row: int, line: int, left: int, right: int) -> bool:
    """Read the scan's units on one line of the MCUs from `left` to `right`. False at anything irregular."""
    skipped = line * frame.line_cells + (scan.cell[0] if scan.first else 0)
    cells = int16_at(frame.cells + 2 * skipped, LINES * frame.line_cells - skipped)
    masks, corrections = int64_at(frame.masks, scan.columns), int64_at(frame.corrections, scan.columns)
    above = (mcu_row * scan.down + line) * scan.columns
    start, end = left * scan.across, min(right * scan.across, scan.columns)
    while start < end:
        next_interval = (above + start) // scan.interval + 1
        interval_end = min(next_interval * scan.interval, scan.rows * scan.columns) - above
        stop = min(end, interval_end)
        if scan.first == 0:
            is_valid = refine_dc(scan, cells, start, stop) if scan.is_refinement else read_dc(scan, cells, start, stop)
        elif not scan.is_refinement:
            is_valid = read_band(scan, cells, start, stop)
        else:
            find_nonzero(scan, cells, masks, start, stop)
            is_valid = read_refinements(scan, cells, masks, corrections, start, stop)
            # Outside the window it only matters which coefficients are nonzero, and corrections do not change that.
            if is_valid and work.first_row <= mcu_row <= work.last_row:
                first, last = work.first_column * scan.across, (work.last_column + 1) * scan.across
                correct(scan, cells, masks, corrections, max(start, first), min(stop, last))
        if not is_valid or scan.position > scan.end or (stop == interval_end and not restart(scan, next_interval)):
            return False
        start = stop
    return True


@compact
def read_whole_line(work: Struct, frame: Struct, scan: Struct, mcu_row: int, line: int) -> bool:
    """Read a whole line of the scan, from where the line above ended, and save its entries for the seek index."""
    for place in range(frame.places):
        left = place * frame.spacing
        right = left + frame.spacing if place < frame.places - 1 else frame.mcu_columns
        if not (
            remember(frame, scan, mcu_row, line, place) and read_units(work, frame, scan, mcu_row, line, left, right)
        ):
            return False
    return True


@compact
def read_mcu_row(work: Struct, frame: Struct, mcu_row: int, is_known: bool) -> bool:
    """Fill `frame.cells` with the row's coefficients. False at anything irregular.

    If the seek index knows the file, only the MCUs from the nearest entry to the window's right edge are read.
    """
    header, nearest = work.header, min(work.first_column // frame.spacing, frame.places - 1)
    left, right = (nearest * frame.spacing, work.last_column + 1) if is_known else (0, frame.mcu_columns)
    for component in range(header.components):
        size = 2 * 64 * header.across[component]
        for line in range(header.down[component]):
            set_bytes(frame.cells + 2 * line_start(frame, component, line) + left * size, 0, (right - left) * size)
    for number in range(frame.scan_count):
        scan = scan_of(frame, number)
        # A block that is reduced to one sample needs only its DC.
        if is_known and scan.first and header.block_shift[scan.component[0]] == 0:
            continue
        for line in range(min(scan.down, scan.rows - mcu_row * scan.down)):
            if is_known:
                recall(frame, scan, mcu_row, line, nearest)
                is_valid = read_units(work, frame, scan, mcu_row, line, left, right)
            else:
                is_valid = read_whole_line(work, frame, scan, mcu_row, line)
            if not is_valid:
                return False
    return True
