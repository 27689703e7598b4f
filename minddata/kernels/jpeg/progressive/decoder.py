"""Decode all of a window's samples.

The first time, every scan is read to its end, which shows whether the file is sound. On the way the decoder notes
*entries*, the places at which a scan can be entered, for the seek index. A file that the index knows is read only in
the window's rows, from the nearest entries to the window's right edge.
"""

from minddata.core.types import Array
from minddata.kernels.compiler.arrays import Struct, int64_at
from minddata.kernels.compiler.parts import compact
from minddata.kernels.jpeg import index as seek
from minddata.kernels.jpeg.entries import INDEXED_BYTES
from minddata.kernels.jpeg.progressive.entries import lay_out_entries
from minddata.kernels.jpeg.progressive.layout import FRAME_BYTES, LINES, frame_at
from minddata.kernels.jpeg.progressive.rows import read_mcu_row
from minddata.kernels.jpeg.progressive.samples import transform_mcu_row
from minddata.kernels.jpeg.progressive.scans import may_have_hole, read_scans
from minddata.kernels.jpeg.window import set_reduction, set_window
from minddata.kernels.program import Rectangle
from minddata.kernels.scratch import take


@compact
def decode_progressive(
    data: Array, work: Struct, reduction: int, window: Rectangle, index: int, scratch: Struct
) -> bool:
    """Fill `work.planes`. The arguments are `open_jpeg`'s. False at anything irregular."""
    header, frame = work.header, frame_at(take(scratch, FRAME_BYTES))
    if not (read_scans(data, header, frame, scratch) and lay_out_entries(frame, len(data))):
        return False
    if not (set_reduction(header, reduction) and set_window(work, window)):
        return False
    work.planes, frame.cells = take(scratch, work.planes_size), take(scratch, 2 * LINES * frame.line_cells)
    frame.masks, frame.corrections = take(scratch, frame.line_cells // 8), take(scratch, frame.line_cells // 8)
    is_kept = index != 0 and len(data) >= INDEXED_BYTES[0]
    key = seek.key_of(index, data) if is_kept else 0
    found = seek.find(index, key, frame.entry_words) if is_kept else 0
    frame.entries = found if found else take(scratch, 8 * frame.entry_words)
    if not found and may_have_hole(frame):
        return False
    for mcu_row in range(work.first_row if found else 0, work.last_row + 1 if found else frame.mcu_rows):
        if not read_mcu_row(work, frame, mcu_row, found != 0):
            return False
        if work.first_row <= mcu_row <= work.last_row and not transform_mcu_row(work, frame, mcu_row):
            return False
    if is_kept and not found and seek.has_room(index, frame.entry_words):
        seek.add(index, key, int64_at(frame.entries, frame.entry_words))
    work.ready_rows = work.last_row + 1
    return True
