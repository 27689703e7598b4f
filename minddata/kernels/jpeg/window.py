"""Turn the blocks under a window into pixels, one row of MCUs at a time, so that samples stay in the cache.

`planes` holds the latest rows of samples of each component, and then one upsampled row for each.
"""

from minddata.core.types import Array
from minddata.kernels.compiler.parts import compact, inlined, part
from minddata.kernels.jpeg.bits import trailing_zeros, unsigned
from minddata.kernels.jpeg.coefficients import read_tile
from minddata.kernels.jpeg.color import RUN, convert_row, upsample_row
from minddata.kernels.jpeg.idct import limit_coefficients, transform_tile
from minddata.kernels.jpeg.layout import LANES, TILE_BLOCKS, Record
from minddata.kernels.jpeg.reduced import reduce_tile

Window = tuple[int, int, int, int]  # top, left, height, width
KEPT_ROWS = 32  # Two rows of MCUs: 4:2:0 blends chroma across their border.
PLANE_ROWS = 3 * KEPT_ROWS + 3


@compact
def set_reduction(header: Record, reduction: int) -> bool:
    """Make the header describe the reduced image, as libjpeg would decode it. False unless by 1, 2, 4 or 8."""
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
def plane_stride(width: int) -> int:
    """Room for whole tiles and margins, in an odd number of cache lines so that rows do not evict each other."""
    return (width + 16 + 8 * TILE_BLOCKS + 2 * RUN + 63) & ~63 | 64


@inlined
def block_span(start: int, count: int, size: int, is_halved: bool, shift: int) -> tuple[int, int]:
    """Along an axis of `size` pixels, the first and last block that `count` pixels from `start` need."""
    last = start + count - 1
    if is_halved:  # A pixel also takes from the next nearest chroma sample.
        return max(start - 1, 0) >> shift + 1, min(last + 1, size - 1) >> shift + 1
    return start >> shift, last >> shift


@inlined
def block_columns(header: Record, window: Window, component: int) -> tuple[int, int]:
    is_halved = component * header.halved_across > 0
    return block_span(window[1], window[3], header.width, is_halved, header.block_shift[component])


@inlined
def block_rows(header: Record, window: Window, component: int) -> tuple[int, int]:
    is_halved = component * header.halved_down > 0
    return block_span(window[0], window[2], header.height, is_halved, header.block_shift[component])


@compact
def mcu_rows(header: Record, window: Window) -> tuple[int, int]:
    """The first and last row of MCUs that a window needs."""
    return block_rows(header, window, header.components - 1)


@inlined
def row_start(header: Record, window: Window, component: int, row: int) -> int:
    """Where sample 0 of a component's row would be in `planes`, which keeps only the blocks that the window needs."""
    first, _ = block_columns(header, window, component)
    kept = row & (KEPT_ROWS - 1 if header.halved_down else 7)
    skipped: int = first << header.block_shift[component]
    return (component * KEPT_ROWS + kept) * plane_stride(window[3]) + RUN - skipped


@part
def decode_block_row(
    scan: tuple[Array, Array, Array],
    header: Record,
    work: Record,
    planes: Array,
    window: Window,
    component: int,
    row: int,
) -> bool:
    stream, starts, dc = scan
    across, down = header.across[component], header.down[component]
    size = 1 << header.block_shift[component]
    first, last = block_columns(header, window, component)
    phase = header.mcu_blocks - 3 + component if component else (row & down - 1) * across
    code = work.codes[header.ac_slot[phase]]
    base = (row >> down - 1) * header.mcu_columns * header.mcu_blocks + phase
    origin, stride = row_start(header, window, component, size * row), plane_stride(window[3])
    for left in range(first, last + 1, TILE_BLOCKS):
        count = min(TILE_BLOCKS, last + 1 - left)
        for index in range(count + LANES - 1 & -LANES):
            column = min(left + index, last)
            block = unsigned(base + (column >> across - 1) * header.mcu_blocks + (column & across - 1))
            work.tile_starts[index] = starts[block]
            work.tile[index] = dc[block]
        if size > 1:  # A single sample comes from the DC alone.
            read_tile(stream, code, work, count)
        if size == 8:
            in_range = transform_tile(header, work, component, planes, origin + size * left, stride)
        else:
            in_range = reduce_tile(header, work, component, planes, origin + size * left, stride)
        if not in_range:
            return False
    if component and header.halved_across:  # Beyond the image, upsampling sees the edge sample again.
        right = min(header.width + 1 >> 1, size * last + size)
        for start in range(origin, origin + size * stride, stride):
            planes[start + size * first - 1] = planes[start + size * first]
            planes[start + right] = planes[start + right - 1]
    return True


@inlined
def chroma_row(header: Record, planes: Array, window: Window, component: int, y: int) -> int:
    """Where in `planes` the window's chroma for row `y` is, after upsampling it if need be."""
    left, width = window[1], window[3]
    if not header.halved_across:
        return row_start(header, window, component, y) + left
    near = far = y
    is_420 = header.halved_down == 1
    if is_420:
        near = y >> 1
        far = min(near + 1, header.height - 1 >> 1) if y & 1 else max(near - 1, 0)
    near = row_start(header, window, component, near) + (left >> 1)
    far = row_start(header, window, component, far) + (left >> 1)
    target = (3 * KEPT_ROWS + component) * plane_stride(width)
    upsample_row(planes, near, far, target, width + 1, is_420, header.blends)
    return target + (left & 1)


@compact
def decode_window(
    scan: tuple[Array, Array, Array], header: Record, work: Record, planes: Array, window: Window, pixels: Array
) -> bool:
    """Fill the flat RGB `pixels` from `scan`: the stream, and each block's AC start and DC. False if it overflows."""
    top, left, height, width = window
    limit_coefficients(header, work)
    for index in range(64 * TILE_BLOCKS):
        work.tile[index] = 0
    is_grey, mcu_height = header.components == 1, header.down[0] << header.block_shift[0]
    first, last = mcu_rows(header, window)
    y = top
    for mcu_row in range(first, last + 1):
        for component in range(header.components):
            rows = header.down[component]
            lowest, highest = block_rows(header, window, component)
            for row in range(max(mcu_row * rows, lowest), min(mcu_row * rows + rows, highest + 1)):
                if not decode_block_row(scan, header, work, planes, window, component, row):
                    return False
        # The last row of a 4:2:0 MCU waits for the chroma below it.
        ready = top + height if mcu_row == last else mcu_height * (mcu_row + 1) - header.halved_down
        while y < ready:
            luma = blue = red = row_start(header, window, 0, y) + left
            for component in range(1, header.components):
                blue, red = red, chroma_row(header, planes, window, component, y)
            convert_row(work, planes, (luma, blue, red), is_grey, pixels, 3 * width * (y - top), width)
            y += 1
    return True
