"""From the pixels that a file holds to those of a decoding mode."""

import cv2
import numpy as np

from minddata.codecs.header import Header
from minddata.codecs.masks import labels_in
from minddata.core.errors import DataError
from minddata.core.types import Array

WHITE = 255, 255, 255

_NO_DATA = 1e30  # Maps and scans mark missing samples with NaN, infinity or a float near the end of the range.
_LEAST_16_BIT_WHITE = 4096  # Scanners and microscopes store their 10 or 12 bits in 16 without scaling them.
_COLOR_CONVERSIONS = {
    (1, "rgb"): cv2.COLOR_GRAY2RGB,
    (1, "bgr"): cv2.COLOR_GRAY2BGR,
    (1, "rgba"): cv2.COLOR_GRAY2RGBA,
    (3, "bgr"): cv2.COLOR_RGB2BGR,
    (3, "gray"): cv2.COLOR_RGB2GRAY,
    (3, "rgba"): cv2.COLOR_RGB2RGBA,
}


def check_fits_8_bits(pixels: Array, header: Header) -> None:
    """Refuse what `to_picture` would leave with few levels, or scale by the image's own range.

    The file is sound, so the error is no `BadFileError`.
    """
    if pixels.dtype == np.uint8:
        return
    color, _ = _split(pixels, header)
    if pixels.dtype == np.uint16:
        has_own_white = header.white not in (None, 65535) or header.bits in range(9, 16)
        if has_own_white or not 0 < (high := int(color.max())) < _LEAST_16_BIT_WHITE:
            return
        cause = f"its 16-bit values only reach {high:,}, so 8 bits would keep at most 17 levels of them"
    else:
        values, white = _as_floats(color), _usual_white(pixels)
        margin = white / 510  # Half a level is only a rounding error.
        if not ((values < -margin) | (values > white + margin)).any(where=_is_valid(values)):
            return
        cause = f"its {pixels.dtype} values leave 0..{white}, so their scale in 8 bits would differ from image to image"
    raise DataError(
        f'{cause}. Decode(mode="unchanged") keeps them, and Decode(force_8_bits=True) converts them anyway.'
    )


def to_picture(pixels: Array, header: Header, mode: str, background: tuple[int, int, int] | None) -> Array:
    """uint8 pixels in the mode "rgb", "bgr", "gray" or "rgba". The last keeps alpha, whatever the `background`."""
    color, alpha = _split(pixels, header)
    color = _to_uint8(color, header.white)
    if alpha is not None and background is not None and mode != "rgba":
        color, alpha = _blend(color, _to_uint8(alpha, header.white), background), None
    code = _COLOR_CONVERSIONS.get((color.shape[2], mode))
    picture = color if code is None else np.atleast_3d(cv2.cvtColor(color, code))
    if mode == "rgba" and alpha is not None:
        picture[..., 3:] = _to_uint8(alpha, header.white)
    return picture


def stored_labels(pixels: Array, header: Header) -> Array | None:
    """A mask's labels as (H, W), in the file's own dtype. None for a mask that is painted in colours."""
    color, alpha = _split(pixels, header)
    return labels_in(color, None if alpha is None else _to_uint8(alpha, header.white), header)


def to_labels(pixels: Array, header: Header) -> Array:
    """The stored values of a grey mask, as (H, W) uint8."""
    if (labels := stored_labels(pixels, header)) is None:
        raise DataError('mode="index" needs a palette or grey mask, but this is a colour image. Use mode="rgb".')
    if header.bits < 8:
        return labels // np.uint8(255 // (2**header.bits - 1))  # The readers stretch such grey to 0..255.
    if labels.dtype != np.uint8 and not ((labels >= 0) & (labels <= 255) & (labels == np.round(labels))).all():
        raise DataError('mode="index" gives labels of 0 to 255, but this mask holds others. Use mode="unchanged".')
    return labels.astype(np.uint8, copy=False)


def straighten_alpha(pixels: Array, colors: int) -> Array:
    """Undo, in place, the multiplication of the colours by the alpha channel that follows them."""
    alpha = pixels[..., colors : colors + 1]
    ratio = np.divide(pixels[..., :colors], alpha, out=np.zeros_like(pixels[..., :colors], np.float32), where=alpha > 0)
    is_float = pixels.dtype.kind == "f"
    pixels[..., :colors] = ratio if is_float else np.rint(np.minimum(ratio, 1) * np.iinfo(pixels.dtype).max)
    return pixels


def _split(pixels: Array, header: Header) -> tuple[Array, Array | None]:
    channels, colors = pixels.shape[2], header.colors
    if not colors:
        raise DataError(f'its {channels} bands are not a colour image. Decode(mode="unchanged") reads them.')
    if channels <= colors:
        return pixels, None
    alpha = pixels[..., colors : colors + 1] if header.has_alpha else None
    if channels == 4 and colors == 3 and pixels.dtype == np.uint8:
        return cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB), alpha  # Several times faster than copying a slice.
    return pixels[..., :colors], alpha


def _to_uint8(pixels: Array, white: int | None) -> Array:
    if pixels.dtype == np.uint8 and white in (None, 255):
        return pixels
    if pixels.dtype in (np.uint8, np.uint16):
        return np.atleast_3d(cv2.convertScaleAbs(pixels, alpha=255 / (white or 65535)))
    # Other types have no agreed white. Their usual range is widened as far as it takes to clip nothing.
    values = _as_floats(pixels)
    valid = _is_valid(values)
    low = values.min(initial=0, where=valid)
    high = values.max(initial=_usual_white(pixels), where=valid)
    values[~valid] = low
    values -= low
    values *= 255 / (high - low)
    scaled: Array = np.rint(values, out=values).astype(np.uint8)
    return scaled


def _as_floats(pixels: Array) -> Array:
    return pixels.astype(np.float64 if pixels.itemsize > 4 else np.float32)


def _is_valid(values: Array) -> Array:
    return (values > -_NO_DATA) & (values < _NO_DATA)


def _usual_white(pixels: Array) -> int:
    return 1 if pixels.dtype.kind == "f" else 255


def _blend(color: Array, alpha: Array, background: tuple[int, int, int]) -> Array:
    alpha = np.ascontiguousarray(alpha[..., 0])
    if alpha.min() == 255:  # Many files have an alpha channel and do not use it.
        return color
    # Channel by channel, because NumPy is several times slower along an axis of length 3.
    weight, rest = alpha.astype(np.uint16), (255 - alpha).astype(np.uint16)
    planes = [color[..., channel % color.shape[2]] * weight + rest * level for channel, level in enumerate(background)]
    return cv2.merge([((plane + 127) // 255).astype(np.uint8) for plane in planes])
