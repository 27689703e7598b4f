"""The numbers that classes get, alike in every source."""

import json
import pickle
import shutil
import zlib

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import minddata as md
from minddata.transforms import Decode
from tests.jobs.folders import encoded, pixels, write

pytestmark = pytest.mark.filterwarnings("error")

ALL = {"cat": 0, "dog": 1, "fox": 2}
LACKING = "cat", "fox"


def folder(root, names):
    return write(root, {f"{name}/1.png": pixels(number) for number, name in enumerate(names)})


def table(path, names):
    write(path.parent, {"1.png": pixels(0)})
    if path.suffix == ".parquet":
        pq.write_table(pa.table({"image": ["1.png"] * len(names), "label": list(names)}), path)
    else:
        path.write_text("image,label\n" + "".join(f"1.png,{name}\n" for name in names))
    return path


def manifest(path, **usages):
    write(path.parent, {"1.png": pixels(0)})
    lines = (
        json.dumps({"source": "1.png", "usage": usage, "annotation": [{"name": name}]})
        for usage, names in usages.items()
        for name in names
    )
    path.write_text("\n".join(lines))
    return path


def packed(root, kind):
    archive = shutil.make_archive(str(root), kind, root.parent, root.name)
    shutil.rmtree(root)
    return archive


def labels(data):
    return [label.tolist() for _, label in data]


def read(path, **options):
    return md.ImageFolderDataset(path, shuffle=False, **options)


SOURCES = {
    "folder": lambda root, name, names, **options: read(folder(root / name, names), **options),
    "zip": lambda root, name, names, **options: read(packed(folder(root / name, names), "zip"), **options),
    "tar.gz": lambda root, name, names, **options: read(packed(folder(root / name, names), "gztar"), **options),
    "csv": lambda root, name, names, **options: md.TableDataset(
        table(root / f"{name}.csv", names), shuffle=False, **options
    ),
    "parquet": lambda root, name, names, **options: md.TableDataset(
        table(root / f"{name}.parquet", names), shuffle=False, **options
    ),
    "manifest": lambda root, name, names, **options: md.ManifestDataset(
        manifest(root / f"{name}.manifest", train=names), shuffle=False, **options
    ),
}


@pytest.mark.parametrize("make", SOURCES.values(), ids=SOURCES)
def test_a_split_takes_the_numbers_of_train_and_keeps_its_fingerprint(tmp_path, make):
    alone = make(tmp_path / "alone", "val", LACKING)
    assert labels(make(tmp_path, "train", ALL)) == [0, 1, 2]
    val = make(tmp_path, "val", LACKING)
    assert (labels(alone), labels(val), val.get_class_indexing(), val.num_classes()) == ([0, 1], [0, 2], ALL, 3)
    assert val.explain() == alone.explain()
    assert labels(pickle.loads(pickle.dumps(val))) == [0, 2]


@pytest.mark.parametrize("make", SOURCES.values(), ids=SOURCES)
def test_a_split_with_a_class_that_train_lacks(tmp_path, make):
    make(tmp_path, "train", ALL)
    for name, names in {
        "val": ["ant", "cat", "dog", "fox"],
        "test": ["cat", "dog", "yak"],
        "holdout": ["Dogs"],
    }.items():
        with pytest.raises(ValueError, match=r'the class "(ant|yak|Dogs)", which .*train.* lacks.*class_indexing'):
            make(tmp_path, name, names)
    assert labels(make(tmp_path, "valid", ["ant", "fox"], class_indexing=ALL | {"ant": 3})) == [3, 2]
    assert labels(make(tmp_path, "eval", [*ALL, "yak"])) == [0, 1, 2, 3]
    assert make(tmp_path, "dev", ["ant", "bee"]).get_class_indexing() == {"ant": 0, "bee": 1}


@pytest.mark.parametrize(
    ("train", "other"),
    [
        *(("train", name) for name in ("valid", "validation", "test", "Test", "test1", "test_public", "holdout")),
        ("Training", "Testing"),
        ("TRAIN", "val"),
        ("imagenet_train", "imagenet_val"),
        ("train2017", "val2017"),
        ("petsTrain", "petsVal"),
        ("trainset", "testset"),
        ("training_set", "test_set"),
        ("train/images", "val/images"),
        ("seg_train/seg_train", "seg_test/seg_test"),
    ],
)
def test_spellings(tmp_path, train, other):
    folder(tmp_path / train, ALL)
    assert labels(read(folder(tmp_path / other, LACKING))) == [0, 2]


@pytest.mark.parametrize("name", ["oval", "valves", "latest", "birds", "val/train"])
def test_other_names_have_no_sibling(tmp_path, name):
    folder(tmp_path / "train", ALL)
    assert labels(read(folder(tmp_path / name, LACKING))) == [0, 1]


def test_the_working_folder_and_a_packed_sibling(tmp_path, monkeypatch):
    packed(folder(tmp_path / "train", ALL), "tar")
    monkeypatch.chdir(folder(tmp_path / "val", LACKING))
    assert labels(read(".")) == [0, 2]


def test_a_folder_without_classes_keeps_none(tmp_path):
    folder(tmp_path / "train", ALL)
    (write(tmp_path / "test", {"1.png": pixels(0)}) / "empty").mkdir()
    assert (labels(data := read(tmp_path / "test")), data.get_class_indexing()) == ([-1], {})


@pytest.mark.parametrize("kind", [None, "zip", "tar"])
def test_an_empty_class_folder_counts(tmp_path, kind):
    root = write(folder(tmp_path / "pets", LACKING), {"cow/.gitkeep": b"", "docs/notes.txt": b"-"})
    (root / "dog/deeper").mkdir(parents=True)
    (root / ".cache").mkdir()
    data = read(packed(root, kind) if kind else root)
    assert (labels(data), data.get_class_indexing()) == ([0, 3], {"cat": 0, "cow": 1, "dog": 2, "fox": 3})
    listing = zlib.crc32(b"cat/1.pngfox/1.png", zlib.crc32(np.array([0, 1], "<i4").tobytes()))
    assert f"listing {listing:08x}" in data.explain()  # As saved states hold it.


def test_a_sibling_is_numbered_as_it_numbers_itself(tmp_path):
    train = write(folder(tmp_path / "train", ALL), {"docs/notes.txt": b"-", "eel/deep/photo": encoded(pixels(0))})
    (train / "cow").mkdir()
    (train / "back").symlink_to(tmp_path)
    md.preprocess(train / "cat", train / "done", [Decode()], format="png")
    (folder(tmp_path / "val", LACKING) / "ant").mkdir()
    with pytest.warns(UserWarning, match="leaving out"):
        classes = read(train).get_class_indexing()
    assert list(classes) == ["cat", "cow", "dog", "eel", "fox"]
    assert read(tmp_path / "val").get_class_indexing() == classes


def test_class_indexing_may_name_absent_classes_but_not_misspell_one(tmp_path):
    root = folder(tmp_path, LACKING)
    assert labels(read(root, class_indexing=ALL)) == [0, 2]
    with pytest.raises(ValueError, match=r"names 'Cats', but .* spells it 'cat'"):
        read(root, class_indexing={"Cats": 0, "fox": 1})
    with pytest.raises(ValueError, match="no folder with images named 'ant'"):
        read(root, class_indexing={"ant": 0})


@pytest.mark.parametrize(
    "names",
    [
        ["train/cat", "val/cat", "test/dog"],
        ["train", "test"],
        ["train/cat", "train/dog"],
        ["seg_train/cat", "seg_test/cat", "seg_pred"],
        ["train/cat", "valid/cat", "plots", "samples", "models"],
    ],
)
def test_splits_are_not_taken_for_classes(tmp_path, names):
    root, tops = folder(tmp_path / "pets", names), sorted({name.partition("/")[0] for name in names})
    with pytest.raises(ValueError, match=r"splits, not classes.*such as .*pets/(seg_)?train\. .*class_indexing"):
        read(root)
    assert len(read(root, class_indexing={name: label for label, name in enumerate(tops)})) == len(names)


@pytest.mark.parametrize("names", [["bus", "train"], ["invalid", "valid"], ["a", "b", "c", "test", "train"], ["train"]])
def test_classes_that_only_share_a_splits_name(tmp_path, names):
    assert list(read(folder(tmp_path, names)).get_class_indexing()) == names


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_a_split_inside_an_archive(tmp_path, kind):
    folder(tmp_path / "pets/train", ALL), folder(tmp_path / "pets/val", LACKING)
    archive = packed(tmp_path / "pets", kind)
    with pytest.raises(ValueError, match=f"such as {archive}/pets/train"):
        read(archive)
    for path in f"{archive}/pets/val", f"{archive}/val/":
        rows = [(image.tolist(), label) for image, label in read(path, decode=True)]
        assert rows == [(pixels(0).tolist(), 0), (pixels(1).tolist(), 2)]
    with pytest.raises(FileNotFoundError, match="no such folder"):
        read(f"{archive}/test")


def test_a_folder_whose_images_mostly_lie_beside_a_subfolder_is_refused(tmp_path):
    write(folder(tmp_path, ["thumbnails"]), {"1.png": pixels(0), "2.png": pixels(1)})
    with pytest.raises(ValueError, match=r"leave out most of its images.*class_indexing"):
        read(tmp_path)


def test_tables_of_several_labels_of_digits_and_in_parts(tmp_path):
    table(tmp_path / "a/train.csv", ["cat dog", "fox"])
    val = md.TableDataset(table(tmp_path / "a/val.csv", ["cat"]), label_separator=" ")
    assert labels(val) == [[1, 0, 0]]
    table(tmp_path / "b/train.csv", ["7", "9", "A", "B"])
    assert labels(md.TableDataset(table(tmp_path / "b/val.csv", ["9"]))) == [1]
    table(tmp_path / "c/train.csv", ["1", "5", "20"])
    assert labels(md.TableDataset(table(tmp_path / "c/val.csv", ["5.0"]))) == [5]
    table(tmp_path / "d/train-00000-of-00002.parquet", ["cat"])
    table(tmp_path / "d/train-00001-of-00002.parquet", ["dog", "fox"])
    assert labels(md.TableDataset(table(tmp_path / "d/validation-00000-of-00001.parquet", ["fox"]))) == [2]


def test_a_table_behind_a_url(tmp_path):
    table(tmp_path / "train.csv", ALL), table(tmp_path / "val.csv", LACKING)
    store = fsspec.filesystem("memory")
    store.put(str(tmp_path), "/splits", recursive=True)
    found = labels(md.TableDataset("memory://splits/val.csv", shuffle=False))
    store.rm("/splits", recursive=True)
    assert found == [0, 2]


def test_a_train_table_that_cannot_be_read_is_not_passed_over(tmp_path):
    val = table(tmp_path / "val.csv", LACKING)
    (tmp_path / "train.csv").write_bytes(b"image,label\n1.png,\xe9")
    with pytest.raises(ValueError, match=r"val\.csv: .*train\.csv: byte 18 .*pass class_indexing"):
        md.TableDataset(val)
    assert labels(md.TableDataset(val, class_indexing=ALL, shuffle=False)) == [0, 2]


def test_every_usage_of_a_manifest_takes_the_numbers_of_train(tmp_path):
    path = manifest(tmp_path / "a.manifest", train=ALL, eval=LACKING, inference=["ant", "dog"])
    data = md.ManifestDataset(path, "eval", shuffle=False)
    assert (labels(data), data.get_class_indexing()) == ([0, 2], ALL)
    listing = zlib.crc32(b"1.png[0]\x001.png[1]")
    assert f"listing {listing:08x}" in data.explain()  # As saved states hold it.
    with pytest.raises(ValueError, match=r'"ant", which the usage "train" lacks.*class_indexing'):
        md.ManifestDataset(path, "inference")


@pytest.mark.parametrize("kind", ["folder", "zip", "csv", "manifest"])
def test_two_spellings_of_a_class_are_refused_unless_both_are_listed(tmp_path, kind):
    with pytest.raises(ValueError, match=r"pets.*: 'cat' and 'cat\.' would be two classes.*class_indexing"):
        SOURCES[kind](tmp_path / "a", "pets", ["cat", "cat.", "dog"])
    listed = {"cat": 0, "cat.": 0, "dog": 1}
    assert sorted(labels(SOURCES[kind](tmp_path / "b", "pets", listed, class_indexing=listed))) == [0, 0, 1]


@pytest.mark.parametrize(
    "twin", ["Hot dog", "hot_dog", "hot-dog", "hot dogs", "<b>hot dog</b>", "hot dog\u200b", "\uff48otdog"]
)
def test_what_counts_as_another_spelling(tmp_path, twin):
    with pytest.raises(ValueError, match="would be two classes"):
        md.ManifestDataset(manifest(tmp_path / "a.manifest", train=["hot dog", twin]))


def test_an_empty_name_in_a_manifest_is_no_class(tmp_path):
    with pytest.raises(ValueError, match=r"empty name.*class_indexing"):
        md.ManifestDataset(manifest(tmp_path / "a.manifest", train=["cat", ""]))


def test_names_that_only_look_close_are_classes(tmp_path):
    names = ["A", "A+", "A-", "As", "C#", "C", "1-1", "11", "1.1", "-11", ".", ",", "glass", "glasses", "bas", "bass"]
    assert md.ManifestDataset(manifest(tmp_path / "a.manifest", train=names)).num_classes() == len(names)


def test_two_spellings_across_datasets(tmp_path):
    first, second = folder(tmp_path / "a", ["cat", "dog"]), folder(tmp_path / "b", ["Cat", "dog"])
    for options in {}, {"class_indexing": {"cat": 0, "dog": 1}}:
        with pytest.raises(ValueError, match=r"concat: '[cC]at' and '[cC]at' would be two classes.*class_indexing"):
            read(first, **options) + read(second)
    both = read(first, class_indexing={"cat": 0, "dog": 1}) + read(second, class_indexing={"Cat": 0, "dog": 1})
    assert labels(both) == [0, 1, 0, 1]
