"""The records that the progressive stages share.

`cells` holds the coefficients of one row of MCUs, as *lines* of blocks: two for each component, of which only 4:2:0
luma uses the second. A block's 64 cells are in zigzag order.
"""

import numpy as np

from minddata.kernels.compiler.arrays import records_of
from minddata.kernels.jpeg.layout import CODE, SPILL

MAX_SCANS = 64  # Encoders write about ten.
MAX_PHASES = 6
COMPONENT_LINES = 2
LINES = 3 * COMPONENT_LINES
LOOKUP_BITS = 9  # Each scan has a table of its own, and together they should fit the nearest cache.
LOOKUP_SIZE = 1 << LOOKUP_BITS

# One Huffman table. The lookups are indexed by the next LOOKUP_BITS bits, and hold the fields of a `HuffmanSymbol`.
TABLE = np.dtype(
    [
        ("length", "u1", LOOKUP_SIZE + SPILL),
        ("zeros", "u1", LOOKUP_SIZE + SPILL),
        ("size", "u1", LOOKUP_SIZE + SPILL),
        ("code", CODE),
        ("is_ac", "i8"),
        ("largest_size", "i8"),  # The most bits in a coefficient's magnitude. A symbol with more is invalid.
    ],
    align=True,
)

# A scan's *unit* is an MCU if the scan has several components, and otherwise a block.
SCAN = np.dtype(
    [
        ("first", "i8"),  # The scan's band: its first and last coefficient.
        ("last", "i8"),
        ("low_bit", "i8"),
        ("is_refinement", "i8"),
        ("columns", "i8"),  # In units.
        ("rows", "i8"),
        ("across", "i8"),  # Units to an MCU.
        ("down", "i8"),
        ("interval", "i8"),  # Units from one restart to the next.
        ("intervals", "i8"),
        # By phase, which is a block's place in its unit.
        ("phases", "i8"),
        ("component", "i8", MAX_PHASES),
        ("cell", "i8", MAX_PHASES),  # Where the block is in a row's first unit.
        ("cell_step", "i8", MAX_PHASES),  # Cells from one unit to the next.
        # Addresses, as `unstuff` fills them, and the bit at which the data ends.
        ("stream", "i8"),
        ("stream_size", "i8"),
        ("bounds", "i8"),
        ("end", "i8"),
        # The state of the scan's reader.
        ("position", "i8"),
        ("ended_blocks", "i8"),  # JPEG's EOBRUN: this many of the coming blocks have no symbols.
        ("dc", "i8", 3),
        # The scan's entries (see `entries`), in bytes.
        ("entry_start", "i8"),  # How many bytes the earlier scans have for each place in a row of MCUs.
        ("entry_size", "i8"),
        ("tables", TABLE, 3),  # By component.
    ],
    align=True,
)
SCAN_BYTES = SCAN.itemsize

FRAME = np.dtype(
    [
        ("mcu_rows", "i8"),
        ("mcu_columns", "i8"),
        ("line_cells", "i8"),
        ("scan_count", "i8"),
        ("known_bit", "i1", 3 * 64),  # By component and coefficient: the lowest bit that the scans so far give.
        # Each row of units has `places` entries, `spacing` MCUs apart.
        ("places", "i8"),
        ("spacing", "i8"),
        ("row_entry_bytes", "i8"),  # For a row of MCUs, in all scans.
        ("entry_words", "i8"),
        # Addresses.
        ("scans", "i8"),
        ("cells", "i8"),
        ("masks", "i8"),  # For each block of a line, a word with a bit for each nonzero coefficient.
        ("corrections", "i8"),  # For each block of a line, a word of its correction bits (see `refine`).
        ("entries", "i8"),
    ],
    align=True,
)
FRAME_BYTES = FRAME.itemsize

frame_at, scan_at = records_of(FRAME), records_of(SCAN)
