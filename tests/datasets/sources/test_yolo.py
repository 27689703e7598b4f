import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import minddata as md
from minddata.core.errors import BadFileError
from tests.datasets.source_files import save_photo
from tests.pipelines import as_bytes

pytestmark = pytest.mark.filterwarnings("error")

LINES = "0 0.5 0.5 0.5 0.5\n1 0.25 0.25 0.1 0.2\n"
BOXES = [[15, 10, 45, 30], [12, 6, 18, 14]]
STATE_OF_0_1_0 = {
    "version": 1,
    "pipeline": "af851b203fb879d1",
    "seed": 1539731009,
    "seeded": False,
    "epoch": 0,
    "cursor": 1,
    "checksum": "5b2ce106213181fd",
}
LAUGHS = "a0: &a0 [x, x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30))
CLEAN = "train: images/train\nnames: [cat, dog]\n"


def yolo(root, description=CLEAN, images="images/train", labels="labels/train", **files):
    """A photo of 60 x 40 for each keyword, and its label file unless that is None."""
    for name, content in (files or {"a": LINES}).items():
        save_photo(root / images / f"{name}.jpg", size=(40, 60))
        if content is not None:
            (root / labels).mkdir(parents=True, exist_ok=True)
            (root / labels / f"{name}.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
    (root / "data.yaml").write_text(description, "utf-8")
    return root / "data.yaml"


def rows(path, *split, **options):
    return list(md.YoloDataset(path, *split, shuffle=False, **options).create_dict_iterator(output_numpy=True))


def assert_is_the_clean_row(found):
    (row,) = found
    assert_allclose(row["boxes"], np.float32(BOXES), atol=1e-4, strict=True)
    assert (row["labels"].tolist(), row["labels"].dtype) == ([0, 1], np.int32)


def test_boxes_polygons_and_background(tmp_path):
    path = yolo(tmp_path, a=LINES, b=None, c="\n", d="1 0.1 0.1 0.9 0.2 0.5 0.8\n")
    (tmp_path / "labels/train/classes.txt").write_text("cat\ndog\n")
    a, b, c, d = rows(path, decode=True)
    assert_is_the_clean_row([a])
    assert a["image"].shape == (40, 60, 3)
    assert (b["boxes"].shape, b["labels"].shape, c["boxes"].shape) == ((0, 4), (0,), (0, 4))
    assert_allclose(d["boxes"], [[6, 4, 54, 32]])


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + LINES,
        LINES.replace("\n", "\r\n"),
        LINES.replace("\n", "\r"),
        LINES.replace(" ", "\t"),
        "\n " + LINES.replace(" ", "  ").replace("\n", " \n\n"),
        LINES.replace("\n1 ", "\n1.0 ").replace("0.1", "1e-1").strip(),
    ],
)
def test_label_files_as_people_save_them(tmp_path, content):
    assert_is_the_clean_row(rows(yolo(tmp_path, a=content)))


@pytest.mark.parametrize(
    ("description", "images", "labels"),
    [
        ("val: ../valid/images", "valid/images", "valid/labels"),
        ("valid: valid", "valid/images", "valid/labels"),
        ("path: set\nval: [images/val]", "set/images/val", "set/labels/val"),
        ("path: /of/another/machine\nval: images\\val", "images/val", "labels/val"),
        ("\ufeffVal: darknet\r", "darknet", "darknet"),
        ("val: val.txt", "images/images", "images/labels"),
        ("val: Images/val", "Images/val", "Labels/val"),
        ("path: SET\nval: images/val", "set/IMAGES/Val", "set/labels/VAL"),
        ("val: [images/val/a.jpg]", "images/val", "labels/val"),
    ],
)
def test_layouts(tmp_path, description, images, labels):
    path = yolo(tmp_path, f"{description}\nnames: [cat, dog]\n", images, labels)
    (tmp_path / "val.txt").write_text(f"\ufeff./{images}/a.jpg\r\n\r\n", "utf-8")
    assert_is_the_clean_row(rows(path, "val"))
    assert_is_the_clean_row(rows(tmp_path, "valid"))


@pytest.mark.parametrize("names", ["[no, 007, 1.10]", "{2: 1.10, 0: no, 1: 007}", "\n- no\n- '007'\n- 1.10\nnc: 3"])
def test_names_stay_text(tmp_path, names):
    data = md.YoloDataset(yolo(tmp_path, f"train: images\nnames: {names}"))
    assert (data.get_class_indexing(), data.num_classes()) == ({"no": 0, "007": 1, "1.10": 2}, 3)


@pytest.mark.parametrize(
    ("description", "words"),
    [
        ("val: images\nnames: [a]", 'no split "train", only val'),
        ("train: elsewhere\nnames: [a]", "elsewhere was not found"),
        ("train: images", "names must list the classes"),
        ("train: images\nnames: [a]\nnc: 2", "nc is 2, but names has 1"),
        ("train: images\nnames: [a]\nflip_idx: [1, 1]", "flip_idx must"),
        ("train: images\nnames: [a]\nkpt_shape: [17, 4]", "kpt_shape must"),
        ("train: images\nnames: [a]\ntrain: labels", "train stands twice"),
        ("train: [images", "not valid YAML"),
        ("[" * 9999, "not valid YAML"),
        ("- train", "it must map"),
        (LAUGHS + "train: images\nnc: *a30", "aliases written out"),
        (f"a: &a {'x' * 9999}\ntrain: images\nnames: [{'*a, ' * 200}]", "aliases written out"),
        ("train: &a [*a]", "aliases written out"),
        (f"a: &a images\ntrain: [{'*a, ' * 101}]\nnc: 1", "101 times"),
        (f"train: {'x' * 9999}", r"x \.\.\. x{300}$"),
    ],
    ids=lambda text: text[:40],
)
def test_a_wrong_description(tmp_path, description, words):
    with pytest.raises(ValueError, match=f"data.yaml: .*{words}"):
        md.YoloDataset(yolo(tmp_path, description))


def test_a_description_runs_no_code(tmp_path):
    run = f"download: !!python/object/apply:os.mkdir ['{tmp_path / 'made'}']\n"
    assert_is_the_clean_row(rows(yolo(tmp_path, CLEAN + run)))
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("2 0.5 0.5 0.1 0.1", "class 2 is not one of the 2"),
        ("0.5 0.5 0.5 0.1 0.1", "class 0.5"),
        ("0 0,5 0,5 0,1 0,1", "expected numbers"),
        ("0 0.5 0.5 0.1", "3 numbers"),
        ("0 0.5 0.5 0.1 0.1 0.97", "5 numbers"),
        ("0 30 20 10 10", "30 is no share"),
        ("0 0.5 nan 0.1 0.1", "nan is no share"),
        ("0 0.5 0.5 -0.1 0.1", "negative width"),
    ],
)
def test_a_bad_row_is_named_and_obeys_the_error_mode(tmp_path, line, words):
    path = yolo(tmp_path, a=LINES, b=f"{LINES}\n{line}")
    with pytest.raises(md.DataError, match=f"b.txt: .*line 4: .*{words}"):
        rows(path)
    md.config.set_error_samples_mode(md.ErrorSamplesMode.SKIP)
    assert_is_the_clean_row(rows(path))


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(md.DataError, match=r"a\.txt: .*not UTF-8"):
        rows(yolo(tmp_path, a=LINES.encode("utf-16")))


def test_a_label_file_without_its_image_is_no_row(tmp_path):
    path = yolo(tmp_path)
    (tmp_path / "labels/train/lost.txt").write_text(LINES)
    assert_is_the_clean_row(rows(path))


def test_a_state_that_counted_such_a_file_loads(tmp_path):
    path = yolo(tmp_path, a=LINES, b=None)
    (tmp_path / "labels/train/lost.txt").write_text(LINES)
    iterator = md.YoloDataset(path, shuffle=False).create_tuple_iterator(num_epochs=1)
    with pytest.warns(UserWarning, match="earlier release"):
        iterator.load_state_dict(STATE_OF_0_1_0)
    assert [len(boxes) for _, boxes, _ in iterator] == [0]


def test_label_files_that_are_named_otherwise_are_refused(tmp_path):
    path = yolo(tmp_path, a=LINES, b=None, c=None)
    for name in "bc":
        (tmp_path / f"labels/train/{name}.jpg.txt").write_text(LINES)
    with pytest.raises(ValueError, match=r"no label file, such as .*b\.jpg, .* no image, such as .*b\.jpg\.txt"):
        md.YoloDataset(path)


@pytest.mark.parametrize("line", ["data/images/train/a.jpg", ".\\data\\images\\train\\a.jpg", "Images/TRAIN/A.JPG"])
def test_lists_of_cvat_and_of_windows(tmp_path, line):
    path = yolo(tmp_path, "path: .\ntrain: train.txt\nnames: [cat, dog]")
    (tmp_path / "train.txt").write_text(line)
    assert_is_the_clean_row(rows(path))
    (tmp_path / "images/train/a.jpg").unlink()
    with pytest.raises(ValueError, match=r"train\.txt: none of the images"):
        rows(path)


def test_a_label_file_in_another_case_goes_to_an_image_that_has_none(tmp_path):
    path = yolo(tmp_path, A=None, a=LINES, b=None)
    (tmp_path / "labels/train/B.TXT").write_text(LINES)
    assert [len(row["boxes"]) for row in rows(path)] == [0, 2, 2]


@pytest.mark.parametrize(
    ("link", "target", "entry"),
    [("train", "big/images/x", "train"), ("images", "big/images", "images/x"), ("up", "big/labels", "up/../images/x")],
)
def test_labels_beside_the_target_of_a_link(tmp_path, link, target, entry):
    path = yolo(tmp_path, f"train: {entry}\nnames: [cat, dog]", "big/images/x", "big/labels/x")
    (tmp_path / link).symlink_to(tmp_path / target)
    assert_is_the_clean_row(rows(path))


def test_aliases_within_the_limit(tmp_path):
    path = yolo(tmp_path, "base: &base {names: [cat, dog]}\n<<: *base\ntrain: &all images\nval: *all")
    assert_is_the_clean_row(rows(path, "val"))


@pytest.mark.parametrize(
    ("more", "line", "words"),
    [
        ("", "0.45 0.4 2 0.55 0.6 2", "keypoints after its box.*kpt_shape"),
        ("", "0.45 0.4 2", "7 numbers.*kpt_shape"),
        ("", "0.87 2", "track id 2"),
        ("", "0.87 41", "track id 41"),
        ("kpt_shape: [17, 3]", "0.45 0.4 2 0.55 0.6 2", "10 numbers.*17 x 3|keypoints after"),
    ],
)
@pytest.mark.parametrize("task", ["detect", "segment"])
def test_numbers_after_a_box_are_no_polygon(tmp_path, more, line, words, task):
    with pytest.raises(BadFileError, match=f"a.txt: line 1: .*({words})"):
        rows(yolo(tmp_path, CLEAN + more, a=f"0 0.5 0.5 0.5 0.5 {line}"), task=task)


@pytest.mark.parametrize(("line", "words"), [("0.87 1", "a score and a track id"), ("0.4 0.4 1 0 0 0", "keypoints")])
def test_a_line_that_may_be_a_polygon_needs_a_witness(tmp_path, line, words):
    line = f"0 0.5 0.5 0.5 0.4 {line}\n"
    with pytest.raises(BadFileError, match=f'line 1: it seems to be a box with {words}.*task="segment"'):
        rows(yolo(tmp_path, a=line))
    assert len(rows(tmp_path, task="segment")[0]["boxes"]) == 1
    assert len(rows(yolo(tmp_path, a=line + "1 0.1 0.1 0.9 0.2 0.5 0.8"))[0]["boxes"]) == 2


def test_a_polygon_in_the_corner_is_one(tmp_path):
    (row,) = rows(yolo(tmp_path, a="0 0.3 0.6 0.2 0.5 0 0.5 0 1 0.3 1"))
    assert row["boxes"].tolist() == [[0, 20, 18, 40]]


def test_a_wrong_number_of_plain_keypoints(tmp_path):
    with pytest.raises(BadFileError, match="8 numbers, which is not a box and 3 x 2"):
        rows(yolo(tmp_path, CLEAN + "kpt_shape: [3, 2]", a="0 0.5 0.5 0.5 0.5 0.4 0.4 0.6 0.6"))


def test_no_labels_at_all_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"has a label file.*add an empty one"):
        md.YoloDataset(yolo(tmp_path, labels="annotations"))


def test_shares_are_of_the_upright_photo(tmp_path):
    path = yolo(tmp_path)
    save_photo(tmp_path / "images/train/a.jpg", size=(60, 40), orientation=6)
    assert_is_the_clean_row(found := rows(path, decode=True))
    assert found[0]["image"].shape == (40, 60, 3)


def test_instances(tmp_path):
    a, b = rows(yolo(tmp_path, a="0 0.5 0.5 0.5 0.5\n1 0 0 0.1 0 0.1 0.2 0 0.2", b=None), task="segment")
    expected = np.zeros((2, 40, 60), np.uint8)
    expected[0, 10:30, 15:45] = expected[1, :8, :6] = 1
    np.testing.assert_array_equal(a["instances"], expected, strict=True)
    assert b["instances"].shape == (0, 40, 60)


@pytest.mark.parametrize(("dimensions", "points"), [(3, "0.1 0.5 2 0 0 0"), (2, "0.1 0.5 0 0")])
def test_poses_and_their_mirror_images(tmp_path, dimensions, points):
    more = f"kpt_shape: [2, {dimensions}]\nflip_idx: [1, 0]"
    path = yolo(tmp_path, CLEAN + more, a=f"0 0.5 0.5 0.5 0.5 {points}", b=None)
    a, b = rows(path, task="pose")
    assert (a["keypoints"].tolist(), b["keypoints"].shape) == ([[[6, 20, 2], [0, 0, 0]]], (0, 2, 3))
    assert rows(path)[0]["boxes"].tolist() == BOXES[:1]
    flipped = md.YoloDataset(path, task="pose", shuffle=False).augment(md.vision.HorizontalFlip())
    assert [row[3].tolist() for row in flipped] == [[[[60, 0, 0], [54, 20, 2]]], []]


def test_it_pickles_and_shards(tmp_path):
    path = yolo(tmp_path, a=LINES, b=None, c=LINES, d=None)
    data = md.YoloDataset(path, shuffle=False, num_shards=2, shard_id=1)
    assert [len(boxes) for _, boxes, _ in data] == [0, 0]
    assert as_bytes(pickle.loads(pickle.dumps(data))) == as_bytes(data)


def test_a_flip_needs_flip_idx_or_flip_pairs(tmp_path):
    def flipped(more, **options):
        path = yolo(tmp_path, a="0 0.5 0.5 0.5 0.5 0.1 0.5 2 0.5 0.5 1")
        path.write_text(f"{path.read_text()}\nkpt_shape: [2, 3]\n{more}")
        data = md.YoloDataset(path, task="pose", shuffle=False).augment(md.vision.RandomHorizontalFlip(1), **options)
        return next(iter(data))[3].tolist()

    with pytest.raises(ValueError, match=r"flip_pairs=\[\] if no point has a twin"):
        flipped("")
    assert flipped("", flip_pairs=[]) == flipped("flip_idx: [0, 1]") == [[[54, 20, 2], [30, 20, 1]]]


@pytest.mark.parametrize("channels", [1, 5])
def test_channels(tmp_path, channels):
    path = yolo(tmp_path, f"{CLEAN}channels: {channels}")
    (tmp_path / "images/train/a.jpg").unlink()
    first, *others = (Image.new("L", (60, 40), page) for page in range(channels))
    first.save(tmp_path / "images/train/a.tiff", save_all=True, append_images=others)
    source = md.YoloDataset(path)
    for data in md.YoloDataset(path, decode=True), source.augment(md.vision.HorizontalFlip()), source.mosaic(32):
        assert next(iter(data))[0][16, 16].tolist() == list(range(channels))
    if channels > 1:
        with pytest.raises(ValueError, match=r"have 5 channels.*all_pages=True"):
            md.preprocess(path, tmp_path / "out", [md.vision.HorizontalFlip()])
        md.preprocess(path, tmp_path / "out", [md.vision.Decode(mode="unchanged", all_pages=True)])


def test_a_state_that_ignored_channels_loads(tmp_path):
    data = md.YoloDataset(yolo(tmp_path, f"{CLEAN}channels: 1", a=LINES, b=None), shuffle=False, decode=True)
    iterator = data.create_tuple_iterator(num_epochs=1)
    with pytest.warns(UserWarning, match="earlier release"):
        iterator.load_state_dict(
            STATE_OF_0_1_0 | {"pipeline": "7c1812c3594ad78c", "checksum": "b6cabac12a0d298d", "seed": 3015453964}
        )
    assert [image.shape for image, *_ in iterator] == [(40, 60, 1)]
