"""Transposes an image, one strip of 32 rows at a time."""

from minddata.kernels.compiler.arrays import Struct, int64_at
from minddata.kernels.compiler.parts import compact
from minddata.kernels.image import blank_after, memory_beside, spare_rows, stored_row
from minddata.kernels.rows import row_of
from minddata.kernels.strips import BLOCK, STRIP, rows_to_columns


@compact
def transpose(image: Struct, flip_rows: int, flip_columns: int) -> Struct:
    """Swap the axes, and then flip."""
    # The extra rows take what `rows_to_columns` writes past the last column.
    result = blank_after(image, image.width + BLOCK, image.height, image.channels)
    result.height = image.width
    spare, rows = spare_rows(image, STRIP), int64_at(memory_beside(image, 8 * STRIP), STRIP)
    for place in range(STRIP):
        rows[place] = spare
    for y in range(image.height):
        x = image.height - 1 - y if flip_columns else y
        rows[x % STRIP] = row_of(image, y, spare + x % STRIP * image.channels * image.step)
        if x % STRIP == (0 if flip_columns else STRIP - 1) or y == image.height - 1:
            for channel in range(image.channels):
                out = result.start + channel * result.step + (x & -STRIP)
                rows_to_columns(rows, channel * image.step, image.width, out, result.stride)
    if flip_rows:
        result.start, result.stride = stored_row(result, result.height - 1), -result.stride
    return result
