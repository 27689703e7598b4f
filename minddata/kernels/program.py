"""What one compiled call is to do: for one image after another, the steps from its source to its place.

A program is a list of integers. Each step is its number and then its operands, and works on the image that the step
before it left. Arrays are named by their addresses, so whoever writes a program keeps them alive until it has run.
Writing one does not import Numba.
"""

import struct
import threading

import numpy as np

from minddata.core.each import Each, at_least, at_most, pick, truncated
from minddata.core.types import Array

PIXELS, DECODE, TURN, RESIZE, PAINT = STEPS = range(5)
OPERANDS = 4, 8, 4, 12, 16
"""How many follow each step's number."""

LINEAR, PILLOW_BILINEAR, PILLOW_BICUBIC, PILLOW_LANCZOS = range(4)
"""The ways to resize. Each of Pillow's filters has the number of pixels that it reaches to either side."""

SCRATCH = 0
"""In place of an address to write to: the result is only for the next step."""
SCRATCH_BYTES = 4 << 20
"""What each thread keeps for a step's input, and again for its result. A larger image gets memory of its own."""
SPILL_BYTES = 1024

Rectangle = tuple[int, int, int, int]
"""Top, left, height and width."""
Layout = tuple[int, int, int, int, bool]
"""An array's height, width and channels, the bytes of one value, and whether the channels come first."""


class Program:
    """`pixels` and `decode` each begin an image. With `rows` it runs that many times, and any operand may be an array.

    >>> image, out = np.uint8([[[1], [2]]]), np.zeros((1, 3), np.uint16)
    >>> table = np.arange(256, dtype=np.uint16) * 100
    >>> program = Program()
    >>> program.pixels(image)
    >>> program.paint((0, 0, 1, 2), False, True, address(table), 0, address(out), (1, 3, 1, 2, False), 0, 1)
    >>> program.run(), out.tolist()
    ([], [[0, 200, 100]])
    """

    def __init__(self, rows: int | None = None) -> None:
        self._rows = rows
        self.nanoseconds = np.zeros(len(STEPS), np.int64)
        """What each kind of step took."""
        self._words: list[Each] = []
        self._images = 0

    def pixels(self, image: Array) -> None:
        """A contiguous (height, width, channels) array of uint8, or a stack of them with one for each row."""
        self._images += 1
        offset = np.arange(len(image)) * image.strides[0] if image.ndim > 3 else 0
        self._words += PIXELS, address(image) + offset, *image.shape[-3:]

    def decode(self, file: int, size: int, reduction: int, window: Rectangle, out: int) -> None:
        """A window, in RGB, of the JPEG after it is reduced by 1, 2, 4 or 8. An irregular file is declined."""
        self._images += 1
        self._words += DECODE, file, size, reduction, *window, out

    def turn(self, swap_axes: bool, flip_rows: bool, flip_columns: bool, out: int) -> None:
        """In this order, on RGB."""
        self._words += TURN, swap_axes, flip_rows, flip_columns, out

    def resize(
        self,
        method: int,
        corner: tuple[int, int],
        old: tuple[int, int],
        new: tuple[int, int],
        window: Rectangle,
        out: int,
    ) -> None:
        """A window of what an image of the `old` size comes to at the `new` one.

        The step before it gives that image from `corner` on. It must cover the window's `source_span` on both axes, and
        may reach past the image on any side. Its 1 to 4 channels are resized apart: as in Pillow's RGB, not its RGBA.
        """
        self._words += RESIZE, method, *corner, *old, *new, *window, out

    def paint(
        self,
        window: Rectangle,
        flip_rows: bool,
        flip_columns: bool,
        table: int,
        fill: int,
        out: int,
        layout: Layout,
        top: int,
        left: int,
    ) -> None:
        """Write a window, flipped as asked, through a lookup table into `out` at (top, left), and `fill` around it.

        For each channel of `out`, `table` has 256 values and `fill` has one, or is 0 to leave the rest alone. Channel c
        is ``table[c, image[..., c]]``, or ``table[c, 0]`` where the image has no such channel.
        """
        self._words += PAINT, *window, flip_rows, flip_columns, table, fill, out, *layout, top, left

    def run(self) -> list[int]:
        """Run it without the interpreter lock. Returns the numbers of the images that were declined."""
        from minddata.kernels.execute import execute

        if self._rows is None:
            words = np.frombuffer(struct.pack(f"{len(self._words)}q", *self._words), np.int64)
        else:
            words = np.empty(self._rows * len(self._words), np.int64)
            for place, word in enumerate(self._words):  # NumPy lets go of the interpreter lock for larger arrays.
                words[place :: len(self._words)] = word
        declined = np.empty(self._images * (self._rows or 1), np.int64)
        numbers: list[int] = declined[: execute(words, _thread.scratch, declined, self.nanoseconds)].tolist()
        return numbers


class _Thread(threading.local):
    def __init__(self) -> None:
        self.scratch = np.empty((2, SCRATCH_BYTES), np.uint8)


_thread = _Thread()


def address(array: Array) -> int:
    return array.ctypes.data


def result_array(height: int, width: int, channels: int) -> Array:
    """An array for `decode`, `turn` or `resize` to write to, with the room behind it that vector stores spill into."""
    memory = np.empty((height + 1) * width * channels + SPILL_BYTES, np.uint8)
    return memory[: height * width * channels].reshape(height, width, channels)


def source_span(method: int, size: Each, resized_size: Each, start: Each, count: Each) -> tuple[Each, Each]:
    """The first source pixel, and their number, that `count` output pixels from `start` need on one axis.

    >>> source_span(LINEAR, 4, 8, 3, 2)
    (1, 2)
    """
    scale = size / resized_size
    reach = method * at_least(1, scale) if method else 1
    reach += size * 2e-7  # OpenCV and Pillow round positions and sizes to float32.
    first = at_least(0, truncated((start + 0.5) * scale - reach + 0.5))
    end = at_most(size, truncated((start + count - 0.5) * scale + reach + 0.5))
    return pick(size == resized_size, start, first), pick(size == resized_size, count, end - first)
