"""The nodes of an ONNX graph, as they are added."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

PREFIX = "minddata/"
"""Starts every name inside the graph, so that none clashes with a name in the model that follows the recipe."""


class Graph:
    """A graph being built, in which a tensor is known by its name.

    Equal constants and equal nodes are added only once, so the same computation always has the same name.
    """

    def __init__(self) -> None:
        self._names: dict[Any, str] = {}
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def constant(self, value: Any, dtype: Any = None) -> str:
        array = np.asarray(value, dtype)
        if (key := (array.dtype, array.shape, array.tobytes())) not in self._names:
            self._constants.append(numpy_helper.from_array(array, self._named(key, "constant")))
        return self._names[key]

    def integers(self, *values: int) -> str:
        return self.constant(values, np.int64)

    def add(self, operator: str, *inputs: str, label: str = "", **attributes: Any) -> str:
        """Add a node, and return the name of its output. A runtime shows the `label` if the node fails."""
        if (key := (operator, inputs, repr(attributes))) not in self._names:
            name = self._named(key, label or operator)
            self._nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return self._names[key]

    def cast(self, tensor: str, dtype: Any) -> str:
        return self.add("Cast", tensor, to=_element_type(dtype))

    def finished(self, image: onnx.ValueInfoProto, outputs: list[tuple[str, onnx.ValueInfoProto]]) -> onnx.GraphProto:
        """The graph, with only the nodes that the outputs need. Each output is a tensor's name and its declaration."""
        ends = [helper.make_node("Identity", [own], [info.name], PREFIX + info.name) for own, info in outputs]
        needed, nodes = {own for own, _ in outputs}, []
        for node in reversed(self._nodes):
            if node.output[0] in needed:
                needed.update(node.input)
                nodes.append(node)
        constants = [constant for constant in self._constants if constant.name in needed]
        return helper.make_graph([*nodes[::-1], *ends], "recipe", [image], [info for _, info in outputs], constants)

    def _named(self, key: Any, label: str) -> str:
        self._names[key] = name = f"{PREFIX}{len(self._names)} {label}"
        return name


def declared(name: str, dtype: Any, shape: Sequence[int | str]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, _element_type(dtype), shape)


def _element_type(dtype: Any) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
