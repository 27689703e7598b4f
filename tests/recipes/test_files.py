"""Recipes as YAML and JSON: what is written, what people write, and what is refused."""

import importlib
import json
import re
from enum import Enum
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import yaml

from minddata import Quantization, TensorSpec, Transform, recipes
from minddata import transforms as t
from minddata.core.composite import Function
from minddata.recipes import Recipe
from minddata.recipes.expressions import parse_op
from minddata.transforms.control.conditions import HasChannels, Not
from minddata.transforms.control.flow import If

EXAMPLE_FILES = sorted((Path(__file__).parent.parent / "transforms").glob("examples_*.py"))
OPS = list(
    dict.fromkeys(
        op
        for path in EXAMPLE_FILES
        for op, _ in importlib.import_module(f"tests.transforms.{path.stem}").EXAMPLES
        if not any(isinstance(part, Function) for part in op._walk())
    )
)


class Side(Enum):
    LEFT = 1


class Holder(Transform):
    value: Any = 0
    inner: Transform | None = None
    side: Side | None = None

    def compute(self, x):
        return x


@pytest.fixture
def load(tmp_path):
    def load(text, name="recipe.yaml"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return Recipe.load(tmp_path / name)

    return load


def steps(*lines):
    return "version: 2\nsteps:\n" + "".join(f"  - {line}\n" for line in lines)


def refuse_constant(name):
    raise AssertionError(f"{name} is not JSON")


@pytest.mark.parametrize("suffix", ["yaml", "json"])
def test_every_op_comes_back_from_a_file(suffix, tmp_path):
    assert len(OPS) > 100
    for op in OPS:
        Recipe([op]).save(tmp_path / f"op.{suffix}")
        (loaded,) = Recipe.load(tmp_path / f"op.{suffix}").ops
        assert (loaded, repr(loaded)) == (op, repr(op))


def test_every_op_comes_back_from_its_repr():
    # NumPy prints an array rounded, so only one of short numbers can come back.
    ops = [op for op in OPS if "array(" not in repr(op)] + [t.LinearTransformation(np.float32([[0.5]]), [2])]
    assert [op for op in ops if parse_op(repr(op)) != op] == []


@pytest.mark.parametrize("suffix", ["yaml", "json"])
@pytest.mark.parametrize(
    "value",
    [
        *(None, True, 1, 1.0, -0.0, 1e-5, 1e22, 2**70, float("inf"), float("-inf"), float("nan")),
        *("", "1e-5", "010", "1:30", "no", "Null", "Decode", "é\n😀\x1b", " a: #b ", "<<", "2020-01-01"),
        *(b"\0\xff", slice(None, 5, -1), (), ((1, 2), (3,)), {"value": 1, "b": {"c": ["d"]}}, {}),
        *(np.float16([[0.1, np.nan]]), np.zeros((0, 3), ">i2"), np.array(True), np.array(["a", "bc"])),
    ],
    ids=repr,
)
def test_an_argument_comes_back_as_it_was(value, suffix, tmp_path):
    path, op = tmp_path / f"op.{suffix}", Holder(value, Holder(value), Side.LEFT)
    Recipe([op]).save(path)
    (loaded,) = Recipe.load(path).ops
    assert repr(loaded) == repr(op)
    json.loads(json.dumps(recipes.to_data(Recipe([op]))), parse_constant=refuse_constant)


def test_what_is_written_is_what_a_person_would_write(tmp_path):
    ops = [t.Decode(), If(Not(HasChannels(3)), t.Invert()), t.Resize(256, "bicubic"), t.CenterCrop((8, 9))]
    Recipe(ops).save(tmp_path / "a.yaml")
    text = (tmp_path / "a.yaml").read_text()
    assert text.endswith("  - Resize: {size: 256, interpolation: bicubic}\n  - CenterCrop: [8, 9]\n")
    assert yaml.safe_load(text) == {
        "version": 2,
        "steps": [
            "Decode",
            {"If": {"condition": {"Not": {"condition": {"HasChannels": 3}}}, "then": ["Invert"]}},
            {"Resize": {"size": 256, "interpolation": "bicubic"}},
            {"CenterCrop": [8, 9]},
        ],
    }
    assert [path.name for path in tmp_path.iterdir()] == ["a.yaml"]


def test_declared_inputs_come_back(tmp_path):
    inputs = (TensorSpec("int8", (3, None, 4), name="on", layout="CHW", quantization=Quantization(1e-5, -3)),)
    Recipe([t.Dequantize()], inputs).save(tmp_path / "a.yml")
    assert Recipe.load(tmp_path / "a.yml").inputs == inputs


@pytest.mark.parametrize(
    ("line", "op"),
    [
        ("HorizontalFlip:", t.HorizontalFlip()),
        ("HorizontalFlip: {}", t.HorizontalFlip()),
        ("Resize: [8, 6]", t.Resize((8, 6))),
        ("Resize: 1_024", t.Resize(1024)),
        ("Resize: {size: 8, antialias: yes, interpolation: Inter.BICUBIC}", t.Resize(8, "bicubic", antialias=True)),
        ("Rescale: {rescale: 1e-5, shift: -.5E+1}", t.Rescale(0.00001, -5)),
        ("RandomApply: [Invert, Resize: 4]", t.RandomApply([t.Invert(), t.Resize(4)])),
        ("Not: {HasChannels: 3}", Not(HasChannels(3))),
        ("Compose: [&a {Pad: 1}, *a]", t.Compose([t.Pad(1), t.Pad(1)])),
        (
            "Compose: [Pad: &a {padding: 1, fill_value: 3}, Pad: {<<: *a, padding: 2}]",
            t.Compose([t.Pad(1, 3), t.Pad(2, 3)]),
        ),
    ],
)
def test_a_step_may_be_written_like_this(line, op, load):
    assert load(steps(line)).ops == (op,)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_file_from_windows_reads_the_same(encoding, load):
    as_yaml = "# größer\r\n---\r\nversion: 2\r\nsteps:\r\n- Rescale: {rescale: 1e-5, shift: 0}\r\n"
    as_json = '{\r\n\t"version": 2,\r\n\t"steps": [{"Rescale": {"rescale": 1e-5, "shift": 0}}]}'
    for text, name in (as_yaml, "a.yaml"), (as_json, "A.JSON"):
        assert load(text.encode(encoding), name).ops == (t.Rescale(0.00001, 0),)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (steps("Decode", "Resise: 8"), "recipe.yaml: step 2: there is no op 'Resise'. Did you mean Resize?"),
        (steps("centercrop: 8"), "Did you mean CenterCrop?"),
        (steps("Resize: {sise: 8}"), "step 1: Resize: there is no argument 'sise'. Did you mean size?"),
        (steps("Resize"), "step 1: Resize: missing a required argument: 'size'"),
        (steps("Resize: '8'"), "size must be an integer, but is '8'"),
        (steps("Resize: 010"), "size must be an integer, but is '010'"),
        (steps("Resize: 1:30"), "size must be an integer, but is '1:30'"),
        (steps("Resize: [1,024]"), "size must be an integer"),
        (steps("Rescale: {rescale: 0,5, shift: 0}"), "write decimals with a dot"),
        (steps("Resize:\n    size: 8"), "indent its arguments further"),
        (steps("Resize(8)"), "write `- Name`"),
        (steps("Decode", ""), "step 2: it is empty"),
        (steps("RandomApply: [Invert, Invrt]"), "step 1: RandomApply: transforms: step 2: there is no op 'Invrt'"),
        (steps("Decode", "ToTensor", "HWC2CHW"), "step 3: HWC2CHW: float32 (3, ?, ?) is channels-first already"),
        (steps("Call: shrnk") + "recipes: {shrink: []}", "step 1: Call: there is no sub-recipe 'shrnk'. Did you mean"),
        (steps("Resize: {size: 8, size: 9}"), "line 3: 'size' is given twice"),
        (steps("Holder: {$slise: [1]}"), "Did you mean $slice?"),
        (steps("Holder: {$array: [O, [1], AAAAAAAAAAA=]}"), "$array takes [dtype, shape, base64 text]"),
        (steps("!!python/object/apply:builtins.print [a]"), "line 3: a recipe has no use for tags"),
        (steps("os.getcwd"), "is not a step"),
        (steps("Decode") + "---\n" + steps("Decode"), "line 4: a second document"),
        (steps("Decode") + "import: [os]", "there is no key 'import'"),
        (steps("Decode") + "inputs: [{dtype: flaot32}]", "inputs: dtype must be a NumPy type"),
        (steps("Decode") + "inputs: [{shape: [-1]}]", "with null for an unknown length"),
        ("version: 2\nsteps:\n\t- Decode", "Indent with spaces"),
        ("version:\xa01\nsteps: [Decode]", "no-break spaces"),
        ("```yaml\n" + steps("Decode") + "```", "Remove the ``` lines"),
        (steps("Decode") + "inputs: []", "inputs must be a list of one or more"),
        ("version: 2\nsteps: [Decode", "not valid YAML"),
        ("version: 2\nstep: [Decode]", "Did you mean steps?"),
        ("version: 2\nsteps: Decode", "expected a list of steps"),
        ("version: 3\nsteps: []\nnew: 1", "its version is 3, but this minddata reads versions 1 and 2"),
        ("steps: [Decode]", "`version: 2` is missing"),
        ("- Decode", "a recipe is a mapping"),
        (" \n", "the file is empty"),
        ("# größer".encode("cp1252"), "Save the file as UTF-8"),
        ("version: 2".encode("utf-16"), "byte 0 is not UTF-8 text"),
    ],
)
def test_a_mistake_is_named(text, message, load):
    with pytest.raises(ValueError, match=re.escape(message)):
        load(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"version": 2,\n"steps": ["Decode",]}', "line 2.*no comma before"),
        ('{"version": 2, "steps": [], "steps": []}', "'steps' is given twice"),
        ("[" * 100_000, "nested too deeply"),
        ("[" * 65 + "]" * 65, "nested too deeply"),
    ],
    ids=range(4),
)
def test_a_mistake_in_json_is_named(text, message, load):
    with pytest.raises(ValueError, match=message):
        load(text, "recipe.json")


def anchors(first, repeats, count):
    """Each line holds the one before it `repeats` times."""
    return "\n".join([f"a0: &a0 {first}", *(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * repeats}]" for n in range(count))])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (anchors(1, 9, 30), "too many values|too deeply"),
        (anchors(1, 1, 70), "nested too deeply"),
        (anchors("x" * 100_000, 20, 2), "too large"),
        ("a: &a [*a]", "no anchor that ends before it"),
        ("[\n" * 100_000, "nested too deeply"),
        ("[" + "1," * 100_001 + "]", "too many values"),
        ("#" * (16 * 2**20 + 1), "too large: the limit is 16 MiB"),
    ],
    ids=range(7),
)
def test_a_file_past_a_limit_is_refused(text, message, load):
    with pytest.raises(ValueError, match=message):
        load(text)


def test_an_op_loads_once_its_class_exists(load):
    with pytest.raises(ValueError, match="--import MODULE"):
        load(steps("DefinedLater: 2"))

    class DefinedLater(Transform):
        amount: int

        def compute(self, x):
            return x + self.amount

    assert load(steps("DefinedLater: 2")).predict(1) == 3


class Resize(Transform):
    def compute(self, x):
        return x


@pytest.mark.parametrize(
    ("op", "message"),
    [
        (t.RandomApply([abs]), "step 1: RandomApply: transforms: step 1: abs is a function"),
        (Holder({1, 2}), "step 1: Holder: value: a recipe file cannot hold {1, 2}"),
        (Holder(Side.LEFT), "step 1: Holder would not load as it is"),
        (Holder({"$float": "1"}), "step 1: Holder would not load as it is"),
        (Resize(), "another op has that name"),
    ],
    ids=range(5),
)
def test_what_would_not_come_back_is_not_saved(op, message, tmp_path):
    (tmp_path / "a.yaml").write_text("earlier")
    with pytest.raises(ValueError, match=re.escape(message)):
        Recipe([op]).save(tmp_path / "a.yaml")
    assert (tmp_path / "a.yaml").read_text() == "earlier"
