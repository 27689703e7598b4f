import numpy as np
import pytest
from numpy.testing import assert_array_equal

import minddata as md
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
