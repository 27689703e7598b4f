import json

import numpy as np
from PIL import Image
from typer.testing import CliRunner

from minddata.cli import app
from minddata.jobs.check.near_duplicates import LOOKS, groups_of
from tests.pipelines import SAMPLES


def shrunk_copy(name, path):
    with Image.open(SAMPLES / name) as image:
        path.parent.mkdir(parents=True, exist_ok=True)
        image.convert("RGB").resize((image.width * 2 // 3, image.height * 2 // 3)).save(path, quality=60)


def check(*arguments):
    result = CliRunner().invoke(app, ["check", *map(str, arguments)])
    assert result.exit_code == 0, result.output
    return result.stdout


def test_a_transparent_drawing_is_compared_as_it_looks_on_white(tmp_path):
    with Image.open(SAMPLES / "everyday/cat.jpg") as image:
        alpha = np.asarray(image.convert("L"))
    Image.fromarray(np.dstack([0 * alpha, alpha])).save(tmp_path / "clear.png")
    Image.fromarray(255 - alpha).save(tmp_path / "on white.png")
    assert len(json.loads(check(tmp_path, "--near-duplicates", "--json"))["near_duplicates"]) == 1


def test_copies_are_found_across_two_sets(tmp_path):
    names = sorted(str(path.relative_to(SAMPLES)) for path in SAMPLES.glob("*/*"))
    for number, name in enumerate(names):
        shrunk_copy(name, tmp_path / f"{number}.jpg")
    assert json.loads(check(SAMPLES, "--near-duplicates", "--json"))["near_duplicates"] == []
    groups = json.loads(check(SAMPLES, "--against", tmp_path, "--json"))["near_duplicates"]
    assert groups == [
        {"paths": [name, f"{tmp_path}/{number}.jpg"], "across_sets": True} for number, name in enumerate(names)
    ]


def test_the_report_for_one_set(tmp_path):
    for name in "a/1.jpg", "b/2.png":
        shrunk_copy("everyday/cat.jpg", tmp_path / name)
    for name in "black", "white":
        Image.new("RGB", (9, 9), name).save(tmp_path / f"a/{name}.png")
    assert "Near duplicates\n  a/1.jpg ~ b/2.png\n\n" in check(tmp_path, "--near-duplicates")
    assert "near_duplicates" not in json.loads(check(tmp_path, "--json"))


def test_pairs_and_chains_among_many():
    rng, looks = np.random.default_rng(0), np.zeros(20_000, LOOKS)
    bits = rng.random((20_000, 256)) < 0.5
    bits[-200:-100] = bits[:100] ^ (rng.random((100, 256)) < 0.04)
    bits[-100:] = bits[-200:-100] ^ (rng.random((100, 256)) < 0.04)
    looks["bits"] = np.packbits(bits, 1).view(np.uint64)
    assert [group.tolist() for group in groups_of(looks)] == [[n, 19_800 + n, 19_900 + n] for n in range(100)]
    assert groups_of(looks[:0]) == []
