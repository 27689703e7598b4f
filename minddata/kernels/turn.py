"""Turns an RGB image upright."""

from minddata.core.types import Array
from minddata.kernels.compiler.parts import part
from minddata.kernels.compiler.vectors import Memory, Vector, loop, vector_code

TILE = 64  # Pixels. Swapped axes read down a column, and a tile's rows of the source stay in the cache.


@vector_code
def _copy_pixels(source: Memory, start: Vector, step: Vector, out: Memory, place: Vector, count: Vector) -> None:
    for x in loop(0, count):
        pixel, target = source + start + x * step, out + place + x * 3
        target.view("u2").store(0, pixel.view("u2")[0])
        target.store(2, pixel[2])


@part
def turn(source: Array, swap_axes: int, flip_rows: int, flip_columns: int, out: Array) -> None:
    height, width, _ = out.shape
    down, across = (3, 3 * height) if swap_axes else (3 * width, 3)
    corner = 0
    if flip_rows:
        corner, down = (height - 1) * down, -down
    if flip_columns:
        corner, across = corner + (width - 1) * across, -across
    tile = TILE if swap_axes else width
    for top in range(0, height, TILE):
        for left in range(0, width, tile):
            for y in range(top, min(top + TILE, height)):
                start = corner + y * down + left * across
                _copy_pixels(source, start, across, out, 3 * (y * width + left), min(tile, width - left))
