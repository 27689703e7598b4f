"""An image file's bytes to pixels: which reader gets which file, and what is checked on the way."""

import contextlib
import functools
import struct
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from minddata.codecs import profiles
from minddata.codecs.containers import bmp, gif, heif, jpeg, jpeg2000, png, pnm, tiff, tiff_bands, tiff_pages, webp
from minddata.codecs.conversion import check_fits_8_bits, to_labels, to_picture
from minddata.codecs.header import Header, corrupt, truncated
from minddata.codecs.jpeg_damage import cut_or_zeroed, scan_damage
from minddata.codecs.libraries import DecoderError, read_palette_indices, read_with_opencv, read_with_pillow, refuse
from minddata.codecs.orientation import inverse_orientation, make_upright, upright_size
from minddata.codecs.png_repacking import repacked
from minddata.codecs.signatures import SIGNATURE_SIZE, image_format, why_no_image
from minddata.core.errors import BadFileError, DataError
from minddata.core.types import Array

MAX_PIXELS = 2**28
MODES = ("rgb", "bgr", "gray", "rgba", "unchanged", "index")

_DECODER_MAX_PIXELS = 2**30
_DECODER_MAX_SIDE = 1_000_000


class _Format(NamedTuple):
    probe: Callable[[Array], Header]
    is_cut: Callable[[Array], bool]  # Whether a file that has failed to decode is truncated.


_FORMATS = {
    "jpeg": _Format(jpeg.probe, jpeg.is_cut),
    "png": _Format(png.probe, png.is_cut),
    "webp": _Format(webp.probe, webp.is_cut),
    "tiff": _Format(tiff.probe, lambda _: False),  # Its probe has refused any cut file.
    "bmp": _Format(bmp.probe, bmp.is_cut),
    "gif": _Format(gif.probe, gif.is_cut),
    "pnm": _Format(pnm.probe, pnm.is_cut),
    "jpeg2000": _Format(jpeg2000.probe, jpeg2000.is_cut),
    "avif": _Format(heif.probe_avif, heif.is_cut),
    "heic": _Format(heif.probe_heic, heif.is_cut),
}

# Every kind of file that does not go straight to OpenCV, with what OpenCV would do to it.
_READERS: dict[tuple[str, str], Callable[[Array, Header], Array]] = {
    ("jpeg", "lossless"): read_with_pillow,  # Refuses grey.
    ("png", "animated"): read_with_pillow,  # Versions disagree on which frame is the first.
    ("png", "keyed grey"): png.read_keyed_grey,  # Drops the transparency.
    ("png", "broken"): refuse,  # First allocates whatever a damaged chunk claims, up to 4 GB.
    ("webp", "animated"): read_with_pillow,  # Decodes every frame.
    ("tiff", "8 bits or fewer"): read_with_pillow,  # Gives black for a damaged strip, without a word.
    ("tiff", "bands"): tiff_bands.read_bands,  # Premultiplies alpha; drops or scrambles bands.
    ("tiff", "deep CMYK"): read_with_pillow,  # Refuses it.
    ("bmp", "not 24-bit"): bmp.read,  # Darkens 16 bits; drops the colours of old palettes.
    ("gif", "ordinary"): read_with_pillow,  # Refuses it in version 4.11.
    ("pnm", "ordinary"): pnm.read,  # Scales some files and not others.
    ("jpeg2000", "unusual"): read_with_pillow,  # Refuses grey with alpha, signed and subsampled channels.
    ("avif", "ordinary"): heif.read_avif,  # Ignores the crop; washes out monochrome.
    ("heic", "ordinary"): heif.read_heic,  # Refuses it.
}
_READ_UPRIGHT = ("tiff", "heic")  # Their readers apply the orientation unasked.


def probe(data: Array) -> Header:
    """The header of the image file in `data`, a contiguous 1-D uint8 array. No pixel is decoded."""
    format = image_format(data.data)
    if format is None:
        raise BadFileError(why_no_image(data[:SIGNATURE_SIZE].tobytes()))
    try:
        header = _FORMATS[format].probe(data)
    except (DecoderError, struct.error):
        raise _failure(data, format) from None
    if header.height < 1 or header.width < 1:
        raise corrupt(format)
    return header


def decode(
    data: Array,
    *,
    mode: str = "rgb",
    apply_orientation: bool = True,
    background: tuple[int, int, int] | None = None,
    max_pixels: int = MAX_PIXELS,
    reduction: int = 1,
    all_pages: bool | None = False,
    to_srgb: bool = False,
    strict: bool | None = None,
    force_8_bits: bool = False,
) -> Array:
    """The first frame of the image file in `data`, as a contiguous array in one of `MODES`.

    A `reduction` of 2, 4 or 8 scales a JPEG while decoding, to ceil(side / reduction). The other options are those of
    `Decode`, but without a `background` alpha is dropped here, as a mask's colours need.
    """
    if mode not in MODES:
        raise ValueError(f"mode must be one of {', '.join(MODES)}, not {mode!r}.")
    header = probe(data)
    _check_size(header, max_pixels)
    try:
        if (header.format, mode) == ("tiff", "unchanged"):
            if all_pages:
                return _read_pages(data, header, apply_orientation, max_pixels)
            if all_pages is None:
                _check_one_page(data)
        try:
            pixels = _read(data, header, mode, reduction)
        except DecoderError:
            if header.format != "png":
                raise
            pixels = _read(repacked(data, header), header, mode, reduction)
        if header.format == "jpeg" and strict is not False:
            _check_scans(data, pixels, is_strict=bool(strict))
        if mode not in ("unchanged", "index") and not force_8_bits:
            check_fits_8_bits(pixels, header)
        pixels = _in_mode(pixels, data, header, mode, background, to_srgb)
        if header.format in _READ_UPRIGHT:
            return make_upright(pixels, 1 if apply_orientation else inverse_orientation(header.orientation))
        return make_upright(pixels, header.orientation if apply_orientation else 1)
    except DecoderError:
        raise _failure(data, header.format) from None
    except (MemoryError, cv2.error) as error:
        if isinstance(error, cv2.error) and error.code != cv2.Error.StsNoMem:
            raise
        raise BadFileError(f"too large: {header.width:,} x {header.height:,} pixels do not fit in memory") from None


def _check_size(header: Header, max_pixels: int) -> None:
    pixels = header.height * header.width * max(1, -(-header.bands // 4))  # Every four bands count as a pixel.
    if pixels > min(max_pixels, _DECODER_MAX_PIXELS) or max(header.height, header.width) > _DECODER_MAX_SIDE:
        bands = f" in {header.bands} bands" if header.bands > 4 else ""
        size = f"{header.width:,} x {header.height:,} pixels{bands}"
        if pixels > max_pixels:
            raise BadFileError(f"too large: the file declares {size}, over the limit of {max_pixels:,} (max_pixels)")
        raise BadFileError(f"too large: the file declares {size}, more than the decoders can read")


def _check_scans(data: Array, pixels: Array, *, is_strict: bool) -> None:
    if damage := cut_or_zeroed(data, pixels, is_strict=is_strict):
        raise BadFileError(f"{damage} (Decode(strict=False) gives what is left of it)")
    if is_strict and (damage := scan_damage(data)):
        raise BadFileError(damage)


def _read(data: Array, header: Header, mode: str, reduction: int) -> Array:
    if header.format == "jpeg" and header.kind == "ordinary":
        return jpeg.read(data, header, reduction)
    if mode == "index" and header.has_palette and header.kind != "broken":
        pixels = (png.read_indices if header.format == "png" else read_palette_indices)(data, header)
    elif mode == "unchanged" and header.format == "avif" and header.bits > 8:
        pixels = heif.read_deep_avif(data, header)
    else:
        pixels = _READERS.get((header.format, header.kind), read_with_opencv)(data, header)
    applied = header.orientation if header.format in _READ_UPRIGHT else 1
    height, width = upright_size(header.height, header.width, applied)
    if pixels.shape[:2] != (height, width):
        raise DecoderError
    if reduction > 1:
        size = (-(-width // reduction), -(-height // reduction))
        return np.atleast_3d(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA))
    return pixels


def _in_mode(
    pixels: Array, data: Array, header: Header, mode: str, background: tuple[int, int, int] | None, to_srgb: bool
) -> Array:
    if mode == "index":
        return pixels[..., 0] if header.has_palette else to_labels(pixels, header)
    if mode == "unchanged":
        is_grey_with_alpha = header.has_alpha and pixels.shape[2] == 2
        return pixels[..., [0, 0, 0, 1]] if is_grey_with_alpha else pixels  # Alpha is always the fourth channel.
    if to_srgb and (transform := profiles.transform_for(data, header)):
        pixels = profiles.in_srgb(transform, data, header, to_picture(pixels, header, "rgba", None))
        header = header._replace(colors=3, white=None)
    return to_picture(pixels, header, mode, background)


def _read_pages(data: Array, header: Header, apply_orientation: bool, max_pixels: int) -> Array:
    directories = tiff_pages.later_pages(data)
    _check_size(header._replace(bands=header.bands * (1 + len(directories))), max_pixels)
    read = functools.partial(decode, mode="unchanged", apply_orientation=apply_orientation, max_pixels=max_pixels)
    pages, content = [read(data)], bytearray(data.data)
    for directory in directories:
        tiff_pages.start_at(content, directory)
        pages.append(read(np.frombuffer(content, np.uint8)))
        first, last = (f"{page.dtype} {page.shape}" for page in (pages[0], pages[-1]))
        if first != last:
            raise DataError(f"all_pages needs pages that are alike, but 1 is {first} and {len(pages)} is {last}")
    return np.concatenate(pages, axis=2)


def _check_one_page(data: Array) -> None:
    with contextlib.suppress(DecoderError, BadFileError):  # Damage further on does the first page no harm.
        if tiff_pages.later_pages(data, 1):
            raise DataError(
                'this TIFF has several pages. Decode(mode="unchanged", all_pages=True) reads them all, as channels, '
                "and all_pages=False reads the first."
            )


def _failure(data: Array, format: str) -> BadFileError:
    return truncated(format) if _FORMATS[format].is_cut(data) else corrupt(format)
