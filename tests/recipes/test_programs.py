"""Seven programs of branches and loops. Each is saved, loaded, asked for its signature, and only then run."""

import numpy as np
import pytest

from minddata import TensorSpec, Transform
from minddata.recipes import Recipe
from minddata.transforms.control.calls import Call
from minddata.transforms.control.conditions import Not, Or
from minddata.transforms.control.flow import If, Repeat, Switch, While

DATA = np.full((2, 3, 4, 5), 0.1234, np.float32)
ARITHMETIC = {
    "set": lambda old, new: np.full_like(old, new),
    "add": np.add,
    "multiply": np.multiply,
    "at_least": np.maximum,
}


class Update(Transform):
    """Change one tensor by a constant, or by the tensor at `source`."""

    target: int
    how: str
    constant: int = 0
    source: int | None = None

    def compute(self, *values):
        operand = self.constant if self.source is None else values[self.source]
        changed = ARITHMETIC[self.how](values[self.target], operand)
        return *values[: self.target], changed, *values[self.target + 1 :]

    def output_spec(self, *specs):
        return specs


class Pick(Transform):
    """Keep the tensors at these places. A place may come twice."""

    places: tuple[int, ...]

    def compute(self, *values):
        return tuple(values[place] for place in self.places)

    def output_spec(self, *specs):
        return tuple(specs[place] for place in self.places)


class Less(Transform):
    left: int
    right: int | None = None
    constant: int = 0
    times: int = 1

    def compute(self, *values):
        return values[self.left] * self.times < (self.constant if self.right is None else values[self.right])

    def output_spec(self, *specs):
        return specs[self.left].with_dtype(bool)


class HasNonZero(Transform):
    place: int

    def compute(self, *values):
        TESTED.append(self.place)
        return values[self.place].any()

    def output_spec(self, *specs):
        return TensorSpec(bool, ())


class Constant(Transform):
    value: float

    def compute(self, *values):
        return np.float32([self.value])

    def output_spec(self, *specs):
        return TensorSpec("float32", (1,))


TESTED = []


def scalars(dtype, **values):
    return {name: np.array([value], dtype) for name, value in values.items()}


def times(target, factor):
    return Update(target, "multiply", factor)


def plus(target, constant=0, source=None):
    return Update(target, "add", constant, source)


def assign(target, constant=0, source=None):
    return Update(target, "set", constant, source)


def if_by_if():
    inputs = {**scalars("float32", x=2.345678, y=1.234567), **scalars(bool, c1=True, c2=False), "data": DATA}
    double = times(4, 2)
    return inputs, [times(4, 3), If(Less(1, 0), double), If(Pick([2]), double), If(Not(Pick([3])), double), Pick([4])]


def while_loop():
    differ = Or([Less(0, 1), Less(1, 0)])
    return {**scalars(bool, a=True, b=False), "data": DATA}, [While(differ, [times(2, 3), assign(0, 0, 1)]), Pick([2])]


def recursion():
    return scalars("int32", n=7), [Pick([0, 0]), assign(1, 0), Call("fib"), Pick([1])]


def nested():
    x, y, z, c2, c4, out = range(6)
    body = [
        assign(y, source=c4),
        While(Less(y, c2), If(Less(y, c2, times=2), plus(y, 2), plus(y, 1))),
        assign(z, source=c4),
        While(Less(z, c2), plus(z, 1)),
        plus(out, source=y),
        plus(out, source=z),
        plus(x, 1),
    ]
    steps = [Pick([x, y, z, c2, c4, c4]), While(Less(x, c2), body), plus(out, source=x), Pick([out])]
    return scalars("int32", x=2, y=14, z=1, c2=14, c4=0), steps


def for_loop():
    steps = [plus(0, source=1), Repeat(plus(2, source=0), 3), Update(2, "multiply", source=1), Pick([2])]
    return scalars("int32", x=2, y=5, z=4), steps


def either():
    inputs = {"a": np.float32([0, 1]), "b": np.float32([0, 0])}
    return inputs, [If(Or([HasNonZero(0), HasNonZero(1)]), Constant(1), Constant(0))]


def switch():
    branches = [Update(0, "at_least", 0), times(0, -1), Update(0, "multiply", source=0)]
    inputs = {"image": np.ones((1, 1, 224, 224), np.float32), **scalars("int32", i=0, j=-1)}
    return inputs, [Switch(Pick([1]), branches), Switch(Pick([2]), branches), Pick([0])]


FIB = [If(Less(0, constant=2), plus(1, 1), [plus(0, -1), Call("fib"), plus(0, -1), Call("fib"), plus(0, 2)])]


@pytest.fixture(params=["yaml", "json"])
def loaded(request, tmp_path):
    def load(program):
        inputs, steps = program()
        specs = [TensorSpec(name=name, dtype=x.dtype, shape=x.shape) for name, x in inputs.items()]
        path = tmp_path / f"program.{request.param}"
        Recipe(steps, specs, recipes={"fib": FIB} if program is recursion else {}).save(path)
        return Recipe.load(path), inputs

    return load


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        (if_by_if, DATA * 24),
        (while_loop, DATA * 3),
        (recursion, np.int32([21])),
        (nested, np.int32([350])),
        (for_loop, np.int32([125])),
        (either, np.float32([1])),
        (switch, np.ones((1, 1, 224, 224), np.float32)),
    ],
)
def test_a_loaded_program_knows_its_signature_and_predicts(program, expected, loaded):
    recipe, inputs = loaded(program)
    assert [(spec.name, spec.dtype, spec.shape, spec.nbytes) for spec in recipe.inputs] == [
        (name, x.dtype, x.shape, x.nbytes) for name, x in inputs.items()
    ]
    (output,) = recipe.outputs
    assert output.name
    assert (output.dtype, output.shape, output.nbytes) == (expected.dtype, expected.shape, expected.nbytes)
    np.testing.assert_allclose(recipe.predict(*inputs.values()), expected, rtol=1e-6, strict=True)


def test_or_stops_at_the_condition_that_decides(loaded):
    recipe, _ = loaded(either)
    for a, b, result, tested in [([0, 1], [0, 0], 1, [0]), ([0, 0], [2, 0], 1, [0, 1]), ([0, 0], [0, 0], 0, [0, 1])]:
        TESTED.clear()
        assert (recipe.predict(a, b).tolist(), TESTED) == ([result], tested)


def test_a_negative_index_counts_from_the_end(loaded):
    recipe, inputs = loaded(switch)
    assert np.unique(recipe.predict(inputs["image"] * -2, [-1], [0])).tolist() == [4]
