"""The labels in a mask's pixels, also where a lossy format has blurred them or alpha holds them."""

from collections.abc import Sequence

import cv2
import numpy as np

from minddata.codecs.header import Header
from minddata.core.errors import DataError
from minddata.core.types import Array

BLACK_AND_WHITE = (0, 0, 0), (255, 255, 255)
GREY_PATCHES, COLOUR_PATCHES = ((5, 32), (9, 4)), ((5, 48),)
"""Pairs of (side, distance). A square of that side, all further than that distance from both levels, is a third label.

The ripples of a JPEG pass through the level every few pixels, and so leave no such square.
"""

Colour = Sequence[int]


def is_blurred(header: Header) -> bool:
    return header.format == "jpeg" and header.kind != "lossless"


def labels_in(color: Array, alpha: Array | None, header: Header) -> Array | None:
    """The mask's labels as (height, width), or None for a mask that is painted in colours.

    The two labels of a JPEG mask, or of a mask in the alpha channel, come out as 0 and 255.
    """
    if is_blurred(header):
        return _black_or_white(color, "this JPEG mask is not just black and white, and a JPEG blurs other labels")
    if alpha is not None and header.kind != "keyed grey" and not alpha.all():
        if is_flat(color):
            return _black_or_white(alpha, "this mask lies in its alpha channel, which has more than two levels")
        if color[alpha[..., 0] == 0].any():
            raise DataError(
                "this mask's transparent pixels are not black, so its labels may lie in its colours or in its alpha "
                "channel. Save the labels as a grey PNG, or give SegmentationDataset colors={(0, 0, 0): 0, ...}"
            )
    return None if color.shape[2] > 1 and (color != color[..., :1]).any() else color[..., 0]


def is_flat(pixels: Array) -> bool:
    return bool((pixels == pixels[0, 0]).all())


def _black_or_white(pixels: Array, fault: str) -> Array:
    if (is_white := nearer_of_two(pixels, BLACK_AND_WHITE, GREY_PATCHES)) is None:
        raise DataError(f"{fault}. Save the labels as a grey PNG")
    return is_white * np.uint8(255)


def nearer_of_two(
    pixels: Array, colours: Sequence[Colour], patches: Sequence[tuple[int, int]] = COLOUR_PATCHES
) -> Array | None:
    """Whether each uint8 pixel is nearer to the second colour. None if the mask shows signs of a third."""
    first, second = (abs(pixels - np.array(colour[: pixels.shape[2]], np.int16)) for colour in colours)
    is_second: Array = second.sum(2) < first.sum(2)
    distance = np.where(is_second, second.max(2), first.max(2)).astype(np.uint8)
    # All pixels are near one colour, yet they differ, as the labels 0, 1 and 2 do.
    if is_second.min() == is_second.max() and not is_flat(pixels):
        return None
    for side, tolerance in patches:
        least = cv2.erode(distance, np.ones((side, side), np.uint8), borderType=cv2.BORDER_CONSTANT, borderValue=[0])
        if least.max() > tolerance:
            return None
    return is_second
