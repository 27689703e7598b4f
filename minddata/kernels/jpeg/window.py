"""Which blocks a window needs, and where their samples are kept.

`planes` holds one upsampled row for each component, and then each component's rows of samples: the latest few of a
sequential file, and all the window's of a progressive one.
"""

from minddata.kernels.compiler.arrays import Struct
from minddata.kernels.compiler.parts import compact, inlined
from minddata.kernels.jpeg.bits import trailing_zeros
from minddata.kernels.jpeg.colour import RUN
from minddata.kernels.jpeg.layout import TILE_BLOCKS
from minddata.kernels.program import Rectangle

KEPT_MCU_ROWS = 8  # The ring holds the four rows being decoded, and spare ones for a lane that gets ahead.


@compact
def set_reduction(header: Struct, reduction: int) -> bool:
    """Make the header describe the reduced image, as libjpeg would decode it. False unless reduced by 1, 2, 4 or 8."""
    if not 1 <= reduction <= 8 or reduction & reduction - 1:
        return False
    steps = trailing_zeros(reduction)
    header.height, header.width = header.height + reduction - 1 >> steps, header.width + reduction - 1 >> steps
    grows = 1 if steps and header.down[0] == 2 else 0  # 4:2:0 chroma gets a larger transform, and no upsampling.
    header.block_shift[0] = 3 - steps
    header.block_shift[1] = header.block_shift[2] = 3 - steps + grows
    header.halved_across, header.halved_down = header.across[0] - 1 - grows, header.down[0] - 1 - grows
    header.blends = 1 if reduction < 8 and header.width > 4 else 0
    return True


@inlined
def block_span(start: int, count: int, size: int, is_halved: bool, shift: int) -> tuple[int, int]:
    """Along an axis of `size` pixels, the first and last block that `count` pixels from `start` need."""
    last = start + count - 1
    if is_halved:  # A pixel also takes from the next nearest chroma sample.
        return max(start - 1, 0) >> shift + 1, min(last + 1, size - 1) >> shift + 1
    return start >> shift, last >> shift


@compact
def set_window(work: Struct, window: Rectangle) -> bool:
    """Find the window's MCUs and lay out `planes`. False if the window is empty or reaches outside the image."""
    header = work.header
    work.top, work.left, work.height, work.width = top, left, height, width = window
    if not (0 <= top < top + height <= header.height and 0 <= left < left + width <= header.width):
        return False
    shift = header.block_shift[header.components - 1]  # The last component has one block in each MCU.
    work.first_row, work.last_row = block_span(top, height, header.height, header.halved_down > 0, shift)
    work.first_column, work.last_column = block_span(left, width, header.width, header.halved_across > 0, shift)
    # Room for whole tiles and margins, in an odd number of cache lines so that rows do not evict each other.
    work.plane_stride = (width + 32 + 8 * TILE_BLOCKS + 2 * RUN + 63) & ~63 | 64
    lay_out_planes(work)
    return True


@inlined
def lay_out_planes(work: Struct) -> None:
    header, rows = work.header, 3
    mcu_rows = work.last_row + 1 - work.first_row if header.is_progressive else KEPT_MCU_ROWS
    for component in range(header.components):
        across, down = header.across[component], header.down[component]
        shift = header.block_shift[component]
        above = work.first_row * down << shift if header.is_progressive else 0
        work.plane_start[component] = (rows - above) * work.plane_stride + RUN - (work.first_column * across << shift)
        work.row_mask[component] = -1 if header.is_progressive else (mcu_rows * down << shift) - 1
        rows += mcu_rows * down << shift
    work.planes_size = rows * work.plane_stride


@inlined
def row_start(work: Struct, component: int, row: int) -> int:
    """Where sample 0 of a component's row would be in `planes`, which keeps only the MCUs that the window needs."""
    return int(work.plane_start[component] + (row & work.row_mask[component]) * work.plane_stride)
