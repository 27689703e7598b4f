import pytest

import minddata as md
from tests.datasets import source_files as files

THING = {"image_id": 2, "bbox": [1, 2, 3, 4]}
OBJECTS = [{"category_id": 90}, {"category_id": "3", "iscrowd": 1}, {"category_id": 13.0, "iscrowd": 0}]


def dataset(root, task="Instances", objects=OBJECTS, **options):
    document = {
        "images": [{"id": 2, "file_name": "a.jpg"}, {"id": 7, "file_name": "b.jpg"}],
        "annotations": [*(THING | each for each in objects), THING | OBJECTS[1] | {"image_id": 7}],
        "categories": [{"id": 90, "name": "brush"}, {"id": 3, "name": "car"}, {"id": "13", "name": "sign"}],
    }
    return md.CocoDataset(*files.coco(root, document), task=task, shuffle=False, **options)


def column(data, name):
    return [row[name].ravel().tolist() for row in data.create_dict_iterator()]


@pytest.mark.parametrize("first", [0, 1])
def test_labels_without_gaps_follow_the_ids(tmp_path, first):
    data = dataset(tmp_path, first_label=first)
    assert data.get_class_indexing() == {"car": first, "sign": first + 1, "brush": first + 2}
    assert column(data, "labels") == [[first + 2, first, first + 1], [first]]
    assert data.num_classes() == first + 3


def test_crowds_are_left_out_and_their_image_stays(tmp_path):
    data = dataset(tmp_path, crowds=False)
    assert column(data, "labels") == [[90, 13], []]
    assert [len(row["instances"]) for row in data.create_dict_iterator()] == [2, 0]


def test_mindspores_tasks_take_both(tmp_path):
    assert column(dataset(tmp_path, "Detection", crowds=False, first_label=0), "category_id") == [[2, 1]]


def test_an_unlisted_category_has_no_label_without_gaps(tmp_path):
    with pytest.raises(ValueError, match="its category_id, 5, is not among the categories"):
        dataset(tmp_path, objects=[{"category_id": 5}], first_label=0)


@pytest.mark.parametrize("options", [{"crowds": False}, {"first_label": 0}])
def test_a_state_knows_of_them(tmp_path, options):
    state = dataset(tmp_path).create_tuple_iterator().state_dict()
    with pytest.raises(ValueError, match="another pipeline"):
        dataset(tmp_path, **options).create_tuple_iterator().load_state_dict(state)
