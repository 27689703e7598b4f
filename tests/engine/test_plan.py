"""The fast path equals the plain one, bit for bit."""

from collections import Counter, defaultdict
from contextlib import suppress
from typing import Any

import numpy as np
import pytest

import minddata as md
from minddata import transforms as T
from minddata.engine.backends.loading import kernels
from minddata.engine.backends.writer import METHODS
from minddata.engine.plan.planner import Planner
from minddata.kernels.program import Program
from minddata.transforms.control.compose import flatten
from tests.codecs import png_files
from tests.pipelines import SAMPLES, arrays, as_bytes, encoded, picture
from tests.released import PHOTOS

MEAN, STD = [121, 115, 100], [70, 68, 71]


@pytest.fixture
def trials_done():
    """A kernel's first use runs programs of its own, which a test that patches `Program` must not see or spoil."""
    for method in METHODS:
        kernels().computes(method)
    for reduction in 1, 2, 4, 8:
        kernels().decodes(reduction)


@pytest.fixture
def calls(monkeypatch, trials_done):
    """The operands of each step that the kernels are given, and the size of each run."""
    steps = defaultdict(list)

    def noted(name, real):
        return lambda self, *operands: (
            steps[name].append(self._images if name == "run" else operands) or real(self, *operands)
        )

    for name in "decode", "unfilter", "resize", "recolour", "warp", "pillow_warp", "blur", "paint", "run":
        monkeypatch.setattr(Program, name, noted(name, getattr(Program, name)))
    return steps


def verdicts(data):
    return [line.rsplit("  ", 1)[1].rpartition(": ")[2] for line in data.explain().splitlines() if "->" in line]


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
        lambda: T.RandomColorAdjust(0.9, 2, 2, 0.5),
        lambda: T.RandAugment(3, int(rng.integers(31)), fill_value=rng.integers(0, 256, 3).tolist()),
        T.TrivialAugmentWide,
        lambda: T.Compose([T.ToPIL(), T.TimmRandAugment("rand-m9-mstd0.5-inc1-n3-p1")]),
        lambda: T.RandomGaussianBlur(kernel_size=rng.choice([None, 9])),
        lambda: T.RandomRotation(180, expand=rng.random() < 0.5, fill_value=7),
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
    after = [
        T.Pad(2),
        T.VerticalFlip(),
        T.RandomCrop(9, 3, True),
        T.RandomErasing(0.8, value="random"),
        T.Pad((0, 3), 1),
        T.Resize(7),
    ]
    return tails[rng.integers(len(tails))] + [op for op in after if rng.random() < 0.2]


def random_source(rng):
    """Some inputs, and the ops that make images of them."""
    sizes = [rng.integers(1, 90, 2).tolist() for _ in range(3)]
    if rng.random() < 0.3:
        channels = rng.choice([0, 1, 3, 3, 4, 9])
        return [picture(rng, *size, channels) if channels else picture(rng, *size)[..., 0] for size in sizes], []
    options = {"apply_orientation": rng.random() < 0.8, "draft": rng.random() < 0.2}
    if rng.random() < 0.3:
        files = [png_files.random_file(rng, *size) for size in sizes]
        options["mode"] = rng.choice(["rgb"] * 5 + ["gray", "index"]).item()
    else:
        kinds = [{"orientation": int(rng.integers(1, 9)), "subsampling": int(rng.integers(3))} for _ in sizes]
        kinds[0]["progressive"] = True
        files = [encoded(picture(rng, *size), **kind) for size, kind in zip(sizes, kinds, strict=True)]
    return files, [T.Decode(rng.random() < 0.3, **options)]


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
    assert min(len(calls[name]) for name in ("decode", "resize", "recolour", "paint")) > 200
    assert min(len(calls["warp"]), len(calls["unfilter"])) > 100
    assert min(len(calls["pillow_warp"]), len(calls["blur"])) > 20


@pytest.mark.parametrize(
    "ops",
    [
        [T.Decode(), T.Resize(256), T.CenterCrop(224), T.NormalizePad(MEAN, STD, "float16")],
        [T.RandomCropDecodeResize(224), T.RandomHorizontalFlip(), T.Normalize(MEAN, STD), T.HWC2CHW()],
        [T.Decode(), T.Letterbox(320, 114, antialias=True), T.VerticalFlip(), T.Pad(4, 114), T.ToTensor()],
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
    assert len(calls["paint"]) == sum(calls["run"]) == 12


def test_the_decoder_is_asked_only_for_what_the_crop_keeps(calls):
    file = encoded(picture(np.random.default_rng(0), 400, 400))
    data = arrays([file]).map([T.Decode(), T.HorizontalFlip(), T.Resize(100)]).map(T.Crop((0, 0), 10))
    assert outcome(data, "always") == outcome(data, "off")
    ((_, _, _, (top, left, height, width)),) = calls["decode"]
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
def test_a_draft_is_decoded_by_window_to_the_same_bytes(calls, orientation):
    md.config.set_seed(0)
    rng = np.random.default_rng(orientation)
    sizes = [(83, 101), (203, 165), (333, 421)]  # Every reduction rounds these up.
    kinds = [{"subsampling": kind, "progressive": (kind + orientation) % 2} for kind in range(3)]
    files = [encoded(picture(rng, *size), "JPEG", orientation, **kind) for size in sizes for kind in kinds]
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
    reductions = Counter(operands[2] for operands in calls["decode"])
    assert min(reductions[reduction] for reduction in (2, 4, 8)) >= 6


def test_a_draft_fails_as_the_plain_one_does():
    file = encoded(picture(np.random.default_rng(0), 200, 200))
    for given, limit, cause in (file[:-500], 40_000, "truncated"), (file, 39_999, "too large"):
        data = arrays([given]).map([T.Decode(draft=True, max_pixels=limit), T.Resize(20), T.Crop((0, 0), 4)])
        assert cause in outcome(data, "always")
        assert outcome(data, "always") == outcome(data, "off")


def test_a_draft_that_the_decoder_hands_over_is_still_reduced(monkeypatch, trials_done):
    monkeypatch.setattr(Program, "decode", lambda self, file, _, *rest, real=Program.decode: real(self, file, 9, *rest))
    file = encoded(picture(np.random.default_rng(0), 203, 165), "JPEG", 6)
    data = arrays([file]).map([T.Decode(draft=True), T.Resize(20), T.Crop((5, 9), 8)])
    assert outcome(data, "always") == outcome(data, "off")


@pytest.mark.parametrize(
    ("mode", "inter", "verdict"),
    [("rgb", "bilinear", "fused"), ("gray", "bilinear", "partly fused"), ("rgb", "area", "partly fused")],
)
def test_explain_says_whether_a_draft_is_fused(mode, inter, verdict):
    data = md.ImageFolderDataset(SAMPLES).map([T.Decode(mode=mode, draft=True), T.Resize(8, inter)])
    assert verdicts(data) == [verdict]


def test_explain_says_what_is_fused(capsys):
    data = md.ImageFolderDataset(SAMPLES, decode=True).map([T.Resize((8, 8)), T.CLAHE(), T.ToTensor()])
    data = data.map([T.Pad(1), T.Resize(4)]).batch(2)
    assert verdicts(data) == [
        "fused",
        "fused",
        "plain",
        "fused",
        "fused",
        "plain",
    ]
    assert "float32 (2, 3, 4, 4)" in capsys.readouterr().out


@pytest.mark.exhaustive
def test_explain_says_what_really_runs(monkeypatch):
    ran, compute, checked = [], Planner.compute, Counter()
    monkeypatch.setattr(Planner, "compute", lambda self, op, rng: ran.append(op) or compute(self, op, rng))
    md.config.set_seed(0)
    md.config.set_optimize("always")
    for seed in range(150):
        rng = np.random.default_rng(seed)
        images = picture(rng, 40, 50, rng.choice([1, 3, 3, 4, 6]))[None].repeat(4, 0)
        ops = [T.ToPIL()] * (rng.random() < 0.3) + [random_op(rng) for _ in range(rng.integers(3))] + random_tail(rng)
        ops, counts = flatten(ops), []  # `explain` has a line for each op in a `Compose`.
        with suppress(ValueError, md.DataError):
            for end in range(len(ops) + 1):
                ran.clear()
                list(data := md.NumpySlicesDataset(images).map(ops[:end]).batch(1))
                counts.append(len(ran))
            for op, verdict, plain_runs in zip(ops, verdicts(data), np.diff(counts), strict=True):
                checked[verdict] += 1
                if verdict == "fused" or (verdict == "plain" and not isinstance(op, T.RandomTransform)):
                    assert (plain_runs == 0) == (verdict == "fused"), (seed, op, verdict)
    assert min(checked["fused"], checked["plain"]) > 50


@pytest.mark.parametrize(("channels", "ops"), [(6, []), (4, [T.ToPIL()])])
def test_explain_knows_the_resizes_that_run_plain(channels, ops):
    assert (
        verdicts(md.NumpySlicesDataset(np.zeros((1, 99, 99, channels), np.uint8)).map([*ops, T.Resize(9)]))[-1]
        == "plain"
    )


def test_explain_takes_a_mask_of_unknown_depth():
    tiny = SAMPLES.parent / "datasets" / "tiny"
    assert verdicts(md.SegmentationDataset(tiny / "images" / "train", tiny / "masks").augment(T.Resize(9))) == ["fused"]


def test_explain_does_not_guess_what_follows_a_callable():
    assert verdicts(md.ImageFolderDataset(SAMPLES).map([T.Decode(), abs, T.Resize(9)])) == [
        "fused",
        "plain",
        "undecided",
    ]


class Gain(md.Transform, register=False):
    pointwise = True

    factor: Any

    def compute(self, x):
        return (x * self.factor).astype(np.float32 if isinstance(self.factor, float) else np.uint8)


@pytest.mark.parametrize("optimize", ["auto", "always"])
def test_equal_ops_of_a_user_do_not_share_a_table(optimize):
    md.config.set_optimize(optimize)
    images = md.NumpySlicesDataset(np.full((1, 2, 2, 3), 200, np.uint8))
    assert [next(iter(images.map(Gain(factor)).batch(1)))[0].max() for factor in (2, 2.0)] == [144, 400]


@pytest.mark.parametrize("optimize", ["off", "always"])
def test_a_draft_sees_its_resize_past_steps_that_leave_its_column_alone(optimize):
    folder = md.ImageFolderDataset(SAMPLES, shuffle=False)
    decode, resize, cast = T.Decode(draft=True), T.Resize(20), T.TypeCast("int32")
    together = outcome(folder.map([decode, resize]), optimize)
    assert together != outcome(folder.map([T.Decode(), resize]), optimize)
    assert outcome(folder.map(decode).map(cast, "label").map(resize), optimize) == together
    assert (
        outcome(folder.map([np.asarray, decode]).take(12).project(["image", "label"]).map(resize), optimize) == together
    )
    assert outcome(folder.map(decode).map(cast, "label"), optimize) == outcome(folder.map(T.Decode()), optimize)


@pytest.mark.parametrize("optimize", ["off", "auto", "always"])
@pytest.mark.parametrize("resize", [T.Resize(256, antialias=True), T.Resize(256), T.ResizeToFit(256, cover=True)])
def test_a_sliver_is_refused_before_it_grows_to_gigabytes(optimize, resize):
    def after_the_crop(width):
        file = encoded(np.zeros((1, width, 3), np.uint8), "PNG")
        return outcome(arrays([file]).map([T.Decode(), resize, T.CenterCrop(224)]), optimize)

    assert "1 x 3,000 would grow to 256 x 768,000, which is too large" in after_the_crop(3000)
    assert not isinstance(after_the_crop(100), str)


def test_a_batch_takes_few_compiled_calls(calls, monkeypatch):
    monkeypatch.setattr("minddata.engine.workers.pace.SECONDS_FOR_A_RUN", 1e6)
    md.config.set_num_parallel_workers(1)
    data = md.ImageFolderDataset(PHOTOS).repeat(40).map([T.Decode(), T.RandomResizedCrop(8), T.ToTensor()])
    outcome(data.batch(60), "always")
    assert calls["run"][-3:] == [60, 60, 60]


def test_a_draft_that_ends_a_map_is_decoded_for_a_users_op():
    folder = md.ImageFolderDataset(SAMPLES, shuffle=False).take(2)
    assert outcome(folder.map(T.Decode(draft=True)).map(Gain(1)), "always") == outcome(folder.map(T.Decode()), "off")
