import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parent.parent / "datasets"
PRINTS = {
    "classification.py": "validation: (3, 3, 224, 224) float32",
    "own_source.py": "(4, 3, 128, 128) (4, 128, 128)",
    "resume.py": "the same bytes: True\n" * 4,
    "submission.py": "id,kind\nretina,",
    "yolo_batches.py": "(4, 3, 320, 320) [(",
}
TRAINS = {
    "train_super_resolution.py": pytest.mark.peers,
    "train_pytorch.py": pytest.mark.peers,
    "train_mindspore.py": pytest.mark.mindspore,
}


def test_every_example_has_a_test():
    assert {path.name for path in EXAMPLES.glob("*.py")} == {
        *PRINTS,
        *TRAINS,
        "train_detr.py",
        "train_folds.py",
        "train_mask_rcnn.py",
    }


@pytest.mark.parametrize("name", PRINTS)
def test_pipelines(name, capsys):
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    assert PRINTS[name] in capsys.readouterr().out


@pytest.mark.parametrize("name", [pytest.param(name, marks=mark) for name, mark in TRAINS.items()])
def test_training_lowers_the_loss(name, tmp_path):
    done = subprocess.run([sys.executable, EXAMPLES / name], cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    losses = list(map(float, re.findall(r"loss (\S+)", done.stdout)))
    assert len(losses) == 10
    assert losses[-1] < losses[0]


@pytest.mark.peers
def test_mask_rcnn_takes_the_batches(tmp_path):
    done = subprocess.run(
        [sys.executable, EXAMPLES / "train_mask_rcnn.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert 0 < float(re.findall(r"loss_mask ([^,]+)", done.stdout)[0]) < 100


@pytest.mark.peers
def test_each_fold_is_trained_and_validated(capsys):
    runpy.run_path(str(EXAMPLES / "train_folds.py"), run_name="__main__")
    folds = re.findall(r"loss (\S+), \d+ of (\d+) right", capsys.readouterr().out)
    assert len(folds) == 3
    assert all(0 < float(loss) < 100 for loss, _ in folds)
    photos = [path for path in (EXAMPLES.parent / "samples").glob("*/*") if path.suffix != ".md"]
    assert sum(int(count) for _, count in folds) == len(photos)


@pytest.mark.peers
def test_detr_takes_the_batches(capsys):
    runpy.run_path(str(EXAMPLES / "train_detr.py"), run_name="__main__")
    losses = re.findall(r"loss_bbox ([^,]+)", capsys.readouterr().out)
    assert len(losses) == 3
    assert all(0 <= float(loss) < 4 for loss in losses)  # Four coordinates, each from 0 to 1.
