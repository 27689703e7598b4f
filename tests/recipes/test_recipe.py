"""A recipe's specs, `predict`, the presets, and a recipe in a dataset."""

import io
import pickle
import re
import runpy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import minddata as md
from minddata import DataError, TensorSpec
from minddata import transforms as t
from minddata.engine.backends.compiled import Compiled
from minddata.engine.backends.loading import kernels
from minddata.recipes import Recipe, as_recipe, preset_names
from tests.pipelines import SAMPLES, as_bytes, encoded, picture

CAT = SAMPLES / "everyday/cat.jpg"
PIXELS = picture(np.random.default_rng(0), 20, 30)
EXAMPLES = SAMPLES.parent / "transforms"
RANDOM_OPS = [t.Decode(), t.RandomResizedCrop(16), t.RandomHorizontalFlip(), t.ToTensor()]


@pytest.fixture
def paintings(monkeypatch):
    """The dtype of each image that the kernels paint, leaving out the trials that come with a kernel's first use."""
    backend = type(kernels())
    painted, paint = [], Compiled.paint

    def counted(self, jobs):
        if type(self) is backend:  # A trial paints with a plain `Compiled`.
            painted.extend(out.dtype for _, out, _ in jobs)
        return paint(self, jobs)

    monkeypatch.setattr(Compiled, "paint", counted)
    return painted


def facts(specs):
    return [(spec.name, spec.dtype, spec.shape, spec.nbytes) for spec in specs]


def test_inputs_and_outputs_are_known_before_anything_runs():
    recipe = Recipe([t.Decode(), t.Resize((4, 6)), t.NormalizePad([0], [1], "float16"), t.Duplicate()])
    assert facts(recipe.inputs) == [("image", "uint8", (None,), None)]
    assert facts(recipe.outputs) == [(f"output_{index}", "float16", (4, 6, 4), 192) for index in range(2)]


def test_what_cannot_be_known_is_none():
    assert facts(Recipe([t.Resize(4)]).outputs) == [("output", None, None, None)]
    assert Recipe([t.Decode(), abs, t.Resize(4)]).outputs is None
    assert Recipe([t.DynamicPad()]).inputs is None
    assert Recipe([t.DynamicPad()]).predict([1], [[1, 0]]).tolist() == [0, 1]


def test_ops_that_do_not_fit_are_refused_with_their_step():
    with pytest.raises(ValueError, match=r"step 2: Crop: a crop of 9 x 9 .* does not fit"):
        Recipe([t.Pad(1), t.Crop((0, 0), 9)], [TensorSpec("uint8", (4, 4, 3))])


@pytest.mark.parametrize("inputs", [[], ["uint8"], [TensorSpec(shape=(-1,))], [TensorSpec(name="a")] * 2])
def test_wrong_declarations_are_refused(inputs):
    with pytest.raises((TypeError, ValueError), match="Recipe: inputs"):
        Recipe([], inputs)


def test_a_mean_for_the_other_scale_is_refused():
    with pytest.raises(ValueError, match=r"step 2: Normalize: .* for values of 0\.\.1"):
        Recipe([t.Decode(), t.Normalize([0.5], [0.25])])


@pytest.mark.parametrize("first", [[t.Decode()], [t.Compose([t.RandomApply([t.Decode()], 1)])], []])
def test_an_image_may_be_a_path_bytes_an_array_or_a_pil_image(first, tmp_path):
    path = tmp_path / "a.png"
    Image.fromarray(PIXELS).save(path)
    recipe, expected = Recipe([*first, t.Resize((7, 9))]), t.Resize((7, 9))(PIXELS)
    for given in path, str(path), path.read_bytes(), PIXELS, Image.open(io.BytesIO(path.read_bytes())):
        result = recipe.predict(given)
        assert type(result) is np.ndarray
        np.testing.assert_array_equal(result, expected, strict=True)


@pytest.mark.parametrize(
    "decode",
    [t.Decode(), t.Decode(mode="rgba"), t.Decode(background=(9, 9, 200)), t.Decode(apply_orientation=False)],
    ids=repr,
)
@pytest.mark.parametrize(
    ("mode", "kind"),
    [
        *((mode, "PNG") for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")),
        ("RGB", "JPEG"),
        ("F", "TIFF"),
        ("I;16", "PPM"),
    ],
)
def test_a_pil_image_gives_what_its_file_would(decode, mode, kind):
    image = Image.fromarray(np.dstack([PIXELS, PIXELS[::-1, :, 0]]))
    image = Image.fromarray(PIXELS[..., 0] * np.uint16(200)) if mode == "I;16" else image.convert(mode)
    image = Image.fromarray(np.asarray(image) / 255) if mode == "F" else image
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6 if kind in ("PNG", "JPEG") else 1
    image.save(file, kind, exif=exif)
    recipe = Recipe([decode, t.Resize(8)])
    np.testing.assert_array_equal(recipe.predict(Image.open(file)), recipe.predict(file.getvalue()), strict=True)


def test_grey_pixels_and_encoded_arrays_are_images_too():
    recipe = Recipe([t.Decode()])
    np.testing.assert_array_equal(recipe.predict(PIXELS[..., 0]), PIXELS[..., [0, 0, 0]])
    np.testing.assert_array_equal(recipe.predict(encoded(PIXELS, "PNG")), PIXELS)
    assert Recipe([], [TensorSpec("uint8", (None, None))]).predict(CAT).ndim == 2


def test_python_values_take_the_declared_dtype():
    recipe = Recipe([], [TensorSpec("int8", (1,)), TensorSpec("float16", ()), TensorSpec("str", ())])
    assert [(x.dtype, x.tolist()) for x in recipe.predict([7], 0.5, "a.jpg")] == [
        ("int8", [7]),
        ("float16", 0.5),
        ("U5", "a.jpg"),
    ]


@pytest.mark.parametrize("given", [np.int64([1, 2]), np.int8([1]), np.int8([[1, 2]]), [1, 300], [1, 1.5]], ids=repr)
def test_an_input_that_differs_from_its_declaration_is_refused(given):
    with pytest.raises(DataError, match=re.escape("the input 'x' must be int8 (2,), but is ")):
        Recipe([], [TensorSpec("int8", (2,), name="x")]).predict(given)


def test_a_bad_image_is_refused_with_its_cause(tmp_path):
    recipe = Recipe.preset("imagenet")
    with pytest.raises(DataError, match=r"none\.jpg: unreadable: no such file"):
        recipe.predict(tmp_path / "none.jpg")
    with pytest.raises(DataError, match="must be an image"):
        recipe.predict(PIXELS / 255)
    with pytest.raises(DataError, match=r"must be an image.*, but is uint8 \(3, 20, 30\)"):
        recipe.predict(np.moveaxis(PIXELS, 2, 0))
    with pytest.raises(DataError, match="PIL image cannot be read"):
        recipe.predict(Image.open(io.BytesIO(CAT.read_bytes()[:5000])))
    with pytest.raises(DataError, match="over the limit of 100"):
        Recipe([t.Decode(max_pixels=100)]).predict(Image.fromarray(PIXELS))
    with pytest.raises(TypeError, match=re.escape("got 2 input(s), but the recipe takes image")):
        recipe.predict(CAT, CAT)


def test_a_declared_layout_and_quantization_reach_the_ops():
    spec = TensorSpec("int8", (2, 1, 1), layout="CHW", quantization=md.Quantization(0.5, 1))
    result = Recipe([t.Pad((1, 0)), t.Dequantize()], [spec]).predict(np.int8([[[3]], [[5]]]))
    assert result.tolist() == [[[0, 1, 0]], [[0, 2, 0]]]


def test_the_result_is_the_callers_own():
    given = PIXELS.copy()
    Recipe([t.Decode(), t.Crop((0, 0), (5, 30))]).predict(given)[...] = 0
    np.testing.assert_array_equal(given, PIXELS)


def test_predict_follows_set_optimize_from_any_thread(paintings):
    recipe = Recipe.preset("imagenet")
    md.config.set_optimize("off")
    plain = recipe.predict(CAT)
    assert paintings == []
    md.config.set_optimize("always")
    with ThreadPoolExecutor(4) as pool:
        assert {result.tobytes() for result in pool.map(recipe.predict, [CAT] * 12)} == {plain.tobytes()}
    assert paintings == ["float32"] * 12
    assert pickle.loads(pickle.dumps(recipe)).predict(CAT).tobytes() == plain.tobytes()


def test_predict_draws_anew_each_time_and_follows_the_seed():
    recipe, runs = Recipe(RANDOM_OPS), []
    for _ in range(2):
        md.config.set_seed(3)
        runs.append([recipe.predict(PIXELS).tobytes() for _ in range(3)])
    assert runs[0] == runs[1]
    assert len(set(runs[0])) == 3


def test_in_a_dataset_it_fuses_and_draws_as_its_ops_do(paintings):
    md.config.set_seed(1)
    md.config.set_optimize("always")
    listed, whole = (
        md.ImageFolderDataset(SAMPLES).take(4).map(ops, "image") for ops in (RANDOM_OPS, Recipe(RANDOM_OPS))
    )
    assert as_bytes(whole) == as_bytes(listed)
    assert paintings == ["float32"] * 8
    assert whole.explain() == listed.explain()


def test_the_presets_give_their_tensors():
    assert {name: str(Recipe.preset(name).outputs[0]) for name in preset_names()} == {
        "shrink": "uint8 (?, ?, 3)",
        "imagenet": "float32 (3, 224, 224)",
        "imagenet-train": "float32 (3, 224, 224)",
        "letterbox-640": "float32 (3, 640, 640)",
        "resnet50-nhwc4": "float32 (224, 224, 4)",
    }
    wide = np.full((320, 640, 3), 255, np.uint8)
    column = Recipe.preset("letterbox-640").predict(wide)[0, :, 0]
    np.testing.assert_allclose(column, np.repeat([114 / 255, 1, 114 / 255], [160, 320, 160]), atol=1e-6)
    np.testing.assert_allclose(
        Recipe.preset("resnet50-nhwc4").predict(wide)[0, 0], [134 / 70, 140 / 68, 155 / 71, 0], 1e-6
    )


def test_the_imagenet_preset_is_torchvisions_recipe():
    image = Image.fromarray(picture(np.random.default_rng(1), 375, 503))
    cropped = np.asarray(image.resize((343, 256), Image.Resampling.BILINEAR))[16:240, 60:284]
    expected = (cropped / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    np.testing.assert_allclose(Recipe.preset("imagenet").predict(image), expected.transpose(2, 0, 1), atol=1e-6)


def test_as_recipe_gives_one_that_takes_files(tmp_path):
    Recipe([t.Resize(4)], [TensorSpec("uint8", (None, None, 3))]).save(tmp_path / "a.yaml")
    for source in [t.Resize(4)], Recipe([t.Resize(4)]), [t.Decode(), t.Resize(4)], tmp_path / "a.yaml":
        assert as_recipe(source) == Recipe([t.Decode(), t.Resize(4)])
    assert as_recipe([t.RandomCropDecodeResize(4)]).ops == (t.RandomCropDecodeResize(4),)
    assert as_recipe("imagenet") == Recipe.preset("imagenet")
    with pytest.raises(ValueError, match="Did you mean imagenet"):
        as_recipe("imagnet")
    with pytest.raises(ValueError, match="takes float32"):
        as_recipe(Recipe([], [TensorSpec("float32", (3,))]))


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.yaml")), ids=lambda path: path.name)
def test_the_example_recipes_run(path):
    for module in EXAMPLES.glob("*.py"):
        runpy.run_path(module)
    recipe = Recipe.load(path)
    result = recipe.predict(CAT)
    assert (result.dtype, result.shape) == (recipe.outputs[0].dtype, recipe.outputs[0].shape)


@pytest.mark.parametrize("optimize", ["off", "always"])
def test_a_list_of_images_gives_a_batch(optimize, tmp_path):
    md.config.set_optimize(optimize)
    recipe, images = Recipe.preset("imagenet"), [CAT, str(CAT), CAT.read_bytes(), PIXELS, Image.fromarray(PIXELS)]
    np.testing.assert_array_equal(recipe.predict(images), np.stack([*map(recipe.predict, images)]), strict=True)
    both = Recipe([t.Decode(), t.PadWithMask((20, 40))]).predict((PIXELS, PIXELS[:, :9]))
    assert (both[0].shape, both[1].shape, both[1].sum()) == ((2, 20, 40, 3), (2, 20, 40), 20 * 39)
    with pytest.raises(md.DataError, match=r"missing\.jpg: unreadable"):
        recipe.predict([CAT, tmp_path / "missing.jpg"])
    with pytest.raises(md.DataError, match=r"cat\.jpg but \(20, 30, 3\) in image 1"):
        Recipe([t.Decode()]).predict([CAT, PIXELS])
