"""TIFF channels that neither OpenCV nor Pillow reads right: alpha, separate planes, any number of bands."""

import math

import numpy as np

from minddata.codecs.containers.tiff import PREMULTIPLIED, SEPARATE_PLANES, STRAIGHT, WHITE_IS_ZERO
from minddata.codecs.containers.tiff_pages import Page, first, opened
from minddata.codecs.containers.tiff_segments import unpacked
from minddata.codecs.conversion import straighten_alpha
from minddata.codecs.header import Header, unsupported
from minddata.codecs.libraries import DecoderError
from minddata.codecs.orientation import make_upright
from minddata.core.errors import BadFileError
from minddata.core.types import Array

MAX_PADDING_BYTES = 512 << 20
"""The parts of tiles that lie outside the image may take three times the image's own size, plus this many bytes."""


def read_bands(data: Array, header: Header) -> Array:
    """Upright pixels of any number of channels, exactly as stored."""
    with opened(data) as pages:
        pixels = _assembled(data, page := next(pages), header)
        if first(page, "PhotometricInterpretation") == WHITE_IS_ZERO:
            pixels[..., 0] = 1 - pixels[..., 0] if pixels.dtype.kind == "f" else ~pixels[..., 0]
        if header.has_alpha and first(page, "ExtraSamples", STRAIGHT) == PREMULTIPLIED:
            pixels = straighten_alpha(pixels, header.colors)
    return make_upright(pixels, header.orientation)


def _assembled(data: Array, page: Page, header: Header) -> Array:
    """The page's pixels. `page.asarray` would take as much memory as a strip claims, and blank any missing strips."""
    if page.dtype is None or page.dtype.kind not in "uif" or page.sampleformat > 3:
        raise unsupported("a TIFF whose samples are neither integers nor real numbers")
    planes, _, height, width, samples = page.shaped
    is_as_probed = (height, width, planes * samples) == (header.height, header.width, header.bands)
    if not is_as_probed or (planes > 1 and page.planarconfig != SEPARATE_PLANES):
        raise DecoderError
    size, stored = height * width * header.bands, math.prod(page.chunks) * math.prod(page.chunked)
    if (stored - 4 * size) * page.dtype.itemsize > MAX_PADDING_BYTES:
        raise BadFileError(f"too large: the TIFF's tiles reach more than {MAX_PADDING_BYTES:,} bytes beyond its image")
    pixels = np.zeros((height, width, header.bands), page.dtype)
    for segment, (band, depth, top, left, _), (_, rows, columns, _) in unpacked(data, page):
        if depth == 0:  # Of a volume, this is the first slice.
            window = pixels[top : top + rows, left : left + columns, band : band + samples]
            window[...] = segment[0, : len(window), : window.shape[1]]
    return pixels
