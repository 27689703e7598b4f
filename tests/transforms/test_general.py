import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from minddata import transforms as t
from minddata.core.errors import DataError
from minddata.core.spec import TensorSpec
from tests.transforms.examples_geometry import EXAMPLES

TABLE = np.arange(12, dtype=np.int32).reshape(3, 4)


@pytest.mark.parametrize(
    ("op", "inputs", "expected"),
    [
        (t.Concatenate(), [np.int8([1]), np.int8([2, 3])], np.int8([1, 2, 3])),
        (t.Concatenate(-1, np.array([0.1]), [9]), [np.float32([1])], np.float32([0.1, 1, 9])),
        (t.Concatenate(1, append=[[0], [0], [0]]), [TABLE], np.pad(TABLE, [(0, 0), (0, 1)])),
        (t.Concatenate(0, ["start"]), [np.array(["a"]), np.array(["bc"])], np.array(["start", "a", "bc"])),
        (t.Fill(3), [TABLE], np.full((3, 4), 3, np.int32)),
        (t.Fill("word"), [np.array(["a", "b"])], np.array(["word", "word"])),
        *[
            (t.Mask(operator, 2), [np.uint8([1, 2, 3])], np.array(expected, bool))
            for operator, expected in [("EQ", [0, 1, 0]), ("NE", [1, 0, 1]), ("GT", [0, 0, 1]), ("LE", [1, 1, 0])]
        ],
        (t.Mask("GE", 2.5, "int32"), [np.uint8([2, 3])], np.int32([0, 1])),
        (t.Mask("LT", 300), [np.uint8([100])], np.array([True])),
        (t.Mask("EQ", 0.1), [np.float32(0.1)], np.array(True)),
        (t.Mask("EQ", "a"), [np.array(["a", "ab"])], np.array([True, False])),
        (t.OneHot(3), [np.array(1, np.uint8)], np.uint8([0, 1, 0])),
        (t.OneHot(3), [np.int32([[2]])], np.int32([0, 0, 1])),
        (t.OneHot(3), [np.int64([[2], [0]])], np.int64([[0, 0, 1], [1, 0, 0]])),
        (t.OneHot(12), [TABLE], np.eye(12, dtype=np.int32).reshape(3, 4, 12)),
        (t.OneHot(3), [np.int32([])], np.zeros((0, 3), np.int32)),
        (t.Slice(1), [TABLE], TABLE[1:2]),
        (t.Slice([0, 2], [1, 3]), [TABLE], np.int32([[1, 3], [9, 11]])),
        (t.Slice(..., -1), [TABLE], TABLE[:, 3:]),
        (t.Slice(True, slice(None, None, -2)), [TABLE], TABLE[:, ::-2]),
        (t.Slice(slice(5, 9)), [TABLE], TABLE[:0]),
        (t.Slice(), [TABLE], TABLE),
    ],
    ids=lambda value: repr(value) if isinstance(value, t.Transform) else "",
)
def test_values_and_specs(op, inputs, expected):
    assert_array_equal(op(*inputs), expected, strict=True)
    spec = op.output_spec(*(TensorSpec(x.dtype, x.shape) for x in inputs))
    assert (spec.dtype, spec.shape) == (expected.dtype, expected.shape)


@pytest.mark.parametrize(
    ("op", "inputs", "words"),
    [
        (t.Concatenate(), [np.int8([1]), np.int16([1])], "different ways"),
        (t.Concatenate(), [TABLE, TABLE.T], "along axis 0"),
        (t.Concatenate(1), [[1]], "no axis 1"),
        (t.Concatenate(0, [0.5]), [[1]], "cannot hold"),
        (t.Concatenate(0, [1]), [TABLE], "along axis 0"),
        (t.Fill(300), [np.uint8([1])], "cannot hold"),
        (t.Fill(1), [["a"]], "holds text"),
        (t.Mask("EQ", 1), [["a"]], "needs numbers"),
        (t.Mask("EQ", "a"), [[1]], "cannot compare"),
        (t.OneHot(3), [-1], "outside any class folder"),
        (t.OneHot(3), [3], "the label 3 is not within 0 to 2"),
        (t.OneHot(3), [[0, -4]], "the label -4"),
        (t.OneHot(3), [1.0], "integer labels"),
        (t.Slice(3), [TABLE], "too short"),
        (t.Slice(0, [0, -5]), [TABLE], "too short"),
        (t.Slice(0, 0, 0), [TABLE], "only 2 dimensions"),
    ],
    ids=lambda value: repr(value) if isinstance(value, t.Transform) else "",
)
def test_wrong_inputs(op, inputs, words):
    with pytest.raises(DataError, match=f"^{type(op).__name__}: .*{words}"):
        op(*inputs)


@pytest.mark.parametrize("choice", [False, 1.5, "a", [], [True], slice(0, 1, 0), slice(0.5)])
def test_wrong_slices(choice):
    with pytest.raises((TypeError, ValueError), match=r"^Slice: "):
        t.Slice(choice)


def test_smoothing():
    for label in (1, [1]):
        row = t.OneHot(4, 0.2)(label)
        assert row.dtype == np.float64
        assert_allclose(row, [0.05, 0.85, 0.05, 0.05])


def test_duplicate_gives_two_arrays():
    first, second = t.Duplicate()(TABLE)
    assert_array_equal([first, second], [TABLE, TABLE])
    assert not np.shares_memory(first, second)


def test_unique():
    values, indices, counts = t.Unique()([["b", "c", "b"], ["a", "c", "b"]])
    assert values.tolist() == ["b", "c", "a"]
    assert_array_equal(indices, np.int32([0, 1, 0, 2, 1, 0]), strict=True)
    assert_array_equal(counts, np.int32([3, 2, 1]), strict=True)


def test_every_op_is_rebuilt_from_its_fields_and_from_its_repr():
    for op in {op for op, _ in EXAMPLES}:
        assert type(op)(**op._fields()) == op
        assert eval(repr(op), vars(t).copy()) == op
