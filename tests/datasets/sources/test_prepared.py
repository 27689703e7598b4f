import os
import pickle

import numpy as np
import pytest

import minddata as md
from minddata import transforms as T
from minddata.datasets.sources import prepared
from tests.jobs.folders import FORMATS, HTML, encoded, images, pixels, write
from tests.pipelines import as_bytes

AS_IS = [T.Decode()]
LOSSLESS = FORMATS[:-1]


def prepare(tmp_path, files, ops=AS_IS, **options):
    md.preprocess(write(tmp_path / "src", files), tmp_path / "out", ops, **options)
    return tmp_path / "out"


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_reads_back(tmp_path, format):
    names = ["a/1.png", "a/2.png", "b/猫 1.2.png", os.fsdecode(b"b/\xff\n.png"), "top.png"]
    flat = {name: np.full((6, 8, 3), (40 * number, 99, 7), np.uint8) for number, name in enumerate(names)}
    bad = {"a/0.png": HTML, "a/3.png": HTML, "a/4.png": HTML, "a/5.png": HTML}
    data = md.PreparedDataset(prepare(tmp_path, flat | bad, format=format, shard_size=3))

    assert (len(data), data.get_col_names()) == (5, ["image", "label", "path"])
    assert (data.output_shapes(), data.get_class_indexing()) == ([[6, 8, 3], [], []], {"a": 0, "b": 1})
    [(batch, labels, paths)] = data.batch(5)
    assert (paths.tolist(), labels.tolist(), labels.dtype, batch.dtype) == (names, [0, 0, 1, 1, -1], "int32", "uint8")
    np.testing.assert_allclose(batch.astype(int), list(flat.values()), atol=2 * (format == "jpg"))


@pytest.mark.parametrize("format", ["webdataset", "files", "png"])
def test_differing_shapes_and_depths(tmp_path, format):
    deep = np.arange(6, dtype=np.uint16).reshape(2, 3) * 9000
    files = {"1.png": pixels(1), "2.png": encoded(deep)}
    data = md.PreparedDataset(prepare(tmp_path, files, [T.Decode(mode="unchanged")], format=format))
    for (image, _, _), expected in zip(data, [pixels(1), deep[..., None]], strict=True):
        np.testing.assert_array_equal(image, expected, strict=True)


@pytest.mark.parametrize("format", LOSSLESS)
def test_a_mask_keeps_its_two_axes(tmp_path, format):
    mask = pixels(0)[..., 0]
    [(image, _, _)] = md.PreparedDataset(prepare(tmp_path, {"1.png": mask}, [T.Decode(mode="index")], format=format))
    np.testing.assert_array_equal(image, mask, strict=True)


@pytest.mark.parametrize("format", ["npy", "files"])
def test_layout_and_quantization_come_back(tmp_path, format):
    ops = [T.ToTensor(), T.Quantize("int8", scale=1 / 255, zero_point=-128)]
    data = md.PreparedDataset(prepare(tmp_path, images(1), ops, format=format))
    [(image, _, _)] = data.map([T.Pad(1), T.Dequantize()])
    np.testing.assert_allclose(image, np.pad(pixels(0).transpose(2, 0, 1) / 255, [(0, 0), (1, 1), (1, 1)]), atol=1e-6)


def test_shuffling_shards_and_pickling_with_more_files_than_stay_mapped(tmp_path, monkeypatch):
    monkeypatch.setattr(prepared, "MAPPED_FILES", 2)
    md.config.set_seed(1)
    out = prepare(tmp_path, files := images(12), shard_size=2)
    halves = [md.PreparedDataset(out, True, num_shards=2, shard_id=half) for half in (0, 1)]
    rows = {str(path): image.tolist() for half in halves for image, _, path in half}
    assert rows == {name: image.tolist() for name, image in files.items()}
    assert list(rows)[:6] != sorted(list(rows)[:6])
    assert as_bytes(pickle.loads(pickle.dumps(halves[0]))) == as_bytes(halves[0])


def test_writing_to_a_row_does_not_reach_the_file(tmp_path):
    data = md.PreparedDataset(prepare(tmp_path, images(1)))
    for _ in range(2):
        [(image, _, _)] = data
        np.testing.assert_array_equal(image, pixels(0))
        image[...] = 0


def test_a_folder_that_is_replaced_is_not_mixed_up(tmp_path):
    out = prepare(tmp_path, images(2))
    os.utime(out / "image-00000.npy", (1, 1))
    data = md.PreparedDataset(out)
    md.preprocess(tmp_path / "src", out, [T.HorizontalFlip()], overwrite=True)
    with pytest.raises(OSError, match="changed since"):
        list(data)


def test_other_folders_are_refused(tmp_path):
    with pytest.raises(FileNotFoundError, match="not a folder that `minddata run` wrote"):
        md.PreparedDataset(write(tmp_path, {"manifest.json": b"{}"}))
    with pytest.raises(ValueError, match="unfinished"):
        md.PreparedDataset(prepare(tmp_path, images(2), shard_size=1, part=(0, 2)))
