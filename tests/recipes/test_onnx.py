"""Exported recipes, in ONNX Runtime. The expected values are those of the plain ops."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_array_equal
from onnx import TensorProto, helper

import minddata as md
from minddata import transforms as T
from minddata.core.ops import draws
from minddata.recipes.pretrained.processors import PROCESSORS
from minddata.transforms import Border, ConvertMode, Inter
from tests.pipelines import SAMPLES
from tests.transforms.test_contract import EXAMPLES

SIZES = (1, 1), (2, 3), (1, 40), (37, 2), (12, 12), (16, 24), (23, 14), (61, 47), (90, 20)
IMAGES = [np.random.default_rng(size).integers(0, 256, (*size, 3), np.uint8) for size in SIZES]
MEAN, STD = [121, 115, 100], [70, 68, 71]
onnxruntime.set_default_logger_severity(4)


def opened(path):
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


@pytest.fixture
def exported(tmp_path):
    def export(recipe, **options):
        recipe.to_onnx(tmp_path / "r.onnx", **options)
        return opened(tmp_path / "r.onnx")

    return export


def assert_same(session, recipe, images=IMAGES, levels=0):
    """The graph fails just where Python does. Returns how many images both took."""
    md.config.set_optimize("off")
    taken = 0
    for image in images:
        try:
            expected = recipe.predict(image)
        except md.DataError:
            with pytest.raises(Exception, match="out of data bounds"):
                session.run(None, {"image": image})
            continue
        results = zip(session.run(None, {"image": image}), as_tuple(expected), strict=True)
        for ((found,), own), declared in zip(results, session.get_outputs(), strict=True):
            assert (found.dtype, found.shape) == (own.dtype, own.shape)
            assert all(
                side == real for side, real in zip(declared.shape[1:], own.shape, strict=True) if type(side) is int
            )
            assert abs(found.astype(int) - own).max() <= levels if levels else found.tobytes() == own.tobytes()
        taken += 1
    return taken


def as_tuple(result):
    return result if isinstance(result, tuple) else (result,)


@pytest.mark.parametrize("name", ["imagenet", "resnet50-nhwc4", "letterbox-640", "shrink"])
def test_the_presets_give_the_same_bytes(exported, name):
    recipe, photo = md.Recipe.preset(name), T.Decode()(np.fromfile(SAMPLES / "everyday/cat.jpg", np.uint8))
    assert assert_same(exported(recipe), recipe, [photo, IMAGES[1]]) == 2


@pytest.mark.parametrize(
    "ops",
    [
        [],
        [T.Pad((1, 2, 3, 0), (9, 8, 7)), T.NormalizePad(MEAN, STD), T.Pad(1, 0.5)],
        [T.NormalizePad(MEAN, STD, "float16"), T.HWC2CHW(), T.VerticalFlip(), T.PadToSize(50, fill_value=-1)],
        [T.ToTensor(), T.Quantize("int8", min=0, max=1), T.Pad(2)],
        [T.HorizontalFlip(), T.ZerosLike()],
        *([T.Pad((5, 1, 0, 30), padding_mode=border)] for border in (Border.EDGE, Border.REFLECT, Border.SYMMETRIC)),
        [T.Crop((1, 2), (9, 10))],
        [T.CenterCrop((13, 20))],
        [T.ToPIL(), T.CenterCrop(11), T.Resize(5), T.ToTensor()],
        [T.CenterCropOrPad((20, 13), 7), T.Invert(), T.Resize((9, 31))],
        [T.Pad(1, (1, 2, 3)), T.ConvertColor(ConvertMode.COLOR_RGB2BGR), T.Normalize(MEAN, STD), T.PadToMultiple(8)],
        [T.Letterbox((20, 31), 114), T.PadIfNeeded(25)],
        *([T.ResizeToFit((20, 30), cover=cover, rounding=rule)] for cover in (False, True) for rule in ("timm", "sam")),
        [T.ResizeToFit(20, enlarge=False), T.ResizeBy(0.7)],
        [T.ResizeCapped(12, 30), T.ToTensor(), T.PadWithMask(30)],
        [T.ResizeCapped(16, 40, rounding="yolos"), T.PadWithMask()],
        [T.ResizeLeast(28, 14, Inter.BICUBIC, antialias=True)],
        [T.TorchvisionResize(9, max_size=20)],
        *([T.Resize(size, inter, antialias=True)] for inter in Inter for size in [(11, 29)]),
        *([T.Resize(size, inter)] for inter in (Inter.NEAREST, Inter.BILINEAR) for size in (7, (8, 12), (33, 5))),
    ],
    ids=lambda ops: " ".join(type(op).__name__ for op in ops),
)
def test_ops_give_the_same_bytes_at_any_size(exported, ops):
    recipe = md.Recipe([T.Decode(), *ops])
    assert assert_same(exported(recipe), recipe) >= 4


def test_opencvs_bicubic_is_within_a_level(exported):
    recipe = md.Recipe([T.Decode(), T.Resize((19, 30), Inter.BICUBIC)])
    assert assert_same(exported(recipe), recipe, levels=1) == len(IMAGES)


def test_every_op_is_the_same_or_is_refused_by_name(exported):
    same = set()
    for op in {type(op): op for op, _ in EXAMPLES}.values():
        try:
            recipe = md.Recipe([T.Decode(), op])
        except ValueError:
            continue
        try:
            session = exported(recipe)
        except ValueError as error:
            assert "cannot be exported to ONNX" in str(error) or "the graph takes one image" in str(error)  # noqa: PT017
            assert type(op).__name__ in str(error) or isinstance(op, T.Compose)  # noqa: PT017
            continue
        assert not draws(op)
        if assert_same(session, recipe, IMAGES[4:8]):
            same.add(type(op))
    assert len(same) > 25


def test_a_decode_with_draft_that_gives_bgr(exported):
    recipe = md.Recipe([T.Decode(mode="bgr", draft=True), T.Resize(9), T.Normalize(MEAN, STD)])
    assert assert_same(exported(recipe), recipe) == len(IMAGES)


def test_a_users_own_pointwise_op_needs_no_code_for_it(exported):
    class Root(md.Transform, register=False):
        pointwise = True

        def compute(self, x):
            return np.sqrt(x, dtype=np.float32)

    (found,) = exported(md.Recipe([T.Decode(), Root()])).run(None, {"image": IMAGES[5]})
    assert_array_equal(found[0], np.sqrt(IMAGES[5], dtype=np.float32), strict=True)


def test_an_image_that_does_not_fit_names_the_op(exported):
    with pytest.raises(Exception, match=r"Crop\(\[0, 0\], 9\): the crop does not fit"):
        exported(md.Recipe([T.Decode(), T.Crop((0, 0), 9)])).run(None, {"image": IMAGES[1]})


@pytest.mark.parametrize(
    ("ops", "message"),
    [
        ([T.RandomCrop(2)], r"RandomCrop\(2\) cannot be exported to ONNX: it is random"),
        ([abs], "it is random, or code of your own"),
        ([T.Equalize()], "Equalize.*the graph has only crops"),
        ([T.ToTensor(), T.Resize(4)], "a resize must come before"),
        ([T.Resize(4, Inter.AREA)], "lacks that interpolation"),
        ([T.Views([[T.Pad(1)], [T.Pad(2)]])], "it gives several images"),
    ],
)
def test_what_cannot_be_exported_is_refused_and_nothing_is_written(tmp_path, ops, message):
    with pytest.raises(ValueError, match=message):
        md.Recipe([T.Decode(), *ops]).to_onnx(tmp_path / "r.onnx")
    assert not list(tmp_path.iterdir())


def doubling(inputs, opset=17):
    """A model that gives twice its first input. It has a tensor called "image" in any case."""
    infos = [helper.make_tensor_value_info(*each) for each in inputs]
    own = "inner" if inputs[0][0] == "image" else "image"
    nodes = [helper.make_node("Add", [inputs[0][0]] * 2, [own]), helper.make_node("Identity", [own], ["twice"])]
    graph = helper.make_graph(nodes, "model", infos, [helper.make_tensor_value_info("twice", *inputs[0][1:])])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)


PIXELS = TensorProto.FLOAT, ["batch", 3, 8, 8]


@pytest.mark.parametrize(("name", "opset"), [("image", 11), ("pixel_values", 13), ("x", 18), ("x", 21)])
def test_a_recipe_stands_in_front_of_a_model(exported, tmp_path, name, opset):
    recipe = md.Recipe([T.Decode(), T.Resize((6, 8), antialias=True), T.ToTensor(), T.PadWithMask(8)])
    onnx.save(doubling([(name, *PIXELS), ("ids", TensorProto.INT64, [1, "n"])], opset), tmp_path / "m.onnx")
    session = exported(recipe, model=tmp_path / "m.onnx")
    assert [each.name for each in session.get_inputs()] == ["image", "ids"]
    (twice,) = session.run(["twice"], {"image": IMAGES[6], "ids": np.int64([[1]])})
    assert_array_equal(twice[0], 2 * recipe.predict(IMAGES[6])[0])
    with pytest.raises(ValueError, match="has a recipe in front of it already"):
        recipe.to_onnx(tmp_path / "again.onnx", model=tmp_path / "r.onnx")


def test_a_mask_goes_to_the_input_that_it_fits(exported):
    recipe = md.Recipe([T.Decode(), T.ResizeToFit(8), T.ToTensor(), T.PadWithMask(8)])
    model = doubling([("pixel_mask", TensorProto.INT64, ["batch", 8, 8]), ("pixel_values", *PIXELS)])
    (twice,) = exported(recipe, model=model).run(None, {"image": IMAGES[6]})
    assert_array_equal(twice[0], 2 * recipe.predict(IMAGES[6])[1])
    assert len(model.graph.input) == 2


def test_a_model_that_does_not_fit_is_refused(tmp_path):
    recipe, path = md.Recipe([T.Decode(), T.Resize(8), T.ToTensor()]), tmp_path / "m.onnx"
    with pytest.raises(
        ValueError, match=r'gives "output" as float32 \(1, 3, \?, \?\).* "x" as float32 \(\?, 3, 8, 8\)'
    ):
        recipe.to_onnx(path, model=doubling([("x", *PIXELS)]))
    path.write_text(json.dumps({"weights": [1, 2]}))
    with pytest.raises(ValueError, match="no whole ONNX model"):
        recipe.to_onnx(tmp_path / "r.onnx", model=path)
    with pytest.raises(ValueError, match="is the model itself"):
        recipe.to_onnx(path, model=path)


@pytest.mark.parametrize(("name", "way_out"), [("r.onnx", "use to_onnx"), ("r.txt", "Name it so"), ("r", "Name it so")])
def test_save_refuses_an_unknown_ending(tmp_path, name, way_out):
    with pytest.raises(ValueError, match=way_out):
        md.Recipe.preset("imagenet").save(tmp_path / name)


@pytest.mark.parametrize("name", sorted(PROCESSORS.keys() - {"DINOv3ViT"}))  # That one resizes floats.
def test_each_pretrained_processor_gives_the_same_bytes(exported, tmp_path, name):
    (tmp_path / "preprocessor_config.json").write_text(json.dumps({"image_processor_type": f"{name}ImageProcessor"}))
    recipe = md.Recipe.from_pretrained(tmp_path)
    assert assert_same(exported(recipe), recipe, IMAGES[7:8]) == 1
