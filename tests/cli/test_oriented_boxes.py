import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import minddata as md
from minddata.datasets.preview.marks import colour_of
from tests.datasets.test_oriented_boxes import CORNERS, LINES, write_set


@pytest.mark.parametrize("layout", ["npy", "webdataset"])
def test_a_job_moves_them(minddata, tmp_path, layout):
    write_set(tmp_path / "set", LINES, "")
    assert (
        minddata("run", "set/data.yaml", "out", "--task", "obb", "--op", "HorizontalFlip", "--format", layout).status
        == 0
    )
    data = md.PreparedDataset("out", shuffle=False).project(["image", "boxes", "corners"])
    assert_allclose(next(iter(data))[2], CORNERS * (-1, 1) + (120, 0), atol=1e-4)
    (*_, back), (*_, empty) = data.augment(md.vision.HorizontalFlip())
    assert_allclose(back, CORNERS, atol=1e-4)
    assert empty.shape == (0, 4, 2)


def test_check_finds_corners_out_of_order_or_on_one_line(minddata, tmp_path):
    write_set(tmp_path / "set", LINES, "0 0.1 0.1 0.5 0.5 0.5 0.1 0.1 0.5", "0 0.1 0.1 0.2 0.2 0.7 0.7 0.3 0.3")
    status, out, _ = minddata("check", "set/data.yaml", "--task", "obb", "--json")
    crossed, flat = json.loads(out)["label_faults"]
    assert (status, crossed["path"], flat["path"]) == (3, "1.png", "2.png")
    assert "(12, 10), (60, 50), (60, 10), (12, 50) crosses itself" in crossed["cause"]
    assert flat["cause"].endswith("has no area")


def test_a_preview_draws_their_sides_and_not_their_frames(minddata, tmp_path):
    write_set(tmp_path / "set", LINES)
    longest_rows = []
    for task in "obb", "detect":
        minddata("preview", "set/data.yaml", "--task", task, "--op", "Decode", "--out", f"{task}.png")
        is_drawn = (np.array(Image.open(f"{task}.png").convert("RGB")) == colour_of(1)).all(2)
        assert is_drawn.sum() > 120
        longest_rows.append(is_drawn.sum(1).max())
    assert longest_rows[0] < 20 < longest_rows[1]


def test_a_coco_file_has_none(minddata):
    Path("a.json").write_text(json.dumps({"images": [{"id": 1, "file_name": "a.png"}], "annotations": []}))
    status, _, err = minddata("check", "a.json", "--task", "obb")
    assert status
    assert "--task obb is for a YOLO set" in err
