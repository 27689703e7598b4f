"""Black and white travel with an image: ops use them, or refuse numbers that are meant for another range."""

import pickle
from pathlib import Path

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import minddata as md
from minddata import transforms as t
from minddata.vision import py_transforms
from tests.transforms.colour_images import noise, photo

pytestmark = pytest.mark.filterwarnings("error")

SAMPLES = Path(__file__).parents[2] / "samples"
UNIT = ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
BYTE = ([123.675, 116.28, 103.53], [58.395, 57.12, 57.375])
TO_UNIT, TO_FLOAT = t.Rescale(1 / 255, 0), t.TypeCast("float32")
PHOTO, DEEP = photo(), noise(dtype="uint16")
BLACK, DARK = np.zeros((40, 40, 3), np.uint8), noise((40, 40, 3)) // 128
REFUSED = (ValueError, md.DataError)


def as_floats(x):
    return x.astype(np.float32)


def to_unit(x):
    return x / 255


class OwnScaling(t.Transform):
    pointwise = True

    factor: float

    def compute(self, x):
        return x * np.float32(self.factor)

    def output_spec(self, x):
        return x.with_dtype("float32")


class OwnHalving(t.ImageTransform):
    def compute(self, x):
        assert type(x) is np.ndarray
        return x / 2


def mapped(rows, *maps):
    for ops in maps:
        rows = rows.map(ops, "image")
    return next(iter(rows.create_tuple_iterator(output_numpy=True)))[0]


def generated(x):
    return md.GeneratorDataset([(x,)] * 2, ["image"], shuffle=False)


def after_other_steps(ops, x):
    rows = generated(x).map(ops[:-1] or [t.Pad(0)])
    return mapped(rows.shuffle(2).concat(rows).rename("image", "x").batch(2).rename("x", "image"), ops[-1:])[0]


WAYS = {
    "called": lambda ops, x: t.Compose(ops)(x),
    "one map": lambda ops, x: mapped(generated(x), ops),
    "a map each": lambda ops, x: mapped(generated(x), *([op] for op in ops)),
    "in blocks": lambda ops, x: mapped(md.NumpySlicesDataset({"image": np.stack([x] * 16)}).map(ops).batch(16))[0],
    "after other steps": after_other_steps,
    "chosen": lambda ops, x: mapped(generated(x), [t.RandomApply([op], 1.0) for op in ops]),
    "views": lambda ops, x: t.Views([[], ops])(x)[1],
    "recipe": lambda ops, x: md.Recipe(ops).predict(x),
}


@pytest.fixture(params=[(way, mode) for way in WAYS for mode in ("off", "always")], ids=" ".join)
def run(request):
    way, mode = request.param
    md.config.set_optimize(mode)
    return WAYS[way]


GARBAGE = [
    (
        [t.Normalize(*UNIT)],
        PHOTO,
        r"Use mean=\[123.675, 116.28, 103.53\], std=\[58.395, 57.12, 57.375\], or put Rescale",
    ),
    ([t.Normalize([0.5], [1])], BLACK, r"for values of 0\.\.1, but the image has 0\.\.255"),
    ([t.NormalizePad(*UNIT)], DEEP, r"Rescale\(1 / 65535, 0\)"),
    ([t.Equalize(), TO_FLOAT, t.Resize(8), t.Normalize(*UNIT)], PHOTO, r"the image has 0\.\.255"),
    ([TO_UNIT, t.Normalize(*BYTE)], BLACK, r"Use mean=\[0.485, 0.456, 0.406\], std=\[0.229, 0.224, 0.225\]"),
    ([t.ToTensor(), t.Normalize(*BYTE, is_hwc=False)], PHOTO, r"the image has 0\.\.1"),
    ([t.Normalize([0], [255]), t.Normalize([104, 117, 123], [1, 1, 1])], PHOTO, r"the image has 0\.\.1"),
    ([TO_UNIT, TO_UNIT, t.Normalize(*UNIT)], PHOTO, "Leave out an earlier scaling"),
    ([t.Normalize([127.5], [0.25])], PHOTO, r"Use mean=\[127.5\], std=\[63.75\]"),
    ([TO_UNIT, t.Normalize([0.5], [63.75])], PHOTO, r"Use mean=\[0.5\], std=\[0.25\]"),
    ([t.Normalize([3000], [900])], PHOTO, r'more than 8 bits, but the image has 0\.\.255\. Decode\(mode="unchanged"\)'),
    ([np.copy, t.Normalize(*UNIT)], PHOTO, r"the image has 0\.\.255"),
    ([as_floats, t.Normalize(*UNIT)], PHOTO, r"the image has 0\.\.255"),
    ([to_unit, t.Normalize(*BYTE)], PHOTO, r"the image has 0\.\.1"),
    ([to_unit, t.Normalize(*BYTE)], BLACK + 7, r"the image has 0\.\.1"),
    ([to_unit, t.Resize(30), t.Normalize(*BYTE)], PHOTO, r"the image has 0\.\.1"),
    ([OwnScaling(2 / 255), t.Normalize(*BYTE)], PHOTO // 2, r"the image has 0\.\.1"),  # Though a ramp reaches to 2.
    ([OwnScaling(0.05), t.Normalize(*UNIT)], BLACK + 255, r"the image has 0\.\.255"),  # Though a ramp's mean is low.
    ([t.Normalize(*BYTE), t.Normalize(*BYTE)], PHOTO, "normalized already"),
    ([to_unit, t.Normalize(*UNIT), t.HorizontalFlip(), t.Normalize(*UNIT)], PHOTO, "normalized already"),
    ([t.Normalize(*BYTE), t.ToTensor()], PHOTO, "normalized already. Use HWC2CHW"),
    ([as_floats, t.Normalize(*BYTE), t.ToTensor()], PHOTO, "normalized already. Use HWC2CHW"),
    ([TO_UNIT, t.ToTensor()], PHOTO, r"divides by 255, but the image has 0\.\.1"),
    ([to_unit, t.ToTensor()], PHOTO, r"divides by 255, but the image has 0\.\.1"),
    ([t.ToTensor()], DEEP, r"Use Rescale\(1 / 65535, 0\) and HWC2CHW"),
    ([TO_FLOAT, t.ToTensor()], DEEP, r"the image has 0\.\.65535"),
    ([py_transforms.ToTensor()], DEEP, r"the image has 0\.\.65535"),
    ([t.Quantize("uint8", scale=1 / 255, zero_point=0)], PHOTO, r"holds only 0\.\.1.* Use min=0, max=255"),
    ([TO_UNIT, t.Quantize("int8", scale=1, zero_point=-128)], PHOTO, "next to nothing.* Use min=0, max=1"),
    ([t.Normalize(*BYTE), t.TypeCast("uint8")], PHOTO, "Use a float dtype, or Quantize"),
    ([TO_UNIT, t.Letterbox(70, 114)], PHOTO, "the fill value 114 is for values of 0..255"),
    ([t.ToTensor(), t.Rotate(9, fill_value=(124, 116, 104))], PHOTO, "the fill value 124 is for"),
    ([t.TypeCast("float16")], DEEP | 0xFFF0, "float16 holds at most 65504"),
    ([t.Rescale(1000, 0), t.TypeCast("float16")], PHOTO, "would become infinite"),
    ([t.NormalizePad([-1e6], [2], "float16")], PHOTO, "would become infinite"),
]
DOUBTFUL_WHITE = [
    ([to_unit, t.Invert()], PHOTO, r"AssumeRange\(0, 1\)"),
    ([to_unit, t.Solarize(100)], PHOTO, r"AssumeRange\(0, 1\)"),
    ([to_unit, t.GaussianNoise()], PHOTO, r"AssumeRange\(0, 1\)"),
    ([as_floats, t.AdjustGamma(2)], PHOTO, r"AssumeRange\(0, 255\)"),
    ([as_floats, t.RandomColorAdjust(0.1, rules="torchvision")], PHOTO, r"AssumeRange\(0, 255\)"),
    ([as_floats, t.Normalize(*BYTE), t.Invert()], PHOTO, "Put it before Normalize"),
    ([TO_UNIT, t.Solarize(0.5)], PHOTO, "write 127.5"),
    ([TO_UNIT, t.GaussianNoise(0.1)], PHOTO, r"use sigma=\(25.5, 25.5\)"),
]


def test_garbage_is_refused_wherever_ops_run(run):
    for ops, image, way_out in GARBAGE + DOUBTFUL_WHITE:
        with pytest.raises(REFUSED, match=way_out):
            run(ops, image)


@pytest.mark.parametrize(("ops", "image", "way_out"), GARBAGE + DOUBTFUL_WHITE)
def test_a_refusal_is_never_skipped_and_ignore_range_lifts_it(ops, image, way_out):
    md.config.set_error_samples_mode(md.config.ErrorSamplesMode.SKIP)
    rows = md.GeneratorDataset([(image, 0), (image, 1)], ["image", "label"], shuffle=False)
    second_fails = t.If(lambda image, label: label == 1, [lambda image, label: (t.Compose(ops)(image), label)])
    with pytest.raises(md.DataError, match=way_out):
        list(rows.map(second_fails, ["image", "label"]))
    t.Compose([*ops[:-1], t.IgnoreRange(), ops[-1]])(image)


RIGHT = [
    [t.Normalize(*BYTE)],
    [t.Normalize([0], [1])],
    [t.Normalize([0.4], [8])],  # Night skies.
    [t.Normalize([0, 0, 0], [255, 255, 255]), t.Normalize(*UNIT)],
    [t.Normalize([104, 117, 123], [1, 1, 1]), t.Normalize([0], [58])],
    [t.Normalize([104, 117, 123], [1, 1, 1]), t.ToTensor()],
    [t.Normalize([127.5], [127.5]), t.Normalize([-1], [2]), t.Normalize(*UNIT)],
    [t.Normalize([127.5], [127.5]), t.Rescale(0.5, 0.5), t.Normalize(*UNIT)],
    [TO_UNIT, t.Normalize(*UNIT), t.HWC2CHW(), t.TypeCast("float16")],
    [TO_UNIT, t.Rescale(1 / 0.3081, -0.1307 / 0.3081)],
    [TO_UNIT, t.Rescale(-1, 1), t.Normalize([0.5], [2])],
    [TO_UNIT, t.Quantize("uint8", scale=1 / 255, zero_point=0), t.TypeCast("float32"), t.Normalize(*BYTE)],
    [TO_UNIT, t.Rescale(255, 0), t.TypeCast("uint8"), t.ToTensor()],
    [TO_UNIT, lambda x: x * 255, t.Normalize(*BYTE)],
    [t.ToTensor(), lambda x: np.multiply(x, 255, out=x), t.Normalize(*BYTE, is_hwc=False)],
    [t.Rescale(1 / 127.5, -1), t.Normalize([0.1], [0.5])],
    [t.TypeCast("uint16"), t.ToTensor()],
    [TO_UNIT, t.Pad(1, 0.5), t.Pad(1, -100), t.TypeCast("int32")],
    [t.Grayscale(), TO_UNIT, t.Pad(1, 255)],
    [t.TypeCast("bool"), t.Normalize([0.5], [0.5])],
    [t.Mask(t.Relational.GT, 127, "uint8"), t.HorizontalFlip(), t.Normalize([0.5], [0.5])],
    [t.Quantize("int8", scale=1, zero_point=-128)],
    [to_unit, t.Normalize(*UNIT)],
    [to_unit, t.AdjustGamma(2), t.GaussianNoise(0.05)],
    [as_floats, t.Resize(33), t.Normalize(*BYTE)],
    [as_floats, t.Resize(20), t.AdjustBrightness(0.8), t.Invert()],
    [as_floats, t.Resize(90), t.AdjustContrast(0.7), t.ToTensor()],
    [as_floats, t.GaussianBlur(5), t.Normalize(*BYTE)],
    [lambda x: x * 16.0, t.Normalize([2000], [900])],
    [OwnScaling(1 / 255), t.Normalize(*UNIT)],
    [TO_FLOAT, *[OwnHalving()] * 8, t.Normalize(*UNIT)],
]


def test_no_right_program_is_refused(run):
    for ops in RIGHT:
        for image in PHOTO, BLACK, DARK, BLACK + 1:
            run(ops, image)


def test_fewer_bits_than_uint16_holds_are_not_refused():
    for bits in 10, 12, 16:
        white, image = 2**bits - 1, DEEP >> (16 - bits)
        scaled = t.Compose([t.Rescale(1 / white, 0), t.AdjustGamma(2), t.Normalize([0.5], [0.5])])(image)
        assert_allclose(scaled, (image / white) ** 2 * 2 - 1, atol=1e-5)
    assert_array_equal(t.TypeCast("float16")(DEEP >> 6), DEEP >> 6)
    assert t.TypeCast("float16")([np.inf]).tolist() == [np.inf]


def test_a_table_that_would_overflow_does_not_refuse_a_dark_image(run):
    assert_array_equal(run([t.Rescale(1000, 0), t.TypeCast("float16")], DARK), DARK * 1000.0)


SCALINGS = [
    ([TO_FLOAT], 0, 255),
    ([TO_UNIT], 0, 1),
    ([t.Rescale(1 / 127.5, -1)], -1, 1),
    ([t.Normalize([100, 120, 140], [50, 60, 20])], np.array([-2, -2, -7]), np.array([3.1, 2.25, 5.75])),
]


def test_colour_ops_use_the_known_white(run):
    share = PHOTO / 255
    for scaling, black, white in SCALINGS:
        for op, expected in [
            (t.Invert(), 1 - share),
            (t.RandomInvert(1.0), 1 - share),
            (t.AdjustGamma(2.2, 1.5), np.minimum(1.5 * share**2.2, 1)),
            (t.Solarize(100), np.where(PHOTO >= 100, 1 - share, share)),
            (
                t.RandomColorAdjust((2, 2), rules="torchvision"),
                ((share * 2 * (white - black) + black) / (white - black)).clip(0, 1),
            ),
        ]:
            assert_allclose((run([*scaling, op], PHOTO) - black) / (white - black), expected, atol=1e-5)
        added = (run([*scaling, t.GaussianNoise(10)], PHOTO) - black) / (white - black) - share
        assert_allclose(added.std((0, 1)), 10 / 255, rtol=0.1)


def test_each_channel_keeps_its_own_white():
    swapped = [t.Normalize([0, 100, 255], [255, 10, 255]), t.ConvertColor("COLOR_RGB2BGR"), t.HWC2CHW(), t.Invert()]
    assert_allclose(t.Compose(swapped)(BLACK)[:, 0, 0], [0, 15.5, 1])
    padded = [t.NormalizePad([0, 100, 255], [255, 10, 255]), t.Invert()]
    assert_allclose(t.Compose(padded)(BLACK)[0, 0, :3], [1, 15.5, 0])


def test_a_new_alpha_is_opaque():
    assert t.Compose([TO_FLOAT, t.ConvertColor("COLOR_RGB2RGBA")])(BLACK)[0, 0].tolist() == [0, 0, 0, 255]


def test_a_stated_range_is_used(run):
    twelve_bits, stated = DEEP >> 4, t.AssumeRange(0, 4095)
    assert_array_equal(run([stated, t.HorizontalFlip(), t.Invert()], twelve_bits), 4095 - twelve_bits[:, ::-1])
    assert_allclose(run([stated, t.Posterize(2)], twelve_bits), twelve_bits & 0xC00, atol=1)
    assert run([stated, t.Equalize()], twelve_bits).max() == 4095
    assert_array_equal(run([t.AssumeRange(0, 1), t.HorizontalFlip(), t.Invert()], DARK), 1 - DARK[:, ::-1])
    assert_array_equal(run([to_unit, t.AssumeRange(0, 1), t.Invert()], PHOTO), 1 - as_floats(PHOTO / 255))
    assert_array_equal(run([t.IgnoreRange(), TO_UNIT, t.Invert()], PHOTO), 255 - TO_UNIT(PHOTO))
    with pytest.raises(ValueError, match="black must be below white"):
        t.AssumeRange(1, 1)


def test_a_pipeline_of_known_specs_is_refused_as_it_is_built(tmp_path):
    decoded = md.ImageFolderDataset(SAMPLES).map(t.Decode(), "image")
    scaled = decoded.map(TO_UNIT, "image").map(t.TypeCast("int64"), "label").take(3).rename("image", "x").batch(1)
    scaled.map(t.Normalize(*UNIT), "x")
    for build in [
        lambda: scaled.map(t.Normalize(*BYTE), "x"),
        lambda: decoded.map(t.RandomApply([t.Normalize(*UNIT)], 0.01), "image"),
        lambda: decoded.map(t.Together([t.Resize(8), t.Normalize(*UNIT)], ["image"]), "image"),
        lambda: md.Recipe([t.RandomCropDecodeResize(8), t.Normalize(*UNIT)]),
        lambda: md.Recipe([t.Decode(), t.Call("scale"), t.Normalize(*BYTE)], recipes={"scale": [TO_UNIT]}),
        lambda: md.preprocess(SAMPLES, tmp_path / "out", [t.Decode(), t.Normalize(*UNIT)]),
    ]:
        with pytest.raises(ValueError, match=r"Normalize: mean .* are for values of 0\.\."):
            build()


def test_a_job_does_not_skip_a_refusal(tmp_path):
    (tmp_path / "src").mkdir()
    for name, image in ("a", BLACK), ("b", PHOTO), ("c", BLACK):
        cv2.imwrite(str(tmp_path / "src" / f"{name}.png"), image)
    with pytest.raises(md.DataError, match=r"b\.png: TypeCast: float16 holds.* The ops are at fault"):
        md.preprocess(tmp_path / "src", tmp_path / "out", [t.Resize((8, 8)), t.Rescale(1000, 0), t.TypeCast("float16")])


@pytest.mark.parametrize("mode", ["off", "always"])
def test_a_batch_has_a_range_only_if_its_rows_agree(mode):
    md.config.set_optimize(mode)
    rows = generated(BLACK).map(TO_UNIT).concat(generated(BLACK).map(TO_FLOAT))
    assert mapped(rows.batch(2), t.Invert()).max() == 1
    assert mapped(rows.batch(4), t.Invert()).max() == 255


def test_a_recipe_saves_all_that_it_knows_of_its_inputs(tmp_path):
    recipe = md.Recipe([t.HorizontalFlip()], md.Recipe([t.Decode(), TO_UNIT]).outputs)
    recipe.save(tmp_path / "recipe.yaml")
    assert md.Recipe.load(tmp_path / "recipe.yaml") == recipe


def test_cached_rows_keep_their_range():
    rows = generated(BLACK).map(TO_UNIT).cache().map(t.Invert())
    assert [mapped(rows).max(), mapped(rows).max()] == [1, 1]


def test_the_image_beside_a_mask_keeps_its_range():
    image, mask = t.Together([TO_UNIT, t.HorizontalFlip(), t.Invert()], ["image", "mask"])(DARK, DARK[..., 0])
    assert_allclose(image, 1 - DARK[:, ::-1] / 255)
    assert_array_equal(mask, DARK[:, ::-1, 0])


def test_users_get_plain_arrays(run):
    def is_plain(x):
        assert type(x) is np.ndarray
        return x

    assert type(run([t.Normalize(*BYTE), is_plain, TO_FLOAT, t.Normalize([0], [2])], PHOTO)) is np.ndarray
    assert type(run([t.TypeCast("int64")], PHOTO)) is np.ndarray


def test_a_tensor_takes_its_range_from_call_to_call():
    tensor = pickle.loads(pickle.dumps(t.ToTensor()(BLACK)))
    assert t.Invert()(tensor[:, :5]).max() == 1
    assert t.Invert()(t.HorizontalFlip()(t.AssumeRange(0, 9)(BLACK))).max() == 9
    with pytest.raises(md.DataError, match="normalized already"):
        t.Normalize(*UNIT, is_hwc=False)(t.Normalize(*UNIT, is_hwc=False)(tensor))


def test_a_tensor_that_is_written_to_forgets_its_range():
    scaled, filled = t.ToTensor()(PHOTO), t.ToTensor()(PHOTO)
    scaled *= 255
    filled[...] = 200
    for tensor in scaled, filled:
        t.Normalize(*BYTE, is_hwc=False)(tensor)
