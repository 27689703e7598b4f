"""Branches, loops, conditions and sub-recipes."""

import re

import numpy as np
import pytest

import minddata as md
from minddata import DataError, TensorSpec
from minddata import transforms as t
from minddata.engine.plan.canvas import Canvas
from minddata.engine.plan.values import to_array
from minddata.engine.run.chain import Chain
from minddata.engine.runtime import Runtime
from minddata.recipes import Recipe
from minddata.transforms.control.calls import Call
from minddata.transforms.control.conditions import And, HasAspect, HasChannels, HasDType, HasHeight, HasWidth, Not, Or
from minddata.transforms.control.flow import If, Repeat, Switch, While
from minddata.transforms.geometry.fit import ResizeBy
from tests.transforms.colour_images import noise

ANY_SIZE = TensorSpec("uint8", (None, None, 3))
NUMBER = TensorSpec("float32", (1,))
POSITIVE, LOWER = t.Mask("gt", 0), t.Rescale(1, -1)
LARGE = Or([HasHeight(above=10), HasWidth(above=10)])


def result_of(op, spec, **recipes):
    return str(Recipe([op], [spec], recipes=recipes).outputs[0])


def never(*values):
    raise AssertionError("tested")


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        (HasHeight(12), True),
        (HasHeight(above=12), False),
        (HasHeight(at_least=12), True),
        (HasWidth(below=18), False),
        (HasWidth(at_most=18), True),
        (HasWidth(above=5, below=10), False),
        (HasAspect(1.5), True),
        (HasChannels(3), True),
        (HasDType(np.uint8), True),
        (Not(HasDType("float32")), True),
        (And([HasHeight(12), HasWidth(18)]), True),
        (And([HasHeight(13), never]), False),
        (Or([HasHeight(12), never]), True),
        (Or([HasHeight(13), HasWidth(13)]), False),
    ],
    ids=repr,
)
def test_a_condition_reads_either_layout(condition, holds):
    for image in noise((12, 18, 3)), t.HWC2CHW()(noise((12, 18, 3))):
        assert condition(image).tolist() is holds
        assert If(condition, t.ZerosLike())(image).any() != holds


def test_portraits_turn_and_their_masks_with_them():
    turn, tall, wide = If(HasAspect(below=1), t.Rotate(90, expand=True)), noise((9, 5, 3)), noise((5, 9, 3))
    np.testing.assert_array_equal(turn(wide), wide)
    for op in turn, t.Together([turn], ["image", "mask"]):
        image, mask = op(tall, tall[..., 0])
        np.testing.assert_array_equal(image, np.rot90(tall))
        np.testing.assert_array_equal(mask, np.rot90(tall[..., 0]))


@pytest.mark.parametrize(
    "op",
    [
        While(LARGE, ResizeBy(0.5)),
        If(LARGE, Repeat(ResizeBy(0.5), 3)),
        Recipe([Call("halve")], recipes={"halve": If(LARGE, [ResizeBy(0.5), Call("halve")])}),
    ],
    ids=repr,
)
def test_what_the_size_decides_is_fused_and_known_beforehand(op):
    image = expected = noise((40, 64, 3))
    for size in (20, 32), (10, 16), (5, 8):
        expected = t.Resize(size)(expected)
    np.testing.assert_array_equal(op(image), expected)
    (lazy,) = Chain([op]).run((image,), 0, Runtime(optimize="always"))
    assert isinstance(lazy, Canvas)
    np.testing.assert_array_equal(to_array(lazy), expected)
    assert result_of(op, TensorSpec("uint8", (40, 64, 3))) == "uint8 (5, 8, 3)"
    assert result_of(op, ANY_SIZE) == "uint8 (?, ?, 3)"


@pytest.mark.parametrize(
    ("op", "spec", "result"),
    [
        (If(LARGE, t.Resize((4, 5)), t.Resize((4, 6))), ANY_SIZE, "uint8 (4, ?, 3)"),
        (If(LARGE, t.TypeCast("float32")), ANY_SIZE, "a tensor (?, ?, 3)"),
        (If(HasChannels(1), t.ConvertColor("color_gray2rgb")), ANY_SIZE, "uint8 (?, ?, 3)"),
        (Switch(POSITIVE, [t.Pad([(1, 0)]), t.Pad([(0, 1)])]), NUMBER, "float32 (2,)"),
        (While(np.any, t.Pad([(1, 0)])), NUMBER, "float32 (?,)"),
        (Repeat(t.Pad([(1, 0)]), 100), NUMBER, "float32 (101,)"),
        (Repeat(t.Pad([(1, 0)]), 101), NUMBER, "float32 (?,)"),
        (Repeat(t.TypeCast("int8"), 10**6), NUMBER, "int8 (1,)"),
        (Repeat(t.TypeCast("int8"), 0), NUMBER, "float32 (1,)"),
    ],
    ids=repr,
)
def test_the_output_spec_holds_for_every_way(op, spec, result):
    assert result_of(op, spec) == result


def test_nested_loops_and_calls_do_not_take_for_ever_to_check():
    op = t.Pad([(1, 0)])
    for _ in range(3):
        op = Repeat(op, 100)
    assert Recipe([op], [NUMBER]).outputs[0].nbytes is None
    op = t.Pad([(1, 0)])
    for _ in range(5):
        op = t.RandomOrder([op, *[LOWER] * 5])
    assert Recipe([op], [NUMBER]).outputs[0].nbytes is None
    assert result_of(Call("f"), NUMBER, f=t.RandomApply(Call("f"))) == "float32 (1,)"
    twice = If(POSITIVE, [LOWER, Call("f", max_depth=60), Call("f", max_depth=60)])
    assert result_of(Call("f"), NUMBER, f=twice) == "float32 (1,)"


@pytest.mark.parametrize(
    ("op", "message"),
    [
        (If(POSITIVE, []), "step 1: If: Mask: a condition or selector must give one number"),
        (While(Not(t.Duplicate()), t.Invert()), "must give one number"),
        (If(LARGE, [], t.Decode()), "step 1: If: Decode: needs a file's bytes"),
        (While(HasChannels(3), t.Invert(), 5), "still holds after 5 rounds"),
        (Call("again"), "every way through 'again' leads to more calls than max_depth"),
    ],
)
def test_what_cannot_work_is_refused_beforehand(op, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        result_of(op, ANY_SIZE, again=[Call("again")])


@pytest.mark.parametrize("optimize", ["off", "always"])
def test_rounds_and_depth_reach_their_limits_and_no_further(optimize):
    md.config.set_optimize(optimize)
    loop = Recipe([While(POSITIVE, LOWER, max_rounds=3)], [NUMBER])
    calls = Recipe([Call("f")], [NUMBER], recipes={"f": [LOWER, If(POSITIVE, Call("f", max_depth=100))]})
    assert loop.predict([3]).tolist() == calls.predict([100]).tolist() == [0]
    with pytest.raises(DataError, match=r"While: .* still holds after 3 rounds"):
        loop.predict([4])
    with pytest.raises(DataError, match="Call: 'f' is over 100 calls deep"):
        calls.predict([101])
    with pytest.raises(DataError, match="still holds after 1 rounds"):
        Recipe([While(LARGE, ResizeBy(0.5), 1)]).predict(noise((40, 40, 3)))


@pytest.mark.parametrize("count", [0, 1, 100, 101, 250, 10_203])
def test_repeat_runs_as_often_as_it_says(count):
    assert Repeat(lambda x: x + 1, count)(0) == count


@pytest.mark.parametrize("index", [2, -3, 0.5])
def test_an_index_without_a_branch_is_an_error(index):
    with pytest.raises(DataError, match=f"Switch: the selector gave {index}, not an integer of -2 to 1"):
        Switch(np.sum, [abs, abs])([index])


def test_a_condition_that_gives_many_values_is_an_error():
    with pytest.raises(DataError, match="must give one number"):
        If(lambda x: x > 0, abs)([1, 2])


def test_sub_recipes_call_each_other_and_an_inner_recipe_has_its_own():
    parity = {
        "even": If(POSITIVE, [LOWER, Call("odd")], t.Fill(1)),
        "odd": If(POSITIVE, [LOWER, Call("even")], t.Fill(0)),
    }
    inner = Recipe([Call("even")], recipes={"even": t.Rescale(10, 0)})
    recipe = Recipe([Call("even"), inner], [NUMBER], recipes=parity)
    assert [recipe.predict([n]).item() for n in range(4)] == [10, 0, 10, 0]
    with pytest.raises(DataError, match="'even' is not defined here"):
        Call("even")(1)


def test_a_random_op_in_a_branch_or_sub_recipe_draws_for_each_sample():
    image = noise((12, 12, 3))
    for op in If(LARGE, t.RandomCrop(2)), Recipe([Call("a")], recipes={"a": Call("b"), "b": t.RandomCrop(2)}):
        crops = {Chain([op]).run((image,), key % 5, Runtime(optimize="off"))[0].tobytes() for key in range(10)}
        assert 1 < len(crops) <= 5


def test_nested_loops_and_calls_are_limited_together():
    thousand = t.Repeat(t.Invert(), 1000)
    doubling = {f"f{level}": [t.Call(f"f{level + 1}", max_depth=100)] * 2 for level in range(40)} | {"f40": []}
    assert t.Repeat(thousand, 1000).count == 1000
    for build in [
        lambda: t.Repeat(t.RandomApply([thousand]), 1001),
        lambda: t.While(t.HasWidth(above=1), thousand, 2000),
        lambda: md.Recipe([t.Repeat(t.Call("inner"), 2000)], recipes={"inner": [thousand]}),
        lambda: md.Recipe([t.Call("f0")], recipes=doubling),
    ]:
        with pytest.raises(ValueError, match="more than 1,000,000 rounds"):
            build()
