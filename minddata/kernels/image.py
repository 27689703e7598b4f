"""The image that one step of a program leaves for the next.

Rows are planar: a row is one *line* of bytes for each channel, so that vector code needs no shuffles. The lines are a
whole number of vectors apart. Most images are not stored: a row is computed when it is asked for, and is used at once.

Scratch memory has two blocks, called *sides*. A step that stores its result empties the side that its input is not on,
and writes there. That frees every earlier image except the input.
"""

import numpy as np

from minddata.kernels.compiler.arrays import Struct, int64_at, records_of, uint8_at
from minddata.kernels.compiler.parts import compact, inlined, part
from minddata.kernels.jpeg.decoder import read_row
from minddata.kernels.lines import RUN, split_channels
from minddata.kernels.png.reader import read_png_row
from minddata.kernels.scratch import empty, scratch_at, take
from minddata.kernels.sheet import sheet_row

STORED, INTERLEAVED, SHEET, JPEG, PNG, RESIZED, WARPED = range(7)
"""The kinds of image. RESIZED and WARPED compute their rows from another image's."""
IMAGE = np.dtype(
    [
        ("address", "i8"),
        ("kind", "i8"),
        ("height", "i8"),
        ("width", "i8"),
        ("channels", "i8"),
        ("step", "i8"),  # Bytes from one channel's line to the next.
        ("start", "i8"),  # The address of the first row, or of the decoder or resizer that computes the rows.
        ("stride", "i8"),  # Bytes from one row to the next, if the rows are in memory.
        ("declined", "i8"),  # The address of a word to set if the JPEG decoder gives up partway.
        ("changes", "i8"),  # The address of the first change of colour that each row still has to go through, or 0.
        ("side", "i8"),  # The address of the scratch block that holds this image.
        ("other_side", "i8"),
    ]
)
IMAGE_BYTES = IMAGE.itemsize
image_at = records_of(IMAGE)


@compact
def new_image(side: int, other_side: int, kind: int, height: int, width: int, channels: int) -> Struct:
    address = take(scratch_at(side), IMAGE_BYTES)
    image = image_at(address)
    image.address, image.side, image.other_side, image.kind, image.changes = address, side, other_side, kind, 0
    image.height, image.width, image.channels, image.step = height, width, channels, width + RUN - 1 & -RUN
    return image


@inlined
def memory_beside(image: Struct, size: int) -> int:
    """The address of `size` bytes of scratch memory that last as long as the image."""
    return take(scratch_at(image.side), size)


@inlined
def spare_rows(image: Struct, count: int) -> int:
    return memory_beside(image, count * image.channels * image.step)


@compact
def blank_after(source: Struct, height: int, width: int, channels: int) -> Struct:
    """A new stored image for the result of a step on `source`. It frees everything on `source`'s other side."""
    empty(scratch_at(source.other_side))
    image = new_image(source.other_side, source.side, STORED, height, width, channels)
    image.start, image.stride = spare_rows(image, height), channels * image.step
    return image


@inlined
def stored_row(image: Struct, y: int) -> int:
    return int(image.start + y * image.stride)


@part
def source_row(image: Struct, y: int, spare: int) -> int:
    """The address of row `y`, before any change of colour. A row that is not stored is computed into `spare`.

    The image must not be RESIZED or WARPED, and rows must be asked for from the top down. Once the JPEG decoder has
    given up, the rows hold garbage.
    """
    if image.kind == STORED:
        return stored_row(image, y)
    if image.kind == INTERLEAVED:
        split_channels(stored_row(image, y), image.width, image.channels, spare, image.step)
    elif image.kind == SHEET:
        sheet_row(image, y, spare)
    elif image.kind == PNG:
        read_png_row(image.start, y, spare, image.step, image.channels)
    elif not int64_at(image.declined, 1)[0]:
        int64_at(image.declined, 1)[0] = not read_row(image.start, y, uint8_at(spare, 3 * image.step), image.step)
    return spare
