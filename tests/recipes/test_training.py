"""Training recipes, as far as they can be checked without timm and torchvision."""

import json

import numpy as np
import pytest
from PIL import Image

from minddata import transforms as T
from minddata.recipes import Recipe
from tests.pipelines import picture

IMAGE = Image.fromarray(picture(np.random.default_rng(0), 40, 40))
TIMM = {"architecture": "resnet18", "pretrained_cfg": {"input_size": [3, 32, 24], "mean": [0.5, 0.2, 0.1]}}
WHOLE_IMAGE = {"scale": (1, 1), "ratio": (1, 1), "hflip": 0, "color_jitter": None}


@pytest.fixture
def model(tmp_path):
    def load(name=None, fields=None, **options):
        processor = {"image_processor_type": f"{name}ImageProcessor", **(fields or {})}
        (tmp_path / ("preprocessor_config.json" if name else "config.json")).write_text(
            json.dumps(processor if name else TIMM)
        )
        return Recipe.from_pretrained(tmp_path, **options)

    return load


def names(recipe):
    return [type(op).__name__ for op in recipe.ops]


def test_timms_defaults(model):
    recipe = model(train=True)
    assert recipe.ops[:4] == (
        T.Decode(to_pil=True, background=None),
        T.RandomResizedCrop((32, 24), interpolation="bicubic", antialias=True, rules="torchvision"),
        T.RandomHorizontalFlip(),
        T.RandomColorAdjust(0.4, 0.4, 0.4, rules="torchvision"),
    )
    assert recipe.ops[4:] == model().ops[-3:]


def test_rand_augment_replaces_the_jitter_and_fills_with_the_mean(model, tmp_path):
    recipe = model(train=True, auto_augment="rand-m9-mstd0.5-inc1", re_prob=1, re_mode="pixel", interpolation="random")
    assert names(recipe) == [
        *("Decode", "RandomChoice", "RandomHorizontalFlip", "TimmRandAugment"),
        *("RescaleExactly", "Normalize", "HWC2CHW", "RandomErasing"),
    ]
    assert recipe.ops[3] == T.TimmRandAugment("rand-m9-mstd0.5-inc1", None, (128, 51, 26))
    assert recipe.predict(IMAGE).shape == (3, 32, 24)
    recipe.save(tmp_path / "train.yaml")
    assert Recipe.load(tmp_path / "train.yaml") == recipe


@pytest.mark.parametrize(
    ("name", "fields", "bound"),
    [
        ("ViT", {"size": 20}, 0),
        ("CLIP", {"size": 20, "crop_size": 20}, 0),
        ("MobileViT", {"size": 20, "crop_size": 20}, 0),
        ("EfficientNet", {"size": 20, "rescale_offset": True, "rescale_factor": 1 / 127.5}, 0),
        ("DINOv3ViT", {"size": 20}, 1 / 255 / 0.224),  # It resizes floats, and timm 8-bit pixels.
    ],
)
def test_a_processor_keeps_its_size_filter_and_values(model, name, fields, bound):
    trained = model(name, fields, train=True, **WHOLE_IMAGE).predict(IMAGE)
    np.testing.assert_allclose(trained, model(name, fields).predict(IMAGE), 0, bound, strict=True)


def test_the_fill_is_the_mean_on_any_scale(model):
    fields = {"do_rescale": False, "image_mean": [120, 110, 100], "image_std": 60}
    assert model("ViT", fields, train=True, auto_augment="rand").ops[3].fill_value == (120, 110, 100)


@pytest.mark.parametrize(
    ("name", "fields", "options", "cause"),
    [
        ("Detr", {}, {}, "boxes or masks"),
        ("Segformer", {}, {}, "boxes or masks"),
        ("ViT", {"size": {"shortest_edge": 20}}, {}, "does not resize every image to one"),
        ("ViT", {"do_resize": False}, {}, "does not resize every image to one"),
        (None, {}, {"reprob": 0.2}, "Did you mean re_prob"),
        (None, {}, {"re_mode": "pixels"}, "re_mode must be one of"),
        (None, {}, {"hflip": 2}, "hflip must be"),
        (None, {}, {"color_jitter": (1, 1)}, "color_jitter must have 3 or 4"),
        (None, {}, {"auto_augment": "augmix-m5"}, "auto_augment must be a RandAugment string"),
    ],
)
def test_refusals(model, name, fields, options, cause):
    with pytest.raises(ValueError, match=cause):
        model(name, fields, train=True, **options)


def test_training_options_need_train(model):
    with pytest.raises(TypeError, match=r"re_prob.*only with train=True"):
        model(re_prob=0.2)


def test_from_torchvision_runs_functions_on_pil_images_and_names_what_it_does_not_know():
    result = Recipe.from_torchvision([lambda image: image.rotate(90)]).predict(IMAGE)
    np.testing.assert_array_equal(result, np.rot90(IMAGE))
    with pytest.raises(ValueError, match=r"(?s)step 1, Resize: it is not one of torchvision's.*step 2\.1, int"):
        Recipe.from_torchvision([T.Resize(3), [4]])


@pytest.mark.parametrize(("size", "shape"), [(16, (3, 16, 16)), ((8, 12), (3, 8, 12))])
def test_a_size_takes_the_place_of_the_models(model, size, shape):
    assert model(train=True, size=size).predict("samples/everyday/cat.jpg").shape == shape
    assert (
        model("CLIP", {"do_center_crop": False}, train=True, size=size).predict("samples/everyday/cat.jpg").shape
        == shape
    )
