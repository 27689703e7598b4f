import tarfile
from pathlib import Path

import cv2
import numpy as np
import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

from minddata.cli.preview import preview
from minddata.cli.run import run
from minddata.recipes import Recipe, preset_names
from minddata.transforms import Decode, Resize
from minddata.transforms.control.calls import Call

SAMPLES = Path(__file__).parents[2] / "samples"


@pytest.fixture
def minddata(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("src/cats").mkdir(parents=True)
    Path("src/cats/1.jpg").write_bytes((SAMPLES / "everyday/cat.jpg").read_bytes())
    app = typer.Typer()
    app.command()(preview)
    app.command()(run)
    return lambda *arguments: CliRunner().invoke(app, arguments, catch_exceptions=False)


def holds(sheet, tile):
    distances = cv2.matchTemplate(sheet, tile, cv2.TM_SQDIFF)
    top, left = np.unravel_index(distances.argmin(), distances.shape)
    return np.array_equal(sheet[top : top + len(tile), left : left + len(tile)], tile)


@pytest.mark.parametrize("draft", [[], ["--draft"]])
def test_each_draw_is_what_run_writes_with_that_seed(minddata, draft):
    ops = ["RandomResizedCrop(64)", "ToPIL", "RandomHorizontalFlip", "RandomColorAdjust(0.4, 0.4)", "RandAugment"]
    options = [*draft, *(part for op in ops for part in ("--op", op))]
    assert minddata("preview", "src", *options, "--seed", "7", "--draws", "2", "--size", "64").exit_code == 0
    sheet, found = np.asarray(Image.open("preview.png")), []
    for seed in "6789":
        assert minddata("run", "src", seed, *options, "--seed", seed, "--format", "png").exit_code == 0
        found.append(holds(sheet, np.asarray(Image.open(next(Path(seed).rglob("*.png"))))))
    assert found == [False, True, True, False]


@pytest.mark.parametrize("preset", preset_names())
def test_every_preset(minddata, preset):
    result = minddata("preview", "src", "--preset", preset, "--dtype", "float16", "-o", "look.png")
    with Image.open("look.png") as sheet:
        assert result.stdout == f"Wrote look.png ({sheet.width} x {sheet.height}).\n"


def test_a_bad_file_is_named_as_plain_text(minddata):
    Path("src/cats/\x1b[bold]2.jpg").touch()
    result = minddata("preview", "src")
    assert (result.exit_code, result.stderr) == (0, "Passed over cats/\\x1b[bold]2.jpg: Decode: the file is empty\n")


def test_a_recipe_with_sub_recipes(minddata):
    Recipe([Decode(), Call("shrink")], recipes={"shrink": [Resize(8)]}).save("recipe.yaml")
    assert minddata("preview", "src", "--recipe", "recipe.yaml").exit_code == 0


@pytest.mark.parametrize("folder", ["2024-", "+-1"])
def test_a_folder_of_digits_and_signs_is_no_count_of_images(minddata, folder):
    Path("src/cats").rename(folder)
    Path("t.csv").write_text("image,label\n1.jpg,cat\n")
    assert minddata("preview", "t.csv", "--images", folder).exit_code == 0


def test_tar_shards(minddata):
    with tarfile.open("shard.tar", "w") as shard:
        shard.add("src/cats/1.jpg", "1.jpg")
    assert minddata("preview", "shard.tar").exit_code == 0


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ("src/cats/look.png", "outside SRC"),
        ("src/look.png", "outside SRC"),
        ("look.jpg", "must end in .png"),
        ("nowhere/look.png", "no such folder"),
    ],
)
def test_wrong_destinations(minddata, out, message):
    with pytest.raises((OSError, ValueError), match=message):
        minddata("preview", "src", "--out", out)
    assert not Path(out).exists()


def test_the_other_scale_is_refused(minddata):
    result = minddata("preview", "src", "--op", "Normalize([0.5], [0.5])")
    assert result.exit_code == 2
    assert "mean=[127.5]" in result.output
