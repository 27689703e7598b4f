"""What was released stays: public signatures, and the files that users have stored."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import minddata as md
from minddata import vision
from minddata.formats.manifest import read_manifest
from minddata.formats.storage import LocalFolder
from minddata.jobs.finish import finish
from tests import snapshots

STORED = Path(__file__).parent / "stored"


def test_the_public_api_is_the_pinned_one():
    pinned, now = (set(text.splitlines()) for text in (snapshots.PUBLIC_API.read_text("utf-8"), snapshots.public_api()))
    assert sorted(pinned - now) == [], "these are promises, and must keep working"
    assert sorted(now - pinned) == [], "to promise these too, run python -m tests.snapshots"


def test_the_op_reference_is_current():
    assert snapshots.OP_REFERENCE.read_text("utf-8") == snapshots.op_reference(), "run python -m tests.snapshots"


def stored_pixels(number):
    """What stored/images/*/NUMBER.png holds."""
    return (np.arange(48).reshape(4, 4, 3) + 50 * number).astype(np.uint8)


def after_the_recipe(number):
    widened = np.pad(stored_pixels(number)[1:3, 1:3], [(0, 0), (2, 2), (0, 0)], constant_values=9)
    return np.pad((widened - np.float32([1, 2, 3])) / 2, [(0, 0), (0, 0), (0, 1)]).astype(np.float16)


@pytest.mark.parametrize("version", [1, 2])
def test_a_recipe_opens(version):
    result = md.Recipe.load(STORED / f"recipe-{version}.yaml").predict(STORED / "images/b/2.png")
    np.testing.assert_array_equal(result, after_the_recipe(2), strict=True)


@pytest.mark.parametrize("kind", ["npy", "safetensors", "webdataset", "files"])
def test_an_output_folder_of_version_1_opens_and_counts_as_done(kind, tmp_path):
    out = shutil.copytree(STORED / f"output-1-{kind}", tmp_path / "out")
    images, labels, paths = next(md.PreparedDataset(out).batch(4).create_tuple_iterator(output_numpy=True))
    np.testing.assert_array_equal(images, np.stack([after_the_recipe(number) for number in range(4)]), strict=True)
    assert (labels.tolist(), paths.tolist()) == ([0, 0, 1, 1], ["a/0.png", "a/1.png", "b/2.png", "b/3.png"])
    assert md.preprocess(STORED / "images", out, STORED / "recipe-1.yaml", format=kind, shard_size=3).processed == 0


@pytest.mark.filterwarnings("ignore:processing every file again")
@pytest.mark.parametrize("kind", ["npy", "safetensors", "webdataset", "files"])
def test_an_output_folder_of_version_1_is_updated(kind, tmp_path):
    src, out = (shutil.copytree(STORED / name, tmp_path / name) for name in ("images", f"output-1-{kind}"))
    (src / "0").mkdir()
    (src / "a/1.png").rename(src / "0/1.png")
    md.preprocess(src, out, STORED / "recipe-1.yaml", format=kind, shard_size=3, update=True)
    assert {path.item(): (label.item(), image.tobytes()) for image, label, path in md.PreparedDataset(out)} == {
        path: (label, after_the_recipe(int(path[2])).tobytes())
        for path, label in {"a/0.png": 0, "0/1.png": 2, "b/2.png": 1, "b/3.png": 1}.items()
    }


@pytest.mark.filterwarnings("ignore:processing every file again")
def test_an_earlier_releases_job_is_updated_with_its_own_ops_alone(tmp_path):
    out = shutil.copytree(STORED / "output-1-npy", tmp_path / "out")
    steps = md.Recipe.load(STORED / "recipe-1.yaml")
    with pytest.raises(FileExistsError, match=r"step 2.*To replace it, use --overwrite"):
        md.preprocess(STORED / "images", out, "imagenet", shard_size=3, update=True)
    as_a_release_might = md.Recipe([vision.Decode(to_srgb=True), *steps.ops[1:]], recipes=steps.recipes)
    with pytest.raises(FileExistsError, match="use --update"):
        md.preprocess(STORED / "images", out, as_a_release_might, shard_size=3)
    assert md.preprocess(STORED / "images", out, as_a_release_might, shard_size=3, update=True).processed == 4


@pytest.mark.filterwarnings("ignore:processing every file again")
def test_an_update_mends_labels_that_an_earlier_release_had_shifted(tmp_path):
    val, out = shutil.copytree(STORED / "images", tmp_path / "val"), tmp_path / "out"
    shutil.copytree(STORED / "output-1-npy", out)
    shutil.copytree(val / "a", shutil.copytree(val, tmp_path / "train") / "0")
    md.preprocess(val, out, update=True)
    assert [label.item() for _, label, _ in md.PreparedDataset(out)] == [1, 1, 2, 2]


def stored_columns(number):
    boxes = np.float32([[0, 1, 2, 3]] * number).reshape(-1, 4)
    return stored_pixels(number), stored_pixels(number)[..., 0], boxes, np.array(f"é{number}"), np.array(number / 2)


@pytest.mark.parametrize(
    "name", ["2-npy", "2-safetensors", "2-webdataset", "2-files", "2-png", "3-webdataset", "3-parquet", "3-png"]
)
def test_an_output_folder_with_further_columns_opens(name):
    data = md.PreparedDataset(STORED / f"output-{name}")
    assert (data.get_col_names(), len(data)) == (["image", "mask", "boxes", "Name", "label", "path"], 3)
    for number, row in enumerate(data.augment([vision.Pad(0)]).create_tuple_iterator(output_numpy=True)):
        for found, expected in zip(row, stored_columns(number), strict=False):
            np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize(("kind", "index"), [("png", "metadata.jsonl"), ("yolo", "train.txt"), ("coco", "train.json")])
def test_the_records_of_version_3_give_their_indexes_again(kind, index, tmp_path):
    out = shutil.copytree(STORED / f"output-3-{kind}", tmp_path / "out")
    (out / index).unlink()
    folder = LocalFolder(str(out))
    assert finish(folder, read_manifest(folder)).complete
    assert (out / index).read_bytes() == (STORED / f"output-3-{kind}" / index).read_bytes()


@pytest.mark.filterwarnings("ignore:processing every file again")
def test_an_unfinished_update_of_version_2_goes_on(tmp_path):
    out = shutil.copytree(STORED / "output-2-updating", tmp_path / "out")
    assert md.preprocess(STORED / "images", out, STORED / "recipe-1.yaml", shard_size=2, update=True).complete
    assert {path.item(): (label.item(), image.tobytes()) for image, label, path in md.PreparedDataset(out)} == {
        f"{'aabb'[number]}/{number}.png": (int(number < 2), after_the_recipe(number).tobytes()) for number in range(4)
    }


def stored_pipeline():
    ops = [vision.Decode(), vision.RandomCrop(2, padding=1), vision.RandomHorizontalFlip(), vision.Resize((2, 2))]
    folder = md.ImageFolderDataset(STORED / "images", num_shards=2, shard_id=1).map(ops).repeat(6).shuffle(5)
    return (folder.skip(1).filter(lambda image, label: True) + folder.take(3)).project("image").batch(3)


def test_an_iterator_state_of_version_1_resumes_at_its_position():
    stored = json.loads((STORED / "state-1.json").read_text())
    rows = stored_pipeline().create_tuple_iterator()
    with pytest.warns(UserWarning, match=r"DistributedSampler\(num_shards=2.* gave other rows"):
        rows.load_state_dict(stored["state"])
    assert {key: rows.state_dict()[key] for key in ("epoch", "cursor")} == {
        key: stored["state"][key] for key in ("epoch", "cursor")
    }
    assert [images.nbytes * 2 for (images,) in rows] == list(map(len, stored["batches_to_come"]))


def test_an_iterator_state_of_version_2_resumes():
    stored = json.loads((STORED / "state-2.json").read_text())
    rows = stored_pipeline().create_tuple_iterator()
    rows.load_state_dict(stored["state"])
    assert [images.tobytes().hex() for (images,) in rows] == stored["batches_to_come"]
