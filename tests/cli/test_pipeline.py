"""The options that choose ops."""

import json
import sys

import pytest
import typer

from minddata import transforms as t
from minddata.cli.pipeline import build_recipe
from minddata.recipes import Recipe

OWN_OP = "import minddata\nclass {}(minddata.Transform):\n    def compute(self, x):\n        return x\n"


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def test_the_default_is_the_imagenet_preset():
    assert build_recipe() == build_recipe(ops=[], dtype="float32") == Recipe.preset("imagenet")


def test_decoding_is_implied_and_the_cast_comes_last(tmp_path):
    (tmp_path / "a.yaml").write_text("version: 2\nsteps: [Resize: 8]")
    for source in {"ops": ["Resize(8)"]}, {"ops": ["Decode", "Resize(8)"]}, {"recipe": tmp_path / "a.yaml"}:
        assert build_recipe(**source, dtype="float16").ops == (t.Decode(), t.Resize(8), t.TypeCast("float16"))


def test_draft_and_strict_reach_the_decode_wherever_it_is():
    nested = build_recipe(ops=["Compose([Decode(mode='gray', draft=True)])"], strict=True)
    assert nested.ops == (t.Compose([t.Decode(mode="gray", draft=True, strict=True)]),)
    joined = build_recipe(ops=["RandomCropDecodeResize(8)"], draft=True)
    assert joined.ops == (t.Compose([t.Decode(draft=True), t.RandomResizedCrop(8)]),)


def test_a_model_gives_all_its_tensors_and_dtype_casts_the_image(tmp_path):
    (tmp_path / "preprocessor_config.json").write_text(json.dumps({"image_processor_type": "DetrImageProcessor"}))
    assert list(map(str, build_recipe(model=".").outputs)) == ["float32 (3, ?, ?)", "int64 (?, ?)"]
    assert list(map(str, build_recipe(model=".", dtype="float16").outputs)) == ["float16 (3, ?, ?)", "int64 (?, ?)"]


def test_ops_of_ones_own_come_from_a_module_or_a_file(tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "ops_by_name.py").write_text(OWN_OP.format("ByName"))
    (tmp_path / "deep/ops-by-path.py").write_text(OWN_OP.format("ByPath"))
    recipe = build_recipe(ops=["ByName", "ByPath"], imports=["ops_by_name", "deep/ops-by-path.py"])
    assert repr(recipe.ops) == "(Decode(), ByName(), ByPath())"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "a/b", "ops": ["Invert"]}, "--op and --model each say"),
        ({"preset": "imagnet"}, "--preset: there is no preset 'imagnet'. Did you mean imagenet?"),
        ({"ops": ["Invert", "Pad(-1)"]}, "--op: 'Pad(-1)': Pad: padding must be at least 0"),
        ({"ops": ["ToTensor", "HWC2CHW"]}, "HWC2CHW: float32 (3, ?, ?) is channels-first already"),
        ({"recipe": "none\x1b.yaml"}, "--recipe: none\\x1b.yaml: no such file"),
        ({"model": "./none"}, "--model: ./none: there is no such folder"),
        ({"dtype": "int8"}, "--dtype: dtype must be one of 'float32', 'float16'"),
        ({"ops": ["Quantize('int8', min=0, max=255)"], "dtype": "float16"}, "would lose its scale"),
        ({"imports": ["no_such_module"]}, "--import: cannot import no_such_module"),
        ({"imports": ["broken.py"]}, "ZeroDivisionError"),
        ({"imports": ["json.py"]}, "another module is named json"),
    ],
)
def test_a_wrong_option_is_a_usage_error(options, message, tmp_path):
    (tmp_path / "broken.py").write_text("1 / 0")
    (tmp_path / "json.py").write_text("")
    with pytest.raises(typer.BadParameter) as caught:
        build_recipe(**options)
    assert message in caught.value.format_message()
