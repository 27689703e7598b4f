"""Decode only a window of a JPEG, to OpenCV's exact bytes. Importing this module imports Numba."""

from dataclasses import dataclass, field, replace
from functools import cache

import cv2
import numpy as np

from minddata.codecs.containers.jpeg import REDUCTION_FLAGS
from minddata.codecs.orientation import exif_orientation
from minddata.core.types import Array
from minddata.kernels.jpeg import entry, layout

__all__ = ["Jpeg", "open_jpeg", "scan_damage", "warm_up"]

DAMAGE = {
    layout.NO_END: "the JPEG is truncated: it has no end marker",
    layout.ENDS_EARLY: "the JPEG is truncated or corrupt: its data ends before the image does",
    layout.BAD_CODE: "the JPEG is corrupt: its data holds an invalid code",
    layout.BAD_RESTART: "the JPEG is corrupt: its restart markers are out of order",
    layout.LEFT_OVER: "the JPEG is corrupt: its data does not end where the image does",
    layout.ZEROED: "the JPEG is corrupt: a stretch of its data is all zeros",
}


@dataclass(slots=True, eq=False)
class Jpeg:
    """A file that `open_jpeg` accepted. Its size and windows are as stored, before `orientation` is applied."""

    data: Array = field(repr=False)
    height: int
    width: int
    orientation: int
    reduction: int = 1

    def reduced(self, factor: int) -> "Jpeg | None":
        """The file scaled down by 1, 2, 4 or 8, sides rounded up. None if OpenCV would give other pixels."""
        if factor == 1:
            return self
        reduction = self.reduction * factor
        if not _agrees_with_opencv(reduction):
            return None
        return replace(self, height=-(-self.height // factor), width=-(-self.width // factor), reduction=reduction)

    def read(self, top: int, left: int, height: int, width: int) -> Array | None:
        """The window as (height, width, 3) RGB, or None if the file is irregular and OpenCV must judge it."""
        if not (0 <= top < top + height <= self.height and 0 <= left < left + width <= self.width):
            raise ValueError(f"the window {top, left, height, width} is not inside a {self.height}x{self.width} image")
        pixels = np.empty((height, width, 3), np.uint8)
        return pixels if entry.decode(self.data, top, left, pixels, self.reduction) else None


def open_jpeg(data: Array) -> Jpeg | None:
    """Read the headers of a file given as contiguous bytes. None unless the window decoder takes this kind of file."""
    if not _agrees_with_opencv(1):
        return None
    height, width, exif_start, exif_end = entry.probe(data)
    if not height:
        return None
    return Jpeg(data, height, width, exif_orientation(data.data[exif_start:exif_end]) if exif_end else 1)


def scan_damage(data: Array) -> str | None:
    """What is wrong with the scans of a sequential Huffman JPEG. None if nothing is, or for any other kind of file."""
    return DAMAGE.get(entry.check(data))


def warm_up() -> None:
    """Compile or load the kernels and check them against OpenCV now, instead of at first use."""
    for reduction in REDUCTION_FLAGS:
        _agrees_with_opencv(reduction)
    entry.probe.load()
    entry.check.load()


@cache
def _agrees_with_opencv(reduction: int) -> bool:
    """OpenCV can be built with another libjpeg, which rounds or upsamples differently."""
    noise = np.random.default_rng(0).integers(0, 256, (35, 37, 3), np.uint8)
    for image, sampling in (
        (noise[..., 0], cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
        (noise, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
        (noise, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_422),
        (noise, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_420),
        (noise[1:, 1:], cv2.IMWRITE_JPEG_SAMPLING_FACTOR_420),
    ):
        _, data = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, sampling])
        pixels = np.empty((-(-image.shape[0] // reduction), -(-image.shape[1] // reduction), 3), np.uint8)
        expected = cv2.imdecode(data, cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION | REDUCTION_FLAGS[reduction])
        if expected is None or not entry.decode(data, 0, 0, pixels, reduction) or not np.array_equal(pixels, expected):
            return False
    return True
