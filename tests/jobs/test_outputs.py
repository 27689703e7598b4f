"""Jobs whose recipe has more than one output."""

import tarfile

import numpy as np
import pytest
import safetensors.numpy
from numpy.testing import assert_allclose, assert_array_equal

import minddata as md
from minddata import transforms as T
from minddata.jobs.verify import verify
from tests.jobs.folders import (
    FORMATS,
    Stop,
    contents,
    encoded,
    images,
    masked_set,
    pixels,
    prepared,
    stop_after,
    write,
    yolo_set,
)

PADDED = [T.PadWithMask((8, 10))]


def rows(out):
    return list(md.PreparedDataset(out).create_dict_iterator(output_numpy=True))


def mask_for(height, width):
    return np.pad(np.ones((height, width), np.int64), [(0, 8 - height), (0, 10 - width)])


@pytest.fixture
def src(tmp_path):
    """Image n is n + 2 pixels high."""
    return write(tmp_path / "src", {f"cats/{number}.png": pixels(number, number + 2) for number in range(5)})


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_holds_them_through_a_stop_an_update_and_damage(src, tmp_path, format):
    def run(out, **options):
        return md.preprocess(src, tmp_path / out, PADDED, format=format, shard_size=2, workers=1, **options)

    run("whole")
    with pytest.raises(Stop):
        run("out", on_progress=stop_after(2))
    run("out")
    out = tmp_path / "out"
    assert contents(out) == contents(tmp_path / "whole")
    assert md.PreparedDataset(out).get_col_names() == ["image", "label", "mask", "path"]

    (src / "cats/0.png").unlink()
    write(src, {"cats/5.png": pixels(5, 7)})
    assert run("out", update=True).processed == 1
    found = {int(row["path"].item()[5]): row["mask"] for row in rows(out)}
    assert sorted(found) == [1, 2, 3, 4, 5]
    for number, mask in found.items():
        assert_array_equal(mask, mask_for(number + 2, 8), strict=True)

    before, file = prepared(out), min(out.glob("*.tar" if format == "webdataset" else "mask-*"))
    assert not verify(out, 1, lambda *_: None).faults
    file.write_bytes(file.read_bytes()[:-1] + b"\7")
    assert len(verify(out, 1, lambda *_: None).faults) == 1
    assert run("out").processed == 2
    assert prepared(out) == before


def test_standard_tools_read_them(src, tmp_path):
    for format in "npy", "safetensors", "webdataset":
        md.preprocess(src, tmp_path / format, PADDED, format=format, dtype="float16")
    masks = np.stack([mask_for(height, 8) for height in range(2, 7)])
    assert np.load(tmp_path / "npy/image-00000.npy").dtype == np.float16
    assert_array_equal(np.load(tmp_path / "npy/mask-00000.npy"), masks, strict=True)
    assert_array_equal(safetensors.numpy.load_file(tmp_path / "safetensors/mask-00000.safetensors")["mask"], masks)
    with tarfile.open(tmp_path / "webdataset/shard-00000.tar") as archive:
        assert archive.extractfile("000000003.mask.npy").read().endswith(masks[3].tobytes())


def test_sizes_that_differ_need_a_format_that_holds_them(src, tmp_path):
    md.preprocess(src, tmp_path / "tar", [T.PadWithMask()], format="webdataset")
    assert [row["mask"].shape for row in rows(tmp_path / "tar")] == [(height, 8) for height in range(2, 7)]
    with pytest.raises(md.DataError, match="npy format holds one shape"):
        md.preprocess(src, tmp_path / "npy", [T.PadWithMask()])
    with pytest.raises(md.DataError, match="png file holds uint8 pixels"):
        md.preprocess(src, tmp_path / "png", [T.ToTensor(), *PADDED], format="png")


def test_a_run_of_jpegs_on_the_kernels_loses_none(tmp_path):
    src = write(tmp_path / "src", {f"{number}.jpg": encoded(pixels(number), "JPEG") for number in range(40)})
    md.preprocess(src, tmp_path / "out", PADDED, optimize="always", workers=1)
    assert_array_equal(np.load(tmp_path / "out/mask-00000.npy"), [mask_for(6, 8)] * 40)
    views = [T.Views([[T.RandomCrop(4)], [T.RandomCrop(2)]])]
    for optimize in "off", "always":
        md.preprocess(src, tmp_path / optimize, views, optimize=optimize, workers=1)
    assert np.load(tmp_path / "always/output_1-00000.npy").shape == (40, 2, 2, 3)
    assert contents(tmp_path / "always") == contents(tmp_path / "off")


def test_they_keep_their_layout_and_quantization(tmp_path):
    src = write(tmp_path / "src", images(3))
    ops = [T.ToTensor(), T.Quantize("int8", min=0, max=1), T.Duplicate()]
    md.preprocess(src, tmp_path / "out", ops)
    (src / "cats/0000.png").unlink()
    assert md.preprocess(src, tmp_path / "out", ops, update=True).processed == 0
    for number, (_, _, second, _) in enumerate(md.PreparedDataset(tmp_path / "out"), 1):
        assert second.layout == "CHW"
        assert_allclose(T.Dequantize()(second), pixels(number).transpose(2, 0, 1) / 255, atol=0.003)


def with_facts(image):
    return (image, image.max(), f"{len(image)} high")[: 2 if len(image) == 4 else 3]


def test_a_callable_gives_as_many_as_for_the_first_image(src, tmp_path):
    summary = md.preprocess(src, tmp_path / "out", [with_facts], format="files", on_error="skip-all")
    assert summary.skipped == {"cats/2.png": "the ops give 1 fewer tensor(s) than for the first image"}
    last = rows(tmp_path / "out")[-1]
    assert (last["output_1"], last["output_2"]) == (pixels(4).max(), "6 high")
    assert md.preprocess(src, tmp_path / "out", [with_facts], format="files", on_error="skip-all").processed == 0


def test_a_further_output_is_never_dropped_silently(src, tmp_path):
    summary = md.preprocess(
        src, tmp_path / "out", [lambda x: (x, x) if len(x) == 3 else x], format="files", on_error="skip-all"
    )
    assert summary.skipped == {"cats/1.png": "the ops give 1 more tensor(s) than for the first image"}


def test_beside_a_sources_mask_it_is_named_by_its_number(tmp_path):
    md.preprocess(md.SegmentationDataset(*masked_set(tmp_path)), tmp_path / "out", [T.ToTensor(), *PADDED])
    row = rows(tmp_path / "out")[1]
    assert list(row) == ["image", "mask", "output_1", "path"]
    assert_array_equal(row["mask"], np.pad(pixels(1)[..., 0] % 4, [(0, 2), (0, 2)]), strict=True)
    assert_array_equal(row["output_1"], mask_for(6, 8), strict=True)


@pytest.mark.parametrize("size", [None, (20, 30)])
def test_boxes_and_instances_follow_a_detectors_recipe(tmp_path, size):
    data = md.YoloDataset(yolo_set(tmp_path / "set"), task="segment")
    md.preprocess(data, tmp_path / "out", [T.ResizeBy(2), T.ToTensor(), T.PadWithMask(size)])
    row = rows(tmp_path / "out")[1]
    assert_allclose(row["boxes"], [[4, 2, 12, 6]], atol=1e-5)
    assert row["image"].shape[1:] == row["instances"].shape[1:] == row["mask"].shape == (size or (16, 24))
    assert (row["mask"][:16, :24].all(), row["mask"].sum()) == (True, 16 * 24)
