"""Running a recipe on one sample or a few, as a server does."""

import itertools
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from minddata import codecs
from minddata.core.errors import DataError
from minddata.core.exits import ends_before_exit
from minddata.core.random import current_stream
from minddata.core.spec import UNKNOWN, TensorSpec, fits, is_encoded
from minddata.core.tensor import from_user, mark, spec_of, without_pil_mark
from minddata.core.transform import Transform, as_call_result
from minddata.core.types import Array, Values
from minddata.engine.buffers import Buffers
from minddata.engine.plan.values import Value
from minddata.engine.run.chain import Chain
from minddata.engine.run.collate import Collator
from minddata.engine.run.rows import Row, named
from minddata.engine.runtime import Runtime
from minddata.recipes import pictures
from minddata.recipes.specs import is_file
from minddata.transforms.values.decode import Decode, is_picture

ANY_IMAGE = "an image: a path, an open file, its bytes, a PIL image, or uint8 pixels with their channels last"


class Predictor:
    def __init__(self, ops: Sequence[Transform], inputs: Sequence[TensorSpec] | None) -> None:
        self.inputs = inputs
        self.chain = Chain(ops)
        self.decode = ops[0] if ops and type(ops[0]) is Decode else None
        self.after_decode = Chain(ops[1:])
        self._buffers: dict[int, Buffers] = defaultdict(Buffers)

    @ends_before_exit
    def __call__(self, *inputs: Any) -> Any:
        declared = [UNKNOWN] * len(inputs) if self.inputs is None else self.inputs
        if len(inputs) != len(declared) or not inputs:
            wanted = ", ".join(f"{spec.name}: {spec}" for spec in declared)
            raise TypeError(f"predict got {len(inputs)} input(s), but the recipe takes {wanted or 'one or more'}")
        runtime = Runtime.shared()
        if len(inputs) == 1 and is_file(declared[0]) and _is_several(inputs[0]):
            given: Values = ()
            results = self._batch(inputs[0], declared, runtime)
        else:
            chain, given = self._start(inputs, declared)
            results = _planned(chain, given, _name(inputs[0], declared[0]) or "", runtime).arrays()
        runtime.reconsider()
        return as_call_result(given, results)

    def _batch(self, images: Sequence[Any], declared: Sequence[TensorSpec], runtime: Runtime) -> Values:
        paths = [_path(image, declared[0]) for image in images]

        def rows() -> Iterator[Row]:
            for number, (image, file) in enumerate(zip(images, runtime.fetch(paths), strict=True)):
                origin = _name(image, declared[0]) or f"image {number}"
                try:
                    chain, values = (self.chain, (file,)) if file else self._start([image], declared)
                except DataError as error:
                    raise named(error, origin) from error.__cause__
                yield _planned(chain, values, origin, runtime)

        planned = rows()
        first = next(planned)  # The first row tells how many outputs there are.
        collator = Collator(len(images), {f"output {n}": self._buffers[n] for n in range(len(first.values))})
        collator.put(range(len(images)), itertools.chain([first], planned))
        return collator.finish().arrays()

    def _start(self, inputs: Sequence[Any], declared: Sequence[TensorSpec]) -> tuple[Chain, Values]:
        """The ops to run and their inputs. `Decode` is skipped for pixels that it would give back unchanged."""
        if self.decode and (pixels := pictures.as_decoded(inputs[0], self.decode)) is not None:
            return self.after_decode, (pixels,)
        return self.chain, tuple(map(_checked, inputs, declared))


def _planned(chain: Chain, values: tuple[Value, ...], origin: str, runtime: Runtime) -> Row:
    try:
        return Row(chain.run(values, current_stream().bits() if chain.draws else 0, runtime), origin)
    except DataError as error:
        raise named(error, origin) from error.__cause__


def _is_several(value: Any) -> bool:
    """Whether the value is a list of images. A list of numbers, or of one image's rows, is a single input."""
    if not isinstance(value, list | tuple) or not value:
        return False
    first, forms = value[0], (str, os.PathLike, bytes, bytearray, memoryview, Image.Image)
    return isinstance(first, forms) or pictures.is_file_object(first) or np.ndim(first) == 3


def _checked(value: Any, spec: TensorSpec) -> Array:
    path, name = _path(value, spec), _name(value, spec)
    try:
        array = _as_declared(value if path is None else codecs.read_bytes(path).data, spec)
    except DataError as error:
        error.file = name
        raise
    given = spec_of(array)
    if not fits(given, spec):
        wanted = ANY_IMAGE if is_file(spec) else _described(spec)
        raise DataError(f"the input {spec.name!r} must be {wanted}, but is {_described(given)}", file=name)
    return mark(
        array, replace(given, layout=spec.layout or given.layout, quantization=spec.quantization or given.quantization)
    )


def _as_declared(value: Any, spec: TensorSpec) -> Array:
    if pictures.is_file_object(value):
        value = pictures.content_of(value)
    if isinstance(value, Image.Image | bytes | bytearray | memoryview):
        file = pictures.file_of(value) if isinstance(value, Image.Image) else from_user(value)
        return file if is_encoded(spec) else pictures.pixels_of(file, spec)
    array = without_pil_mark(from_user(value))
    if is_file(spec) and is_picture(array):
        return codecs.encode_png(array, 0)
    if spec.dtype is None or type(value) not in (bool, int, float, list, tuple):
        return array
    return _cast_if_kept(array, spec.dtype)


def _cast_if_kept(array: Array, dtype: np.dtype[Any]) -> Array:
    """Python's numbers have no dtype, so they take the declared one if it holds them."""
    if not {array.dtype.kind, dtype.kind} <= set("biuf"):
        return array
    with np.errstate(all="ignore"):
        cast = array.astype(dtype)
    is_kept = np.isfinite(cast) == np.isfinite(array) if dtype.kind == "f" else cast == array
    return cast if np.all(is_kept) else array


def _path(value: Any, spec: TensorSpec) -> str | None:
    """A string is a path, unless the input is declared as text."""
    is_text = spec.dtype is not None and spec.dtype.kind == "U"
    return os.fsdecode(value) if isinstance(value, os.PathLike) or (isinstance(value, str) and not is_text) else None


def _name(value: Any, spec: TensorSpec) -> str | None:
    """What an error calls the input."""
    return _path(value, spec) or pictures.name_of(value)


def _described(spec: TensorSpec) -> str:
    return " ".join(str(fact) for fact in (spec, spec.layout, spec.quantization) if fact)
