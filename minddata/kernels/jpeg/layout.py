"""The records that the stages share. A record is one pointer, so all its tables cost a hot loop one register."""

from typing import Any

import numpy as np

from minddata.kernels.compiler.records import record_in, zeroed_record

Record = Any

# What a stage found. Only SOUND gives pixels.
SOUND, UNSUPPORTED, NO_END, ENDS_EARLY, BAD_CODE, BAD_RESTART, LEFT_OVER, ZEROED = range(8)

MAX_COMPONENTS = 4
MAX_MCU_BLOCKS = 10  # An MCU is the group of blocks, from every component, that covers one patch of the image.
AC_SLOTS = 4  # Huffman tables 0 to 3 are for DC coefficients; those for AC follow.
SLOTS = 8

HEADER = np.dtype(
    [
        ("height", "i8"),
        ("width", "i8"),
        ("components", "i8"),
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

# One Huffman table.
CODE = np.dtype(
    [
        # Indexed by the next LOOKUP_BITS bits: how to read one coefficient.
        ("length", "u1", TABLE_SIZE),  # Of code and magnitude together; 0 if the lookup cannot tell.
        ("shift", "u1", TABLE_SIZE),  # 64 - length
        ("advance", "u2", TABLE_SIZE),  # In quads.
        ("bias", "i2", TABLE_SIZE),  # Added to those bits, it gives the coefficient.
        # Indexed by code length - 1: how to read any symbol.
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

TILE_BLOCKS = 16
QUADS = TILE_BLOCKS // LANES  # A quad is one coefficient of the blocks that are decoded together.
SYMBOLS_PER_REFILL = 4
STALLED = 512 * QUADS  # The advance of a symbol that the lookup does not settle: further than any refill gets.

WORK = np.dtype(
    [
        # A row per coefficient and a column per block. Rows past 63 take what finished lanes write.
        ("tile", "i2", (1 + SYMBOLS_PER_REFILL) * STALLED * LANES),
        ("half_done", "i2", 64 * TILE_BLOCKS),
        ("tile_starts", "i8", TILE_BLOCKS),
        ("coefficient_limits", "i2", 4 * 64),
        ("spare_pixels", "u1", 128),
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
WORK_BYTES = WORK.itemsize + 64


blank_header = zeroed_record(HEADER)
as_work = record_in(WORK)  # Its array must have WORK_BYTES bytes, and outlive it.
