"""`Recipe.from_pretrained` beside transformers' Pillow processors and timm.

Set MINDDATA_PHOTOS to a folder to use its images in place of the samples.
"""

import itertools
import json
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, ImageOps

from minddata import GeneratorDataset, TensorSpec, config, vision
from minddata.recipes import Recipe
from minddata.recipes.pretrained.processors import PROCESSORS as ROWS
from minddata.transforms.geometry.fit import ResizeCapped, ResizeLeast, ResizeToFit
from tests.pipelines import SAMPLES, picture

pytestmark = pytest.mark.pretrained

FOLDER = Path(os.environ.get("MINDDATA_PHOTOS", SAMPLES))
PHOTOS = sorted(path for path in FOLDER.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg", ".png", ".webp"))
_rng = np.random.default_rng(0)
SIZES = [(375, 500), (500, 333), (224, 224), (31, 47), (90, 700), (801, 200), *_rng.integers(20, 400, (12, 2)).tolist()]
PICTURES = [Image.fromarray(picture(_rng, *size)) for size in SIZES]

DINOV3 = "DINOv3ViT"
WITH_PILLOW = [name for name in ROWS if name != DINOV3]
IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
FOR_LEVELS = {"image_mean": [120, 110, 100], "image_std": [60, 61, 62]}
SQUARE, SMALL = {"height": 48, "width": 48}, {"size": 64, "crop_size": 57}
PROCESSORS = [
    *((name, {}) for name in WITH_PILLOW),
    *((name, {"size": 65}) for name in WITH_PILLOW if name not in ("Sam", "RTDetr", "Yolos")),
    *(("ViT", {"size": [40, 51], "resample": resample}) for resample in range(5)),
    ("ViT", {"size": 40, "default_to_square": False, "image_mean": 0.25, "image_std": 0.01}),
    ("ViT", {"do_resize": False, "do_rescale": False, **FOR_LEVELS}),
    ("ViT", {"size": SQUARE, "do_normalize": False, "rescale_factor": 1 / 127.5}),
    ("ViT", {"size": SQUARE, "do_normalize": False, "do_rescale": False}),
    ("ViT", {"size": {"max_height": 50, "max_width": 70}, "do_pad": True, "pad_size": {"height": 55, "width": 70}}),
    ("ViT", {"size": {"shortest_edge": 50, "longest_edge": 70}, "do_pad": True}),
    ("ViT", {"size": SQUARE, "do_normalize": None}),
    ("ViT", {"size": 40, "do_rescale": None, "default_to_square": None, **FOR_LEVELS}),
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
    ("Yolos", {"size": 160, "max_size": 266, "pad_and_return_pixel_mask": False}),
    ("Yolos", {"size": {"max_height": 64, "max_width": 96}, "pad_size": {"height": 64, "width": 96}}),
    ("RTDetr", {"size": {"max_height": 64, "max_width": 64}, "do_pad": True, "pad_size": {"height": 64, "width": 64}}),
    ("RTDetr", {"size": {"shortest_edge": 80, "longest_edge": 133}, "do_normalize": True}),
    ("Beit", {**SMALL, "do_center_crop": True, "do_reduce_labels": True}),
    ("MobileViT", {**SMALL, "do_flip_channel_order": False}),
    ("MobileViT", {**SMALL, "do_flip_channel_order": None, "do_rescale": False}),
    ("MobileNetV2", {"size": SQUARE, "do_center_crop": False}),
    ("EfficientNet", {"size": 50, "do_normalize": False, "rescale_offset": True}),
    ("EfficientNet", {"size": 50, "do_rescale": False, "rescale_offset": True, "include_top": False, **FOR_LEVELS}),
    ("DPT", {"size": {"height": 50, "width": 75}, "ensure_multiple_of": 16}),
    ("DPT", {"size": {"height": 150, "width": 275}, "keep_aspect_ratio": True}),
    ("DPT", {"size": 50, "do_pad": True}),
    ("DPT", {"size": 50, "size_divisor": 16}),
    ("Sam", {"size": {"longest_edge": 100}, "do_pad": False}),
    ("Sam", {"size": {"longest_edge": 100}, "pad_size": 110}),
]
CHECKPOINTS = {
    "segformer-b0-finetuned-ade": ("SegformerFeatureExtractor", {"size": 512, "reduce_labels": True, **IMAGENET}),
    "blip-image-captioning-base": ("BlipImageProcessor", {"size": 384, "processor_class": "BlipProcessor"}),
    "blip-vqa-base": ("BlipImageProcessor", {"do_pad": True, "size_divisor": 32, "resample": 3}),
    "beit-base-patch16-224": (
        "BeitFeatureExtractor",
        {"size": 224, "crop_size": 224, "do_center_crop": False, "reduce_labels": False, "resample": 2},
    ),
    "mobilevit-small": (
        "MobileViTFeatureExtractor",
        {"size": 288, "crop_size": 256, "do_center_crop": True, "do_flip_channels": True, "resample": 2},
    ),
    "mobilenet_v2_0.35_96": (
        "MobileNetV2FeatureExtractor",
        {"size": {"shortest_edge": 128}, "crop_size": {"height": 96, "width": 96}},
    ),
    "efficientnet-b0": (
        "EfficientNetImageProcessor",
        {**IMAGENET, "image_std": [0.47853944, 0.4732864, 0.47434163], "size": [224, 224], "resample": 0},
    ),
    "align-base": (
        "EfficientNetImageProcessor",
        {"do_center_crop": True, "do_normalize": False, "include_top": False, "resample": 2}
        | {"rescale_factor": 1 / 127.5, "rescale_offset": True},
    ),
    "dpt-large": ("DPTFeatureExtractor", {"size": 384, "keep_aspect_ratio": False, "ensure_multiple_of": 1}),
    "depth-anything-v2": (
        "DPTImageProcessor",
        {**IMAGENET, "size": [518, 518], "keep_aspect_ratio": True, "ensure_multiple_of": 14, "size_divisor": None},
    ),
    "dpt-dinov2-small-kitti": (
        "DPTImageProcessor",
        {"do_resize": False, "do_rescale": False, "do_pad": True, "size_divisor": 14}
        | {"image_mean": [123.675, 116.28, 103.53], "image_std": [58.395, 57.12, 57.375]},
    ),
    "rtdetr_r50vd": (
        "RTDetrImageProcessor",
        {"do_convert_annotations": True, "format": "coco_detection", "do_pad": False, "pad_size": None},
    ),
    "yolos-tiny": ("YolosFeatureExtractor", {"size": 512, "max_size": 1333, "format": "coco_detection"}),
    "sam-vit-base": (
        "SamImageProcessor",
        {"mask_size": {"longest_edge": 256}, "mask_pad_size": {"height": 256, "width": 256}},
    ),
}
"""Settings and spellings in the manner of these models' files."""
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


def saved(name, folder, **fields):
    import transformers

    processor = getattr(transformers, f"{name}ImageProcessor{'' if name == DINOV3 else 'Pil'}")(**fields)
    processor.save_pretrained(folder)
    return processor


def upright(path):
    with Image.open(path) as image:
        return ImageOps.exif_transpose(image).convert("RGB")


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
        assert_same(recipe, path, theirs(upright(path)))


def test_resnet_18_predicts_the_same_through_to_torch():
    import timm
    import torch

    name = "timm/resnet18.a1_in1k"
    model = timm.create_model(f"hf-hub:{name}", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    theirs = torch.utils.data.DataLoader([transform(upright(path).convert("RGB")) for path in PHOTOS], 32)
    files = GeneratorDataset([path.read_bytes() for path in PHOTOS], "image", shuffle=False)
    with torch.no_grad():
        for (ours,), expected in zip(files.map(Recipe.from_pretrained(name)).batch(32).to_torch(), theirs, strict=True):
            assert torch.equal(model(ours), model(expected))


def test_resnet_18_predicts_the_same_with_its_recipe_in_one_onnx_file(tmp_path):
    import onnxruntime
    import timm
    import torch

    name = "timm/resnet18.a1_in1k"
    model, recipe = timm.create_model(f"hf-hub:{name}", pretrained=True).eval(), Recipe.from_pretrained(name)
    torch.onnx.export(model, (torch.zeros(1, 3, 224, 224),), tmp_path / "alone.onnx")
    recipe.to_onnx(tmp_path / "whole.onnx", model=tmp_path / "alone.onnx")
    whole = onnxruntime.InferenceSession((tmp_path / "whole.onnx").read_bytes())
    for path in PHOTOS:
        (scores,) = whole.run(None, {"image": np.asarray(upright(path).convert("RGB"))})
        with torch.no_grad():
            expected = model(torch.from_numpy(np.asarray(recipe.predict([path])))).numpy()
        np.testing.assert_allclose(scores, expected, atol=1e-3)
        assert scores.argmax() == expected.argmax()


@pytest.mark.filterwarnings("error::UserWarning:minddata")
@pytest.mark.parametrize("name", WITH_PILLOW)
def test_a_saved_processor_gets_the_same_bits(name, tmp_path):
    saved(name, tmp_path)
    recipe, theirs = Recipe.from_pretrained(tmp_path), of_transformers(tmp_path)
    for path in PHOTOS:
        assert_same(recipe, path, theirs(upright(path)))


@pytest.mark.parametrize("name", ["Segformer", "MobileViT", "MobileNetV2"])  # Beit and DPT blend a mask's labels.
def test_a_mask_gets_the_processors_reduced_labels(name, tmp_path):
    theirs, image = saved(name, tmp_path, do_reduce_labels=True), PICTURES[0]
    mask = np.random.default_rng(0).choice(np.uint8([0, 1, 150, 254, 255]), image.size[::-1])
    expected = theirs(image, segmentation_maps=Image.fromarray(mask))["labels"][0]
    image.save(tmp_path / "image.png")
    both = vision.Together([Recipe.from_pretrained(tmp_path)], ["image", "mask"])
    np.testing.assert_array_equal(both(vision.read_file(tmp_path / "image.png"), mask)[1], expected)


@pytest.mark.parametrize("checkpoint", CHECKPOINTS)
def test_a_checkpoints_settings_get_the_same_bits(checkpoint, tmp_path):
    name, fields = CHECKPOINTS[checkpoint]
    key = "feature_extractor_type" if name.endswith("FeatureExtractor") else "image_processor_type"
    (tmp_path / "preprocessor_config.json").write_text(json.dumps({key: name, **fields}))
    recipe, theirs = Recipe.from_pretrained(tmp_path), of_transformers(tmp_path)
    for image in PICTURES:
        assert_same(recipe, image, theirs(image))


@pytest.mark.parametrize("fields", [{}, {"size": {"shortest_edge": 64}, "resample": 3}], ids=str)
def test_dinov3_differs_from_torchs_floats_only_by_rounding(fields, tmp_path):
    theirs, recipe = saved(DINOV3, tmp_path, **fields), Recipe.from_pretrained(tmp_path)
    for image in (*PICTURES, *map(upright, PHOTOS)):
        expected = np.asarray(theirs(image)["pixel_values"][0])
        np.testing.assert_allclose(recipe.predict(image), expected, rtol=0, atol=3e-4, strict=True)


def test_sizes_are_rounded_alike():
    from transformers import SamImageProcessorPil
    from transformers.models.dpt.image_processing_pil_dpt import get_resize_output_image_size
    from transformers.models.yolos.image_processing_pil_yolos import get_size_with_aspect_ratio_yolos

    sam = SamImageProcessorPil()
    rules = {
        ResizeToFit(64, rounding="sam"): lambda size: sam._get_preprocess_shape(size, 64),
        ResizeCapped(48, 80, rounding="yolos"): lambda size: get_size_with_aspect_ratio_yolos(size, 48, 80),
        ResizeLeast((56, 70), 14): lambda size: tuple(
            get_resize_output_image_size(np.empty(size), (56, 70), True, 14)[side] for side in ("height", "width")
        ),
    }
    for op, rule in rules.items():
        for size in itertools.product(range(30, 140), repeat=2):
            assert op.output_spec(TensorSpec("uint8", size)).shape == rule(size), (op, size)


@pytest.mark.parametrize("name", ["Detr", "Yolos", "RTDetr"])
def test_boxes_go_back_as_a_detectors_own_do(name, tmp_path):
    import torch

    processor, recipe = saved(name, tmp_path), Recipe.from_pretrained(tmp_path)
    outputs = SimpleNamespace(logits=torch.tensor([[[9.0, -9]]]), pred_boxes=torch.tensor([[[0.4, 0.6, 0.2, 0.4]]]))
    for image in PICTURES[:6]:
        (theirs,) = processor.post_process_object_detection(outputs, target_sizes=[image.size[::-1]])
        height, width = processor(image)["pixel_values"][0].shape[1:]
        ours = recipe.to_source(image, boxes=np.float32([[0.3, 0.4, 0.5, 0.8]]) * ([width, height] * 2))
        np.testing.assert_allclose(ours, theirs["boxes"], atol=1e-3)


def smooth_scores(*size):
    rows, columns = np.indices(size) / np.reshape(size, (2, 1, 1))
    return np.float32([np.sin(5 * rows) * np.cos(3 * columns), rows - columns])


def test_masks_go_back_as_sams_own_do(tmp_path):
    import torch

    processor, recipe, scores = saved("Sam", tmp_path), Recipe.from_pretrained(tmp_path), smooth_scores(256, 256)
    for image in PICTURES[:6]:
        sizes = (processor(image)[key] for key in ("original_sizes", "reshaped_input_sizes"))
        (theirs,) = processor.post_process_masks([torch.from_numpy(scores[None])], *sizes, binarize=False)
        np.testing.assert_allclose(recipe.to_source(image, mask=scores), theirs[0], atol=5e-3)


@pytest.mark.parametrize("name", ["Segformer", "Beit", "DPT"])
def test_masks_go_back_as_a_segmenters_own_do(name, tmp_path):
    import torch

    processor, recipe, scores = saved(name, tmp_path), Recipe.from_pretrained(tmp_path), smooth_scores(128, 128)
    for image in PICTURES[:6]:
        outputs = SimpleNamespace(logits=torch.from_numpy(scores[None]))
        (theirs,) = processor.post_process_semantic_segmentation(outputs, [image.size[::-1]])
        ours = recipe.to_source(image, mask=scores)
        is_clear = abs(ours[0] - ours[1]) > 2e-3
        assert is_clear.mean() > 0.99
        np.testing.assert_array_equal(ours.argmax(0)[is_clear], theirs.numpy()[is_clear])


@pytest.mark.parametrize(("name", "fields"), PROCESSORS, ids=str)
def test_a_processor_gets_the_same_bits(name, fields, tmp_path):
    fields = {"image_processor_type": f"{name}ImageProcessor", **fields}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(fields))
    recipe, theirs = Recipe.from_pretrained(tmp_path), of_transformers(tmp_path)
    for image in PICTURES:
        assert_same(recipe, image, theirs(image))


@pytest.mark.parametrize("name", ["CLIP", "Blip", "Sam"])
@pytest.mark.parametrize("mode", ["RGBA", "LA", "L", "P"])
def test_a_processor_that_converts_to_rgb_does_so_alike(name, mode, tmp_path):
    fields = {"image_processor_type": f"{name}ImageProcessor", "do_resize": False, "do_center_crop": False}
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

    for name, row in ROWS.items():
        theirs = [IMAGE_PROCESSOR_MAPPING_NAMES[kind] for kind in row.model_types]
        assert {classes["torchvision"] for classes in theirs} == {f"{name}ImageProcessor"}
        assert {classes.get("pil") for classes in theirs} == {None if name == DINOV3 else f"{name}ImageProcessorPil"}
