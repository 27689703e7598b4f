"""The JPEG decoder as a kernel of its own, for the fuzzer: with bounds checks, all of `execute` compiles slowly."""

import numpy as np

from minddata.codecs.jpeg_damage import scan_damage
from minddata.kernels.compiler.jit import kernel, reads, writes
from minddata.kernels.jpeg.entry import decode_jpeg
from tests.kernels import steps

__all__ = ["open_jpeg", "scan_damage"]


@kernel(data=reads(1), pixels=writes(1))
def decode(data, reduction: int, top: int, left: int, height: int, width: int, pixels):
    return decode_jpeg(data, reduction, (top, left, height, width), pixels)


class Jpeg(steps.Jpeg):
    def read(self, top, left, height, width):
        pixels = np.empty((height, width, 3), np.uint8)
        return pixels if decode(self.data, self.reduction, top, left, height, width, pixels.reshape(-1)) else None


def open_jpeg(data):
    return (jpeg := steps.open_jpeg(data)) and Jpeg(**vars(jpeg))
