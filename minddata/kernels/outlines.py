"""Draws objects' masks from their edges, with exactly the results of `transforms/annotations/tracing.py`.

Going down a column, a mask switches on or off wherever the outline crosses the column's middle. Such a crossing is a
*turn*, and the pixels between two turns are a *run*.
"""

import numpy as np

from minddata.core.types import Array
from minddata.kernels.compiler.arrays import uint8_at
from minddata.kernels.compiler.jit import integers, kernel, writes
from minddata.kernels.compiler.parts import inlined
from minddata.kernels.compiler.system import set_bytes, start_of

LIST = integers(1, readonly=True)


@inlined
def _aside_after(aside: int, slope: float, steps: int) -> int:
    return int(aside + slope * steps + 0.5)


@kernel(ends=integers(3), owners=LIST, first=LIST, counts=LIST, out=integers(1))
def turns(
    ends: Array, owners: Array, first: Array, counts: Array, fine: int, height: int, width: int, out: Array
) -> int:
    """Write every edge's turns to `out`, as flat indexes into (object, column, height + 1). Returns their count.

    Edge i belongs to object `owners[i]`, and crosses `counts[i]` columns from `first[i]` on. Its two (x, y) `ends` are
    on a grid with `fine` steps to a pixel. As in pycocotools, an edge is traced `along` its longer axis, and `aside` is
    the coordinate on the other axis.
    """
    done = 0
    for edge in range(len(ends)):
        reach_x, reach_y = abs(ends[edge, 1, 0] - ends[edge, 0, 0]), abs(ends[edge, 1, 1] - ends[edge, 0, 1])
        is_steep = int(reach_x < reach_y)
        low = int(ends[edge, 0, is_steep] > ends[edge, 1, is_steep])
        along, aside = ends[edge, low, is_steep], ends[edge, low, 1 - is_steep]
        slope = (ends[edge, 1 - low, 1 - is_steep] - aside) / max(reach_x, reach_y, 1)
        for column in range(first[edge], first[edge] + counts[edge]):
            x = column * fine + fine // 2
            if is_steep:
                near = int(np.rint((x + 0.5 - aside) / slope))
                y = along + near - ((_aside_after(aside, slope, near) > x) == (slope > 0))
            else:
                y = min(_aside_after(aside, slope, x - along), _aside_after(aside, slope, x + 1 - along))
            out[done] = (owners[edge] * width + column) * (height + 1) + min(max((y + fine // 2) // fine, 0), height)
            done += 1
    return done


@kernel(owners=LIST, columns=LIST, tops=LIST, bottoms=LIST, masks=writes(3))
def draw(owners: Array, columns: Array, tops: Array, bottoms: Array, masks: Array) -> int:
    """Draw each object's runs into its mask. The runs must be sorted by owner and then by column.

    Only the two ends of each run are marked. XORing each row with the row above then fills the runs, in memory order.
    """
    (count, height, width), run = masks.shape, 0
    for number in range(count):
        start = start_of(masks) + number * height * width
        set_bytes(start, 0, height * width)
        left, top, right, bottom = width, height, 0, 0
        while run < len(owners) and owners[run] == number:
            for row in tops[run], bottoms[run]:
                if row < height:
                    masks[number, row, columns[run]] ^= 1
            left, right = min(left, columns[run]), columns[run] + 1
            top, bottom = min(top, tops[run]), max(bottom, bottoms[run])
            run += 1
        for row in range(top + 1, min(bottom + 1, height)):
            line = start + row * width + left
            above, own = uint8_at(line - width, right - left), uint8_at(line, right - left)
            for x in range(right - left):
                own[x] ^= above[x]
    return 0
