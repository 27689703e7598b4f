"""TIFF and BigTIFF: the header of the first page."""

from minddata.codecs.containers.tiff_pages import Page, first, numbers, opened
from minddata.codecs.header import Header, corrupt, truncated, unsupported
from minddata.codecs.orientation import TURNS
from minddata.core.types import Array

WHITE_IS_ZERO, BLACK_IS_ZERO, RGB, PALETTE, CMYK, YCBCR, LAB, LOG_LUV = 0, 1, 2, 3, 5, 6, 8, 32845
PREMULTIPLIED, STRAIGHT = 1, 2
UNSIGNED, FLOAT = 1, 3
SEPARATE_PLANES = 2
UNCOMPRESSED, PACKBITS, LERC, LZMA, ZSTD = 1, 32773, 34887, 34925, 50000

_OPENCV_COMPRESSIONS = (UNCOMPRESSED, PACKBITS, 5, 8, 32946)  # LZW, and Deflate under two numbers.
_BAND_COMPRESSIONS = (*_OPENCV_COMPRESSIONS, LZMA, ZSTD, LERC)
_PILLOW_COMPRESSIONS = (*_OPENCV_COMPRESSIONS, LZMA, ZSTD, 2, 3, 4, 6, 7)  # Fax and JPEG too.
_BIG_ENDIAN_BIGTIFF = b"MM\0+"
_CANON_RAW = b"\x10\0\0\0CR\x02\0"
_LARGEST_SPARE_TILE = 2**24


def probe(data: Array) -> Header:
    with opened(data) as pages:
        page = next(pages)
        model, samples = first(page, "PhotometricInterpretation"), first(page, "SamplesPerPixel")
        height, width, bits = first(page, "ImageLength", 0), first(page, "ImageWidth", 0), first(page, "BitsPerSample")
        if "DNGVersion" in page.tags or data[4:12].tobytes() == _CANON_RAW:
            raise unsupported("a camera's raw file (develop it to TIFF or JPEG first)")
        tile = first(page, "TileWidth") * first(page, "TileLength")
        if 0 in (samples, bits, tile) or tile > max(_LARGEST_SPARE_TILE, 4 * height * width):
            raise corrupt("tiff")
        for segment in "Strip", "Tile":
            offsets, sizes = numbers(page, f"{segment}Offsets"), numbers(page, f"{segment}ByteCounts")
            if len(offsets) and len(sizes) and int(offsets[-1]) + int(sizes[-1]) > len(data):
                raise truncated("tiff")
        colors, has_alpha = _channels(page, model, samples)
        orientation = first(page, "Orientation")
        orientation = orientation if orientation in TURNS else 1
        kind = _kind(data, page, model, samples, bits)
    return Header("tiff", height, width, orientation, has_alpha, colors, kind, model == PALETTE, bits, bands=samples)


def _channels(page: Page, model: int, samples: int) -> tuple[int, bool]:
    """A `Header`'s `colors` and `has_alpha`. Unless the file says otherwise, a second or fourth sample is alpha."""
    are_alpha = [extra in (PREMULTIPLIED, STRAIGHT) for extra in numbers(page, "ExtraSamples")]
    if model in (WHITE_IS_ZERO, BLACK_IS_ZERO):
        has_alpha = samples in (2, 4) and (not are_alpha or are_alpha[-1])
        colors = samples - 1 if has_alpha else samples
        return colors if colors in (1, 3) else 0, has_alpha
    if model != RGB or samples <= 3:
        return 3, False
    return 3, are_alpha[0] if are_alpha else samples == 4


def _kind(data: Array, page: Page, model: int, samples: int, bits: int) -> str:
    """A `Header`'s `kind`, which picks the reader. OpenCV gets only the "ordinary" files, which it reads correctly."""
    compression, number = first(page, "Compression"), first(page, "SampleFormat")
    if compression == PACKBITS and first(page, "Predictor") != 1:
        raise unsupported("a TIFF with PackBits compression and a predictor, which its readers disagree on")
    is_planar = samples > 1 and first(page, "PlanarConfiguration") == SEPARATE_PLANES
    is_plain = (model, samples) in ((BLACK_IS_ZERO, 1), (RGB, 3)) and not is_planar
    is_deep = (number == UNSIGNED and 8 < bits <= 16) or (number == FLOAT and bits >= 32)
    if is_plain and is_deep and compression in _OPENCV_COMPRESSIONS:
        return "ordinary"
    if model == LOG_LUV or (model, compression) == (YCBCR, UNCOMPRESSED):
        return "ordinary"
    suits_pillow = is_plain and (number, bits) == (UNSIGNED, 8) and compression != LERC
    if (model, samples, number, bits) == (RGB, 4, UNSIGNED, 8) and compression in (LZMA, ZSTD):
        suits_pillow = first(page, "ExtraSamples", STRAIGHT) == PREMULTIPLIED  # Pillow drops a band that is no alpha.
    suits_pillow &= data[:4].tobytes() != _BIG_ENDIAN_BIGTIFF
    if model <= RGB and compression in _BAND_COMPRESSIONS and bits in (8, 16, 32, 64) and not suits_pillow:
        return "bands"
    if model in (WHITE_IS_ZERO, BLACK_IS_ZERO, RGB, PALETTE, CMYK, YCBCR, LAB) and compression in _PILLOW_COMPRESSIONS:
        if number == UNSIGNED and bits <= 8 and (model > BLACK_IS_ZERO or samples <= 2):
            return "8 bits or fewer"
        if (model, bits, is_planar) == (CMYK, 16, False):
            return "deep CMYK"
    raise unsupported(
        f"a TIFF with {samples} channel(s) of {bits} bits, colour model {model} and compression {compression}"
    )
