"""The records that the stages share. A record is one pointer, so all its tables cost a hot loop one register.

HEADER holds what the marker segments say, and WORK all the state of one decoder. The rest serves two ways to read a
scan. Four *lanes* decode coefficients side by side (`coefficients`, `lookups`). The *walk* only skips symbols, to find
where blocks start, and four *scouts* run ahead of it (`locate`, `walk`, `steps`).
"""

import numpy as np

from minddata.kernels.compiler.arrays import records_of, zeroed_record

MAX_COMPONENTS = 4
MAX_MCU_BLOCKS = 10  # An MCU is the group of blocks, from every component, that covers one patch of the image.
AC_SLOTS = 4  # A *slot* numbers a Huffman table: 0 to 3 are the DC tables, and the AC tables start here.
SLOTS = 8

HEADER = np.dtype(
    [
        ("height", "i8"),
        ("width", "i8"),
        ("components", "i8"),
        ("is_progressive", "i8"),
        ("identifier", "i8", MAX_COMPONENTS),
        ("across", "i8", MAX_COMPONENTS),  # Sampling factors.
        ("down", "i8", MAX_COMPONENTS),
        ("quantizer_slot", "i8", MAX_COMPONENTS),
        ("restart_interval", "i8"),  # In MCUs.
        ("exif_start", "i8"),
        ("exif_end", "i8"),
        ("has_jfif", "i8"),
        ("has_adobe", "i8"),
        ("adobe_transform", "i8"),
        ("is_odd", "i8"),  # The file is unusual: `check` can walk its scans, but OpenCV must decode it.
        ("has_ended", "i8"),  # The end marker came instead of a scan.
        ("quantizers_defined", "i8"),  # One bit per slot.
        ("codes_defined", "i8"),
        # Set by `set_reduction`, which also reduces `height` and `width`.
        ("block_shift", "i8", MAX_COMPONENTS),  # A block gives 2**block_shift samples each way.
        ("halved_across", "i8"),  # Chroma has half as many samples as there are pixels.
        ("halved_down", "i8"),
        ("blends", "i8"),  # Upsampling interpolates the chroma samples, and does not just repeat them.
        # The current scan.
        ("scan_start", "i8"),
        ("scan_components", "i8"),
        ("band_first", "i8"),  # Ss and Se: the scan's first and last coefficient, in zigzag order.
        ("band_last", "i8"),
        ("known_bit", "i8"),  # Ah: the lowest bit that earlier scans gave of these coefficients, or 0 for none.
        ("low_bit", "i8"),  # Al: the lowest bit that this scan gives.
        ("mcu_rows", "i8"),
        ("mcu_columns", "i8"),
        ("mcu_blocks", "i8"),
        ("blocks", "i8"),
        ("interval_blocks", "i8"),
        ("intervals", "i8"),
        # By phase, which is a block's place in its MCU.
        ("component", "i8", MAX_MCU_BLOCKS),
        ("dc_slot", "i8", MAX_MCU_BLOCKS),
        ("ac_slot", "i8", MAX_MCU_BLOCKS),
        # Tables as the file gives them, by slot.
        ("quantizers", "i2", 4 * 64),
        ("code_counts", "u1", SLOTS * 16),
        ("symbols", "u1", SLOTS * 256),
    ],
    align=True,
)

LOOKUP_BITS = 11
LOOKUP_SIZE = 1 << LOOKUP_BITS
SPILL = 32  # Tables are filled a vector at a time, in rising order, so each needs this many spare entries.
TABLE_SIZE = LOOKUP_SIZE + SPILL

# One Huffman table, in the slow form that reads a code of any length. `limit` and `offset` go by code length - 1.
CODE = np.dtype(
    [
        ("limit", "u2", 16),  # The first 16-bit pattern that belongs to a longer code.
        ("offset", "i8", 16),  # Added to a code, it gives the index of its symbol.
        ("symbols", "u1", 256),
    ],
    align=True,
)

# The walk's tables, as offsets into `step_length` and `step_advance`. `steps` explains the kinds.
NO_STEPS = 0
SINGLE_STEPS = NO_STEPS + TABLE_SIZE  # By AC table.
MULTIPLE_STEPS = SINGLE_STEPS + 4 * TABLE_SIZE  # By AC table.
OPENING_STEPS = MULTIPLE_STEPS + 4 * TABLE_SIZE  # By component.
SHORT_STEPS = OPENING_STEPS + MAX_COMPONENTS * TABLE_SIZE  # Tables of fewer bits, used to build those above.
STEPS_SIZE = SHORT_STEPS + LOOKUP_SIZE + LOOKUP_BITS * SPILL
PHASE_STATES = 256  # The walk has this many states for each block of an MCU.

LANES = 4  # One loop reads this many streams of bits in turn, as lanes or scouts. The loops spell out all four.
TRAIL_SIZE = 8192 + 32  # Room for the block starts that one scout notes.

TILE_BLOCKS = 16  # Blocks that are transformed at once.
CHUNK_MCUS = 16  # A *chunk* is up to this many MCUs of a row, which a lane decodes before they are transformed.
CHUNK_BLOCKS = CHUNK_MCUS * 6

# A *cell* is a place for one coefficient, and a lane's `cell` is the one that it wrote last. Each block has 64 cells in
# zigzag order, and 64 spare ones. Setting the STALLED bit parks a lane on a spare cell without losing its place.
BLOCK_CELLS, STALLED, LAST = 128, 64, 63
LANE_CELLS = (CHUNK_BLOCKS + 1) * BLOCK_CELLS + 64  # The extra 64 move neighbouring lanes to different cache sets.

# The lanes' lookup tables (see `lookups`), as offsets into WORK's arrays. The single lookups come first, by slot.
STALLS = SLOTS * TABLE_SIZE  # Every entry of this lookup stalls the lane.
JOINED_LOOKUPS = STALLS + TABLE_SIZE  # By AC table.
SHORT_LOOKUPS = JOINED_LOOKUPS + 4 * TABLE_SIZE  # Lookups of fewer bits, used to build the joined ones.
LOOKUPS_SIZE = SHORT_LOOKUPS + LOOKUP_SIZE + LOOKUP_BITS * SPILL

# An entry is what a lane needs to start at an MCU: its bit position, and each component's DC before it.
ENTRY_WORDS = 4

LANE = np.dtype(
    [
        ("position", "i8"),
        ("cell", "i8"),
        ("is_busy", "i8"),  # STALLED while the lane has a chunk, and else 0, so that it can mask the cell.
        # The place and length of the lane's chunk, in MCUs.
        ("row", "i8"),
        ("column", "i8"),
        ("count", "i8"),
        ("dc", "i8", 3),
    ],
    align=True,
)

WORK = np.dtype(
    [
        ("tile", "i2", 64 * TILE_BLOCKS),  # A row per coefficient and a column per block.
        ("half_done", "i2", 64 * TILE_BLOCKS),  # The tile between the two passes of the inverse DCT.
        ("cells", "i2", LANES * LANE_CELLS + CHUNK_BLOCKS * BLOCK_CELLS),  # A short chunk's tiles read past its end.
        ("lookup_at", "u4", LANE_CELLS),  # By cell: which of the lookups reads the next symbol.
        # The lookups, indexed by the next LOOKUP_BITS bits: how to read one symbol, and any before it.
        ("skip", "u1", LOOKUPS_SIZE),  # Bits to set in the cell: LAST at the end of a block, or STALLED.
        ("advance", "u1", LOOKUPS_SIZE),  # How many cells to move on.
        ("scale", "u4", LOOKUPS_SIZE),  # 2 ** the number of bits to consume, of codes and magnitudes together.
        ("bias", "i2", LOOKUPS_SIZE),  # Added to the consumed bits, it gives the last coefficient, modulo 2 ** 16.
        ("head", "u4", LOOKUPS_SIZE),  # The earlier symbols' coefficients, as a byte for each of the next four cells.
        ("lanes", LANE, LANES),
        ("header", HEADER),
        # The window in pixels, and in MCUs.
        ("top", "i8"),
        ("left", "i8"),
        ("height", "i8"),
        ("width", "i8"),
        ("first_row", "i8"),
        ("last_row", "i8"),
        ("first_column", "i8"),
        ("last_column", "i8"),
        ("entry_column", "i8"),  # Where lanes enter each row: at the window, or to its left.
        ("next_row", "i8"),  # The first row of MCUs that no lane has started.
        ("ready_rows", "i8"),  # The samples of all rows of MCUs above this one have been written to `planes`.
        ("plane_stride", "i8"),
        ("plane_start", "i8", 3),  # By component: where its sample 0 of row 0 would be.
        ("row_mask", "i8", 3),  # Masks a row's number, which makes each component's rows a ring buffer.
        ("planes_size", "i8"),
        # Addresses, and one size in bytes. `unstuff` fills the scan's `stream` and its restart intervals' `bounds`.
        ("stream", "i8"),
        ("stream_size", "i8"),
        ("bounds", "i8"),
        ("entries", "i8"),
        ("planes", "i8"),
        # The rest is for the walk, though the lanes' slow path uses `codes` too.
        ("has_odd_padding", "i8"),  # The padding before some restart marker is not all ones.
        ("codes", CODE, SLOTS),
        ("step_length", "u1", STEPS_SIZE),
        ("step_advance", "u1", STEPS_SIZE),
        # Indexed by the walk's state.
        ("table_of", "u4", MAX_MCU_BLOCKS * PHASE_STATES),  # The offset of the table for the next step.
        ("settled", "u2", MAX_MCU_BLOCKS * PHASE_STATES),  # The same state, or the next block's first if it ends one.
        ("ends_block", "i8", MAX_MCU_BLOCKS * PHASE_STATES),
        # By scout: the bits at which it starts and stops, and the block starts that it has noted, up to `trail_end`.
        ("route_start", "i8", LANES),
        ("route_end", "i8", LANES),
        ("trail_end", "i8", LANES),
        ("trails", "u4", LANES * TRAIL_SIZE),
    ],
    align=True,
)
WORK_BYTES, HEADER_BYTES, HEADER_PLACE = WORK.itemsize, HEADER.itemsize, dict(WORK.fields or {})["header"][1]

blank_header = zeroed_record(HEADER)
work_at = records_of(WORK)
