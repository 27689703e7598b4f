"""Reading any image, from the top down. A row is decoded, resized and recoloured while it is in the nearest cache."""

from minddata.kernels.colour.changes import changed_row
from minddata.kernels.compiler.arrays import Struct
from minddata.kernels.compiler.parts import compact, part
from minddata.kernels.compiler.system import copy_bytes
from minddata.kernels.image import RESIZED, STORED, WARPED, blank_after, source_row, spare_rows, stored_row
from minddata.kernels.resize.linear import resized_row
from minddata.kernels.upright_warp import warped_row


@part
def row_of(image: Struct, y: int, spare: int) -> int:
    """The address of row `y`, with its changes of colour. A row that must be computed is written to `spare`."""
    if image.kind == RESIZED:
        row = resized_row(image, y, spare)
    elif image.kind == WARPED:
        row = warped_row(image, y, spare)
    else:
        row = source_row(image, y, spare)
    return changed_row(image, row, spare) if image.changes else row


@compact
def stored(image: Struct) -> Struct:
    """The same image, with all its rows in memory."""
    if image.kind == STORED and not image.changes:
        return image
    result = blank_after(image, image.height, image.width, image.channels)
    # A crop keeps the line step of the uncropped image, so its rows cannot be computed straight into the result.
    spare = 0 if result.step == image.step else spare_rows(image, 1)
    for y in range(image.height):
        target = stored_row(result, y)
        row = row_of(image, y, spare if spare else target)
        for channel in range(image.channels if row != target else 0):
            copy_bytes(target + channel * result.step, row + channel * image.step, image.width)
    return result


@compact
def as_source(image: Struct) -> Struct:
    """The same image, stored first if `source_row` could not give its final rows."""
    return stored(image) if image.kind >= RESIZED or image.changes else image
