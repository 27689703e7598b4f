"""`Recipe.from_pretrained` beside transformers' Pillow processors and timm.

Set MINDDATA_PHOTOS to a folder to use its images in place of the samples.
"""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from minddata import config
from minddata.recipes import Recipe
from tests.pipelines import SAMPLES, picture

pytestmark = pytest.mark.pretrained

FOLDER = Path(os.environ.get("MINDDATA_PHOTOS", SAMPLES))
PHOTOS = sorted(path for path in FOLDER.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg", ".png", ".webp"))
_rng = np.random.default_rng(0)
SIZES = [(375, 500), (500, 333), (224, 224), (31, 47), (90, 700), (801, 200), *_rng.integers(20, 400, (12, 2)).tolist()]
PICTURES = [Image.fromarray(picture(_rng, *size)) for size in SIZES]

SQUARE, SMALL = {"height": 48, "width": 48}, {"size": 64, "crop_size": 57}
PROCESSORS = [
    *((name, {}) for name in ("ViT", "DeiT", "ConvNext", "Bit", "CLIP", "Siglip", "Detr")),
    *((name, {"size": 65}) for name in ("ViT", "DeiT", "ConvNext", "Bit", "CLIP", "Siglip", "Detr")),
    *(("ViT", {"size": [40, 51], "resample": resample}) for resample in range(5)),
    ("ViT", {"size": 40, "default_to_square": False, "image_mean": 0.25, "image_std": 0.01}),
    ("ViT", {"do_resize": False, "do_rescale": False, "image_mean": [120, 110, 100], "image_std": [60, 61, 62]}),
    ("ViT", {"size": SQUARE, "do_normalize": False, "rescale_factor": 1 / 127.5}),
    ("ViT", {"size": SQUARE, "do_normalize": False, "do_rescale": False}),
    ("ViT", {"size": {"max_height": 50, "max_width": 70}, "do_pad": True, "pad_size": {"height": 55, "width": 70}}),
    ("ViT", {"size": {"shortest_edge": 50, "longest_edge": 70}, "do_pad": True}),
    ("ViT", {"size": SQUARE, "do_normalize": None}),
    ("ViT", {"size": 40, "do_rescale": None, "default_to_square": None}),
    ("DeiT", {"size": 40, "do_center_crop": None}),
    ("Detr", {"size": 40, "do_pad": None}),
    ("DeiT", SMALL),
    ("DeiT", {"size": 40, "crop_size": {"height": 45, "width": 33}}),
    ("ConvNext", {"size": 224, "crop_pct": 0.95}),
    ("ConvNext", {"size": 383, "crop_pct": 1.1}),
    ("ConvNext", {"size": 64, "do_center_crop": True, "crop_size": 51}),
    ("Bit", {"size": {"shortest_edge": 64}, "crop_size": SQUARE}),
    ("CLIP", {**SMALL, "do_convert_rgb": False, "use_square_size": False}),
    ("Siglip", {"size": SQUARE, "resample": 2, "do_convert_rgb": None}),
    ("Detr", {"size": 80, "max_size": 133, "pad_and_return_pixel_mask": False}),
    ("Detr", {"size": {"shortest_edge": 80, "longest_edge": 133}, "pad_size": {"height": 133, "width": 140}}),
    ("Detr", {"size": {"max_height": 64, "max_width": 96}, "pad_size": {"height": 64, "width": 96}}),
    ("Detr", {"size": SQUARE, "do_pad": False}),
]
TIMM = [
    {},
    *(
        {"input_size": [3, *size], "crop_pct": share, "crop_mode": mode}
        for mode in ("center", "squash", "border")
        for size in ((64, 64), (48, 81))
        for share in (0.9, 1.0, 1.15)
    ),
    *({"input_size": [3, 40, 40], "interpolation": name} for name in ("nearest", "bilinear", "lanczos", "box")),
    {"input_size": [3, 40, 40], "crop_mode": "border", "mean": [0, 0.5, 1], "std": [1, 1, 0.5]},
]


def of_transformers(model):
    from transformers import AutoImageProcessor

    processor = AutoImageProcessor.from_pretrained(model, backend="pil")

    def run(image):
        batch = processor(image)
        return [batch[name][0] for name in ("pixel_values", "pixel_mask") if name in batch]

    return run


def of_timm(fields):
    from timm.data import create_transform, resolve_data_config

    transform = create_transform(**resolve_data_config(pretrained_cfg=fields))
    return lambda image: [transform(image).numpy()]


def assert_same(recipe, given, expected):
    for mode in "off", "always":
        config.set_optimize(mode)
        results = recipe.predict(given)
        for ours, theirs in zip(results if isinstance(results, tuple) else [results], expected, strict=True):
            np.testing.assert_array_equal(ours, theirs, f"{given} with optimize={mode}", strict=True)


@pytest.mark.parametrize(
    "model",
    [
        "microsoft/resnet-50",
        "google/vit-base-patch16-224",
        "facebook/detr-resnet-50",
        "facebook/dinov2-small",
        "timm/resnet18.a1_in1k",
    ],
)
def test_a_published_model_gets_the_same_bits(model):
    from timm.models import load_model_config_from_hf

    theirs = of_timm(load_model_config_from_hf(model)[0]) if model.startswith("timm/") else of_transformers(model)
    recipe = Recipe.from_pretrained(model)
    assert PHOTOS
    for path in PHOTOS:
        with Image.open(path) as image:
            assert_same(recipe, path, theirs(ImageOps.exif_transpose(image).convert("RGB")))


@pytest.mark.parametrize(("name", "fields"), PROCESSORS, ids=str)
def test_a_processor_gets_the_same_bits(name, fields, tmp_path):
    fields = {"image_processor_type": f"{name}ImageProcessor", **fields}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(fields))
    recipe, theirs = Recipe.from_pretrained(tmp_path), of_transformers(tmp_path)
    for image in PICTURES:
        assert_same(recipe, image, theirs(image))


@pytest.mark.parametrize("mode", ["RGBA", "LA", "L", "P"])
def test_a_processor_that_converts_to_rgb_does_so_alike(mode, tmp_path):
    fields = {"image_processor_type": "CLIPImageProcessor", "do_resize": False, "do_center_crop": False}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(fields))
    levels = np.indices((256, 256), np.uint8)
    image = Image.fromarray(np.dstack([levels[0], levels[0], ~levels[0], levels[1]])).convert(mode)
    image.save(path := tmp_path / "image.png")
    with Image.open(path) as opened:
        assert_same(Recipe.from_pretrained(tmp_path), path, of_transformers(tmp_path)(opened))


@pytest.mark.parametrize("fields", TIMM, ids=str)
def test_a_timm_configuration_gets_the_same_bits(fields, tmp_path):
    fields = {"num_classes": 10, **fields}
    (tmp_path / "config.json").write_text(json.dumps({"architecture": "resnet18", "pretrained_cfg": fields}))
    recipe, theirs = Recipe.from_pretrained(tmp_path), of_timm(fields)
    for image in PICTURES:
        assert_same(recipe, image, theirs(image))


def test_each_model_type_has_the_processor_that_transformers_gives_it():
    from transformers.models.auto.image_processing_auto import IMAGE_PROCESSOR_MAPPING_NAMES

    from minddata.recipes.pretrained.huggingface import MODEL_TYPES

    for name, kinds in MODEL_TYPES.items():
        assert {IMAGE_PROCESSOR_MAPPING_NAMES[kind]["pil"] for kind in kinds} == {f"{name}ImageProcessorPil"}
