"""See `Program.recolour`. The image is stored only for a change that needs its mean, its levels or its neighbours."""

import numpy as np

from minddata.kernels.colour.blend import OWN_GREY, sum_grey
from minddata.kernels.colour.changes import BLEND, LOOK_UP, TURN, add_change
from minddata.kernels.colour.sharpen import sharpen
from minddata.kernels.colour.tone import equalize, stretch
from minddata.kernels.compiler.arrays import Struct, uint8_at
from minddata.kernels.compiler.parts import compact, part, raising
from minddata.kernels.compiler.system import start_of
from minddata.kernels.image import memory_beside, stored_row
from minddata.kernels.lookup import LEVELS, PREPARED_BYTES, prepare
from minddata.kernels.program import BRIGHTNESS, BY_PILLOW, CONTRAST, EQUALIZE, HUE, SATURATION, SHARPNESS
from minddata.kernels.rows import stored

MAX_FACTOR = float(2**30 // 255)  # Keeps a blend within int32. Any factor over 255 saturates the same pixels anyway.


@part
def _mean_grey(image: Struct, by_pillow: int) -> int:
    total, count = 0, image.height * image.width
    for y in range(image.height):
        total += sum_grey(stored_row(image, y), image.step, image.width, by_pillow)
    return int(total / count + 0.5) if by_pillow else int(np.rint(total * (1 / count)))


@compact
def _with_tables(image: Struct, change: int, by_pillow: int) -> Struct:
    table, prepared = uint8_at(memory_beside(image, LEVELS), LEVELS), memory_beside(image, 3 * PREPARED_BYTES)
    for channel in range(3):
        if change == EQUALIZE:
            equalize(image, channel, by_pillow, table)
        else:
            stretch(image, channel, by_pillow, table)
        prepare(start_of(table), 1, prepared + channel * PREPARED_BYTES)
    return add_change(image, LOOK_UP, prepared, 0, 0)


@raising
def recolour(image: Struct, method: int, amount: float) -> Struct:
    if image.channels != 3:
        raise ValueError("recolour: the image must be RGB.")
    by_pillow, change = divmod(method, BY_PILLOW)
    factor_bits = int(np.float64(min(amount, MAX_FACTOR)).view(np.int64))
    if change == BRIGHTNESS or change == SATURATION:  # noqa: SIM109
        return add_change(image, BLEND, 0 if change == BRIGHTNESS else OWN_GREY, factor_bits, by_pillow)
    if change == HUE:
        return add_change(image, TURN, int(amount * 255), 0, by_pillow)
    image = stored(image)
    if change == CONTRAST:
        return add_change(image, BLEND, _mean_grey(image, by_pillow), factor_bits, by_pillow)
    return sharpen(image, factor_bits, by_pillow) if change == SHARPNESS else _with_tables(image, change, by_pillow)
