import inspect

import numpy as np
import pytest

import minddata as md
from tests.datasets import source_files as files
from tests.mindspore.sources_peer import assert_same, both, facts, numbered, rows_of

pytestmark = pytest.mark.mindspore


@pytest.fixture(autouse=True)
def away_from_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", [name for name in md.__all__ if name.endswith(("Dataset", "Sampler"))])
def test_signatures(name):
    import mindspore.dataset as ds

    if name.removesuffix("Dataset") in ("", "Paired", "Prepared", "Segmentation", "Table", "Tar", "Yolo"):
        pytest.skip("not a source of MindSpore's")

    def positional(kind):
        parameters = inspect.signature(kind.__init__).parameters.values()
        return [(p.name, p.default) for p in parameters if p.kind != p.KEYWORD_ONLY]

    assert positional(getattr(md, name)) == positional(getattr(ds, name))


def test_every_absent_source_and_setting_is_explained():
    import mindspore.dataset as ds

    wanted = [(md, name) for name in dir(ds) if name.endswith(("Dataset", "Sampler")) and name != "DeserializedDataset"]
    wanted += [(md.config, name) for name in ds.config.__all__ if not name.startswith("_")]
    for owner, name in wanted:
        if not hasattr(owner, name):
            with pytest.raises(AttributeError, match="not offered"):
                getattr(owner, name)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"decode": True},
        {"num_samples": 4},
        {"num_samples": 40},
        {"num_shards": 3, "shard_id": 2},
        {"num_shards": 3, "shard_id": 1, "num_samples": 2},
        {"class_indexing": {"class2": 5, "class0": 9}},
        {"extensions": [".png"]},
    ],
)
def test_image_folder(tmp_path, options):
    root = files.image_folder(tmp_path / "photos")
    ours, theirs = assert_same(lambda ds: ds.ImageFolderDataset(root, shuffle=False, **options))
    assert len(ours.get_class_indexing()) == theirs.num_classes()


@pytest.mark.parametrize("usage", [None, "train", "test"])
@pytest.mark.parametrize(
    ("name", "label_bytes", "counts"),
    [
        ("Cifar10Dataset", 1, {"data_batch_2.bin": 10000, "test_batch.bin": 10000, "data_batch_1.bin": 10000}),
        ("Cifar100Dataset", 2, {"train.bin": 50000, "test.bin": 10000}),
    ],
)
def test_cifar(tmp_path, name, label_bytes, counts, usage):
    files.cifar(tmp_path / "cifar", label_bytes, counts)
    sizes = both(lambda ds: getattr(ds, name)("cifar", usage).get_dataset_size())
    assert sizes[0] == sizes[1]
    assert_same(lambda ds: getattr(ds, name)("cifar", usage, sampler=list(range(0, sizes[0], 1999))))


@pytest.mark.parametrize("usage", [None, "train", "test"])
@pytest.mark.parametrize("name", ["MnistDataset", "FashionMnistDataset"])
def test_mnist(tmp_path, name, usage):
    files.mnist(tmp_path / "mnist", "train", 5)
    files.mnist(tmp_path / "mnist", "t10k", 3)
    assert_same(lambda ds: getattr(ds, name)("mnist", usage, shuffle=False))


@pytest.mark.parametrize("decode", [False, True])
@pytest.mark.parametrize("task", ["Detection", "Stuff", "Panoptic", "Keypoint", "Captioning"])
def test_coco(tmp_path, task, decode):
    paths = files.coco(tmp_path, files.coco_document(task))
    ours, theirs = assert_same(lambda ds: ds.CocoDataset(*paths, task, shuffle=False, decode=decode))
    if task in ("Detection", "Panoptic"):
        assert ours.get_class_indexing() == theirs.get_class_indexing()


def test_coco_with_names_and_an_image_without_annotations(tmp_path):
    document = files.coco_document("Detection")
    document["images"].insert(1, {"id": 9, "file_name": "empty.jpg"})
    paths = files.coco(tmp_path, document)
    assert_same(lambda ds: ds.CocoDataset(*paths, shuffle=False, extra_metadata=True).rename("_meta-filename", "name"))


def test_photos_that_were_annotated_as_stored(tmp_path):
    document = files.coco_document("Detection")
    for image in document["images"]:
        image.update(height=16, width=24)
    paths, root = files.coco(tmp_path, document, orientation=6), files.voc(tmp_path / "voc", orientation=6)
    assert_same(lambda ds: ds.CocoDataset(*paths, shuffle=False, decode=True))
    assert_same(lambda ds: ds.VOCDataset(root, shuffle=False).map(ds.vision.Decode(), "image"))


@pytest.mark.parametrize(
    "options",
    [{}, {"decode": True}, {"task": "Detection"}, {"task": "Detection", "class_indexing": {"cat": 5}, "decode": True}],
)
def test_voc(tmp_path, options):
    root = files.voc(tmp_path)
    ours, theirs = assert_same(lambda ds: ds.VOCDataset(root, shuffle=False, **options))
    if "task" in options:
        assert ours.get_class_indexing() == theirs.get_class_indexing()
    assert_same(
        lambda ds: ds.VOCDataset(root, shuffle=False, extra_metadata=True, **options).rename("_meta-filename", "name")
    )


@pytest.mark.parametrize("options", [{}, {"usage": "eval", "decode": True}, {"class_indexing": {"dog": 7}}])
def test_manifest(tmp_path, options):
    path = files.manifest(tmp_path)
    ours, theirs = assert_same(lambda ds: ds.ManifestDataset(path, shuffle=False, **options))
    assert ours.get_class_indexing() == theirs.get_class_indexing()


class Restarting:
    def __iter__(self):
        self.place = 0
        return self

    def __next__(self):
        if self.place == 5:
            raise StopIteration
        self.place += 1
        return np.full(2, self.place, np.float32), np.array("text")


@pytest.mark.parametrize("options", [{}, {"num_samples": 3}])
@pytest.mark.parametrize(
    "source",
    [
        Restarting,
        lambda: list(Restarting()),
        lambda: lambda: iter(Restarting()),
        lambda: (row for row in Restarting()),
        lambda: zip(*zip(*Restarting(), strict=True), strict=True),
    ],
)
def test_generator(source, options):
    assert_same(lambda ds: ds.GeneratorDataset(source(), ["x", "name"], shuffle=False, **options).repeat(2))


@pytest.mark.parametrize("processes", [False, True])
def test_generator_with_workers(processes):
    assert_same(lambda ds: numbered(ds, num_parallel_workers=2, python_multiprocessing=processes))


def test_generator_with_column_types():
    import mindspore

    assert_same(lambda ds: numbered(ds, column_types=[mindspore.int64]))


@pytest.mark.parametrize("collate", [None, lambda a, b: (np.array(a) * 2, np.stack(b))])
def test_batch_sampler(collate):
    assert_same(lambda ds: numbered(ds, names="ab", batch_sampler=[[0, 1], [5, 4, 3]], collate_fn=collate))


@pytest.mark.parametrize(
    ("data", "names"),
    [
        (files.noise(0, 5, 2), None),
        ((files.noise(0, 5, 2), np.ones((5, 1, 3), np.float32)), None),
        ({"b": files.noise(0, 5, 2), "a": files.noise(1, 5, 1)}, None),
        ([np.arange(2), np.arange(3)], ["ragged"]),
    ],
)
def test_numpy_slices(data, names):
    assert_same(lambda ds: ds.NumpySlicesDataset(data, names, shuffle=False))


@pytest.mark.parametrize("shard", range(3))
def test_padded(shard):
    def build(ds):
        data = numbered(ds) + ds.PaddedDataset([{"a": np.array(-1)}] * 2)
        data.use_sampler(ds.DistributedSampler(3, shard, shuffle=False))
        return data

    assert_same(build)


FIELDS = {
    "name": ({"type": "string"}, lambda i: "né" * i * i),
    "label": ({"type": "int32"}, lambda i: i % 3),
    "big": ({"type": "int64"}, lambda i: (-7) ** (i % 22)),
    "single": ({"type": "float32"}, lambda i: i / 10),
    "double": ({"type": "float64"}, lambda i: i / 8),
    "data": ({"type": "bytes"}, lambda i: files.noise(i, 3000 + i).tobytes()),
    "boxes": ({"type": "int32", "shape": [-1, 2]}, lambda i: np.array([[1, -300], [70000, -i]] * (i + 1), np.int32)),
    "ids": ({"type": "int64", "shape": [-1]}, lambda i: (-7) ** np.arange(i % 22 + 1)),
    "weights": ({"type": "float32", "shape": [2]}, lambda i: np.array([i, 0.1], np.float32)),
}


def write_mindrecord(names, count=40, shards=3):
    """With small pages and several writes, so that rows lie on many pages."""
    from mindspore.mindrecord import FileWriter

    writer = FileWriter("data.mindrecord", shards)
    writer.set_header_size(1 << 14)
    writer.set_page_size(1 << 15)
    writer.add_schema({name: FIELDS[name][0] for name in names}, "test")
    if "label" in names:
        writer.add_index(["label"])
    rows = [{name: FIELDS[name][1](i) for name in names} for i in range(count)]
    for start in range(0, count, 25):
        writer.write_raw_data(rows[start : start + 25])
    writer.commit()


def assert_same_records(build):
    """MindSpore hands a `bytes` field over as one string of NumPy's."""
    ours, theirs = both(build)
    expected = [
        {name: np.frombuffer(x.tobytes(), np.uint8) if x.dtype.kind == "S" else x for name, x in row.items()}
        for row in rows_of(theirs)
    ]
    assert expected
    assert list(map(facts, rows_of(ours))) == list(map(facts, expected))
    assert ours.get_dataset_size() == theirs.get_dataset_size()


@pytest.mark.parametrize("names", [list(FIELDS), ["data", "label"], ["ids"], ["weights", "name"], ["name", "big"]])
def test_mindrecord_fields(names):
    write_mindrecord(names)
    assert_same_records(lambda ds: ds.MindDataset("data.mindrecord1", shuffle=False))


@pytest.mark.parametrize(
    ("paths", "options"),
    [
        (["data.mindrecord2", "data.mindrecord0"], {}),
        ("data.mindrecord0", {"num_samples": 7}),
        ("data.mindrecord0", {"num_shards": 3, "shard_id": 2}),
        (
            "data.mindrecord0",
            {"num_shards": 3, "shard_id": 2, "num_padded": 2, "padded_sample": {"name": "pad", "label": -5}},
        ),
    ],
)
def test_mindrecord_options(paths, options):
    write_mindrecord(list(FIELDS))
    assert_same_records(lambda ds: ds.MindDataset(paths, ["name", "label"], shuffle=False, **options))


def test_mindrecord_classes():
    write_mindrecord(["data", "label"])
    ours, theirs = both(lambda ds: ds.MindDataset("data.mindrecord0", ["label"], sampler=ds.PKSampler(4)))
    assert [row["label"] for row in rows_of(ours)] == [0] * 4 + [1] * 4 + [2] * 4
    assert len(rows_of(theirs)) == 12  # Nearly all of MindSpore's are of one class.
