"""The examples are taken from each command's help, and run in a folder that holds what they name."""

import shlex

import numpy as np
import pytest
import typer.main
from PIL import Image

from minddata.cli import app

COMMANDS = list(typer.main.get_command(app).commands)


@pytest.fixture
def files(tmp_path):
    rng = np.random.default_rng(0)
    for name in "photos/cat/a", "photos/dog/b", "train/cat/c", "val/cat/d", "images/e":
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(0, 256, (4, 5, 3), np.uint8).repeat(16, 0).repeat(16, 1)).save(
            tmp_path / f"{name}.png"
        )
    (tmp_path / "labels").mkdir()
    (tmp_path / "labels/e.txt").write_text("0 0.5 0.5 0.4 0.4\n")
    (tmp_path / "data.yaml").write_text("train: images\nnames: [cat]\n")
    (tmp_path / "train.csv").write_text("file,kind\ncat/a.png,cat\ndog/b.png,dog\n")


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)], ids=str)
def test_the_help_starts_with_examples_that_work(minddata, files, command):
    title, *lines = minddata(*command, "--help").out.partition("Usage")[0].strip().splitlines()
    examples = [words for line in lines if (words := shlex.split(line, comments=True))]
    assert title == "Examples:"
    assert examples
    if command == ["verify"]:
        minddata("run", "photos", "out")
    for program, *words in examples:
        assert [program, *words[: len(command)]] == ["minddata", *command]
        result = minddata(*words)
        assert result.status == 0, (words, result)
