"""From a file's bytes to pixels."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Annotated, Any, Literal

import numpy as np

from minddata import codecs
from minddata.codecs.conversion import WHITE
from minddata.codecs.profiles import transform_for
from minddata.core.arguments import Count, integer, sequence
from minddata.core.errors import DataError
from minddata.core.random import RandomStream
from minddata.core.spec import PIL_MODES, TensorSpec
from minddata.core.stages import Decoding, Picture
from minddata.core.tensor import spec_of
from minddata.core.transform import Transform
from minddata.core.types import Array, Values

CHANNELS = {"rgb": 3, "bgr": 3, "gray": 1, "rgba": 4}


class Unpacked(np.ndarray[Any, np.dtype[Any]]):
    """An already decoded array in the place of a file's bytes, such as a `.npy` member of a tar shard."""


def _auto_or_colour(value: Any) -> Any:
    return value if isinstance(value, str) and value == "auto" else sequence(integer(0, 255), 3)(value)


class Decode(Transform):
    """Turn an image file's bytes into upright (height, width, 3) uint8 RGB, whatever its format.

    `mode` asks for other channels, "unchanged" for the full depth, "index" for a palette mask's labels.
    Transparency is blended onto white, or onto the colour `background`. With None, alpha is dropped.
    A JPEG that was cut off is refused, unless `strict=False`. docs/decoding.md describes every keyword.

    >>> Decode()(b"P6 2 1 255 abcdef").tolist()
    [[[97, 98, 99], [100, 101, 102]]]
    """

    to_pil: bool = False
    _: KW_ONLY
    mode: Literal["rgb", "bgr", "gray", "rgba", "unchanged", "index"] = "rgb"
    apply_orientation: bool = True
    background: Annotated[Sequence[int] | Literal["auto"], _auto_or_colour] | None = "auto"
    max_pixels: Count = codecs.MAX_PIXELS
    strict: bool | None = None
    draft: bool = False
    all_pages: bool | None = None
    to_srgb: bool = False
    force_8_bits: bool = False

    def _check(self) -> None:
        if self.to_pil and self.mode in ("bgr", "unchanged"):
            raise ValueError(f'a PIL image has no mode "{self.mode}": leave out to_pil')
        if self._names_background() and self.mode in ("rgba", "unchanged", "index"):
            raise ValueError(f'background blends transparency away, which mode "{self.mode}" does not do')
        if self.to_srgb and self.mode in ("unchanged", "index"):
            raise ValueError(f'to_srgb changes the stored values, which mode "{self.mode}" keeps')
        if self.all_pages and self.mode != "unchanged":
            raise ValueError('all_pages gives any number of channels, so it needs mode="unchanged"')

    def _names_background(self) -> bool:
        return self.background not in ("auto", None)

    def compute(self, x: Array) -> Array:
        return self._decode(x, 1)

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        if x.dtype not in (np.uint8, np.int8) or len(x.shape or ()) != 1:
            raise ValueError(f"needs a file's bytes, but got {x} ({_likely_slip(x)})")
        if self.mode == "unchanged":
            return TensorSpec(None, (None, None, None), layout="HWC")
        channels = CHANNELS.get(self.mode, 1)
        flat = self.mode == "index" or (self.to_pil and channels == 1)
        shape = (None, None) if flat else (None, None, channels)
        return TensorSpec("uint8", shape, layout="HWC", pil=PIL_MODES[channels] if self.to_pil else None)

    def _apply(self, values: Values, rng: RandomStream) -> Values:
        if len(values) != 1 or type(values[0]) is not Unpacked:
            return super()._apply(values, rng)
        array = np.asarray(values[0])
        if self.mode == "unchanged" or (self.mode == "rgb" and not (self.to_pil or self._names_background())):
            return (array,)
        if not is_picture(array):
            cause = f"this array is {spec_of(array)}, which is no picture that it could convert. Use the default mode"
            raise DataError(cause, op="Decode")
        return super()._apply((codecs.encode_png(array, 0),), rng)

    def _stage(self, x: Picture, reduction: int = 1) -> Decoding:
        return Decoding(
            self.mode == "rgb" and not self.strict,
            reduction,
            self.apply_orientation,
            self.max_pixels,
            PIL_MODES[CHANNELS.get(self.mode, 1)] if self.to_pil else None,
            _has_profile if self.to_srgb else None,
            self.mode,
            self._background_colour(),
        )

    def _background_colour(self) -> tuple[int, int, int] | None:
        return WHITE if self.background == "auto" else self.background  # type: ignore[return-value]

    def _decode(self, data: Array, reduction: int) -> Array:
        data = np.ascontiguousarray(data).view(np.uint8)
        pixels = codecs.decode(
            data,
            mode=self.mode,
            apply_orientation=self.apply_orientation,
            background=self._background_colour(),
            max_pixels=self.max_pixels,
            reduction=reduction,
            all_pages=self.all_pages,
            to_srgb=self.to_srgb,
            strict=self.strict,
            force_8_bits=self.force_8_bits,
        )
        return pixels[..., 0] if self.to_pil and self.mode == "gray" else pixels


def _has_profile(file: Array) -> bool:
    return len(file) > 0 and transform_for(file, codecs.probe(file)) is not None


def is_picture(array: Array) -> bool:
    """Whether a PNG can hold the array."""
    return (
        array.dtype in (np.uint8, np.uint16)
        and array.ndim >= 2
        and array.shape[2:] in ((), (1,), (3,), (4,))
        and spec_of(array).layout != "CHW"
    )


def _likely_slip(x: TensorSpec) -> str:
    rank = len(x.shape or ())
    if x.dtype is not None and x.dtype.kind == "U":
        return "for a path, use vision.read_file or Recipe.predict"
    if rank < 2:
        return "is this the image's column? Name that one in input_columns"
    if rank == 2 and x.dtype == np.uint8 and x.layout is None:
        return "Decode goes before batch. Or is the image decoded already?"
    return "is the image decoded already?"
