"""The fast path equals the plain one, bit for bit."""

from collections import Counter

import numpy as np
import pytest

import minddata as md
from minddata import transforms as T
from minddata.codecs.jpeg_window import Jpeg
from minddata.engine import canvas, compiled, fusion
from tests.pipelines import SAMPLES, arrays, as_bytes, encoded, picture

MEAN, STD = [121, 115, 100], [70, 68, 71]


@pytest.fixture
def calls(monkeypatch):
    """Counts the calls of each kernel."""
    counts, real = Counter(), compiled.kernels()

    def counted(name):
        return lambda *arguments: counts.update([name]) or getattr(real, name)(*arguments)

    spied = real._replace(**{name: counted(name) for name in ("open_jpeg", "resize_window", "paint")})
    for module in canvas, fusion:
        monkeypatch.setattr(module, "kernels", lambda: spied)
    return counts


def outcome(data, optimize):
    md.config.set_optimize(optimize)
    data.set_epoch(0)
    try:
        rows = list(data)
    except md.DataError as error:
        return str(error)
    return as_bytes(rows), [(row[0].quantization, row[0].layout) for row in rows]


def random_op(rng):
    def size():
        return rng.integers(1, 60, 2).tolist()

    def inter():
        return rng.choice(["bilinear"] * 4 + ["bicubic", "antialias", "nearest", "area", "pilcubic"]).item()

    makers = [
        lambda: T.Resize(size(), inter(), antialias=rng.random() < 0.4),
        lambda: T.Resize(size()[0], inter(), antialias=rng.random() < 0.4),
        lambda: T.RandomResizedCrop(size(), antialias=rng.random() < 0.5),
        lambda: T.CenterCrop(size()),
        lambda: T.RandomCrop(size(), int(rng.integers(9)), True, int(rng.integers(256))),
        lambda: T.Crop(rng.integers(0, 4, 2), rng.integers(1, 9, 2)),
        lambda: T.Letterbox(size(), 114),
        lambda: T.Pad(rng.integers(0, 6, 4), rng.integers(0, 256, 3).tolist()),
        lambda: T.Pad(rng.integers(0, 6, 2), 1, rng.choice(["constant", "reflect"]).item()),
        lambda: T.PadToMultiple(8),
        T.HorizontalFlip,
        T.VerticalFlip,
        T.RandomHorizontalFlip,
        T.Invert,
        T.RandomSolarize,
        T.RandomEqualize,
        lambda: T.RandomColorAdjust(0.4, 0.4),
    ]
    return makers[rng.integers(len(makers))]()


def random_tail(rng):
    tails = [
        [],
        [T.NormalizePad(MEAN, STD, "float16")],
        [T.HWC2CHW(), T.NormalizePad(MEAN, STD, is_hwc=False)],
        [T.ToTensor(), T.Normalize([0.5], [0.2], is_hwc=False), T.TypeCast("float16")],
        [T.Rescale(1 / 255, -0.5), T.Quantize("int8", min=-1, max=1), T.HWC2CHW()],
        [T.Quantize("uint8", min=-9, max=300), T.ZerosLike()],
        [T.Rescale(3, 0), T.TypeCast("uint8")],
        [T.TypeCast("float64")],
    ]
    after = [T.Pad(2), T.VerticalFlip(), T.RandomCrop(9, 3, True), T.Pad((0, 3), 1), T.Resize(7)]
    return tails[rng.integers(len(tails))] + [op for op in after if rng.random() < 0.2]


def random_source(rng):
    """Some inputs, and the ops that make images of them."""
    sizes = [rng.integers(1, 90, 2).tolist() for _ in range(3)]
    if rng.random() < 0.3:
        channels = rng.choice([0, 1, 3, 3, 4, 9])
        return [picture(rng, *size, channels) if channels else picture(rng, *size)[..., 0] for size in sizes], []
    kind = "PNG" if rng.random() < 0.15 else "JPEG"
    files = [encoded(picture(rng, *s), kind, int(rng.integers(1, 9)), subsampling=int(rng.integers(3))) for s in sizes]
    return files, [T.Decode(rng.random() < 0.3, apply_orientation=rng.random() < 0.8, draft=rng.random() < 0.2)]


def test_random_chains_give_the_same_bytes_and_the_same_errors(calls):
    md.config.set_seed(0)
    succeeded = 0
    for seed in range(400):
        rng = np.random.default_rng(seed)
        inputs, ops = random_source(rng)
        ops += [random_op(rng) for _ in range(rng.integers(5))] + random_tail(rng)
        cut = rng.integers(len(ops) + 1)
        data = arrays(inputs).map(ops[:cut]).map(ops[cut:])
        data = data.batch(int(rng.choice([1, 1, 1, 3]))) if rng.random() < 0.7 else data
        plain = outcome(data, "off")
        assert outcome(data, "always") == plain, (seed, ops)
        succeeded += not isinstance(plain, str)
    assert succeeded > 250
    assert min(calls[name] for name in ("open_jpeg", "resize_window", "paint")) > 200


@pytest.mark.parametrize(
    "ops",
    [
        [T.Decode(), T.Resize(256), T.CenterCrop(224), T.NormalizePad(MEAN, STD, "float16")],
        [T.RandomCropDecodeResize(224), T.RandomHorizontalFlip(), T.Normalize(MEAN, STD), T.HWC2CHW()],
        [T.Decode(), T.Letterbox(320, 114, antialias=True), T.VerticalFlip(), T.ToTensor(), T.Pad(4, -1)],
    ],
)
def test_separate_maps_are_one_pass_into_the_batch(calls, ops):
    md.config.set_seed(0)
    data = md.ImageFolderDataset(SAMPLES)
    for op in ops:
        data = data.map(op).shuffle(3)
    data = data.batch(5)
    plain = outcome(data, "off")
    assert not calls
    assert outcome(data, "always") == plain
    assert calls["paint"] == 12


def test_the_decoder_is_asked_only_for_what_the_crop_keeps(monkeypatch):
    windows, render = [], canvas.JpegPixels.render
    monkeypatch.setattr(canvas.JpegPixels, "render", lambda *given: windows.append(given[1:]) or render(*given))
    file = encoded(picture(np.random.default_rng(0), 400, 400))
    data = arrays([file]).map([T.Decode(), T.HorizontalFlip(), T.Resize(100)]).map(T.Crop((0, 0), 10))
    assert outcome(data, "always") == outcome(data, "off")
    ((top, left, height, width),) = windows
    assert top + height < 50
    assert left > 350
    assert width < 50


def test_a_cut_file_fails_whatever_the_crop():
    file = encoded(picture(np.random.default_rng(0), 200, 200))
    for ops in [T.Crop((0, 0), 8)], [T.Pad(20), T.Crop((0, 0), 8)]:
        data = arrays([file[:-500]]).map([T.Decode(), *ops])
        assert "truncated" in outcome(data, "always")
        assert outcome(data, "always") == outcome(data, "off")


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_draft_is_decoded_by_window_to_the_same_bytes(monkeypatch, orientation):
    reductions, read = Counter(), Jpeg.read

    def counted(jpeg, *window):
        pixels = read(jpeg, *window)
        reductions[jpeg.reduction] += pixels is not None
        return pixels

    monkeypatch.setattr(Jpeg, "read", counted)
    md.config.set_seed(0)
    rng = np.random.default_rng(orientation)
    sizes = [(83, 101), (203, 165), (333, 421)]  # Every reduction rounds these up.
    files = [encoded(picture(rng, *size), "JPEG", orientation, subsampling=kind) for size in sizes for kind in range(3)]
    for ops in (
        [T.Decode(draft=True), T.Resize(20, antialias=True), T.Crop((1, 7), 9)],
        [T.Decode(draft=True, apply_orientation=False), T.Resize(20), T.HorizontalFlip(), T.CenterCrop(12)],
        [T.Decode(True, draft=True), T.RandomResizedCrop(10), T.ToTensor()],
        [T.Decode(draft=True), T.Letterbox(24, 114)],
    ):
        data = arrays(files).map(ops)
        plain = outcome(data, "off")
        assert not isinstance(plain, str)
        assert outcome(data, "always") == plain, ops
    assert min(reductions[reduction] for reduction in (2, 4, 8)) >= 6


def test_a_draft_fails_as_the_plain_one_does():
    file = encoded(picture(np.random.default_rng(0), 200, 200))
    for given, limit, cause in (file[:-500], 40_000, "truncated"), (file, 39_999, "too large"):
        data = arrays([given]).map([T.Decode(draft=True, max_pixels=limit), T.Resize(20), T.Crop((0, 0), 4)])
        assert cause in outcome(data, "always")
        assert outcome(data, "always") == outcome(data, "off")


def test_a_draft_that_the_decoder_hands_over_is_still_reduced(monkeypatch):
    monkeypatch.setattr(Jpeg, "read", lambda *_: None)
    file = encoded(picture(np.random.default_rng(0), 203, 165), "JPEG", 6)
    data = arrays([file]).map([T.Decode(draft=True), T.Resize(20), T.Crop((5, 9), 8)])
    assert outcome(data, "always") == outcome(data, "off")


@pytest.mark.parametrize(
    ("mode", "inter", "verdict"),
    [("rgb", "bilinear", "fused"), ("gray", "bilinear", "plain"), ("rgb", "area", "plain")],
)
def test_explain_says_whether_a_draft_is_fused(mode, inter, verdict):
    data = md.ImageFolderDataset(SAMPLES).map([T.Decode(mode=mode, draft=True), T.Resize(8, inter)])
    assert [line.split()[-1] for line in data.explain().splitlines() if "->" in line] == [verdict]


def test_explain_says_what_is_fused(capsys):
    data = md.ImageFolderDataset(SAMPLES, decode=True).map([T.Resize((8, 8)), T.Equalize(), T.ToTensor()])
    lines = data.map([T.Pad(1), T.Resize(4)]).batch(2).explain().splitlines()
    verdicts = [line.split()[-1] for line in lines if "->" in line]
    assert verdicts == ["fused", "fused", "plain", "fused", "fused", "plain"]
    assert "float32 (2, 3, 4, 4)" in capsys.readouterr().out
