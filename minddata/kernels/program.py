"""What one compiled call is to do: for one image after another, the steps from its source to the output.

A program is a list of integers. Each step is its number and then its operands, and works on the image that the step
before it left. Arrays are named by their addresses, so whoever writes a program keeps them alive until it has run.
Writing one does not import Numba.
"""

import struct
from collections.abc import Sequence

import numpy as np

from minddata.core.each import Each, any_of, at_least, at_most, pick, truncated
from minddata.core.types import Array
from minddata.kernels.calls import EXECUTE, with_scratch
from minddata.kernels.compiler.native import address

PIXELS, TILED, UNFILTER, DECODE, TRANSPOSE, CROP, RESIZE, RECOLOUR, WARP, PILLOW_WARP, BLUR, PAINT = STEPS = range(12)
"""The steps up to DECODE each begin an image."""
TILES, TILE_WORDS = 4, 6
OPERANDS = 5, 4 + TILES * TILE_WORDS, 10, 7, 3, 4, 11, 2, 14, 12, 5, 13
"""By step, how many operands follow the step's number."""

LINEAR, PILLOW_BILINEAR, PILLOW_BICUBIC, PILLOW_LANCZOS, NEAREST, PILLOW_NEAREST = range(6)
"""The methods to resize, of which some also warp. The number of a Pillow filter is also its radius in pixels."""

BRIGHTNESS, CONTRAST, SATURATION, HUE, SHARPNESS, AUTO_CONTRAST, EQUALIZE = range(7)
BY_PIXEL = BRIGHTNESS, SATURATION, HUE
"""The changes of colour that depend on each pixel alone, so that cropping first gives the same result."""
BY_PILLOW = 8
"""Added to a change of colour, for Pillow's pixels in place of OpenCV's."""

NO_BACKGROUND = -1
"""In place of a colour to blend a PNG's alpha onto: its alpha is dropped."""

SCRATCH = 0
"""In place of an address to paint to: the result is only for the next step."""

Rectangle = tuple[int, int, int, int]
"""Top, left, height and width."""
ArrayLayout = tuple[int, int, int, int, bool]
"""An array's height, width and channels, the bytes of one value, and whether the channels come first."""


class Program:
    """A list of steps, with a method to add each kind. `pixels`, `sheet`, `unfilter` and `decode` begin an image.

    Given `rows`, the steps are repeated that many times, and an operand may be an array with a value for each row.

    >>> image, out = np.uint8([[[1], [2]]]), np.zeros((1, 3), np.uint16)
    >>> table = np.arange(256, dtype=np.uint16) * 100
    >>> program = Program()
    >>> program.pixels(image, (0, 0, 1, 2))
    >>> program.paint((False, True), address(table), 0, address(out), (1, 3, 1, 2, False), (0, 1))
    >>> program.run(), out.tolist()
    ([], [[0, 200, 100]])
    """

    def __init__(self, rows: int | None = None) -> None:
        self._rows = rows
        self._words: list[Each] = []
        self._images = 0

    def pixels(self, image: Array, window: Rectangle) -> None:
        """Begin with a window of a contiguous uint8 (height, width, channels) array, or of a stack of one per row."""
        self._images += 1
        (top, left, height, width), (whole_height, whole_width, channels) = window, image.shape[-3:]
        if any_of((top < 0) | (left < 0) | (top + height > whole_height) | (left + width > whole_width)):
            raise ValueError("the window reaches outside its image.")
        start = (top * whole_width + left) * channels
        if image.ndim > 3:
            start = start + np.arange(len(image)) * image.strides[0]
        self._words += PIXELS, address(image) + start, whole_width * channels, height, width, channels

    def sheet(self, tiles: Sequence[tuple[Array, int, int]], fill: bytes, window: Rectangle) -> None:
        """Begin with a window of a plane of colour `fill` with `TILES` images on it, each as (pixels, top, left)."""
        self._images += 1
        (top, left, height, width), channels = window, len(fill)
        self._words += TILED, height, width, channels, int.from_bytes(fill, "little")
        for pixels, y, x in tiles:
            y, x, stride = y - top, x - left, pixels.shape[1] * channels
            rows, columns = min(y + len(pixels), height) - max(y, 0), min(x + pixels.shape[1], width) - max(x, 0)
            start = address(pixels) + max(-y, 0) * stride + max(-x, 0) * channels
            self._words += start, stride, max(y, 0), max(x, 0), rows if columns > 0 else 0, columns

    def decode(self, file: int, size: int, reduction: int, window: Rectangle) -> None:
        """Begin with an RGB window of the JPEG at address `file`, after it is reduced by 1, 2, 4 or 8.

        The decoder may decline the file, which `run` then reports.
        """
        self._images += 1
        self._words += DECODE, file, size, reduction, *window

    def unfilter(
        self, rows: Array, layout: tuple[int, int, int], channels: int, background: bytes | None, window: Rectangle
    ) -> None:
        """Begin with a window of a PNG, from its inflated rows.

        `layout` has a row's bytes, a sample's bits and a pixel's samples. A grey level or a palette's index is repeated
        in all `channels`. Alpha is blended onto the RGB `background`.
        """
        self._images += 1
        (top, left, height, width), (row_bytes, bits, samples) = window, layout
        if (
            min(top, left) < 0
            or (top + height) * row_bytes > len(rows)
            or (left + width) * samples * bits > 8 * row_bytes - 8
        ):
            raise ValueError("the window reaches outside its image.")
        colour = NO_BACKGROUND if background is None else int.from_bytes(background, "little")
        self._words += UNFILTER, address(rows), *layout, channels, colour, *window

    def transpose(self, flip_rows: Each, flip_columns: Each, is_wanted: Each = True) -> None:
        """Swap the axes, and then flip. An image for which it is not wanted stays as it is."""
        self._words += TRANSPOSE, flip_rows, flip_columns, is_wanted

    def crop(self, window: Rectangle) -> None:
        self._words += CROP, *window

    def resize(
        self, method: int, corner: tuple[int, int], old: tuple[int, int], new: tuple[int, int], window: Rectangle
    ) -> None:
        """Resize an image from the `old` size to the `new` one, and compute only a window of the result.

        The previous step need give only a part of the old image, which starts at `corner`. That part must cover the
        window's `source_span` on both axes, and may reach past the image on any side. Channels are resized separately,
        as Pillow does for RGB but not for RGBA.
        """
        self._words += RESIZE, method, *corner, *old, *new, *window

    def recolour(self, change: Each, amount: Each) -> None:
        """Change the colours of an RGB image. The amount is a factor, or for the hue a share of a full turn."""
        self._words += RECOLOUR, change, _bits(amount)

    def warp(
        self, method: int, matrix: Sequence[float], fill: bytes, corner: tuple[int, int], window: Rectangle
    ) -> None:
        """Compute a window of an affine warp, by LINEAR or NEAREST. Pixel (x, y) is read at `matrix` times (x, y, 1).

        `matrix` is 2 x 3. The previous step's image lies at `corner` in the source's coordinates, and is surrounded by
        `fill`, which has a level for each of at most four channels.
        """
        self._words += WARP, *map(_bits, matrix), method, int.from_bytes(fill, "little"), *corner, *window

    def pillow_warp(self, method: int, matrix: Sequence[float], fill: bytes, window: Rectangle) -> None:
        """Like `warp`, by PILLOW_NEAREST, PILLOW_BILINEAR or PILLOW_BICUBIC. The first pixel's middle is (0.5, 0.5)."""
        self._words += PILLOW_WARP, *map(_bits, matrix), method, int.from_bytes(fill, "little"), *window

    def blur(self, across: Array, down: Array, rounds_half_up: bool) -> None:
        """Blur with the weights of a `Blurring`. Their radii must be less than the image's width and height."""
        self._words += BLUR, address(across), len(across) // 2, address(down), len(down) // 2, rounds_half_up

    def paint(
        self,
        flips: tuple[bool, bool],
        table: int,
        fill: int,
        out: int,
        layout: ArrayLayout,
        corner: tuple[int, int] = (0, 0),
        streams: bool = False,
    ) -> None:
        """Write the image, with its rows and columns flipped as asked, through a lookup table into `out` at `corner`.

        `table`, `fill` and `out` are addresses. `table` has 256 values for each channel of `out`, or is 0 to keep the
        levels. Channel c is ``table[c, image[..., c]]``, or ``table[c, 0]`` where the image has no such channel. `fill`
        has one value for each channel to write around the image, or is 0 to leave the rest alone. With `streams`, the
        stores bypass the processor's caches.
        """
        self._words += PAINT, *flips, table, fill, out, *layout, *corner, streams

    def extend(self, steps: "Program") -> None:
        """Append another program's steps."""
        self._words += steps._words
        self._images += steps._images

    def run(self, seek_index: Array | None = None, nanoseconds: Array | None = None) -> list[int]:
        """Run the program without the interpreter lock. Returns the numbers of the images that were declined.

        Given `nanoseconds`, each step is finished before the next, and its time is added there under its step number.
        """
        if self._rows is None:
            words = np.frombuffer(struct.pack(f"{len(self._words)}q", *self._words), np.int64)
        else:
            words = np.empty(self._rows * len(self._words), np.int64)
            for place, word in enumerate(self._words):  # NumPy lets go of the interpreter lock for larger arrays.
                words[place :: len(self._words)] = word
        declined = np.empty(self._images * (self._rows or 1), np.int64)
        index = 0 if seek_index is None else address(seek_index)
        with_scratch(EXECUTE, words, index, declined, declined[:0] if nanoseconds is None else nanoseconds)
        return [number for number, is_declined in enumerate(declined.tolist()) if is_declined]


def _bits(number: Each) -> Each:
    """The bits of a float64 as an integer, because a program holds only integers."""
    return number.view(np.int64) if type(number) is np.ndarray else struct.unpack("q", struct.pack("d", number))[0]


def source_span(method: int, size: Each, resized_size: Each, start: Each, count: Each) -> tuple[Each, Each]:
    """The first source pixel, and their number, that `count` output pixels from `start` need on one axis.

    >>> source_span(LINEAR, 4, 8, 3, 2)
    (1, 2)
    """
    scale = size / resized_size
    reach = 1 + scale / 2 if method >= NEAREST else method * at_least(1, scale) if method else 1
    reach += size * 2e-7  # OpenCV and Pillow round positions and sizes to float32.
    first = at_least(0, truncated((start + 0.5) * scale - reach + 0.5))
    end = at_most(size, truncated((start + count - 0.5) * scale + reach + 0.5))
    return pick(size == resized_size, start, first), pick(size == resized_size, count, end - first)
