"""`Recipe.from_torchvision` beside torchvision itself."""

import pickle
import random
import re
import warnings

import numpy as np
import pytest
from PIL import Image

import minddata as md
from minddata import transforms as T
from minddata.core.ops import apply_all
from minddata.core.tensor import from_user, to_user
from minddata.recipes import Recipe
from minddata.transforms.augment.pillow_changes import pillow_change
from tests.pipelines import SAMPLES, as_bytes, encoded, picture
from tests.recipes.distributions import assert_same_outcomes, largest_gap, results
from tests.transforms.colour_images import photo

pytestmark = [pytest.mark.peers, pytest.mark.filterwarnings("ignore:The transform `ToTensor")]

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
SIZES = (37, 52), (64, 41), (33, 33), (120, 26), (375, 500)
IMAGES = [Image.fromarray(picture(np.random.default_rng(0), *size)) for size in SIZES]
SMALL = Image.fromarray(photo(size=(24, 19)))


@pytest.fixture(autouse=True)
def torch():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0), random.seed(0), md.config.set_seed(0)
    return torch


@pytest.fixture
def v2():
    return pytest.importorskip("torchvision.transforms.v2")


@pytest.fixture(params=["torchvision.transforms", "torchvision.transforms.v2"], ids=["v1", "v2"])
def tv(request):
    return pytest.importorskip(request.param)


def built(text, tv):
    """Steps are written as text, so that one list serves v1 and v2, and needs neither to be collected."""
    import torch
    from torchvision import tv_tensors

    names = {**vars(tv), **tv.InterpolationMode.__members__, "torch": torch, "tv_tensors": tv_tensors}
    return tv.Compose(eval(f"[{text}]", {**names, "MEAN": MEAN, "STD": STD}))


def assert_same(compose, images=IMAGES, tolerance=1e-5):
    recipe = Recipe.from_torchvision(compose)
    for image in images:
        np.testing.assert_allclose(recipe.predict(image), np.asarray(compose(image)), 0, tolerance, strict=True)


def test_alpha_is_dropped_as_by_image_folder(v2):
    clear, op = Image.new("RGBA", (5, 4), (10, 20, 30, 0)), v2.PILToTensor()
    np.testing.assert_array_equal(Recipe.from_torchvision(op).predict(clear), op(clear.convert("RGB")))


PLAIN = [
    *(f"Resize(30, {mode})" for mode in ("NEAREST", "NEAREST_EXACT", "BILINEAR", "BICUBIC", "LANCZOS", "BOX", 3)),
    *("Resize([50])", "Resize((20, 70))", "Resize(30, max_size=41)", "Resize([333], max_size=400)"),
    *("CenterCrop(24)", "CenterCrop((50, 39))", "Pad(3)", "Pad([2], 7.6)", "Pad((1, 4), (1, 2, 3))"),
    *(f"Pad((1, 2, 3, 4), padding_mode='{mode}')" for mode in ("edge", "reflect", "symmetric")),
    *("RandomHorizontalFlip(1)", "RandomVerticalFlip(1)", "RandomHorizontalFlip(0)"),
    "CenterCrop(20), RandomCrop((26, 24), (1, 2, 3, 4), fill=(9, 8, 7))",
    "CenterCrop((20, 20)), RandomResizedCrop(31, (1, 1), (1, 1), BICUBIC)",
    *("RandomResizedCrop((9, 14), (2, 2), (2, 2))", "RandomResizedCrop(16, (9, 9))"),
    *(f"RandomRotation((17, 17), {mode}, fill=(1, 2, 3))" for mode in ("NEAREST", "BILINEAR", "BICUBIC")),
    *("RandomRotation((-40, -40), expand=True)", "RandomRotation((90, 90), expand=True)", "RandomRotation((90, 90))"),
    *("RandomRotation((25, 25), center=(3, 9))", "RandomRotation((25, 25), expand=True, center=(0, 0))"),
    "RandomAffine((17, 17), None, (1.25, 1.25), (7, 7, -11, -11), BILINEAR, 9)",
    "RandomAffine((-50, -50), shear=(9, 9), center=(4, 20))",
    "ColorJitter(brightness=(1.375, 1.375))",
    "ColorJitter(contrast=(0.625, 0.625))",
    "ColorJitter(saturation=(1.75, 1.75))",
    *("ColorJitter(hue=(-0.125, -0.125))", "ColorJitter()", "Grayscale()", "Grayscale(3)", "RandomGrayscale(1)"),
    *("RandomInvert(1)", "RandomPosterize(3, 1)", "RandomSolarize(130, 1)", "RandomSolarize(0.5, 1)"),
    *("RandomSolarize(256, 1)", "RandomAdjustSharpness(1.7, 1)", "RandomAutocontrast(1)", "RandomEqualize(1)"),
    "Resize(40), CenterCrop(33), ToTensor(), Normalize(MEAN, STD)",
    "Grayscale(), ToTensor(), Normalize([0.5], [0.25])",
    "ToTensor(), Normalize(torch.tensor(MEAN), [0.5])",
    *("PILToTensor()", "Grayscale(), PILToTensor()", "PILToTensor(), ToPILImage(), Resize(20)"),
    "PILToTensor(), ConvertImageDtype(torch.float32), ConvertImageDtype(torch.float64)",
    "PILToTensor(), CenterCrop(30), Pad(2, 9), RandomEqualize(1), RandomPosterize(2, 1), RandomSolarize(99, 1)",
    "ToTensor(), CenterCrop((50, 21)), Pad(2, 0.5), Pad(3, padding_mode='reflect'), RandomHorizontalFlip(1)",
    *("ToTensor(), RandomInvert(1)", "ToTensor(), GaussianBlur((3, 9), 1.5)", "ToTensor(), GaussianBlur(23, 0.4)"),
    *("ToTensor(), Resize(224)", "ToTensor(), Resize((19, 90), BICUBIC)", "ToTensor(), Resize(20, max_size=25)"),
    "CenterCrop(2), ToTensor(), LinearTransformation(torch.rand(12, 12), torch.rand(12))",
    "RandomApply([Resize(20), Compose([RandomVerticalFlip(1)])], 1), RandomChoice([Pad(1), Pad(2)], [0, 1])",
    "Lambda(lambda x: x.rotate(5)), Resize(20), ToTensor(), Lambda(lambda x: x.flip(0) * 2), Normalize(MEAN, STD)",
    "PILToTensor(), Lambda(lambda x: x[:1] // 2), Pad(1), Lambda(lambda x: x.float().flatten())",
    "(lambda x: x.convert('L')), torch.nn.Sequential(Resize(20), torch.nn.Identity()), ToTensor()",
    "Lambda(Compose([FiveCrop(9), lambda crops: torch.stack([PILToTensor()(x) for x in crops])]))",
]
PLAIN_IN_V2 = [
    *("Resize(None, max_size=45)", "Resize(20, 'bicubic')", "RandomResize(20, 21)", "Identity()", "JPEG(40)"),
    *("Grayscale(), RGB()", "RGB()", "Grayscale(), ToTensor(), RGB()"),
    "ToImage(), ToDtype(torch.float32)",
    "ToImage(), JPEG(40), RandomInvert(1)",
    "ToImage(), ToDtype(torch.uint8, True), ToDtype(torch.float32, True), Normalize(MEAN, STD), ToPureTensor()",
    "ToImage(), ToDtype({tv_tensors.Image: torch.float32, 'others': None}, True)",
    "Pad(2, {tv_tensors.Image: 9, 'others': 5}), ToImage(), Pad(2, {tv_tensors.Image: 9, 'others': 5})",
    *("ToImage(), Resize(256), CenterCrop(224)", "ToImage(), Resize((19, 90), BICUBIC)", "ToImage(), Resize(7)"),
    *("ScaleJitter((90, 40), (0.75, 0.75))", "ScaleJitter((30, 70), (1.5, 1.5), BICUBIC)", "RandomZoomOut(p=0)"),
    *("RandomShortestSize(29)", "RandomShortestSize([70], 100, NEAREST)", "ClampBoundingBoxes()"),
    "ToImage(), ToDtype(torch.float32, True), Normalize(MEAN, STD), GaussianNoise(sigma=0)",
]


@pytest.mark.parametrize("steps", PLAIN)
def test_plain_steps_give_the_same_values(tv, steps):
    assert_same(built(steps, tv))


@pytest.mark.parametrize("steps", PLAIN_IN_V2)
def test_plain_steps_that_only_v2_has(v2, steps):
    assert_same(built(steps, v2))


@pytest.mark.parametrize("steps", ["GaussianBlur(23, 1.3)", "PILToTensor(), GaussianBlur((3, 7), 2.0)"])
def test_a_blur_of_uint8_differs_only_where_a_sum_is_halfway(tv, steps):
    compose = built(steps, tv)
    gaps = abs(Recipe.from_torchvision(compose).predict(IMAGES[-1]).astype(int) - np.asarray(compose(IMAGES[-1])))
    assert gaps.max() <= 1
    assert gaps.mean() < 1e-4


@pytest.mark.parametrize("steps", ["FiveCrop(20)", "TenCrop((9, 20), True)", "ToTensor(), TenCrop(20)"])
def test_several_crops(tv, steps):
    compose = built(steps, tv)
    for ours, theirs in zip(Recipe.from_torchvision(compose).predict(IMAGES[0]), compose(IMAGES[0]), strict=True):
        np.testing.assert_array_equal(ours, np.asarray(theirs), strict=True)


@pytest.mark.parametrize(
    "name",
    [
        *("ResNet50_Weights.IMAGENET1K_V2", "EfficientNet_B0_Weights.DEFAULT", "ViT_B_16_Weights.DEFAULT"),
        *("FasterRCNN_ResNet50_FPN_Weights.DEFAULT", "FCN_ResNet50_Weights.DEFAULT"),
    ],
)
def test_the_presets_of_weights_give_the_same_bits(name):
    assert_same(pytest.importorskip("torchvision.models").get_weight(name).transforms(), tolerance=0)


FEW_OUTCOMES = [
    *("RandomHorizontalFlip(0.3), RandomVerticalFlip(0.8)", "RandomGrayscale(0.3), RandomInvert(0.6)"),
    "RandomPosterize(3, 0.2), RandomSolarize(99, 0.7)",
    "RandomAdjustSharpness(2, 0.3), RandomAutocontrast(0.6), RandomEqualize(0.2)",
    "RandomCrop((19, 23), (1, 0, 0, 2), padding_mode='reflect')",
    "RandomCrop((21, 26), (1, 0), pad_if_needed=True, fill=9)",
    "RandomCrop((21, 25), pad_if_needed=True, padding_mode='symmetric')",
    "RandomAffine(0, (0.1, 0.08), fill=5)",
    "CenterCrop(5), RandomResizedCrop(6, (0.3, 1))",
    "RandomPerspective(0.105, 0.8, NEAREST, 9)",
    "CenterCrop(5), ToTensor(), RandomErasing(0.7, (0.1, 0.5), (0.2, 2), (1, 2, 3))",
    "RandomApply([Pad(1), RandomInvert()], 0.3)",
    "RandomChoice([Pad(1), Pad(2), Compose([Pad(3), RandomInvert(1)])], [1, 5, 2])",
    "RandomOrder([Pad(1, 50), Pad(1, 99), RandomInvert(1)])",
    "ColorJitter((1.5, 1.5), (0.5, 0.5), (2, 2), (0.25, 0.25))",
    *("RandAugment(1)", "RandAugment(1, 17, interpolation=BILINEAR, fill=(1, 2, 3))", "TrivialAugmentWide(3)"),
    *("AutoAugment()", "AutoAugment(AutoAugmentPolicy.CIFAR10, fill=9)", "AutoAugment(AutoAugmentPolicy.SVHN)"),
]
MANY_OUTCOMES = [
    "RandomResizedCrop(12)",
    "RandomRotation((-10, 50), expand=True)",
    "RandomAffine((0, 30), (0.2, 0.1), (0.7, 1.1), (-5, 20, 0, 10), BILINEAR)",
    "RandomPerspective(0.6, 0.7)",
    "ColorJitter(0.4, (0.2, 1.1), 0.8, (-0.05, 0.2))",
    "GaussianBlur(7, (0.3, 1.5))",
    "ToTensor(), RandomErasing(0.8, value='random')",
    *("RandAugment(3, 14)", "TrivialAugmentWide()"),
]
ON_TENSORS = [
    *(f"{start}, RandomResizedCrop(12)" for start in ("PILToTensor()", "ToTensor()")),
    "ToTensor(), ColorJitter(0.9, 0.4, 0.8, 0.1), RandomGrayscale(0.3)",
    "ToTensor(), RandomAffine(30, (0.2, 0.1), fill=0.5)",
    "ToTensor(), RandomRotation(40, center=(3, 4))",
    "ToTensor(), RandomPerspective()",
]


@pytest.mark.parametrize("steps", FEW_OUTCOMES)
def test_random_steps_give_the_same_pixels_as_often(tv, steps):
    compose = built(steps, tv)
    assert_same_outcomes(*(results(op, SMALL, 2000) for op in (converted(compose), compose)))


@pytest.mark.parametrize("steps", ["RandomErasing(0.8, value=9)", "ToImage(), RandomErasing(0.8, value=(1, 2, 3))"])
def test_v2_also_erases_in_uint8(v2, steps):
    compose = built(f"CenterCrop((3, 5)), {steps}", v2)
    assert_same_outcomes(*(results(op, SMALL, 2000) for op in (converted(compose), compose)))


@pytest.mark.parametrize(
    "steps",
    [
        "CenterCrop((4, 5)), RandomZoomOut((1, 2, 3), (1, 2.2), 0.7)",
        "ScaleJitter((20, 9), (0.5, 1.5))",
        "RandomShortestSize([8, 12, 30], 25)",
        "RandomPhotometricDistort((1.5, 1.5), (0.5, 0.5), (2, 2), (0.25, 0.25), 0.6)",
    ],
)
def test_detection_steps_give_the_same_pixels_as_often(v2, steps):
    compose = built(steps, v2)
    assert_same_outcomes(*(results(op, SMALL, 4000) for op in (converted(compose), compose)))


@pytest.mark.filterwarnings("ignore:from_torchvision")
@pytest.mark.parametrize(
    "steps",
    [
        *("RandomZoomOut(9)", "RandomPhotometricDistort()", "ToTensor(), RandomPhotometricDistort()"),
        *("ToImage(), ScaleJitter((40, 30), (0.5, 2))", "ToTensor(), GaussianNoise()"),
        "ToTensor(), Normalize(MEAN, STD), GaussianNoise(0, 2, False)",
    ],
)
def test_steps_that_only_v2_has_keep_their_distribution(v2, steps):
    compose = built(steps, v2)
    assert largest_gap(*(results(op, SMALL, 1000) for op in (converted(compose), compose))) < 2.2


@pytest.mark.parametrize(
    "steps",
    ["RandomZoomOut(), RandomIoUCrop(), RandomHorizontalFlip()", "RandomIoUCrop(0.2, 0.9, 0.8, 3, [0.2, 0.4], 5)"],
)
def test_ssds_crop_keeps_the_same_boxes_as_often(v2, torch, steps):
    from torchvision.tv_tensors import BoundingBoxes

    compose, image = built(f"{steps}, SanitizeBoundingBoxes()", v2), IMAGES[0]
    boxes = np.float32([[20, 10, 48, 33], [2, 2, 16, 14], [30, 0, 50, 8]])
    ours = T.Together(converted(compose), ["image", "boxes", "labels"], box_format="xyxy", min_size=1)

    def theirs(image, boxes, labels):
        boxes = BoundingBoxes(boxes, format="XYXY", canvas_size=image.size[::-1])
        image, target = compose(image, {"boxes": boxes, "labels": torch.tensor(labels)})
        return image, target["boxes"].numpy(), target["labels"].numpy()

    def outcome(function):
        """The size, and each object's box or zeros."""
        result, kept, labels = function(image, boxes.copy(), [0, 1, 2])
        table = np.zeros((3, 4))
        table[labels] = kept
        return [*result.size, *table.ravel()]

    first, second = (np.sort([outcome(function) for _ in range(1500)], 0).T for function in (ours, theirs))
    for a, b in zip(first, second, strict=True):
        assert abs(a.searchsorted(a, "right") - b.searchsorted(a, "right")).max() / 1500 < 0.07


def converted(compose):
    return T.Compose(Recipe.from_torchvision(compose, decode=False).ops)


@pytest.mark.parametrize("steps", MANY_OUTCOMES)
def test_random_steps_have_the_same_distribution(tv, steps):
    compose = built(steps, tv)
    assert largest_gap(*(results(op, SMALL, 1000) for op in (converted(compose), compose))) < 2.2


@pytest.mark.parametrize(
    ("steps", "namesake"),
    [
        ("ToTensor(), RandomErasing(1)", [T.ToTensor(), T.RandomErasing(1)]),
        ("RandAugment(3, 14)", [T.RandAugment(3, 14)]),
        ("ColorJitter(0.4)", [T.RandomColorAdjust(0.3)]),
    ],
)
def test_that_measure_tells_other_distributions_apart(v2, steps, namesake):
    assert largest_gap(*(results(op, SMALL, 2000) for op in (T.Compose(namesake), built(steps, v2)))) > 2.2


@pytest.mark.parametrize("steps", ON_TENSORS)
def test_other_rounding_on_tensors_is_warned_of(tv, steps):
    compose = built(steps, tv)
    with pytest.warns(UserWarning, match=type(compose.transforms[1]).__name__) as caught:
        ours = converted(compose)
    assert caught[0].filename == __file__
    assert largest_gap(*(results(op, SMALL, 500) for op in (ours, compose))) < 2.2


@pytest.mark.parametrize(
    ("steps", "bound"),
    [
        ("ToImage(), RandomResizedCrop(224, (9, 9))", 1),
        ("ToImage(), ColorJitter(contrast=(1.5, 1.5)), RandomGrayscale(1)", 2),
        ("ToTensor(), RandomResizedCrop(224, (9, 9))", 1e-4),
        ("ToTensor(), ColorJitter(saturation=(1.9, 1.9)), ColorJitter(hue=(0.2, 0.2)), Grayscale()", 1e-3),
        # Away from the edges, where torchvision blends the fill in twice.
        ("ToTensor(), RandomRotation((9, 9), BILINEAR, center=(130, 140), fill=0.5), CenterCrop(200)", 0.03),
        ("ToTensor(), RandomAffine((9, 9), None, None, (5, 5), BILINEAR, center=(130, 140)), CenterCrop(200)", 0.03),
    ],
)
def test_that_rounding_is_small(v2, steps, bound):
    with pytest.warns(UserWarning, match="rounding"):
        assert_same(built(steps, v2), IMAGES[-1:], bound)


@pytest.mark.parametrize(("name", "bins"), [("AutoAugment", 10), ("RandAugment", 31), ("TrivialAugmentWide", 31)])
def test_each_change_of_a_policy_at_each_level(name, bins):
    module = pytest.importorskip("torchvision.transforms.autoaugment")
    ours, image = getattr(T, name)(rules="torchvision"), Image.fromarray(photo(size=(331, 40)))
    space = getattr(module, name)()._augmentation_space(bins, *[image.size[::-1]] * (name != "TrivialAugmentWide"))
    pixels = from_user(image)
    x = md.core.tensor.spec_of(pixels)
    for change, (magnitudes, is_signed) in space.items():
        for level, magnitude in enumerate(magnitudes.tolist() if magnitudes.ndim else ()):
            sign = -1 if is_signed and level % 2 else 1
            amount = ours._torchvision_amount(change, level, -sign if "Translate" in change else sign, x.size)
            (result,) = apply_all(pillow_change(change, amount, x, T.Inter.NEAREST, 0), (pixels,))
            theirs = module._apply_op(image, change, sign * magnitude, module.InterpolationMode.NEAREST, None)
            np.testing.assert_array_equal(to_user(result), theirs, f"{change} {level}")


def test_every_step_that_cannot_be_converted_is_named(tv):
    class Sharper(tv.Resize):
        pass

    class Mine(tv.ToTensor):
        pass

    patched, hooked, retabled = tv.CenterCrop(5), tv.Pad(1), tv.AutoAugment()
    patched.forward = abs
    hooked.register_forward_hook(lambda *_: None)
    (getattr(retabled, "policies", None) or retabled._policies).pop()
    steps = [
        *(tv.AugMix(), tv.Resize(9), Sharper(9), tv.RandomApply([patched, tv.ElasticTransform()]), hooked, retabled),
        *(tv.Resize(9, tv.InterpolationMode.HAMMING), tv.Pad(-1), T.Resize(3), tv.ToTensor, Mine()),
        *(tv.Normalize(MEAN, STD), tv.RandomEqualize(), tv.Resize(9, antialias=False), tv.ToPILImage()),
    ]
    with pytest.raises(ValueError, match="Inside Lambda") as caught:
        Recipe.from_torchvision(steps)
    expected = {
        "1, AugMix": "no op with its meaning",
        "3, Sharper": "subclass of Resize",
        "4.1, CenterCrop": "forward has been replaced",
        "4.2, ElasticTransform": "no op with its meaning",
        "5, Pad": "hook",
        "6, AutoAugment": "table of policies",
        "7, Resize": "hamming",
        "8, Pad": "at least 0",
        "9, Resize": "not one of torchvision's",
        "10, type": "Call it",
        "11, Mine": "subclass of ToTensor",
        "13, RandomEqualize": "gets a float32 tensor",
        "14, Resize": "antialias=True",
        "15, ToPILImage": "gets a float32 tensor",
    }
    found = dict(re.findall(r"step (.*?): (.*)", str(caught.value)))
    assert list(found) == list(expected)
    assert [place for place, cause in expected.items() if cause not in found[place]] == []


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ("Normalize(MEAN, STD)", "gets a PIL image"),
        ("RandomApply([ToTensor()])", "Put that step after it"),
        ("FiveCrop(5), ToTensor()", "what the step before it gives"),
        ("ToImage(), RandomErasing(value='random')", "after Normalize"),
        ("ToTensor(), ToDtype(torch.uint8, True)", "to uint8"),
        ("ToTensor(), RandomRotation(5, expand=True)", "expand"),
        ("RandomCrop(9, 1, True, padding_mode='reflect')", "Put Pad first"),
        ("SanitizeBoundingBoxes(4)", "pass min_size to augment"),
        ("ToTensor(), GaussianNoise(0.5)", "mean of 0"),
        ("Pad(1, {tv_tensors.Mask: 0})", "no entry"),
    ],
)
def test_refusals(v2, steps, cause):
    with pytest.raises(ValueError, match=cause):
        Recipe.from_torchvision(built(steps, v2))


def test_a_changed_class_or_parameter_is_not_taken_for_the_original(v2, monkeypatch):
    crop, resize = v2.RandomResizedCrop(9), v2.Resize(9)
    crop.ratio, resize.size = (1, 2), [14]
    assert_same(resize)
    with pytest.raises(ValueError, match="ratio was set after"):
        Recipe.from_torchvision(crop)
    monkeypatch.setattr(v2.Resize, "transform", lambda self, image, params: image)
    with pytest.raises(ValueError, match="transform has been replaced"):
        Recipe.from_torchvision(resize)


def test_a_lambda_that_changes_the_form_midway_fails(v2):
    recipe = Recipe.from_torchvision([v2.Lambda(v2.ToTensor()), v2.Resize(5)])
    with pytest.raises(md.DataError, match=r"Lambda.*got a PIL image and returned a Tensor"):
        recipe.predict(SMALL)


END = "ToTensor(), Normalize(MEAN, STD)"
CHAINS = {
    "evaluation": f"Resize(40), CenterCrop(32), {END}",
    "ImageNet": f"RandomResizedCrop(32), RandomHorizontalFlip(), ColorJitter(0.4, 0.4, 0.4), {END}",
    "CIFAR": f"Resize((32, 32)), RandomCrop(32, 4), RandomHorizontalFlip(), {END}",
    "SimCLR": "RandomResizedCrop(32), RandomHorizontalFlip(), RandomApply([ColorJitter(0.8, 0.8, 0.8, 0.2)], 0.8), "
    f"RandomGrayscale(0.2), RandomSolarize(128, 0.2), {END}",
    "policy": f"RandomResizedCrop(32), TrivialAugmentWide(), GaussianBlur(5), {END}, RandomErasing(value='random')",
    "unfused": f"RandomResizedCrop(32), RandomPerspective(p=1), {END}",
}


@pytest.mark.parametrize("name", CHAINS)
def test_common_chains_are_saved_mapped_and_fused(tv, name, tmp_path):
    with warnings.catch_warnings(action="error", category=UserWarning):
        warnings.filterwarnings("ignore", "The transform `ToTensor")
        recipe = Recipe.from_torchvision(built(CHAINS[name], tv))
    recipe.save(tmp_path / "recipe.yaml")
    assert Recipe.load(tmp_path / "recipe.yaml") == recipe == pickle.loads(pickle.dumps(recipe))
    batches = []
    for mode in "off", "always":
        md.config.set_optimize(mode)
        md.config.set_seed(1)
        data = md.ImageFolderDataset(SAMPLES).repeat(2).map(recipe).batch(16)
        batches.append(as_bytes(data))
    assert batches[0] == batches[1]
    verdicts = [line for line in data.explain().splitlines() if "->" in line]
    assert len(verdicts) == len(recipe.ops)
    assert all(line.endswith(": fused") for line in verdicts) == (name != "unfused")


def test_files_are_read_as_image_folder_reads_them(v2, tmp_path):
    from torchvision.datasets.folder import pil_loader

    compose, pixels = built(CHAINS["evaluation"], v2), np.asarray(IMAGES[0])
    recipe = Recipe.from_torchvision(compose)
    for number, file in enumerate([encoded(pixels, orientation=6), encoded(pixels[..., 0], "PNG")]):
        (path := tmp_path / str(number)).write_bytes(file)
        for given in path, path.read_bytes(), Image.open(path):
            np.testing.assert_array_equal(recipe.predict(given), compose(pil_loader(path)))


def test_without_decode_it_takes_a_datasets_pixels(v2):
    compose = built("ToPILImage(), Resize(20), RandomEqualize(1), ToTensor(), Normalize([0.1], [0.3])", v2)
    digits = picture(np.random.default_rng(0), 56, 28)[..., :1].reshape(2, 28, 28, 1)
    data = md.NumpySlicesDataset({"image": digits}, shuffle=False).map(Recipe.from_torchvision(compose, decode=False))
    for (ours,), digit in zip(data, digits, strict=True):
        np.testing.assert_array_equal(ours, compose(digit).numpy(), strict=True)
