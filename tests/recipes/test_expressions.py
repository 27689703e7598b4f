"""Ops written as text."""

import math
import re

import pytest

from minddata import transforms as t
from minddata.recipes.expressions import parse_op


@pytest.mark.parametrize(
    ("text", "op"),
    [
        (" ToTensor ", t.ToTensor()),
        ("Resize((8, 6), Inter.CUBIC, antialias=True)", t.Resize((8, 6), t.Inter.BICUBIC, antialias=True)),
        ("Resize(8, 'area', antialias=true)", t.Resize(8, t.Inter.AREA, antialias=True)),
        ("Rescale(1e-5, -1)", t.Rescale(0.00001, -1)),
        ("Fill(-inf)", t.Fill(-math.inf)),
        ("TypeCast(float16)", t.TypeCast("float16")),
        ("TypeCast(np.float16)", t.TypeCast("float16")),
        ("Slice(..., slice(None, None, -1))", t.Slice(None, slice(None, None, -1))),
        ("RandomChoice([Invert, Pad(1)])", t.RandomChoice([t.Invert(), t.Pad(1)])),
    ],
)
def test_text_gives_its_op(text, op):
    assert parse_op(text) == op


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Resise(8)", "Did you mean Resize?"),
        ("resize", "Did you mean Resize?"),
        ("Resize", "missing a required argument: 'size'"),
        ("Resize(8, antialis=True)", "Did you mean antialias?"),
        ("Resize(8, Inter.BICUBC)", "Did you mean BICUBIC?"),
        ("Resize(8, bicubic)", "put it in quotes"),
        ("Resize(size=8, size=9)", "given twice"),
        ("Resize(224, 224)", "interpolation must be one of"),
        ("Resize(8", "Write an op as in Python"),
        ("Resize 8", "Write an op as in Python"),
        ("", "Write an op as in Python"),
        ("Resize(8), ToTensor", "not one op"),
        ("Rescale(2**8, 0)", "arithmetic is not worked out"),
        ("Rescale(1/0, 0)", "cannot divide 1 by 0"),
        ("Rescale('a'/2, 0)", "cannot divide 'a' by 2"),
        ("Plain", "must subclass Transform"),
        ("Resize(print('x'))", "there is no op 'print'"),
        ("Resize((8).bit_length())", "code is not run"),
        ("Resize([x for x in [1]])", "code is not run"),
        ("Resize(*[8])", "code is not run"),
        ("Compose([lambda x: x])", "code is not run"),
        ("Pad(" + "[" * 70 + "]" * 70 + ")", "nested too deeply"),
        ("Pad(" + "-" * 50_000 + "1)", "nested too deeply"),
        ("Pad(" + " " * 100_000 + "1)", "too long"),
    ],
    ids=lambda text: text[:30],
)
def test_anything_else_is_refused(text, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        parse_op(text)


def test_one_number_divided_by_another():
    op = parse_op("Rescale(1 / 255, -1/2)")
    assert (op.rescale, op.shift) == (1 / 255, -0.5)
