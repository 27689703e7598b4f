import json
import os

import numpy as np
import typer
from typer.testing import CliRunner

from minddata.cli.check import check
from tests.codecs.image_files import noise, saved, tiff

PNG = saved(noise(), "PNG")


def run(root, files, *options):
    for name, content in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_bytes(content)
    app = typer.Typer()
    app.command()(check)
    return CliRunner().invoke(app, [str(root), *options])


def test_a_good_folder(tmp_path):
    result = run(tmp_path, {"cats/1.png": PNG, "dogs/1.png": PNG, "dogs/2.png": saved(noise(4), "PNG")})
    assert result.exit_code == 0
    assert result.stdout.splitlines() == [
        "Formats      PNG (3)",
        "Width        56 to 56, median 56",
        "Height       40 to 40, median 40",
        "Sizes        1 different, most often 56 x 40 (3)",
        "Classes      2: dogs (2), cats (1)",
        "No class     0",
        "Rotated      0",
        "Transparent  1: dogs/2.png",
        "Duplicates   1 extra in 1 group, 1 across classes",
        "Left out     0 other files",
        "",
        "Duplicates across classes",
        "  cats/1.png = dogs/1.png",
        "",
        "3 images checked: 3 good, 0 bad.",
    ]


def test_bad_files_are_listed_with_their_names_as_text(tmp_path):
    result = run(tmp_path, {"[red]\x1b[2J\n.jpg": b"", os.fsdecode(b"\xff.jpg"): b"<html>"})
    assert result.exit_code == 3
    assert "  [red]\\x1b[2J\\n.jpg: the file is empty\n" in result.stdout
    assert "  \\udcff.jpg: this is an HTML page" in result.stdout


def test_json(tmp_path):
    name = os.fsdecode(b"a/\xff.jpg")
    result = run(tmp_path, {name: b"", "a/1.png": PNG, "b/1.png": PNG, "b/2.jpg": b""}, "--json", "--workers", "2")
    report = json.loads(result.stdout)
    assert result.exit_code == 3
    assert report["bad"] == [{"path": path, "cause": "the file is empty"} for path in (name, "b/2.jpg")]
    assert report["duplicates"] == [{"paths": ["a/1.png", "b/1.png"], "across_classes": True}]
    assert (report["version"], report["rotated"], report["classes"]) == (1, [], {"a": 1, "b": 1})


def test_deep_and_multiband_files_are_good_and_pointed_out(tmp_path):
    bands = tiff(noise(13), photometric="minisblack").tobytes()
    files = {"a.png": PNG, "bands.tif": bands, "cut.tif": bands[:-500], "scan.pgm": b"P5 1 1 4095 ab"}
    files["xray.png"] = saved(noise(1, np.uint16) >> 4, "PNG")
    output = run(tmp_path, files).stdout
    assert "Deep         2: scan.pgm, xray.png. Decode scales what is deeper than 8 bits" in output
    assert "Multiband    1: bands.tif. " in output
    assert output.count('Decode(mode="unchanged")') == 2
    report = json.loads(run(tmp_path, {}, "--json").stdout)
    assert (report["deep"], report["multiband"]) == (["scan.pgm", "xray.png"], ["bands.tif"])
    assert [entry["path"] for entry in report["bad"]] == ["cut.tif"]


def test_max_pixels(tmp_path):
    result = run(tmp_path, {"a.png": PNG}, "--max-pixels", "100")
    assert result.exit_code == 3
    assert "a.png: too large" in result.stdout


def test_long_lists_are_shortened(tmp_path):
    files = {f"{label:02}/{copy}.png": saved(noise(seed=label), "PNG") for label in range(25) for copy in range(2)}
    output = run(tmp_path, files).stdout
    assert "09 (2), ... 5 more ..., 15 (2)" in output
    assert "  19/0.png = 19/1.png\n  and 5 more (--json lists all)\n" in output
