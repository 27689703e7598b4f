"""`data.tiles`. That objects stay on their shapes is tested in test_augment.py."""

import pickle
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import minddata as md
from minddata import codecs
from minddata import vision as v
from minddata.codecs.png_windows import Png
from minddata.datasets.steps import tiles as step
from tests.pipelines import as_bytes, encoded, picture

SIZES = {"a/0.jpg": (40, 56), "a/1.png": (24, 40), "b/2.png": (10, 30), "b/3.jpg": (24, 24), "b/4.png": (40, 40)}
COUNT = 6 + 2 + 2 + 1 + 4
CUT = {"size": 24, "overlap": 8}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("large"), np.random.default_rng(0)
    for name, size in SIZES.items():
        (root / name).parent.mkdir(exist_ok=True)
        Image.fromarray(picture(rng, *size)).save(root / name)
    return root


@pytest.fixture
def decoded(monkeypatch):
    """The size of each file that is decoded whole."""
    calls, decode, open_png = [], codecs.decode, Png.opened
    monkeypatch.setattr(Png, "opened", lambda data, *rest: calls.append(len(data)) or open_png(data, *rest))
    monkeypatch.setattr(codecs, "decode", lambda data, **options: calls.append(len(data)) or decode(data, **options))
    return calls


def names(data):
    return ["/".join(str(row[-1]).split("/")[-2:]) for row in data.with_path()]


@pytest.mark.parametrize("optimize", ["off", "always"])
@pytest.mark.parametrize("decode", [False, True])
def test_the_rows_are_what_vision_tiles_cuts(folder, optimize, decode):
    md.config.set_optimize(optimize)
    data = md.ImageFolderDataset(folder, shuffle=False, decode=decode).tiles(**CUT)
    ((images, labels),) = data.batch(COUNT)
    assert_array_equal(images, np.concatenate([v.Tiles(**CUT).split(v.read_image(folder / name)) for name in SIZES]))
    assert labels.tolist() == [0] * 8 + [1] * 7
    assert names(data)[4:7] == ["a/0.jpg#top=16,left=16", "a/0.jpg#top=16,left=32", "a/1.png#top=0,left=0"]


@pytest.mark.parametrize(("optimize", "whole"), [("off", 5), ("always", 3)])
def test_counting_decodes_nothing_and_a_loop_decodes_each_image_once(folder, decoded, optimize, whole):
    md.config.set_optimize(optimize)
    data = md.ImageFolderDataset(folder).tiles(**CUT)
    assert (len(data), data.labels().sum(), decoded) == (COUNT, 7, [])
    assert len(set(names(data))) == COUNT
    assert len(set(decoded) & {(folder / name).stat().st_size for name in SIZES}) == whole
    assert all(decoded.count((folder / name).stat().st_size) <= 1 for name in SIZES)


def test_a_shuffle_mixes_only_the_images_that_can_be_kept(folder, monkeypatch):
    whole = as_bytes(md.ImageFolderDataset(folder, shuffle=False).tiles(**CUT))
    monkeypatch.setattr(step, "MIXED_PIXELS", 1)
    monkeypatch.setattr(step, "MAX_KEPT_BYTES", 1)
    md.config.set_seed(0)
    data = md.ImageFolderDataset(folder).tiles(**CUT)
    for part in data, data.split([0.8, 0.2])[0]:
        files = [name.partition("#")[0] for name in names(part)]
        assert files == sorted(files, key=files.index)
        assert names(part) != names(part)
    assert sorted(as_bytes(data)) == sorted(whole)


@pytest.mark.parametrize("seed", range(3))
def test_a_split_before_or_after_keeps_an_images_tiles_together(folder, seed):
    images = md.ImageFolderDataset(folder)
    before = [part.tiles(**CUT) for part in images.split([3, 2], seed=seed)]
    for parts in before, images.tiles(**CUT).split([0.6, 0.4], seed=seed), images.tiles(**CUT).folds(2, seed=seed)[0]:
        first, second = ({name.partition("#")[0] for name in names(part)} for part in parts)
        assert sorted([*first, *second]) == list(SIZES)
        assert sum(map(len, parts)) == COUNT


def test_shards_share_the_tiles_equally(folder):
    shards = [names(md.ImageFolderDataset(folder, num_shards=3, shard_id=n).tiles(**CUT)) for n in range(3)]
    assert list(map(len, shards)) == [5, 5, 5]
    assert len({name for shard in shards for name in shard}) == COUNT


def test_tiles_draw_apart_resume_and_pickle():
    md.config.set_seed(0)
    data = md.NumpySlicesDataset({"image": np.full((2, 8, 8, 3), 99, np.uint8)}).tiles(4).map(v.GaussianNoise())
    copy, rows = pickle.loads(pickle.dumps(data)), data.create_tuple_iterator()
    first, state = next(rows), rows.state_dict()
    rest = as_bytes(rows)
    assert len(set(map(repr, rest))) == 7
    assert as_bytes(copy) == as_bytes([first]) + rest
    (resumed := data.create_tuple_iterator()).load_state_dict(state)
    assert as_bytes(resumed) == rest


def test_turned_photos_archives_and_generators_are_counted_as_they_decode(tmp_path):
    file = encoded(picture(np.random.default_rng(0), 8, 24), orientation=6)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a/0.jpg", file)
    photos = md.ImageFolderDataset(tmp_path / "a.zip")
    own = md.GeneratorDataset([(np.frombuffer(file, np.uint8),)], ["image"]).map(v.Decode())
    for data, count in (photos, 1), (own, 1), (photos.map(v.Decode(apply_orientation=False)), 3):
        assert len(tiles := data.tiles((24, 8))) == len(list(tiles)) == count


def test_a_bad_file_is_a_bad_sample(tmp_path):
    (tmp_path / "a").mkdir()
    whole = encoded(picture(np.random.default_rng(0), 16, 32), "PNG")
    for name, content in ("empty", b""), ("cut", whole[:200]), ("good", whole), ("page", b"<html>"):
        (tmp_path / f"a/{name}.png").write_bytes(content)
    data = md.ImageFolderDataset(tmp_path, shuffle=False).tiles(16)
    with pytest.raises(md.DataError, match=r"cut\.png: .*truncated"):
        list(data)
    md.config.set_error_samples_mode(md.ErrorSamplesMode.SKIP)
    assert names(data) == ["a/good.png#top=0,left=0", "a/good.png#top=0,left=16"]


def test_where_tiles_cannot_go(folder):
    images = md.ImageFolderDataset(folder, decode=True)
    for data, cause in [
        (images.map(v.ResizeBy(2)), "goes before ResizeBy"),
        (images.take(2), "same rows in every epoch"),
        (images.filter(lambda *_: True), "before the filter"),
        (images.batch(1), "goes before batch"),
    ]:
        with pytest.raises(ValueError, match=cause):
            data.tiles(8)
    assert len(list(images.map(v.Resize((16, 16))).tiles(8))) == 20
    md.config.set_error_samples_mode(md.ErrorSamplesMode.SKIP)
    with pytest.raises(md.DataError, match="before any step that changes the size"):
        list(images.map(lambda image: image[1:]).tiles(8))
