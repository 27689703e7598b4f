import gzip
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

import minddata as md
from minddata import vision
from tests.datasets import source_files as files


def table(data):
    return [{name: x.tolist() for name, x in row.items()} for row in data.create_dict_iterator()]


def column(data, name):
    return [row[name] for row in table(data)]


def test_image_folder(tmp_path):
    files.image_folder(tmp_path, (2, 1, 1))
    data = md.ImageFolderDataset(tmp_path, shuffle=False, decode=True, class_indexing={"class2": 5, "class0": 9})
    assert column(data, "label") == [9, 9, 5]
    assert column(data, "image")[2] == files.noise(200, 16, 24, 3).tolist()


def test_cifar(tmp_path):
    counts = {"data_batch_2.bin": 1, "test_batch.bin": 2, "data_batch_1.bin": 2}
    written = files.cifar(tmp_path / "cifar-10-batches-bin", 1, counts)
    records = np.concatenate([written[name] for name in sorted(written)])
    data = md.Cifar10Dataset(tmp_path, shuffle=False)
    assert data.output_types() == [np.uint8, np.uint32]
    assert column(data, "label") == records[:, 0].tolist()
    assert column(data, "image") == records[:, 1:].reshape(5, 3, 32, 32).transpose(0, 2, 3, 1).tolist()
    assert [len(md.Cifar10Dataset(tmp_path, usage)) for usage in ("train", "test")] == [3, 2]
    records = files.cifar(tmp_path / "hundred", 2, {"test.bin": 3})["test.bin"]
    data = md.Cifar100Dataset(tmp_path / "hundred", shuffle=False)
    assert [column(data, "coarse_label"), column(data, "fine_label")] == records[:, :2].T.tolist()


def test_cifar_mistakes(tmp_path):
    (tmp_path / "data_batch_1").write_bytes(b"a pickle")
    with pytest.raises(FileNotFoundError, match="binary version"):
        md.Cifar10Dataset(tmp_path)
    (tmp_path / "data_batch_1.bin").write_bytes(bytes(5000))
    with pytest.raises(ValueError, match="cut short"):
        md.Cifar10Dataset(tmp_path)


@pytest.mark.parametrize("form", ["plain", "packed", "both", "dotted"])
def test_mnist(tmp_path, form):
    images, labels = files.mnist(tmp_path, "train", 4)
    for path in list(tmp_path.iterdir()):
        if form in ("packed", "both"):
            Path(f"{path}.gz").write_bytes(gzip.compress(path.read_bytes()))
        if form == "packed":
            path.unlink()
        if form == "dotted":
            path.rename(path.with_name(path.name.replace("-idx", ".idx")))
    data = md.FashionMnistDataset(tmp_path, shuffle=False)
    assert (column(data, "image"), column(data, "label")) == (images[..., None].tolist(), labels.tolist())


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-1], "cut short"),
        (lambda data: b"<html>", "not an IDX"),
        (lambda d: gzip.compress(d)[:99], "damaged"),
    ],
)
def test_damaged_mnist(tmp_path, damage, message):
    files.mnist(tmp_path, "t10k", 2)
    path = tmp_path / "t10k-images-idx3-ubyte"
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match=message):
        md.MnistDataset(tmp_path)


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ("Detection", {"bbox": [[1, 2, 3.5, 4], [0, 0, 2, 2]], "category_id": [[3], [1]], "iscrowd": [[0], [1]]}),
        ("Stuff", {"segmentation": [[1, 2, 3, 4, 5, 6.5], [100, 4, 280, -1, -1, -1]], "iscrowd": [[0], [1]]}),
        ("Panoptic", {"category_id": [[3], [1]], "area": [[14], [4]]}),
        ("Keypoint", {"keypoints": [[0, 2, 2, 0, 0, 0], [2, 2, 2, 0, 0, 0]], "num_keypoints": [[1], [1]]}),
        ("Captioning", {"captions": [["photo number I"], ["photo number III"]]}),
    ],
)
def test_coco(tmp_path, task, expected):
    data = md.CocoDataset(*files.coco(tmp_path, files.coco_document(task)), task, shuffle=False, extra_metadata=True)
    _, second = table(data.rename("_meta-filename", "name"))
    assert second.items() >= {**expected, "name": "a"}.items()
    assert bytes(second["image"]) == (tmp_path / "images/a.jpg").read_bytes()


def test_coco_with_packed_run_lengths(tmp_path):
    document = files.coco_document("Stuff")
    document["annotations"][2]["segmentation"]["counts"] = "T34h8N"
    data = md.CocoDataset(*files.coco(tmp_path, document), "Stuff", shuffle=False)
    assert column(data, "segmentation")[1][1][:4] == [100, 4, 280, 2]


def test_text_as_windows_saves_it(tmp_path):
    paths = files.coco(tmp_path, files.coco_document("Detection"))
    root, manifest = files.voc(tmp_path / "voc"), files.manifest(tmp_path)

    def everything():
        sources = md.CocoDataset(*paths), md.VOCDataset(root), md.ManifestDataset(manifest)
        return [sorted(map(str, table(source))) for source in sources]

    clean = everything()
    for path in map(Path, (paths[1], f"{root}/ImageSets/Segmentation/train.txt", manifest)):
        path.write_text(path.read_text() + "\n", "utf-8-sig", newline="\r\n")
    assert everything() == clean


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda document: document["annotations"][0].pop("bbox"), "a.jpg: 'bbox' is missing"),
        (lambda document: document["annotations"][1].update(bbox=[1, 2]), "b.jpg: .*four numbers"),
        (lambda document: document["annotations"][1].update(category_id=-1), "b.jpg: not in COCO's format"),
        (lambda document: document["images"][1].update(id=7), "another image"),
        (lambda document: document["annotations"].clear(), "no image in it has an annotation"),
        (lambda document: document.pop("annotations"), "'annotations' is missing"),
    ],
)
def test_coco_mistakes(tmp_path, change, message):
    change(document := files.coco_document("Detection"))
    with pytest.raises(ValueError, match=message):
        md.CocoDataset(*files.coco(tmp_path, document))


def test_voc(tmp_path):
    part = files.voc_object("head", (5, 5, 6, 6)).replace("object", "part")
    root = files.voc(tmp_path, {**files.VOC_OBJECTS, "empty": "", "c": files.voc_object("person", (0, 0, 9, 8), part)})
    data = md.VOCDataset(root, "Detection", shuffle=False)
    assert data.get_class_indexing() == {"cat": 0, "dog": 1, "person": 2}
    assert column(data, "bbox") == [[[2, 3, 8, 9], [1, 1, 4.5, 5]], [[4, 4, 16, 11]], [[0, 0, 9, 8]]]
    assert [table(data)[0][name] for name in ("label", "difficult", "truncate")] == [[[1], [0]], [[0], [1]], [[1], [0]]]
    assert column(md.VOCDataset(root, "Detection", class_indexing={"cat": 5}), "label") == [[[5]]]
    masks = md.VOCDataset(root, shuffle=False).map(vision.Decode(mode="index"), "target")
    assert column(masks, "target")[1] == (files.noise(1, 16, 24) % 21).tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<object>", "not valid XML"),
        ("<object/>", "no <bndbox/xmin>"),
        (files.voc_object("a", (5, 1, 2, 3)), "ends before"),
    ],
)
def test_voc_mistakes(tmp_path, text, message):
    with pytest.raises(ValueError if "XML" in message else md.DataError, match=f"x.xml: .*{message}"):
        list(md.VOCDataset(files.voc(tmp_path, {"x": text}), "Detection"))


def annotated(kind, root, orientation, size, **options):
    """A dataset whose first photo has that tag, and annotations drawn on an image of that size."""
    if kind.startswith("coco"):
        document = files.coco_document("Detection")
        document["images"][0].update(height=size[0], width=size[1], file_name=f"b.{kind[5:]}")
        del document["images"][1], document["annotations"][::2]
        paths = files.coco(root, document, orientation)
        return md.CocoDataset(*paths, **options), root / "images" / f"b.{kind[5:]}"
    size_tag = f"<size><width>{size[1]}</width><height>{size[0]}</height></size>"
    files.voc(root, {"b": files.VOC_OBJECTS["b"]}, orientation, size_tag)
    Image.new("L", size[::-1]).save(root / "SegmentationClass/b.png")
    return md.VOCDataset(root, kind, **options), root / "JPEGImages/b.jpg"


@pytest.mark.parametrize("kind", ["coco jpg", "coco png", "Detection", "Segmentation"])
@pytest.mark.parametrize("decode", [True, False])
@pytest.mark.parametrize(
    ("orientation", "size", "apply_orientation", "is_upright"),
    [(6, (16, 24), None, False), (8, (24, 16), None, True), (3, (16, 24), False, False), (3, (16, 24), True, True)],
)
def test_pixels_are_in_the_frame_of_the_annotations(
    tmp_path, kind, decode, orientation, size, apply_orientation, is_upright
):
    data, path = annotated(kind, tmp_path, orientation, size, decode=decode, apply_orientation=apply_orientation)
    (pixels,) = column(data if decode else data.map(vision.Decode()), "image")
    photo = Image.open(io.BytesIO(path.read_bytes()))
    assert pixels == np.asarray(ImageOps.exif_transpose(photo) if is_upright else photo).tolist()


@pytest.mark.parametrize("kind", ["coco jpg", "Detection", "Segmentation"])
def test_a_photo_whose_frame_nothing_tells_is_a_bad_sample(tmp_path, kind):
    with pytest.raises(md.DataError, match=r"b\.jpg: it has an orientation tag.*apply_orientation=True or False"):
        list(annotated(kind, tmp_path, 3, (16, 24))[0])


def test_manifest(tmp_path):
    path = files.manifest(tmp_path)
    assert column(md.ManifestDataset(path, shuffle=False), "label") == [1, [1, 0], 0]
    assert column(md.ManifestDataset(path, class_indexing={"dog": 7}), "label") == [7, 7]
    line = {"source": "2.jpg", "usage": "eval", "annotation": [{"name": "ant"}]}
    Path(path).write_text(json.dumps(line))
    assert bytes(column(md.ManifestDataset(path, "eval"), "image")[0]) == (tmp_path / "2.jpg").read_bytes()
    Path(path).write_text(json.dumps(line) + "\n{")
    with pytest.raises(ValueError, match="line 2"):
        md.ManifestDataset(path, "eval")


@pytest.fixture
def records(tmp_path):
    """Seven rows in two files, written by MindSpore 2.10's FileWriter."""
    with zipfile.ZipFile(Path(__file__).with_name("mindrecord.zip")) as archive:
        archive.extractall(tmp_path / "50% #1?")
    return [tmp_path / "50% #1?" / f"data.mindrecord{number}" for number in range(2)]


def numbers_in(data):
    return [row[0] for row in column(data, "data")]


def test_mindrecord(records):
    data = md.MindDataset(records[1], shuffle=False)
    assert table(data) == [
        {
            "big": (-7) ** i,
            "boxes": [[1, -300], [70000, -i]] * (i + 1),
            "data": [i] * (i + 1),
            "double": i / 8,
            "ids": [(-7) ** power for power in range(i + 1)],
            "label": i % 3,
            "name": "né" * i * i,
            "single": float(np.float32(i / 10)),
            "weights": [i, float(np.float32(0.1))],
        }
        for i in range(7)
    ]
    assert [x.dtype.str[1:] for x in next(iter(data))] == ["i8", "i4", "u1", "f8", "i8", "i4", "U1", "f4", "f4"]
    assert numbers_in(md.MindDataset(records[::-1], ["data"], shuffle=False)) == [4, 5, 6, 0, 1, 2, 3]
    assert column(md.MindDataset(records, ["label"], sampler=md.PKSampler(2)), "label") == [0, 0, 1, 1, 2, 2]
    padded = md.MindDataset(records, ["label"], None, False, 2, 1, padded_sample={"label": -1}, num_padded=1).batch(4)
    assert column(padded, "label") == [[1, 0, 2, -1]]


def test_mindrecord_shuffles_files_or_inside_them(records):
    md.config.set_seed(0)
    by_file, inside = (md.MindDataset(records, shuffle=mode) for mode in (md.Shuffle.FILES, md.Shuffle.INFILE))
    assert {tuple(numbers_in(by_file)) for _ in range(8)} == {(0, 1, 2, 3, 4, 5, 6), (4, 5, 6, 0, 1, 2, 3)}
    orders = {tuple(numbers_in(inside)) for _ in range(4)}
    assert len(orders) > 1
    assert all(sorted(order[:4]) == [0, 1, 2, 3] for order in orders)


@pytest.mark.parametrize(
    ("damage", "error", "message"),
    [
        (lambda first, second: second.unlink(), FileNotFoundError, "mindrecord1: no such file"),
        (lambda first, second: Path(f"{first}.db").unlink(), FileNotFoundError, "needs the index"),
        (lambda first, second: Path(f"{first}.db").write_text("text"), ValueError, "not a MindRecord file's index"),
        (lambda first, second: first.write_bytes(second.read_bytes()), md.DataError, "mindrecord0, row 0: .*corrupt"),
        (lambda first, second: first.write_bytes(first.read_bytes()[:-9]), md.DataError, "row 3: truncated"),
        (lambda first, second: first.write_text("<html>a failed download"), ValueError, "not a MindRecord file"),
    ],
)
def test_damaged_mindrecord(records, damage, error, message):
    damage(*records)
    with pytest.raises(error, match=message):
        table(md.MindDataset(records[0], shuffle=False))
