"""Numbers that only the graph knows, such as an image's height, with Python's arithmetic.

All are float64, which holds every size exactly and rounds as Python's floats do. Unlike integers, floats may also be
divided by zero, as happens in a branch that is not taken.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NoReturn

import numpy as np

from minddata.core.each import Each, Symbol
from minddata.recipes.export.graph import Graph

decisions: ContextVar[dict[str, bool]] = ContextVar("decisions")
"""The answer assumed for each condition, by its name, on the path through an op's code that is being traced."""


class Undecided(BaseException):
    """An op's code has branched on a condition with no answer yet. It is a `BaseException` so that no op catches it."""

    def __init__(self, condition: "GraphNumber") -> None:
        self.condition = condition


class Untraceable(BaseException):
    """An op does something that the graph cannot. The argument says what."""


def _operator(name: str, *, swapped: bool = False) -> Callable[["GraphNumber", Each], "GraphNumber"]:
    def method(self: "GraphNumber", other: Each) -> Any:
        if not isinstance(other, GraphNumber | int | float | np.number | np.bool_):
            return NotImplemented
        return self.then(name, other, self) if swapped else self.then(name, self, other)

    return method


class GraphNumber(Symbol):
    """A scalar, a vector or a matrix of float64, or of bool if it is a condition."""

    __array_ufunc__ = None  # This makes NumPy's scalars leave their operators to this class.

    def __init__(self, graph: Graph, name: str, *, is_condition: bool = False) -> None:
        self.graph, self.name, self._is_condition = graph, name, is_condition

    def then(self, operator: str, *operands: Each) -> "GraphNumber":
        """The result of an ONNX operator on the `operands`, or on this number if none are given."""
        is_logic = operator in ("And", "Or", "Not")
        names = [as_tensor(self.graph, each, bool if is_logic else float) for each in operands or [self]]
        is_condition = is_logic or operator.startswith(("Less", "Greater", "Equal"))
        return GraphNumber(self.graph, self.graph.add(operator, *names), is_condition=is_condition)

    def along(self, operator: str, *tensors: str, **attributes: Any) -> "GraphNumber":
        """The result of an ONNX operator that takes this number and then axes."""
        return GraphNumber(self.graph, self.graph.add(operator, self.name, *tensors, **attributes))

    __add__, __radd__ = _operator("Add"), _operator("Add", swapped=True)
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", swapped=True)
    __mul__, __rmul__ = _operator("Mul"), _operator("Mul", swapped=True)
    __truediv__ = _operator("Div")
    __lt__, __le__ = _operator("Less"), _operator("LessOrEqual")
    __gt__, __ge__ = _operator("Greater"), _operator("GreaterOrEqual")
    __and__ = __rand__ = _operator("And")
    __or__ = __ror__ = _operator("Or")
    __eq__ = _operator("Equal")  # type: ignore[assignment]
    __hash__ = object.__hash__

    def __ne__(self, other: object) -> Any:
        return NotImplemented if (is_equal := self.__eq__(other)) is NotImplemented else is_equal.then("Not")

    def __rtruediv__(self, other: Each) -> "GraphNumber":
        """Double both sides. Otherwise ONNX Runtime rewrites a * (1 / x) as a / x, which rounds differently."""
        return self.then("Div", other * 2, self * 2)

    def __neg__(self) -> "GraphNumber":
        return self.then("Neg")

    def __abs__(self) -> "GraphNumber":
        return self.then("Abs")

    def __floor__(self) -> "GraphNumber":
        return self.then("Floor")

    def __ceil__(self) -> "GraphNumber":
        return -(-self).then("Floor")

    def __round__(self) -> "GraphNumber":
        return self.then("Round")

    def __floordiv__(self, other: Each) -> "GraphNumber":
        return self.then("Div", self, other).then("Floor")

    def __rfloordiv__(self, other: Each) -> "GraphNumber":
        return self.then("Div", other, self).then("Floor")

    def __mod__(self, other: Each) -> "GraphNumber":
        return self.then("Sub", self, self // other * other)

    def __rmod__(self, other: Each) -> "GraphNumber":
        return self.then("Sub", other, self.__rfloordiv__(other) * self)

    def __bool__(self) -> bool:
        condition = self if self._is_condition else self != 0
        if condition.name not in decisions.get():
            raise Undecided(condition)
        return decisions.get()[condition.name]

    def __index__(self) -> NoReturn:
        raise Untraceable("it needs to know the image's size in advance")

    __int__ = __float__ = __index__

    def __format__(self, _: str) -> str:
        return "?"

    def __repr__(self) -> str:
        return "?"

    def pick(self, chosen: Each, otherwise: Each) -> "GraphNumber":
        names = as_tensor(self.graph, self, bool), as_tensor(self.graph, chosen), as_tensor(self.graph, otherwise)
        return GraphNumber(self.graph, self.graph.add("Where", *names))

    def truncated(self) -> "GraphNumber":
        return self._through(np.int64)

    def in_float32(self) -> "GraphNumber":
        return self._through(np.float32)

    def _through(self, dtype: Any) -> "GraphNumber":
        return GraphNumber(self.graph, self.graph.cast(self.graph.cast(self.name, dtype), float))


def as_tensor(graph: Graph, value: Each, dtype: Any = float) -> str:
    if not isinstance(value, GraphNumber):
        return graph.constant(value, dtype)
    return value.name if dtype is (bool if value._is_condition else float) else graph.cast(value.name, dtype)


def as_number(graph: Graph, value: Each) -> GraphNumber:
    return GraphNumber(graph, as_tensor(graph, value))


def counting(graph: Graph, count: Each) -> GraphNumber:
    """The vector 0, 1, 2 and so on."""
    return GraphNumber(graph, graph.add("Range", *(as_tensor(graph, each) for each in (0, count, 1))))


def vector(graph: Graph, *values: Each) -> str:
    """An int64 vector of these values."""
    if not any(isinstance(value, GraphNumber) for value in values):
        return graph.integers(*values)
    items = (graph.add("Unsqueeze", as_tensor(graph, value, np.int64), graph.integers(0)) for value in values)
    return graph.add("Concat", *items, axis=0)


def is_same(one: Each, other: Each) -> bool:
    """Whether they are equal for every image, as far as that shows without arithmetic."""
    return bool(getattr(one, "name", one) == getattr(other, "name", other))
