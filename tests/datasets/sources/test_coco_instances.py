import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import minddata as md
from minddata.jobs.check.examine import check_files
from minddata.jobs.inputs import list_inputs
from tests.datasets import source_files as files

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

SIZE = 16, 24
THING = {"id": 5, "image_id": 2, "category_id": 3, "bbox": [1, 2, 3, 4], "segmentation": [[1, 2, 4, 2, 4, 6, 1, 6]]}


def dataset(root, *annotations, category=(), **options):
    images = [{"id": 2, "file_name": "a.jpg", "height": 16, "width": 24}, {"id": 7, "file_name": "b.jpg"}]
    categories = [{"id": 3, "name": "car", **dict(category)}]
    document = {"images": images, "annotations": annotations, "categories": categories}
    return md.CocoDataset(*files.coco(root, document), task="Instances", shuffle=False, **options)


def rows(data):
    return list(data.create_dict_iterator(output_numpy=True))


def test_the_columns_and_an_image_without_annotations(tmp_path):
    data = dataset(tmp_path, THING, THING | {"iscrowd": 1, "category_id": 3.0})
    assert data.get_col_names() == ["image", "boxes", "labels", "instances", "iscrowd", "image_id"]
    assert data.get_class_indexing() == {"car": 3}
    a, b = rows(data)
    assert_array_equal(a["boxes"], np.float32([[1, 2, 4, 6]] * 2), strict=True)
    assert_array_equal(a["labels"], np.int32([3, 3]), strict=True)
    assert (a["iscrowd"].tolist(), a["image_id"], b["image_id"]) == ([0, 1], 2, 7)
    assert (b["boxes"].shape, b["instances"].shape) == ((0, 4), (0, *SIZE))


@pytest.mark.parametrize(
    "segmentation",
    [
        THING["segmentation"],
        THING["segmentation"][0],
        [[1, 2, 4, 2, 4, 5, 1, 5], [1, 3, 4, 3, 4, 6, 1, 6]],
        {"size": SIZE, "counts": [18, 4, 12, 4, 12, 4, 330]},
        {"size": SIZE, "counts": "b04<000n9"},
    ],
)
def test_every_way_to_write_a_mask(tmp_path, segmentation):
    expected = np.zeros((1, *SIZE), np.uint8)
    expected[0, 2:6, 1:4] = 1
    found = rows(dataset(tmp_path, THING | {"segmentation": segmentation}))[0]["instances"]
    assert_array_equal(found, expected, strict=True)


def test_keypoints_swap_by_their_names(tmp_path):
    names = {"keypoints": ["nose", "left_eye", "right_eye"]}
    data = dataset(tmp_path, THING | {"keypoints": [2, 3, 2, 3, 2, 1, 0, 0, 0]}, category=names, keypoints=True)
    a, b = rows(data)
    assert (a["keypoints"].tolist(), b["keypoints"].shape) == ([[[2, 3, 2], [3, 2, 1], [0, 0, 0]]], (0, 3, 3))
    assert rows(data.augment(md.vision.HorizontalFlip()))[0]["keypoints"].tolist() == [
        [[22, 3, 2], [24, 0, 0], [21, 2, 1]]
    ]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"bbox": [1, 2, -3, 4]}, "annotation 5: a bbox must be"),
        ({"bbox": {"x": 1, "y": 2, "width": 3, "height": 4}}, "annotation 5: a bbox must be four numbers"),
        ({"bbox": None, "segmentation": []}, "annotation 5: 'bbox' is missing"),
        ({"bbox": [1] * 9999, "id": "x" * 9999}, r"annotation x{289} \.\.\. .{300}$"),
        ({"segmentation": [[0, 0, 1e6, 0, 0, 1e6]] * 300}, "outline is over"),
        ({"segmentation": [[0, 0, 24, 16] * 400]}, "19,200 pixels long, more than the image has"),
        ({"category_id": "car"}, "annotation 5: .*car"),
        ({"segmentation": [[1, 2, 3]]}, "annotation 5: a polygon must be"),
        ({"segmentation": [[0, 0, 9e7, 0, 0, 9e7]]}, "outline is over"),
        ({"segmentation": {"size": [8, 24], "counts": [192]}}, "a mask is 24 x 8, but the image is 24 x 16"),
        ({"segmentation": {"size": SIZE, "counts": [1, 2]}}, "add up to 3"),
    ],
)
def test_a_bad_annotation_spoils_only_its_row(tmp_path, change, words):
    data = dataset(tmp_path, THING | change)
    with pytest.raises(md.DataError, match=rf"a\.jpg: .*annotations\.json: .*{words}"):
        rows(data)
    md.config.set_error_samples_mode(md.ErrorSamplesMode.SKIP)
    assert [row["image_id"] for row in rows(data)] == [7]


def test_an_image_of_another_size_is_an_error(tmp_path):
    data = dataset(tmp_path, THING)
    files.save_photo(tmp_path / "images/a.jpg", size=(8, 12))
    with pytest.raises(md.DataError, match="are for 24 x 16, but the image is 12 x 8"):
        rows(data)


def test_ids_written_as_floats(tmp_path):
    document = {"images": [{"id": 2.0, "file_name": "a.jpg"}], "annotations": [THING]}
    (row,) = rows(md.CocoDataset(*files.coco(tmp_path, document), "Instances"))
    assert (row["image_id"].dtype, row["image_id"], len(row["boxes"])) == (np.int64, 2, 1)


@pytest.mark.parametrize(("task", "last"), [("Instances", 90), ("Detection", [90])])
def test_two_categories_of_one_name(tmp_path, task, last):
    document = files.coco_document("Detection")
    document["categories"] = [{"id": 90, "name": "nut"}, {"id": 1, "name": "nut"}] + [{"id": 3, "name": "car"}] * 2
    data = md.CocoDataset(*files.coco(tmp_path, document), task)
    classes = data.get_class_indexing()
    assert (list(classes), classes["nut (90)"], data.num_classes()) == (["nut (90)", "nut (1)", "car"], last, 91)


def test_a_file_name_with_its_accent_apart(tmp_path):
    paths = files.coco(tmp_path, {"images": [{"id": 2, "file_name": "e\u0301.jpg"}], "annotations": [THING]})
    (tmp_path / "images/e\u0301.jpg").rename(tmp_path / "images/\xe9.jpg")
    assert len(rows(md.CocoDataset(*paths))) == 1


def flipped(root, names):
    points = [value for place in range(len(names)) for value in (place, place, 2)]
    data = dataset(root, THING | {"keypoints": points}, category={"keypoints": names}, keypoints=True)
    return rows(data.augment(md.vision.HorizontalFlip()))[0]["keypoints"][0, :, 1].tolist()


def test_the_spellings_of_left_and_right(tmp_path):
    left = "L_eye,LShoulder,lhip,ear.L,kneeL,front-l-paw,tl,Left Toe,leftpaw,左手,left_eye_right_corner"
    right = "R_eye,RShoulder,rhip,ear.R,kneeR,front-r-paw,tr,right_toe,rightpaw,右手,right_eye_left_corner"
    names = [*left.split(","), *right.split(","), "tail", "bright spot", "blow", "brow"]
    assert flipped(tmp_path, names) == [*range(11, 22), *range(11), 22, 23, 24, 25]


@pytest.mark.parametrize("names", [["left_eye", "right_eye", "left_ear", "rigth_ear"], ["left", "right", "left"]])
def test_a_side_without_one_twin_needs_flip_pairs(tmp_path, names):
    with pytest.raises(ValueError, match="flip_pairs"):
        flipped(tmp_path, names)


@pytest.mark.parametrize(
    ("names", "options", "saved"),
    [
        (["L_eye", "R_eye", "nose"], {}, {"pipeline": "fc429d37afc39976", "checksum": "7b2af96a1ed400f8"}),
        (
            ["L_eye", "R_eye", "nose"],
            {"flip_pairs": [(0, 1)]},
            {"pipeline": "d44de1f6282cc233", "checksum": "f7add6f7ef72fcd9"},
        ),
        (["left", "right", "left_ear"], {}, {"pipeline": "d44de1f6282cc233", "checksum": "f7add6f7ef72fcd9"}),
    ],
)
def test_a_state_that_knew_other_pairs_loads(tmp_path, names, options, saved):
    data = dataset(tmp_path, THING | {"keypoints": [1] * 9}, category={"keypoints": names}, keypoints=True)
    iterator = data.augment(md.vision.Resize(8), **options).create_tuple_iterator(num_epochs=1)
    with pytest.warns(UserWarning, match="earlier release"):
        iterator.load_state_dict({"version": 1, "seed": 0, "seeded": True, "epoch": 0, "cursor": 1} | saved)
    assert len(list(iterator)) == 1


def test_a_keypoint_on_the_edge_stays_visible(tmp_path):
    op = md.vision.Together([md.vision.Resize((80, 125))], ["image", "keypoints"])
    assert 30 * (125 / 30) > 125
    assert op(np.zeros((20, 30), np.uint8), np.float64([[30, 20, 2], [30.1, 20, 2]]))[1][:, 2].tolist() == [2, 0]


@pytest.mark.parametrize("box", [{"bbox": [20, 10, 0, 0]}, {"bbox": [0, 0, 0, 0]}, {"bbox": []}, {}])
def test_a_point_without_a_box(tmp_path, box):
    point = {"image_id": 2, "category_id": 3, "keypoints": [0, 0, 0, 20, 10, 2], **box}
    data = dataset(tmp_path, point, keypoints=True)
    row = rows(data.augment(md.vision.Resize((32, 48)), min_visibility=0.5))[0]
    assert (row["keypoints"][:, 1].tolist(), row["boxes"].tolist()) == ([[40, 20, 2]], [[40, 20, 40, 20]])
    assert not len(rows(data.augment([md.vision.Crop((0, 0), 16), md.vision.Pad(9)]))[0]["keypoints"])


def test_check_finds_no_fault_in_a_lone_point(tmp_path):
    dataset(tmp_path, THING | {"bbox": [2, 3, 0, 0], "keypoints": [2, 3, 2]})
    inputs = list_inputs(tmp_path / "annotations.json", {"images": str(tmp_path / "images"), "task": "pose"})
    assert check_files(inputs, workers=1).audit.lists()["label_faults"] == []


def test_a_polygon_without_a_box(tmp_path):
    assert rows(dataset(tmp_path, THING | {"bbox": []}))[0]["boxes"].tolist() == [[1, 2, 4, 6]]


@pytest.mark.parametrize(("category", "count"), [({"keypoints": ["tip"]}, 2), ({}, 5000)])
def test_one_long_list_of_keypoints_spoils_only_its_row(tmp_path, category, count):
    usual, long = THING | {"keypoints": [1, 2, 2]}, THING | {"image_id": 7, "keypoints": [1, 2, 2] * count}
    data = dataset(tmp_path, usual, usual, long, category=category, keypoints=True)
    with pytest.raises(md.DataError, match=rf"b\.jpg: .* {count:,} keypoints, and the limit for this file is 1$"):
        rows(data)
    md.config.set_error_samples_mode("skip")
    assert [row["keypoints"].shape for row in rows(data)] == [(2, 1, 3)]


@pytest.mark.parametrize(
    ("task", "part", "change", "words"),
    [
        ("Instances", "images", {"id": "x" * 9999}, "its id has 9,999 characters"),
        ("Instances", "images", {"file_name": "x" * 9999}, "its file_name has 9,999 characters"),
        ("Instances", "categories", {"id": 10**23}, "its id must be a whole number"),
        ("Detection", "annotations", {"category_id": 1.5}, "category_id must be a whole number"),
        ("Detection", "annotations", {"bbox": {"x": 1}}, "a bbox must be four numbers"),
        ("Keypoint", "annotations", {"keypoints": [1] * 15000}, "5,000 keypoints"),
        ("Stuff", "annotations", {"segmentation": [[1] * 5000] + [[]] * 5000}, "polygons are 5,002 lines"),
    ],
)
def test_a_file_beyond_the_limits(tmp_path, task, part, change, words):
    document = files.coco_document(task)
    document[part][0].update(change)
    (tmp_path / "a.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match=rf"a\.json: .*{words}") as error:
        md.CocoDataset(tmp_path, tmp_path / "a.json", task)
    assert len(str(error.value)) < 1000


@pytest.mark.peers
def test_masks_equal_those_of_pycocotools(tmp_path):
    from pycocotools import mask as tools
    from pycocotools.coco import COCO

    rng, outlines = np.random.default_rng(0), []
    for number in range(3000):
        polygons = [rng.uniform(-8, 32, 2 * rng.integers(3, 12)).round(number % 3) for _ in range(rng.integers(1, 4))]
        outlines.append([polygon.tolist() for polygon in polygons])
    for share in rng.uniform(-0.1, 1.1, 300):
        packed = tools.encode(np.asfortranarray(rng.random(SIZE) < share, np.uint8))
        outlines.append({**packed, "counts": packed["counts"].decode()})
    things = [THING | {"id": number, "segmentation": outline} for number, outline in enumerate(outlines)]
    found = rows(dataset(tmp_path, *things))[0]["instances"]
    assert_array_equal(found, list(map(COCO(tmp_path / "annotations.json").annToMask, things)))
