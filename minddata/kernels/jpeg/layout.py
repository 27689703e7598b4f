"""The records that the stages share. A record is one pointer, so all its tables cost a hot loop one register."""

import numpy as np

from minddata.kernels.compiler.arrays import records_of, zeroed_record

MAX_COMPONENTS = 4
MAX_MCU_BLOCKS = 10  # An MCU is the group of blocks, from every component, that covers one patch of the image.
AC_SLOTS = 4  # Huffman tables 0 to 3 are for DC coefficients; those for AC follow.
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
        ("is_odd", "i8"),  # Its scans can be walked, but its pixels are left to OpenCV.
        ("has_ended", "i8"),  # The end marker came instead of a scan.
        ("quantizers_defined", "i8"),  # One bit per slot.
        ("codes_defined", "i8"),
        # Set by `set_reduction`, which also reduces `height` and `width`.
        ("block_shift", "i8", MAX_COMPONENTS),  # A block gives 2**block_shift samples each way.
        ("halved_across", "i8"),  # Chroma has half as many samples as there are pixels.
        ("halved_down", "i8"),
        ("blends", "i8"),  # Upsampling interpolates such samples, and does not just repeat them.
        # The current scan.
        ("scan_start", "i8"),
        ("scan_components", "i8"),
        ("band_first", "i8"),  # Its coefficients, in zigzag order.
        ("band_last", "i8"),
        ("known_bit", "i8"),  # Earlier scans gave their bits down to this one. It is 0 if there were none.
        ("low_bit", "i8"),  # This scan gives them down to this one.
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

# One Huffman table, indexed by code length - 1: how to read any symbol.
CODE = np.dtype(
    [
        ("limit", "u2", 16),  # The first 16-bit pattern that belongs to a longer code.
        ("offset", "i8", 16),  # Added to a code, it gives the index of its symbol.
        ("symbols", "u1", 256),
    ],
    align=True,
)

# The walk's tables, as offsets into `step_length` and `step_advance`.
NO_STEPS = 0
SINGLE_STEPS = NO_STEPS + TABLE_SIZE  # By AC table.
MULTIPLE_STEPS = SINGLE_STEPS + 4 * TABLE_SIZE  # By AC table.
OPENING_STEPS = MULTIPLE_STEPS + 4 * TABLE_SIZE  # By component.
SHORT_STEPS = OPENING_STEPS + MAX_COMPONENTS * TABLE_SIZE  # Those of fewer bits, from which the above are built.
STEPS_SIZE = SHORT_STEPS + LOOKUP_SIZE + LOOKUP_BITS * SPILL
PHASE_STATES = 256

LANES = 4  # Streams of bits read in turn by one loop. The loops name each of them.
TRAIL_SIZE = 8192 + 32

TILE_BLOCKS = 16  # Blocks that are transformed at once.
CHUNK_MCUS = 16  # What a lane decodes before its blocks are transformed.
CHUNK_BLOCKS = CHUNK_MCUS * 6

# A lane's *cell* is the place of the coefficient that it wrote last. Each block has 64 cells, and then 64 more for a
# lane that is stalled at one of those.
BLOCK_CELLS, STALLED, LAST = 128, 64, 63
LANE_CELLS = (CHUNK_BLOCKS + 1) * BLOCK_CELLS + 64  # With the odd 64, neighbouring lanes use other sets of the cache.

# The lanes' lookups, as offsets. The first ones read a single symbol, and go by slot.
STALLS = SLOTS * TABLE_SIZE  # This one only stalls.
JOINED_LOOKUPS = STALLS + TABLE_SIZE  # By AC table.
SHORT_LOOKUPS = JOINED_LOOKUPS + 4 * TABLE_SIZE  # Those of fewer bits, from which the joined ones are built.
LOOKUPS_SIZE = SHORT_LOOKUPS + LOOKUP_SIZE + LOOKUP_BITS * SPILL

# An entry is what a lane needs to start at an MCU: its bit position, and each component's DC before it.
ENTRY_WORDS = 4

LANE = np.dtype(
    [
        ("position", "i8"),
        ("cell", "i8"),
        ("is_busy", "i8"),  # STALLED or 0.
        # Its chunk, in MCUs.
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
        ("half_done", "i2", 64 * TILE_BLOCKS),
        ("cells", "i2", LANES * LANE_CELLS + CHUNK_BLOCKS * BLOCK_CELLS),  # A short chunk's tiles read past its end.
        ("lookup_at", "u4", LANE_CELLS),  # By cell: which of the lookups reads the next symbol.
        # The lookups, indexed by the next LOOKUP_BITS bits: how to read one symbol, and any before it.
        ("skip", "u1", LOOKUPS_SIZE),  # Bits to set in the cell: LAST at the end of a block, or STALLED.
        ("advance", "u1", LOOKUPS_SIZE),
        ("scale", "u4", LOOKUPS_SIZE),  # 2 ** length, of code and magnitude together.
        ("bias", "i2", LOOKUPS_SIZE),  # Added to those bits, it gives the coefficient in 16 bits.
        ("head", "u4", LOOKUPS_SIZE),  # The coefficients of the symbols before it, a byte for each of the next cells.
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
        ("next_row", "i8"),  # No lane has had it yet.
        ("ready_rows", "i8"),  # All above this one are in `planes`.
        ("plane_stride", "i8"),
        ("plane_start", "i8", 3),  # By component: where its sample 0 of row 0 would be.
        ("row_mask", "i8", 3),  # Rows that agree in these bits share their memory.
        ("planes_size", "i8"),
        # Addresses, and the bytes at the first.
        ("stream", "i8"),
        ("stream_size", "i8"),
        ("bounds", "i8"),
        ("entries", "i8"),
        ("planes", "i8"),
        # The walk's.
        ("has_odd_padding", "i8"),  # Of other bits than ones, before a restart.
        ("codes", CODE, SLOTS),
        ("step_length", "u1", STEPS_SIZE),
        ("step_advance", "u1", STEPS_SIZE),
        # Indexed by the walk's state.
        ("table_of", "u4", MAX_MCU_BLOCKS * PHASE_STATES),
        ("settled", "u2", MAX_MCU_BLOCKS * PHASE_STATES),
        ("ends_block", "i8", MAX_MCU_BLOCKS * PHASE_STATES),
        # By lane.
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
