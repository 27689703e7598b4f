"""Changes of colour that depend on each pixel alone. They are queued on the image, and applied as each row is read."""

import numpy as np

from minddata.kernels.colour.blend import blend_row
from minddata.kernels.colour.hue import turn_row
from minddata.kernels.compiler.arrays import Struct, records_of
from minddata.kernels.compiler.parts import compact, part
from minddata.kernels.image import memory_beside
from minddata.kernels.lookup import PREPARED_BYTES, look_up

BLEND, TURN, LOOK_UP = range(3)
CHANGE = np.dtype(
    [
        ("next", "i8"),
        ("kind", "i8"),
        ("value", "i8"),  # By kind: the level to blend with, the shift of hue, or the address of three lookup tables.
        ("factor_bits", "i8"),
        ("by_pillow", "i8"),
    ]
)
CHANGE_BYTES = CHANGE.itemsize
change_at = records_of(CHANGE)


@compact
def add_change(image: Struct, kind: int, value: int, factor_bits: int, by_pillow: int) -> Struct:
    address = memory_beside(image, CHANGE_BYTES)
    change = change_at(address)
    change.next, change.kind, change.value = 0, kind, value
    change.factor_bits, change.by_pillow = factor_bits, by_pillow
    if image.changes:
        last = change_at(image.changes)
        while last.next:
            last = change_at(last.next)
        last.next = address
    else:
        image.changes = address
    return image


@part
def changed_row(image: Struct, row: int, out: int) -> int:
    address, step = image.changes, image.step
    while address:
        change = change_at(address)
        if change.kind == BLEND:
            blend_row(row, step, image.width, change.value, change.factor_bits, change.by_pillow, out)
        elif change.kind == TURN:
            turn_row(row, step, image.width, change.value, change.by_pillow, out)
        else:
            for channel in range(3):
                table = change.value + channel * PREPARED_BYTES
                look_up(table, 1, row + channel * step, image.width, out + channel * step)
        address, row = change.next, out
    return out
