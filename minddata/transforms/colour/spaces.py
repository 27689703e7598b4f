"""Convert between colour spaces and channel orders."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any

import cv2
import numpy as np

from minddata.core.arguments import integer, one_of
from minddata.core.image_op import ImageTransform
from minddata.core.spec import PIL_MODES, TensorSpec
from minddata.core.stages import ChannelOrder, Picture, Stage, in_place
from minddata.core.tensor import spec_of, to_pil
from minddata.core.transform import Specs, Transform
from minddata.core.types import Array, Values
from minddata.core.value_range import between
from minddata.transforms.colour.base import check_dtype, check_pil_mode, for_opencv, grey
from minddata.transforms.enums import ConvertMode
from minddata.transforms.specs import brightness_values, in_layout


class _ChannelOp(ImageTransform, register=False):
    """An op whose one-channel result is 2-D, unless the image is channels-first or one of a batch."""

    def _results(self, compute: Callable[..., Any], values: Values, specs: Specs) -> Values:
        return (super()._results(compute, values, specs)[0].reshape(self.output_spec(*specs).shape),)  # type: ignore[arg-type]

    def _with_channels(self, x: TensorSpec, channels: int) -> TensorSpec:
        if x.value_range and len(x.value_range.white) > 1:  # Convert each channel's black and white as the pixels are.
            ends = x.value_range.for_channels(x.channels)
            if len(ends.white) > 1:
                moved = between(*type(self)._compute(self, np.array([ends[:2]], np.float32)).reshape(2, -1).tolist())
                ends = (moved or ends.for_channels(None))._replace(kind=ends.kind)
            x = x.with_range(ends)
        if channels == 1 and len(x.shape or ()) == 3 and x.layout != "CHW":
            pil = x.pil and (PIL_MODES[1] if x.channels != 1 else x.pil)
            return replace(x, shape=(x.height, x.width), pil=pil)
        if x.pil and channels > 1 and x.dtype != np.uint8:
            raise ValueError(f"a PIL image cannot have {channels} channels of {x.dtype}. Put ToNumpy first")
        return x.with_channels(channels)


class Grayscale(_ChannelOp):
    """Turn RGB into grey, 0.299 R + 0.587 G + 0.114 B: a 2-D image, or one with three equal channels.

    >>> Grayscale()(np.uint8([[[255, 0, 0], [0, 255, 0]]])).tolist()
    [[76, 150]]
    """

    num_output_channels: Annotated[int, lambda value: one_of((1, 3))(integer()(value))] = 1

    _stage = in_place

    def compute(self, x: Array) -> Array:
        if spec_of(x).pil and x.itemsize == 1:
            plane = np.asarray(to_pil(x).convert("L"))
        else:
            plane = grey(for_opencv(x)).astype(x.dtype, copy=False)
        return np.dstack([plane] * self.num_output_channels)

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        if x.pil and x.dtype in (np.uint8, np.bool_):  # Pillow converts every mode, palettes and CMYK too.
            x = replace(x.with_channels(3), dtype=np.dtype(np.uint8), pil=PIL_MODES[3], value_range=None)
        if x.channels not in (None, 1, 3):
            raise ValueError(f"needs a grey or RGB image, but {x} has {x.channels} channels")
        check_dtype(brightness_values(x))
        return self._with_channels(x, self.num_output_channels)


class ConvertColor(_ChannelOp):
    """Swap red and blue, add or drop alpha, or go to or from grey, as `cv2.cvtColor` does.

    >>> ConvertColor(ConvertMode.COLOR_RGB2BGRA)(np.uint8([[[1, 2, 3]]])).tolist()
    [[[3, 2, 1, 255]]]
    """

    convert_mode: ConvertMode

    def _stage(self, x: Picture) -> Stage:
        return ChannelOrder((2, 1, 0)) if self.convert_mode == ConvertMode.COLOR_BGR2RGB else Stage()

    def compute(self, x: Array) -> Array:
        result = cv2.cvtColor(for_opencv(x), self.convert_mode).astype(x.dtype, copy=False)
        ends = spec_of(x).value_range
        if result.shape[2:] == (4,) and x.shape[2] < 4 and ends and ends.white:
            result[..., 3] = ends.high  # Make a new alpha opaque in the image's own range. OpenCV goes by the dtype.
        return result

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        source, target = self.convert_mode.name.removeprefix("COLOR_").split("2")
        if x.channels not in ((None, 1) if source == "GRAY" else (None, 3, 4)):
            needed = "1 channel" if source == "GRAY" else "3 or 4 channels"
            raise ValueError(f"this conversion needs {needed}, but {x} has {x.channels}")
        check_pil_mode(brightness_values(x))
        check_dtype(x)
        return self._with_channels(x, 1 if target == "GRAY" else len(target))


class _HsvOp(Transform, register=False):
    is_hwc: bool = False

    def _convert(self, first: Array, second: Array, third: Array) -> list[Array]:
        raise NotImplementedError

    _stage = in_place

    def compute(self, x: Array) -> Array:
        axis, dtype = -1 if self.is_hwc else -3, self.output_spec(spec_of(x)).dtype
        planes = np.moveaxis(np.asarray(x), axis, 0).astype(np.result_type(dtype, np.float32), order="C")
        return np.stack(self._convert(*planes), axis).astype(dtype, copy=False)

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        x = in_layout(brightness_values(x), self.is_hwc)
        if x.channels not in (None, 3):
            raise ValueError(f"needs 3 channels, but {x} has {x.channels} with is_hwc={self.is_hwc}")
        return x.with_dtype(x.dtype if x.dtype is not None and x.dtype.kind == "f" else "float64")


class RgbToHsv(_HsvOp):
    """Turn RGB into hue and saturation, both 0 to 1, and value. The image is channels-first unless `is_hwc`.

    >>> RgbToHsv(is_hwc=True)([[[0.0, 0.5, 0.5]]]).tolist()
    [[[0.5, 1.0, 0.5]]]
    """

    def _convert(self, red: Array, green: Array, blue: Array) -> list[Array]:
        value = np.maximum(np.maximum(red, green), blue)
        chroma = value - np.minimum(np.minimum(red, green), blue)
        spread = np.where(chroma == 0, 1, chroma)
        sixths = np.select(
            [red == value, green == value],
            [(green - blue) / spread, 2 + (blue - red) / spread],
            4 + (red - green) / spread,
        )
        return [sixths / 6 % 1, chroma / np.where(value == 0, 1, value), value]


class HsvToRgb(_HsvOp):
    """Turn hue and saturation, both 0 to 1, and value into RGB. The image is channels-first unless `is_hwc`.

    >>> HsvToRgb(is_hwc=True)([[[0.5, 1.0, 0.5]]]).tolist()
    [[[0.0, 0.5, 0.5]]]
    """

    def _convert(self, hue: Array, saturation: Array, value: Array) -> list[Array]:
        sixths = [(start + hue * 6) % 6 for start in (5, 3, 1)]
        return [value * (1 - saturation * np.minimum(sixth, 4 - sixth).clip(0, 1)) for sixth in sixths]
