"""Models' configurations, with the expected pixels from Pillow and NumPy."""

import json
import re
import sys
import types

import numpy as np
import pytest
from PIL import Image

import minddata as md
from minddata.recipes import Recipe
from tests.pipelines import picture

IMAGE = Image.fromarray(picture(np.random.default_rng(0), 75, 101))
BILINEAR, BICUBIC = Image.Resampling.BILINEAR, Image.Resampling.BICUBIC
HALVES = [0.5] * 3, [0.5] * 3
IMAGENET = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
CLIP = [0.48145466, 0.4578275, 0.40821073], [0.26862954, 0.26130258, 0.27577711]


@pytest.fixture
def model(tmp_path):
    def load(processor=None, config=None, combined=None, **options):
        for name, fields in {"preprocessor_config": processor, "config": config, "processor_config": combined}.items():
            if fields is not None:
                (tmp_path / f"{name}.json").write_text(json.dumps(fields))
        return Recipe.from_pretrained(tmp_path, **options)

    return load


def named(name, **fields):
    return {"image_processor_type": f"{name}ImageProcessor", **fields}


def timm(**fields):
    return {"architecture": "resnet18", "pretrained_cfg": {"input_size": [3, 32, 32], **fields}}


def normalized(pixels, mean_and_std):
    mean, std = np.float32(mean_and_std)
    return ((np.float32(pixels) / np.float32(255) - mean) / std).transpose(2, 0, 1)


def expected(size, method, box, mean_and_std):
    """`size` is (height, width), and `box` is (top, left, side)."""
    pixels = np.asarray(IMAGE.resize(size[::-1], method))
    return normalized(pixels[box[0] : box[0] + box[2], box[1] : box[1] + box[2]] if box else pixels, mean_and_std)


@pytest.mark.parametrize(
    ("processor", "config", "result"),
    [
        ({"size": 32}, {"model_type": "vit"}, ((32, 32), BILINEAR, None, HALVES)),
        (named("DeiT", size=39, crop_size=32), None, ((39, 39), BICUBIC, (3, 3, 32), HALVES)),
        (
            {"feature_extractor_type": "ConvNextFeatureExtractor", "size": 28},
            None,
            ((32, 43), BICUBIC, (2, 7, 28), HALVES),
        ),
        ({"resample": 2}, {"model_type": "resnet"}, ((384, 384), BILINEAR, None, HALVES)),
        (
            {"size": {"shortest_edge": 32}, "crop_size": 28},
            {"model_type": "dinov2"},
            ((32, 43), BICUBIC, (2, 7, 28), CLIP),
        ),
        ({"image_processor_type": "CLIPImageProcessorFast"}, None, ((224, 301), BICUBIC, (0, 38, 224), CLIP)),
        (named("Siglip", size={"height": 20, "width": 30}), None, ((20, 30), BICUBIC, None, HALVES)),
        (named("Detr", size=60, max_size=70, do_pad=False), None, ((52, 70), BILINEAR, None, IMAGENET)),
        (named("Segformer", size=32, reduce_labels=True), None, ((32, 32), BILINEAR, None, IMAGENET)),
        (named("Blip", size=32, do_pad=True, size_divisor=32), None, ((32, 32), BICUBIC, None, CLIP)),
        ({"size": 32, "crop_size": 28}, {"model_type": "beit"}, ((32, 32), BICUBIC, None, HALVES)),
        (named("MobileNetV2", size=32, crop_size=28), None, ((32, 43), BILINEAR, (2, 7, 28), HALVES)),
        (named("DPT", size=45, ensure_multiple_of=16), None, ((48, 48), BICUBIC, None, HALVES)),
        (
            {"size": 56, "keep_aspect_ratio": True, "ensure_multiple_of": 14},
            {"model_type": "depth_anything"},
            ((56, 70), BICUBIC, None, HALVES),
        ),
        (named("RTDetr", size=[20, 30]), None, ((20, 30), BILINEAR, None, ([0] * 3, [1] * 3))),
        (named("Yolos", size=60, max_size=70, do_pad=False), None, ((48, 64), BILINEAR, None, IMAGENET)),
        (None, timm(crop_pct=0.9), ((35, 47), BICUBIC, (2, 8, 32), IMAGENET)),
        (None, timm(crop_pct=0.9, crop_mode="squash"), ((35, 35), BICUBIC, (2, 2, 32), IMAGENET)),
        (
            None,
            {"architecture": "x", "input_size": [3, 32, 32], "crop_pct": 1},
            ((32, 43), BICUBIC, (0, 6, 32), IMAGENET),
        ),
    ],
)
def test_a_configuration_gives_its_models_tensor(model, processor, config, result):
    np.testing.assert_array_equal(model(processor, config).predict(IMAGE), expected(*result), strict=True)


def test_timms_border_mode_fills_with_the_mean(model):
    canvas = Image.new("RGB", (32, 32), (124, 116, 104))
    canvas.paste(IMAGE.resize((32, 24), BICUBIC), (0, 4))
    result = model(config=timm(crop_pct=1.0, crop_mode="border")).predict(IMAGE)
    np.testing.assert_array_equal(result, normalized(np.asarray(canvas), IMAGENET))


def test_detr_pads_with_zeros_after_normalizing_and_gives_a_mask(model):
    fields = named("Detr", size={"shortest_edge": 30, "longest_edge": 50})
    inner, margins = expected((30, 40), BILINEAR, None, IMAGENET), [(0, 20), (0, 10)]
    pixels, mask = model(fields, pad_size=50).predict(IMAGE)
    np.testing.assert_array_equal(pixels, np.pad(inner, [(0, 0), *margins]), strict=True)
    np.testing.assert_array_equal(mask, np.pad(np.ones((30, 40), np.int64), margins), strict=True)
    assert model(fields).predict(IMAGE)[1].tolist() == [[1] * 40] * 30
    np.testing.assert_array_equal(model(fields, pad_size=50, mask=False).predict(IMAGE), pixels)


def test_mobilevit_gives_bgr_without_normalizing(model):
    recipe = model(named("MobileViT", size=32, crop_size=28, do_flip_channels=True))
    rgb = expected((32, 43), BICUBIC, (2, 7, 28), ([0] * 3, [1] * 3))
    np.testing.assert_array_equal(recipe.predict(IMAGE), rgb[::-1], strict=True)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("fields", "levels"),
    [
        ({}, [-2, -1.2, 2]),
        ({"include_top": False}, [-1, -0.6, 1]),
        (
            {"include_top": False, "do_normalize": False, "rescale_offset": True, "rescale_factor": 2 / 255},
            [-1, -0.6, 1],
        ),
        ({"do_normalize": False, "image_std": [1, 0.1, 0.25]}, [0, 2, 4]),
    ],
)
def test_efficientnet_may_shift_and_divide_twice(model, fields, levels):
    result = model(named("EfficientNet", size=1, **fields)).predict(Image.new("RGB", (2, 2), (0, 51, 255)))
    np.testing.assert_allclose(result.ravel(), levels, atol=1e-6)


def test_dinov3_resizes_floats(model):
    recipe = model({"image_processor_type": "DINOv3ViTImageProcessorFast", "size": 32, "do_center_crop": None})
    planes = [np.asarray(band.convert("F").resize((32, 32), BILINEAR)) for band in IMAGE.split()]
    np.testing.assert_allclose(recipe.predict(IMAGE), normalized(np.dstack(planes), IMAGENET), atol=2e-6, strict=True)


def test_dpt_pads_all_sides_to_a_multiple(model):
    recipe = model(named("DPT", do_resize=False, do_pad=True, size_divisor=14))
    np.testing.assert_array_equal(recipe.predict(IMAGE), np.pad(normalized(IMAGE, HALVES), [(0, 0), (4, 5), (5, 6)]))
    assert recipe.to_source(IMAGE, keypoints=[[5, 4]]).tolist() == [[0, 0]]


def test_sam_pads_to_a_square_and_its_masks_go_back(model):
    recipe = model(named("Sam", size={"longest_edge": 64}, pad_size=64, mask_size={"longest_edge": 16}))
    inner = expected((48, 64), BILINEAR, None, IMAGENET)
    np.testing.assert_array_equal(recipe.predict(IMAGE), np.pad(inner, [(0, 0), (0, 16), (0, 0)]), strict=True)
    mask = np.zeros((16, 16), bool)
    mask[4:] = True
    assert recipe.to_source(IMAGE, mask=mask).sum(1).tolist() == [0] * 25 + [101] * 50


@pytest.mark.parametrize(
    ("fields", "size"),
    [
        (named("Detr", size=60, max_size=70, pad_size=80), (52, 70)),
        (named("Yolos", size=60, max_size=70), (48, 64)),
        (named("RTDetr", size=[20, 30]), (20, 30)),
    ],
)
def test_a_detectors_boxes_go_back(model, fields, size):
    boxes = model(fields).to_source(IMAGE, boxes=[[0, size[0] / 5, size[1] / 2, size[0]]])
    np.testing.assert_allclose(boxes, [[0, 15, 50.5, 75]], atol=1e-4)


def test_a_segmenters_mask_is_empty_where_it_cropped(model):
    mask = model(named("MobileViT", size=75, crop_size=61)).to_source(IMAGE, mask=np.ones((8, 8), np.int64))
    np.testing.assert_array_equal(mask, np.pad(np.ones((61, 61), np.int64), [(7, 7), (20, 20)]), strict=True)


@pytest.mark.parametrize("optimize", ["off", "always"])
@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"do_reduce_labels": True}, [255, 0, 149, 255]),
        ({"reduce_labels": True}, [255, 0, 149, 255]),
        ({"reduce_labels": True, "do_reduce_labels": False}, [0, 1, 150, 255]),
        ({}, [0, 1, 150, 255]),
    ],
)
def test_labels_are_reduced_if_the_processor_says_so(model, tmp_path, optimize, fields, expected):
    md.config.set_optimize(optimize)
    for name, image in {"images": IMAGE.resize((4, 1)), "masks": Image.fromarray(np.uint8([[0, 1, 150, 255]]))}.items():
        (tmp_path / name).mkdir()
        image.save(tmp_path / name / "a.png")
    data = md.SegmentationDataset(tmp_path / "images", tmp_path / "masks")
    recipe = model(named("Segformer", size=[2, 8], **fields))
    ((image, mask),) = data.augment([recipe])
    assert mask.tolist() == [np.repeat(expected, 2).tolist()] * 2
    np.testing.assert_array_equal(image, model(named("Segformer", size=[2, 8])).predict(tmp_path / "images/a.png"))
    md.preprocess(data, tmp_path / "out", recipe)
    np.testing.assert_array_equal(np.load(tmp_path / "out/mask-00000.npy"), [mask])


def test_timm_drops_alpha(model):
    clear = Image.new("RGBA", (32, 32), (10, 20, 30, 0))
    expected = normalized(np.asarray(clear.convert("RGB")), IMAGENET)
    np.testing.assert_array_equal(model(config=timm()).predict(clear), expected)


def test_a_processor_that_converts_to_rgb_puts_transparency_on_white(model):
    recipe = model(named("CLIP", do_normalize=False))
    assert np.unique(recipe.predict(Image.new("RGBA", (4, 4)))).tolist() == [1]


def test_a_switch_that_is_null_is_off(model):
    assert model(named("ViT", do_rescale=None, do_normalize=None)).outputs[0].dtype == np.uint8


def test_the_combined_file_comes_first(model):
    recipe = model(named("ViT", size=8), combined={"image_processor": named("ViT", size=9)})
    assert recipe.outputs[0].shape == (3, 9, 9)


@pytest.mark.parametrize(
    ("processor", "config", "message"),
    [
        (named("Donut"), None, "the processor 'DonutImageProcessor' is not reproduced"),
        ({"size": 8}, {"model_type": "levit"}, "model type 'levit' is not reproduced"),
        (named("Segformer", do_center_crop=True), None, "'do_center_crop' of SegformerImageProcessor"),
        (named("MobileViT", do_normalize=True), None, "'do_normalize' of MobileViTImageProcessor"),
        (named("MobileViT", do_flip_channels=False), None, "'do_flip_channels' of MobileViTImageProcessor"),
        (named("DPT", pad_size=400), None, "'pad_size' of DPTImageProcessor"),
        (named("DPT", size=40, ensure_multiple_of=16), None, "halfway between two multiples of ensure_multiple_of"),
        (named("Sam", size=64), None, "a size of {'height': 64, 'width': 64} is not reproduced for Sam"),
        (named("RTDetr", size=64), None, "a size of {'shortest_edge': 64} is not reproduced for RTDetr"),
        (named("DINOv3ViT", resample=0), None, "resample must be"),
        ({"size": 8}, None, "config.json names no model_type"),
        (named("ViT", do_flip_channel_order=True), None, "'do_flip_channel_order' of ViTImageProcessor"),
        (named("ViT", data_format="channels_last"), None, "'data_format'"),
        (named("ViT", auto_map={"AutoImageProcessor": "code.Mine"}), None, "auto_map"),
        (named("ViT", do_rescale=False), None, "do_rescale is off, but image_mean and image_std are not for values"),
        (named("ViT", resample=5), None, "resample must be"),
        (named("ViT", do_resize="false"), None, "do_resize must be True or False"),
        (named("ViT", size={"longest_edge": 8}), None, "a size of {'longest_edge': 8} is not reproduced"),
        (named("ViT", do_center_crop=True), None, "crop_size must be"),
        (named("CLIP", use_square_size=True), None, "'use_square_size'"),
        (None, timm(crop_mode="rrc"), "crop_mode must be one of"),
        (None, timm(interpolation="hamming"), "interpolation must be one of"),
        (None, timm(crop_border_pixels=3), "'crop_border_pixels' of timm"),
        (None, timm(input_size=[1, 8, 8]), "only RGB"),
        (None, {"model_type": "vit"}, "found no preprocessor_config.json"),
        ([], None, "preprocessor_config.json: it is not a mapping"),
    ],
)
def test_what_is_not_reproduced_is_refused_by_name(model, processor, config, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        model(processor, config)


class NoAnswerError(LookupError):
    pass


def fake_hub(download, known_missing=(), offline=False):
    return types.SimpleNamespace(
        hf_hub_download=download,
        errors=types.SimpleNamespace(EntryNotFoundError=LookupError, LocalEntryNotFoundError=NoAnswerError),
        try_to_load_from_cache=lambda model, name, revision: object() if name in known_missing else None,
        constants=types.SimpleNamespace(HF_HUB_OFFLINE=offline),
    )


@pytest.mark.filterwarnings("error")
def test_no_answer_from_the_hub_is_not_a_missing_file(tmp_path, monkeypatch):
    def download(model, name, revision):
        if name != "preprocessor_config.json":
            raise NoAnswerError("not cached") from OSError("503 Service Unavailable")
        (tmp_path / name).write_text(json.dumps(named("ViT", size=16)))
        return tmp_path / name

    def shape(**state):
        monkeypatch.setitem(sys.modules, "huggingface_hub", fake_hub(download, **state))
        return Recipe.from_pretrained("some/model").outputs[0].shape

    with pytest.raises(OSError, match=r"cannot get processor_config\.json .* 503"):
        shape()
    assert shape(known_missing=["processor_config.json"]) == (3, 16, 16)
    with pytest.warns(UserWarning, match=r"using preprocessor_config\.json, because the cache lacks processor_config"):
        assert shape(offline=True) == (3, 16, 16)


@pytest.mark.filterwarnings("error")
def test_a_mirrors_plain_404_is_a_missing_file(tmp_path, monkeypatch):
    def download(model, name, revision):
        if name != "preprocessor_config.json":
            not_found = OSError("404 Not Found")
            not_found.response = types.SimpleNamespace(status_code=404)
            raise NoAnswerError("not cached") from not_found
        (tmp_path / name).write_text(json.dumps(named("ViT", size=16)))
        return tmp_path / name

    monkeypatch.setitem(sys.modules, "huggingface_hub", fake_hub(download))
    assert Recipe.from_pretrained("some/model").outputs[0].shape == (3, 16, 16)


def test_an_id_is_downloaded_and_a_missing_folder_is_not(tmp_path, monkeypatch):
    asked = []

    def download(model, name, revision):
        asked.append((model, revision))
        if name != "config.json" or model != "timm/small":
            raise LookupError("not there")
        (tmp_path / name).write_text(json.dumps(timm()))
        return tmp_path / name

    monkeypatch.setitem(sys.modules, "huggingface_hub", fake_hub(download))
    assert Recipe.from_pretrained("timm/small", revision="v2").outputs[0].shape == (3, 32, 32)
    with pytest.raises(ValueError, match="no such folder"):
        Recipe.from_pretrained("./timm/small")
    assert set(asked) == {("timm/small", "v2")}
    with pytest.raises(OSError, match=r"timm/other: cannot get .* not there"):
        Recipe.from_pretrained("timm/other")
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(ImportError, match=re.escape("minddata[hub]")):
        Recipe.from_pretrained("timm/small")
