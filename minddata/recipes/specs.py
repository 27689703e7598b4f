"""Declared inputs: their checks, and their form as JSON data."""

from dataclasses import replace
from typing import Any

from minddata.core.arguments import checked, dtype_name, integer, is_sequence, number, optional, sequence, text
from minddata.core.spec import Quantization, TensorSpec, dtype_text
from minddata.core.transform import Specs
from minddata.recipes.names import check_keys, shown

FILE_BYTES = TensorSpec("uint8", (None,), name="image")

_shape = optional(sequence(optional(integer(0, 2**63 - 1)), *range(33)))


def as_specs(value: Any) -> Specs:
    specs = tuple(value) if is_sequence(value) else (value,)
    if not specs or not all(isinstance(spec, TensorSpec) for spec in specs):
        raise TypeError("must be a list of one or more TensorSpec")
    for spec in specs:
        if spec.pil:
            raise ValueError("cannot be PIL images (start with ToPIL for Pillow's rules)")
        checked("have a shape that", spec.shape, _shape)
        checked("have a name that", spec.name, optional(text))
    names = [spec.name for spec in specs if spec.name]
    if len(set(names)) < len(names):
        raise ValueError("must have different names")
    # A recipe file stores no range for an input. An AssumeRange step declares one instead.
    return with_names(tuple(spec.with_range(None) for spec in specs), "input")


def with_names(specs: Specs, stem: str) -> Specs:
    """Give each spec its own name. A missing or shared name becomes `stem`, with the index if there are several."""
    if len(specs) == 1:
        return (replace(specs[0], name=specs[0].name or stem),)
    names = [spec.name for spec in specs]
    return tuple(
        spec if spec.name and names.count(spec.name) == 1 else replace(spec, name=f"{stem}_{index}")
        for index, spec in enumerate(specs)
    )


def is_file(spec: TensorSpec) -> bool:
    return spec.dtype == FILE_BYTES.dtype and spec.shape == FILE_BYTES.shape


def spec_to_data(spec: TensorSpec) -> dict[str, Any]:
    data = {
        "name": spec.name,
        "dtype": dtype_text(spec),
        "shape": None if spec.shape is None else list(spec.shape),
        "layout": spec.layout,
        **(spec.quantization._asdict() if spec.quantization else {}),
    }
    return {key: value for key, value in data.items() if value is not None}


def spec_from_data(data: Any) -> TensorSpec:
    if not isinstance(data, dict):
        raise ValueError(f"expected a mapping such as {{name: x, dtype: float32, shape: [3]}}, but got {shown(data)}")
    check_keys("key", data, ("name", "dtype", "shape", "layout", "scale", "zero_point"))
    quantization = None
    if "scale" in data or "zero_point" in data:
        scale = checked("scale", data.get("scale"), number(0, above=True))
        quantization = Quantization(scale, checked("zero_point", data.get("zero_point"), integer()))
    return TensorSpec(
        checked("dtype", data.get("dtype"), optional(dtype_name)),
        checked("shape (with null for an unknown length)", data.get("shape"), _shape),
        name=checked("name", data.get("name"), optional(text)),
        layout=data.get("layout"),
        quantization=quantization,
    )
