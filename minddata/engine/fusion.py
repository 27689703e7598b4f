"""The planner: which ops a canvas can take in place of running them.

A rule declines whatever it is not sure of, errors included. The plain op then runs, and defines the answer.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from minddata.codecs.orientation import upright_size
from minddata.core.composite import Composite
from minddata.core.random import RandomStream
from minddata.core.spec import PIL_MODES, looks_channels_first
from minddata.core.tensor import holds_palette_indices, spec_of
from minddata.core.transform import MAX_OUTPUT_VALUES, Transform
from minddata.engine import tail as tails
from minddata.engine.canvas import Canvas, JpegPixels, Pixels, Resized, Value, to_array
from minddata.engine.compiled import kernels
from minddata.engine.profile import timed
from minddata.transforms.compose import Compose
from minddata.transforms.crop import Crop
from minddata.transforms.decode import Decode
from minddata.transforms.draft import DraftResize, _ReducedDecode
from minddata.transforms.enums import Border, Inter
from minddata.transforms.flip import HorizontalFlip, VerticalFlip
from minddata.transforms.padding import Pad
from minddata.transforms.resize import PILLOW_FILTERS, Resize

Rule = Callable[[Any, Any], Canvas | None]

STANDS_FOR_OTHERS = object()
UINT8 = np.dtype(np.uint8)
RGB = PIL_MODES[3]
PILCUBIC = Inter.PILCUBIC
PILLOW_METHODS = {inter: method.name for inter, method in PILLOW_FILTERS.items()}


def run(op: Any, values: tuple[Any, ...], rng: RandomStream) -> tuple[Value, ...]:
    """Run one op as lazily as can be."""
    kind: type = type(op)
    rule = _rule_for(kind)
    if rule is not None and len(values) == 1:
        value = values[0]
        is_canvas = type(value) is Canvas
        if rule is STANDS_FOR_OTHERS:
            if kind is DraftResize:
                steps = op.steps(to_array(value), rng)
            else:
                steps = op._chosen(value.spec if is_canvas else spec_of(value), rng)
            for step in steps:
                values = run(step, values, rng)
            return values
        given = value if is_canvas or rule is _open_jpeg else canvas_of(value)
        if given is not None and (fused := rule(op, given)) is not None:
            return (fused,)
    results: tuple[Value, ...] = timed(stage_name(op), op._apply, tuple(map(to_array, values)), rng)
    return results


def may_fuse(op: Transform) -> bool:
    kind: type = type(op)
    return _rule_for(kind) is not None


def stage_name(op: Transform) -> str:
    return type(op).__name__.removeprefix("_Reduced")


def canvas_of(image: Any) -> Canvas | None:
    if image.dtype != UINT8 or image.ndim not in (2, 3) or not image.size:
        return None
    layout, quantization, pil = None, None, None
    if type(image) is not np.ndarray:
        if holds_palette_indices(image):  # The plain ops warn where they take them as grey.
            return None
        spec = spec_of(image)
        layout, quantization, pil = spec.layout, spec.quantization, spec.pil
    if (
        layout == "CHW"
        or (layout is None and looks_channels_first(image.shape))
        or (pil and pil.name not in ("L", "RGB"))
    ):
        return None
    return Canvas(Pixels(image), image.shape[0], image.shape[1], tails.blank(image.shape[2:], quantization, pil))


@functools.cache
def _rule_for(kind: Any) -> Any:
    if kind is DraftResize or kind._apply in (Composite._apply, Compose._apply):
        return STANDS_FOR_OTHERS
    return _pointwise if kind.pointwise else RULES.get(kind)


def decodes_windows(op: Decode) -> bool:
    return op.mode == "rgb" and not op.strict


def _open_jpeg(op: Any, data: Value) -> Canvas | None:
    decode, reduction = (op, 1) if type(op) is Decode else (op.decode, op.reduction)
    if isinstance(data, Canvas) or data.dtype != UINT8 or data.ndim != 1 or not decodes_windows(decode):
        return None
    jpeg = kernels().open_jpeg(np.ascontiguousarray(data))
    if jpeg is None or jpeg.height * jpeg.width > decode.max_pixels:
        return None
    if reduction > 1 and (jpeg := jpeg.reduced(reduction)) is None:
        return None
    orientation = jpeg.orientation if decode.apply_orientation else 1
    height, width = upright_size(jpeg.height, jpeg.width, orientation)
    blank = tails.blank((3,), None, RGB if decode.to_pil else None)
    return Canvas(JpegPixels(jpeg, orientation, (height, width), op), height, width, blank)


def _pointwise(op: Transform, canvas: Canvas) -> Canvas | None:
    if (tail := tails.extended(canvas.tail, op)) is None:
        return None
    canvas.tail = tail
    return canvas


def _crop(op: Crop, canvas: Canvas) -> Canvas | None:
    top, left, height, width = op._window()
    fits = top + height <= canvas.height and left + width <= canvas.width
    return canvas if fits and canvas.crop(top, left, height, width) else None


def _flip_columns(op: Transform, canvas: Canvas) -> Canvas:
    canvas.flip_columns()
    return canvas


def _flip_rows(op: Transform, canvas: Canvas) -> Canvas:
    canvas.flip_rows()
    return canvas


def _pad(op: Pad, canvas: Canvas) -> Canvas | None:
    sides = op._sides()
    if sides is None or op.padding_mode != Border.CONSTANT:
        return None
    left, top, right, bottom = sides
    if (top + canvas.height + bottom) * (left + canvas.width + right) * canvas.tail.channels > MAX_OUTPUT_VALUES:
        return None
    if (tail := tails.extended(canvas.tail, _one_pixel_of(repr(op.fill_value), op.fill_value), 1)) is None:
        return None
    canvas.pad(left, top, right, bottom, tail)
    return canvas


@functools.lru_cache(64)
def _one_pixel_of(_: str, fill: Any) -> Pad:
    """The first argument tells 0.0 from -0.0, which are equal as keys."""
    return Pad._of(padding=(0, 0, 1, 0), fill_value=fill)


def resize_method(op: Resize, by_pillow: bool) -> str | None:
    """The kernel's name for this resize, if it has one."""
    if by_pillow:
        return name if (name := PILLOW_METHODS[op.interpolation]) in ("BILINEAR", "BICUBIC", "LANCZOS") else None
    return "OPENCV_LINEAR" if op.interpolation == Inter.BILINEAR else None


def _resize(op: Resize, canvas: Canvas) -> Canvas | None:
    tail = canvas.tail
    method, blank = _resize_plan(op, tail)
    if method is None:
        return None
    size = op.size
    if not isinstance(size, tuple):
        size = op._target(canvas.spec)
    if size == (canvas.height, canvas.width):
        return canvas
    if size[0] * size[1] * tail.channels > MAX_OUTPUT_VALUES:
        return None
    if op.interpolation is PILCUBIC and op._swaps_passes(canvas.spec):
        return None
    return Canvas(Resized(canvas, size, method), size[0], size[1], blank)


@functools.lru_cache(256)
def _resize_plan(op: Resize, tail: tails.Tail) -> tuple[int | None, tails.Tail]:
    """The kernel's method, if it has one for this, and the tail that the result starts with."""
    if not tail.can_be_resized:
        return None, tail
    method = kernels().resize_methods.get(resize_method(op, op._by_pillow(tail.spec)) or "")
    return method, tails.blank(tail.ramp.shape[2:], tail.spec.quantization, tail.spec.pil)


RULES: dict[type[Transform], Rule] = {
    Decode: _open_jpeg,
    _ReducedDecode: _open_jpeg,
    Crop: _crop,
    HorizontalFlip: _flip_columns,
    VerticalFlip: _flip_rows,
    Pad: _pad,
    Resize: _resize,
}
