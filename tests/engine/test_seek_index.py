"""The seek index changes no result, stays under its limit, and goes with its dataset."""

import gc
import os
import pickle

import numpy as np
import pytest

import minddata as md
from minddata import transforms as T
from minddata.kernels import seek_index
from minddata.kernels.seek_index import SeekIndex
from tests.codecs.jpeg_files import as_array, crop, encode, opencv_pixels, picture, random_window, scan_start
from tests.kernels.steps import open_jpeg
from tests.pipelines import as_bytes


@pytest.fixture
def folder(tmp_path):
    gc.collect()
    md.config.set_optimize("always")
    md.config.set_seed(0)
    rng = np.random.default_rng(0)
    (tmp_path / "a").mkdir()
    for number in range(20):
        (tmp_path / "a" / f"{number}.jpg").write_bytes(encode(picture(rng, 375, 500), "420"))
    return tmp_path


def crops(folder):
    return md.ImageFolderDataset(folder).map([T.Decode(strict=False), T.RandomResizedCrop(16)]).batch(20)


def epoch(data, optimize="always"):
    md.config.set_optimize(optimize)
    data.set_epoch(0)
    return as_bytes(data)


def test_it_fills_once_with_about_a_kilobyte_for_each_photo(folder):
    data = crops(folder)
    first, size = epoch(data), data._node.seek_index.nbytes
    assert 20 * 200 < size < 20 * 1200
    assert epoch(data) == first == epoch(data, "off")
    assert data._node.seek_index.nbytes == size
    assert pickle.loads(pickle.dumps(data._node.seek_index)).nbytes == 0


def test_a_file_that_changes_under_the_same_size_and_time_gets_its_own_pixels(folder):
    data = crops(folder)
    before = epoch(data)
    for file in folder.glob("a/*"):
        content, status = bytearray(file.read_bytes()), file.stat()
        start = scan_start(content) + 40
        content[start : start + 4] = b"\x12\x34\x56\x78"
        file.write_bytes(content)
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert before != epoch(data) == epoch(data, "off")


def test_all_datasets_share_the_limit_and_one_that_goes_frees_its_part(folder):
    md.config.set_seek_index_size(sum(index.nbytes for index in seek_index._own_indexes) + 3000)
    md.config.set_num_parallel_workers(1)
    first, second = crops(folder), crops(folder)
    assert epoch(first) == epoch(second) == epoch(first, "off")
    assert 2000 < first._node.seek_index.nbytes + second._node.seek_index.nbytes <= 3000
    del first
    gc.collect()
    epoch(second)
    assert 2000 < second._node.seek_index.nbytes <= 3000


def test_a_size_of_zero_keeps_nothing(folder):
    md.config.set_seek_index_size(0)
    assert epoch(data := crops(folder)) == epoch(data, "off")
    assert data._node.seek_index.nbytes == md.config.get_seek_index_size() == 0


@pytest.mark.parametrize("sampling", ["grey", "444", "422", "420"])
@pytest.mark.parametrize(("restart", "progressive"), [(0, False), (1, False), (7, False), (0, True), (7, True)])
def test_every_entry_leads_to_the_right_pixels(sampling, restart, progressive):
    rng, index = np.random.default_rng(0), SeekIndex()
    data = encode(rng.integers(0, 256, (150, 700, 3), np.uint8), sampling, restart=restart, progressive=progressive)
    jpeg, expected = open_jpeg(as_array(data), index.memory(1 << 20)), opencv_pixels(data)
    for window in (random_window(rng, 150, 700) for _ in range(60)):
        assert np.array_equal(jpeg.read(*window), crop(expected, window))
    assert 500 < index.nbytes < (len(data) // 20 if progressive else 1200)
