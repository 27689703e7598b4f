"""The ops for any tensor against the real MindSpore."""

import numpy as np
import pytest

from tests.mindspore.geometry_peer import assert_same, both, mindspore_ops  # noqa: F401

pytestmark = pytest.mark.mindspore

TABLE = np.arange(24, dtype=np.int32).reshape(2, 3, 4)
WORDS = np.array(["a", "bc", "a"])
OPERATORS = ["EQ", "NE", "GT", "GE", "LT", "LE"]

CASES = [
    ("Concatenate()", np.int32([1, 2]), np.int32([3]), np.int32([4, 5])),
    ("Concatenate(-1, np.float32([0.1]), np.float32([8, 9]))", np.float32([1, 2])),
    ("Concatenate(0, np.array(['start']))", WORDS),
    ("Duplicate()", TABLE),
    ("Duplicate()", WORDS),
    ("Fill(3)", TABLE),
    ("Fill(0.1)", np.float32([1, 2])),
    ("Fill(True)", np.float64([5])),
    ("Fill('long')", WORDS),
    *[(f"Mask(Relational.{name}, 7)", TABLE) for name in OPERATORS],
    *[(f"Mask(Relational.{name}, 0.1)", np.float32([0, 0.1, 1])) for name in OPERATORS],
    *[(f"Mask(Relational.{name}, 'bc')", WORDS) for name in OPERATORS],
    *[
        (f"OneHot(5, {rate})", np.array(labels, dtype))
        for rate in (0.0, 0.1, 1.0)
        for labels in (3, [3], [[3]], [0, 4], [[0], [4]], [[0, 4]])
        for dtype in ("uint8", "int32", "int64")
        if rate != 0.1 or np.size(labels) == 1
    ],
    *[
        (f"Slice({slices})", TABLE)
        for slices in ("", 1, "-1, [0, 2]", "[1, 0], [0, 2], [3, 1]", "..., 1", "None, True, slice(1, 9, 2)")
    ],
    ("Slice(slice(2, 0, -1))", WORDS),
    ("Unique()", np.int32([[3, 1, 3], [2, 1, 3]])),
    ("Unique()", np.float32([[0.5, -1], [0.5, 7]])),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0])
def test_same_values(case):
    ours, theirs = both(case[0])
    assert_same(ours(*case[1:]), theirs(*case[1:]))


def test_smoothed_labels_are_mindspores_one_by_one():
    ours, theirs = both("OneHot(5, 0.1)")  # Given several at once, MindSpore sets the class of only the last.
    assert_same(ours([0, 4]), np.stack([theirs(np.array(label)) for label in (0, 4)]))


def test_mask_takes_mindspores_types():
    import mindspore
    from mindspore.dataset import transforms

    ours = type(both("Mask(Relational.EQ, 0)")[0])("GT", 7, mindspore.float32)
    assert_same(ours(TABLE), transforms.Mask(transforms.Relational.GT, 7, mindspore.float32)(TABLE))
