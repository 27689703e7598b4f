"""A PNG of which the kernels can decode any window, and whose rows ISA-L inflates only as far as they are needed.

Opening a file checks all of it, and leaves a doubtful file to the plain path, so no result depends on the crop. The
check inflates the whole file, unless a seek index remembers that it is sound.
"""

import functools
from typing import Self

import numpy as np
from isal import igzip_lib

from minddata.codecs.conversion import to_picture
from minddata.codecs.header import Header
from minddata.codecs.orientation import exif_orientation
from minddata.codecs.signatures import image_format
from minddata.core.stages import Decoding
from minddata.core.types import Array
from minddata.kernels.calls import GATHER, REMEMBER
from minddata.kernels.compiler.native import address
from minddata.kernels.png.facts import GREY, GREY_ALPHA, PAETH, PALETTE, RGB, RGBA, Facts

SAMPLES = {GREY: 1, RGB: 3, PALETTE: 1, GREY_ALPHA: 2, RGBA: 4}
MODES = {"rgb": tuple(SAMPLES), "index": (GREY, PALETTE), "gray": (GREY,)}
"""The colour types that the kernels decode in each mode."""
ZLIB_HEADER_BYTES, LARGEST_WINDOW = 2, 1 << 15

Colour = tuple[int, int, int]


def is_png(data: Array) -> bool:
    return image_format(data.data) == "png"


class Png:
    def __init__(self, data: Array, facts: Facts, packed: Array, mode: str, background: Colour | None) -> None:
        self.height, self.width, self.background = facts.height, facts.width, background
        self.orientation = exif_orientation(_content(data, facts.exif)) if facts.exif else 1
        self.channels = 3 if mode == "rgb" else 1
        samples = SAMPLES[facts.colour_type]
        self.layout = 1 + -(-facts.width * samples * facts.bits // 8), facts.bits, samples
        """The bytes of an inflated row, the bits of a sample, and the samples of a pixel."""
        self.levels: Array | None = None
        """A lookup table for each channel, if the samples are not the levels."""
        if mode != "index" and facts.colour_type == PALETTE:
            self.levels = _palette(_content(data, facts.palette), _content(data, facts.transparency), background)
        elif mode != "index" and facts.bits < 8:
            self.levels = _greys(facts.bits)
        self._packed, self._inflated = packed.data[: facts.packed_size], b""

    @classmethod
    def opened(cls, data: Array, stage: Decoding, index: Array | None) -> Self | None:
        """None unless the PNG is sound and the kernels support `stage` for it. `index` is a seek index's memory."""
        if stage.mode not in MODES:
            return None
        packed, found = np.empty(len(data), np.uint8), np.empty(len(Facts._fields), np.int64)
        if not GATHER(data, index_address := 0 if index is None else address(index), packed, found):
            return None
        facts = Facts(*found.tolist())
        if facts.colour_type not in MODES[stage.mode] or facts.height * facts.width > stage.max_pixels:
            return None
        png = cls(data, facts, packed, stage.mode, stage.background)
        if facts.is_known:
            return png
        if not png._inflates():
            return None
        if facts.key:
            REMEMBER(index_address, facts.key)
        return png

    @property
    def inflated_bytes(self) -> int:
        return self.height * self.layout[0]

    def rows(self, count: int) -> Array:
        """At least the first `count` inflated rows.

        They are not kept here, since this object lives as long as its run.
        """
        inflated, self._inflated = self._inflated, b""
        if not inflated:
            inflated = igzip_lib.IgzipDecompressor().decompress(
                self._packed[ZLIB_HEADER_BYTES:], count * self.layout[0]
            )
        return np.frombuffer(inflated, np.uint8)

    def _inflates(self) -> bool:
        """Whether the data inflates to exactly the image's rows, with the right checksum and known filters."""
        inflater, size = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_ZLIB), self.inflated_bytes
        # OpenCV refuses a match from beyond the window that the stream declares, and ISA-L does not look.
        if not min(size, LARGEST_WINDOW) <= 256 << (self._packed[0] >> 4) <= LARGEST_WINDOW:
            return False
        try:
            self._inflated = rows = inflater.decompress(self._packed, size + 1)
        except igzip_lib.IsalError:  # type: ignore[misc]  # isal's stubs do not declare this as a class.
            return False
        return len(rows) == size and inflater.eof and not inflater.unused_data and max(rows[:: self.layout[0]]) <= PAETH


def _content(data: Array, start: int) -> bytes:
    """The content of the chunk whose content begins at `start`. A `start` of 0 means no chunk, and gives no bytes."""
    return bytes(data.data[start : start + int.from_bytes(data.data[start - 8 : start - 4])]) if start else b""


@functools.lru_cache(64)
def _palette(colours: bytes, alphas: bytes, background: Colour | None) -> Array:
    """The palette as a (3, 256) lookup table, with alpha blended onto any `background`. Indices beyond it are black."""
    rgb, alpha = np.frombuffer(colours.ljust(768, b"\0"), np.uint8), np.frombuffer(alphas.ljust(256, b"\xff"), np.uint8)
    pixels = np.dstack([rgb.reshape(1, 256, 3), alpha])
    return np.ascontiguousarray(to_picture(pixels, Header("png", 1, 256, has_alpha=True), "rgb", background)[0].T)


@functools.cache
def _greys(bits: int) -> Array:
    return np.tile((np.arange(256) * (255 // (2**bits - 1))).astype(np.uint8), (3, 1))
