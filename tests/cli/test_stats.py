import json
import re

import cv2
import numpy as np
import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

from minddata.cli.stats import stats as command


@pytest.fixture
def stats(tmp_path):
    Image.fromarray(np.uint8([[[0, 51, 102]]])).save(tmp_path / "a.png")
    Image.fromarray(np.uint8([[[255, 153, 153]]])).save(tmp_path / "b.png")
    app = typer.Typer()
    app.command()(command)
    return lambda *options: CliRunner().invoke(app, [str(tmp_path), *options], catch_exceptions=False)


def test_both_scales(stats):
    result = stats()
    assert result.exit_code == 0
    assert result.stdout.splitlines() == [
        "2 images measured (2 pixels), 0 skipped.",
        "For 0..255   Normalize(mean=[127.5, 102, 127.5], std=[127.5, 51, 25.5])",
        "For 0..1     Normalize(mean=[0.5, 0.4, 0.5], std=[0.5, 0.2, 0.1])",
        "After ToTensor, take the second and add is_hwc=False.",
    ]


@pytest.mark.parametrize(("before", "line"), [([], 1), (["--op", "ToTensor"], 2)])
def test_a_pasted_line_normalizes(stats, before, line):
    pasted = stats(*before).stdout.splitlines()[line][13:]
    found = json.loads(stats(*before, "--op", pasted, "--json").stdout)["measured"]
    np.testing.assert_allclose([found["mean"], found["std"]], [[0] * 3, [1] * 3], atol=1e-6)


@pytest.mark.parametrize("ops", [[], ["Rescale(1 / 255, 0)"], ["HWC2CHW"], ["Rescale(1, -40000)"]], ids=str)
@pytest.mark.parametrize("levels", [(0, 4096), (30000, 30003)])
def test_all_advice_for_16_bits_normalizes(stats, tmp_path, ops, levels):
    for seed, name in enumerate("ab"):
        cv2.imwrite(str(tmp_path / f"{name}.png"), np.random.default_rng(seed).integers(*levels, (5, 7, 3), np.uint16))
    before = ["--op", 'Decode(mode="unchanged")', *(part for op in ops for part in ("--op", op))]
    lines = stats(*before).stdout.splitlines()[1:]
    assert len(lines) == 1
    for line in lines:
        pasted = ["--op", f"Normalize({re.search(r'mean=[^)]*', line)[0]})"]
        found = json.loads(stats(*before, *pasted, "--json").stdout)["measured"]
        np.testing.assert_allclose([found["mean"], found["std"]], [[0] * 3, [1] * 3], atol=3e-3)


@pytest.mark.filterwarnings("ignore:overflow")
def test_values_that_are_left_out_are_counted(stats):
    assert "Left out as NaN or infinite: 1 value." in stats("--op", "Rescale(1.5e36, 0)").stdout


def test_values_of_neither_scale(stats):
    lines = stats("--op", "Rescale(1, -200)").stdout.splitlines()
    assert lines[1:] == ["As measured  mean=[-72.5, -98, -72.5], std=[127.5, 51, 25.5]"]


def test_a_constant_channel_is_pointed_out(stats):
    output = stats("--op", "ZerosLike").stdout
    assert "std of 0" in output
    assert "mean=[0, 0, 0], std=[1, 1, 1]" in output


def test_bad_files_are_counted_and_leave_the_json_alone(stats, tmp_path):
    (tmp_path / "c.png").touch()
    result = stats("--json", "--workers", "3")
    assert (result.exit_code, result.stderr) == (3, "Skipped c.png: Decode: the file is empty\n")
    found = json.loads(result.stdout)
    assert (found["version"], found["images"], found["skipped"]) == (1, 2, 1)
    assert found["0..255"] == {"mean": [127.5, 102, 127.5], "std": [127.5, 51, 25.5]}


def test_a_bad_file_is_named_above_the_progress_bar(stats, tmp_path, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    (tmp_path / "[red]c.png").touch()
    result = stats()
    assert "Measuring" in result.stderr
    assert "Skipped [red]c.png: Decode: the file is empty" in result.stderr
