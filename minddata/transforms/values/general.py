"""Ops for any tensor: labels, text and other columns."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from minddata.core.arguments import DType, Probability, frozen, integer, is_sequence, sequence
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec, merged
from minddata.core.tensor import spec_of
from minddata.core.transform import MAX_OUTPUT_VALUES, Specs, Transform
from minddata.core.types import Array, Values
from minddata.core.value_range import IGNORED, UNIT
from minddata.transforms.enums import Relational
from minddata.transforms.specs import real_values
from minddata.transforms.values.fill import Scalar, stored_value

COMPARISONS = {
    Relational.EQ: np.equal,
    Relational.NE: np.not_equal,
    Relational.GT: np.greater,
    Relational.GE: np.greater_equal,
    Relational.LT: np.less,
    Relational.LE: np.less_equal,
}


def _values(value: Any) -> Any:
    if not is_sequence(value) or np.asarray(value).dtype.kind not in "biufUS":
        raise TypeError("must be an array or a list of numbers or text")
    return frozen(np.asarray(value).tolist())


def _choice(value: Any) -> Any:
    """Check what `Slice` is to keep of one axis. None stands for the whole axis."""
    if value is None or value is ... or value is True:
        return None
    if isinstance(value, slice):
        if value.step == 0:
            raise ValueError("must not have a step of 0")
        return slice(*(None if part is None else integer()(part) for part in (value.start, value.stop, value.step)))
    return sequence(integer())(value) if is_sequence(value) else integer()(value)


class Concatenate(Transform):
    """Join `prepend`, every input and `append` along `axis`. The inputs must share one dtype.

    >>> Concatenate(prepend=[0], append=[9])([1, 2], [3])
    array([0, 1, 2, 3, 9])
    """

    axis: int = 0
    prepend: Annotated[Sequence[Any] | Array, _values] | None = None
    append: Annotated[Sequence[Any] | Array, _values] | None = None

    def compute(self, x: Array, *others: Array) -> Array:
        before, after = self._ends(spec_of(x))
        return np.concatenate([*before, x, *others, *after], self.axis)

    def output_spec(self, x: TensorSpec, *others: TensorSpec) -> TensorSpec:
        rank = len(x.shape or ())
        if not -rank <= self.axis < rank:
            raise ValueError(f"{x} has no axis {self.axis}")
        if len({(_kind(spec), spec.quantization) for spec in (x, *others)}) > 1:
            raise ValueError(f"cannot join {' and '.join(map(str, (x, *others)))}: they store values in different ways")
        parts = [x, *others, *(spec_of(end) for ends in self._ends(x) for end in ends)]
        shapes = [list(part.shape or ()) for part in parts]
        lengths = [shape.pop(self.axis) for shape in shapes if len(shape) == rank]
        kept = [set(sides) - {None} for sides in zip(*shapes, strict=False)]
        if len(lengths) < len(parts) or any(len(sides) > 1 for sides in kept):
            raise ValueError(f"cannot join {' and '.join(map(str, parts))} along axis {self.axis}")
        shape = [sides.pop() if sides else None for sides in kept]
        shape.insert(self.axis % rank, None if None in lengths else sum(length or 0 for length in lengths))
        dtype = np.result_type(*(part.dtype for part in parts))
        shared = merged(x, *others).value_range
        return replace(x, dtype=dtype, shape=tuple(shape), pil=None).with_range(shared and shared.for_channels(None))

    def _ends(self, x: TensorSpec) -> list[list[Array]]:
        return [[stored_value(end, x)] if end else [] for end in (self.prepend, self.append)]


class Duplicate(Transform):
    """Give the input twice, for two columns.

    >>> Duplicate()([1, 2])
    (array([1, 2]), array([1, 2]))
    """

    def compute(self, x: Array) -> Values:
        return x, np.array(x)

    def output_spec(self, x: TensorSpec) -> Specs:
        return x, x

    def one_to_one(self) -> bool:
        return False


class Fill(Transform):
    """Set every value to `fill_value`, which the dtype must be able to hold.

    >>> Fill(7)([1, 2])
    array([7, 7])
    """

    fill_value: Scalar

    def compute(self, x: Array) -> Array:
        return np.full(x.shape, stored_value(self.fill_value, spec_of(x)))

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return replace(x, dtype=stored_value(self.fill_value, x).dtype)


class Mask(Transform):
    """Compare each value with `constant`.

    >>> Mask(Relational.GT, 1)([1, 2])
    array([False,  True])
    """

    operator: Relational
    constant: Scalar
    dtype: DType = "bool"

    def compute(self, x: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.asarray(COMPARISONS[self.operator](x, self.constant)).astype(self.dtype, copy=False)

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        if not isinstance(self.constant, str | bytes):
            real_values(x)
        elif _kind(x) != np.asarray(self.constant).dtype.kind:
            raise ValueError(f"cannot compare {x} with {self.constant!r}")
        answers = UNIT if len(x.shape or ()) > 1 else None
        return x.with_dtype(self.dtype).with_range(IGNORED if x.value_range == IGNORED else answers)


class OneHot(Transform):
    """Turn each label into a row of `num_classes` values, in the labels' dtype, or in float64 when smoothed.

    Axes of length 1 are dropped first, as in MindSpore, so a scalar and a list of one label both give one row.

    >>> OneHot(3)(1), OneHot(2, smoothing_rate=0.5)([0, 1]).tolist()
    (array([0, 1, 0]), [[0.75, 0.25], [0.25, 0.75]])
    """

    num_classes: Annotated[int, integer(1, MAX_OUTPUT_VALUES)]
    smoothing_rate: Probability = 0.0

    def compute(self, x: Array) -> Array:
        labels = np.asarray(x).squeeze()
        outside = labels[(labels < 0) | (labels >= self.num_classes)]
        if outside.size:
            hint = " (an image outside any class folder has label -1)" if outside[0] == -1 else ""
            raise ValueError(f"the label {outside[0]} is not within 0 to {self.num_classes - 1}{hint}")
        rows, on = self._blank((labels.size, self.num_classes), x)
        rows[np.arange(labels.size), labels.ravel()] = on
        return rows.reshape(*labels.shape, self.num_classes)

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        if x.dtype is None or x.dtype.kind not in "iu" or x.quantization:
            raise ValueError(f"needs integer labels, but got {x}. Put TypeCast first")
        shape = (*(length for length in x.shape or () if length != 1), self.num_classes)
        # An unknown length may turn out to be 1 and be dropped, so the rank is then unknown too.
        return TensorSpec("float64" if self.smoothing_rate else x.dtype, None if None in shape else shape, name=x.name)

    def _blank(self, shape: tuple[int, ...], x: Array) -> tuple[Array, float]:
        """Rows with no class set, and the value that sets one."""
        if not self.smoothing_rate:
            return np.zeros(shape, x.dtype), 1
        off = self.smoothing_rate / self.num_classes
        return np.full(shape, off), 1 - self.smoothing_rate + off

    def _apply(self, values: Values, rng: RandomStream) -> Values:
        # A shortcut for the usual case, a single valid label, which needs none of the general checks.
        if len(values) == 1 and type(x := values[0]) is np.ndarray and x.ndim == 0 and x.dtype.kind in "iu":
            label = x.item()
            if 0 <= label < self.num_classes:
                row, on = self._blank((self.num_classes,), x)
                row[label] = on
                return (row,)
        return super()._apply(values, rng)


class Slice(Transform):
    """Keep part of each leading axis: an index, a list of them, a `slice`, or None or `...` for all. No axis is lost.

    `axes` takes the same arguments as one list.

    >>> Slice(-1, slice(0, 2))([[1, 2, 3], [4, 5, 6]])
    array([[4, 5]])
    """

    axes: Annotated[Sequence[Any], sequence(_choice, *range(33))]

    def __init__(self, *slices: Any, axes: Sequence[Any] = ()) -> None:
        if slices and axes:
            raise TypeError("Slice: give the slices one by one or as axes, but not both")
        self.__dict__["axes"] = slices or axes
        self.__post_init__()

    def compute(self, x: Array) -> Array:
        x = np.asarray(x)
        for axis, choice in enumerate(self.axes):
            if choice is not None:
                index = choice if isinstance(choice, slice) else np.atleast_1d(choice)
                x = x[*[slice(None)] * axis, index]
        return x

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        shape = list(x.shape or ())
        if len(self.axes) > len(shape):
            raise ValueError(f"there are {len(self.axes)} slices, but {x} has only {len(shape)} dimensions")
        for axis, (choice, length) in enumerate(zip(self.axes, shape, strict=False)):
            if isinstance(choice, slice):
                shape[axis] = length and len(range(length)[choice])
            elif choice is not None:
                indices = choice if isinstance(choice, tuple) else (choice,)
                if length is not None and not -length <= min(indices) <= max(indices) < length:
                    raise ValueError(f"axis {axis} of {x} is too short for the index {choice}")
                shape[axis] = len(indices)
        same_channels = all(choice is None for choice in self.axes[2:])
        value_range = x.value_range and x.value_range.for_channels(None)
        return replace(x, shape=tuple(shape), pil=x.pil if same_channels else None, value_range=value_range)

    def _fingerprint(self) -> str:
        shown = (list(choice) if isinstance(choice, tuple) else choice for choice in self.axes)
        return f"Slice({', '.join(map(repr, shown))})"


class Unique(Transform):
    """The distinct values in the order they first appear, each input value's index among them, and their counts.

    >>> [part.tolist() for part in Unique()([[3, 1], [3, 2]])]
    [[3, 1, 2], [0, 1, 0, 2], [2, 1, 1]]
    """

    def compute(self, x: Array) -> Values:
        values, firsts, indices, counts = np.unique(np.asarray(x).ravel(), True, True, True)
        order = firsts.argsort()
        return values[order], order.argsort()[indices].astype(np.int32), counts[order].astype(np.int32)

    def output_spec(self, x: TensorSpec) -> Specs:
        count = None if x.nbytes is None else math.prod(length or 0 for length in x.shape or ())
        return x.with_shape((None,)), TensorSpec("int32", (count,)), TensorSpec("int32", (None,))

    def one_to_one(self) -> bool:
        return False


def _kind(x: TensorSpec) -> Any:
    """The dtype, but for text of any length only "U" or "S"."""
    return x.dtype.kind if x.dtype is not None and x.dtype.kind in "US" else str(x.dtype)
