"""Putting a recipe's graph in front of a model."""

import copy
import os
from collections.abc import Iterator

import onnx
from google.protobuf.message import DecodeError, EncodeError
from onnx import helper, version_converter

from minddata.recipes.export.graph import PREFIX
from minddata.recipes.export.lowering import INPUT, OPSET


def in_front_of(recipe: onnx.ModelProto, given: str | os.PathLike[str] | onnx.ModelProto) -> onnx.ModelProto:
    """Each result goes to the model's one input that it fits. The model's other inputs and its outputs stay."""
    model = _with_our_opset(_loaded(given))
    graph, weights = model.graph, {tensor.name for tensor in model.graph.initializer}
    if any(name.startswith(PREFIX) for node in graph.node for name in node.output):
        raise ValueError("the model has a recipe in front of it already. Pass the model alone")
    _rename(graph, INPUT, f"model_{INPUT}")
    inputs, feeds = [each for each in graph.input if each.name not in weights], dict[str, str]()
    for result in recipe.graph.output:
        fitting = [each for each in inputs if _fits(result, each)]
        if len(fitting) > 1 or not (fitting or feeds):  # A model may do without the mask.
            raise ValueError(
                f"the recipe gives {_text(result)}, which must fit just one input of the model, but that takes "
                f"{' and '.join(map(_text, inputs))}"
            )
        feeds[result.name] = fitting[0].name if fitting else f"{PREFIX}unused"
    for node in recipe.graph.node:
        node.output[0] = feeds.get(node.output[0], node.output[0])
    nodes = [*recipe.graph.node, *graph.node]
    inputs = [*recipe.graph.input, *(each for each in graph.input if each.name not in feeds.values())]
    del graph.node[:], graph.input[:]
    graph.node.extend(nodes)
    graph.input.extend(inputs)
    graph.initializer.extend(recipe.graph.initializer)
    model.ir_version = max(model.ir_version, recipe.ir_version)
    return model


def serialized(model: onnx.ModelProto) -> bytes:
    try:
        content: bytes = model.SerializeToString()
    except (EncodeError, ValueError):
        raise ValueError("one ONNX file holds at most 2 GiB. Export the recipe alone, and run it first") from None
    return content


def _loaded(given: str | os.PathLike[str] | onnx.ModelProto) -> onnx.ModelProto:
    if isinstance(given, onnx.ModelProto):
        return copy.deepcopy(given)
    try:
        model = onnx.load(given, format="protobuf")
    except (DecodeError, onnx.checker.ValidationError) as error:
        raise ValueError(f"{os.fspath(given)}: this is no whole ONNX model: {error}") from None
    if not model.graph.input:
        raise ValueError(f"{os.fspath(given)}: this is no ONNX model with an input")
    return model


def _with_our_opset(model: onnx.ModelProto) -> onnx.ModelProto:
    versions = [each.version for each in model.opset_import if each.domain in ("", "ai.onnx")]
    if not versions:
        model.opset_import.append(helper.make_opsetid("", OPSET))
    try:
        return version_converter.convert_version(model, OPSET) if min(versions, default=OPSET) < OPSET else model
    except (RuntimeError, version_converter.ConvertError) as error:
        cause = f"the model has opset {min(versions)}, and cannot be converted. Export it with {OPSET} or later"
        raise ValueError(cause) from error


def _rename(graph: onnx.GraphProto, old: str, new: str) -> None:
    for value in *graph.input, *graph.output, *graph.value_info, *graph.initializer:
        value.name = new if value.name == old else value.name
    for node in graph.node:
        for names in node.input, node.output:
            names[:] = [new if name == old else name for name in names]
        for inner in (each.g for each in node.attribute if each.HasField("g")):
            _rename(inner, old, new)


def _sides(value: onnx.ValueInfoProto) -> Iterator[int | None]:
    return (side.dim_value or None for side in value.type.tensor_type.shape.dim)


def _fits(result: onnx.ValueInfoProto, wanted: onnx.ValueInfoProto) -> bool:
    """Whether a result suits a model's input. Where the model fixes a length, the recipe must always give that one."""
    own, other = result.type.tensor_type, wanted.type.tensor_type
    if own.elem_type != other.elem_type or not other.HasField("shape"):
        return bool(own.elem_type == other.elem_type)
    pairs = zip(_sides(result), _sides(wanted), strict=False)
    return len(own.shape.dim) == len(other.shape.dim) and all(fixed in (None, -1, side) for side, fixed in pairs)


def _text(value: onnx.ValueInfoProto) -> str:
    kind = value.type.tensor_type.elem_type
    dtype = helper.tensor_dtype_to_np_dtype(kind) if kind else "no tensor"
    return f'"{value.name}" as {dtype} ({", ".join(str(side or "?") for side in _sides(value))})'
