"""Running a recipe on one sample, as a server does."""

import io
import os
import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from minddata import codecs
from minddata.codecs.orientation import ORIENTATION_TAG, TURNS, make_upright
from minddata.core import config
from minddata.core.errors import DataError
from minddata.core.random import current_stream
from minddata.core.spec import TensorSpec
from minddata.core.tensor import from_user, mark, spec_of, without_pil_mark
from minddata.core.transform import Transform, _to_user
from minddata.core.types import Array
from minddata.engine.canvas import to_array
from minddata.engine.chain import Chain
from minddata.engine.runtime import Runtime
from minddata.recipes.specs import fits, is_file
from minddata.transforms.decode import Decode

_runtimes: dict[str, Runtime] = {}
_loading_kernels = threading.Lock()

_DECODE_MODES = {1: "gray", 4: "rgba"}
_PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16", "I;16B")


class Predictor:
    def __init__(self, ops: Sequence[Transform], inputs: Sequence[TensorSpec] | None) -> None:
        self.chain = Chain(ops)
        self.inputs = inputs
        # Pixels that are as the first op would give them need not pass through a file.
        plain = [op for op in ops[:1] if type(op) is Decode and op.mode == "rgb" and not op.to_pil]
        self.after_decode = Chain(ops[1:]) if plain else None
        self.turns = all(part.apply_orientation for op in ops for part in op._walk() if isinstance(part, Decode))

    def __call__(self, *inputs: Any) -> Any:
        declared = [TensorSpec()] * len(inputs) if self.inputs is None else self.inputs
        if len(inputs) != len(declared) or not inputs:
            wanted = ", ".join(f"{spec.name}: {spec}" for spec in declared)
            raise TypeError(f"predict got {len(inputs)} input(s), but the recipe takes {wanted or 'one or more'}")
        runtime = _runtime()
        try:
            chain, values = self._prepared(inputs, declared)
            key = current_stream().bits() if chain.draws else 0
            results = tuple(map(to_array, chain.run(values, key, runtime)))
        except DataError as error:
            error.file = error.file or next(
                (os.fspath(x) for x, spec in zip(inputs, declared, strict=True) if _is_path(x, spec)), None
            )
            raise
        _reconsider(runtime)
        return _to_user(values, results)

    def _prepared(self, inputs: Sequence[Any], declared: Sequence[TensorSpec]) -> tuple[Chain, tuple[Array, ...]]:
        first = inputs[0]
        if self.after_decode and len(inputs) == 1:
            if isinstance(first, Image.Image) and first.mode == "RGB" and "transparency" not in first.info:
                return self.after_decode, (self._upright(first, _pixels(first)),)
            if type(first) is np.ndarray and first.dtype == np.uint8 and first.shape[2:] == (3,) and first.size:
                return self.after_decode, (first,)
        return self.chain, tuple(map(self._input, inputs, declared))

    def _input(self, value: Any, spec: TensorSpec) -> Array:
        is_encoded = True
        if isinstance(value, Image.Image):
            array = self._file_of_image(value)
        elif _is_path(value, spec):
            array = codecs.read_bytes(value)
        else:
            array, is_encoded = _array(value, spec), isinstance(value, bytes | bytearray | memoryview)
        if is_file(spec) and array.ndim in (2, 3) and array.dtype in (np.uint8, np.uint16):
            array = codecs.encode_png(array, 0)
        elif is_encoded and not is_file(spec) and not (spec.shape and len(spec.shape) == 1):
            array = _decoded(array, spec)
        given = spec_of(array)
        if not fits(given, spec):
            wanted = (
                "an image: a path, a file's bytes, a PIL image or uint8 pixels" if is_file(spec) else _described(spec)
            )
            raise DataError(f"the input {spec.name!r} must be {wanted}, but is {_described(given)}")
        facts = replace(given, layout=spec.layout or given.layout, quantization=spec.quantization or given.quantization)
        return mark(array, facts)

    def _file_of_image(self, image: Image.Image) -> Array:
        """A lossless file, so that palettes, alpha, depth and orientation are dealt with by `Decode` alone."""
        file = io.BytesIO()
        _pixels(image)
        tag = Image.Exif()
        tag[ORIENTATION_TAG] = _orientation(image)
        if image.mode in _PNG_MODES:
            image.save(file, "PNG", compress_level=0, exif=tag)
        else:
            plain = (
                image
                if image.mode.startswith(("I", "F"))
                else image.convert("RGBA" if image.has_transparency_data else "RGB")
            )
            Image.fromarray(np.asarray(plain)).save(file, "TIFF", exif=tag)
        return np.frombuffer(file.getbuffer(), np.uint8)

    def _upright(self, image: Image.Image, pixels: Array) -> Array:
        return make_upright(pixels, _orientation(image) if self.turns else 1)


def _pixels(image: Image.Image) -> Array:
    try:
        image.load()
    except (OSError, ValueError, SyntaxError) as error:
        raise DataError(f"the PIL image cannot be read: {error}") from error
    return np.asarray(image)


def _orientation(image: Image.Image) -> int:
    value = image.getexif().get(ORIENTATION_TAG, 1)
    return value if value in TURNS else 1


def _is_path(value: Any, spec: TensorSpec) -> bool:
    return isinstance(value, os.PathLike) or (isinstance(value, str) and (spec.dtype is None or spec.dtype.kind != "U"))


def _array(value: Any, spec: TensorSpec) -> Array:
    """Python's numbers and lists have no dtype, so they take the declared one if it holds them."""
    array = without_pil_mark(from_user(value))
    if spec.dtype is None or type(value) not in (bool, int, float, list, tuple) or array.dtype.kind not in "biuf":
        return array
    with np.errstate(all="ignore"):
        cast = array.astype(spec.dtype)
    kept = np.isfinite(cast) == np.isfinite(array) if spec.dtype.kind == "f" else cast == array
    return cast if np.all(kept) else array


def _decoded(data: Array, spec: TensorSpec) -> Array:
    """For a recipe that starts with pixels: the file in as many channels as it declares."""
    channels = 3 if spec.shape is None or len(spec.shape) not in (2, 3) else (*spec.shape, 1)[2] or 3
    deep = spec.dtype is not None and spec.dtype != np.uint8
    pixels = Decode(mode="unchanged" if deep else _DECODE_MODES.get(channels, "rgb"))(data)  # type: ignore[arg-type]
    return pixels[..., 0] if len(spec.shape or ()) == 2 and pixels.shape[2] == 1 else pixels  # type: ignore[no-any-return]


def _described(spec: TensorSpec) -> str:
    return " ".join(str(part) for part in (spec, spec.layout, spec.quantization) if part)


def _runtime() -> Runtime:
    mode = config.get_optimize()
    if mode not in _runtimes:
        with _loading_kernels:
            _runtimes[mode] = Runtime(optimize=mode)
    return _runtimes[mode]


def _reconsider(runtime: Runtime) -> None:
    """One thread loads the kernels while the others carry on without them."""
    if not runtime.fast and _loading_kernels.acquire(blocking=False):
        try:
            runtime.reconsider()
        finally:
            _loading_kernels.release()
