import json

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps
from typer.testing import CliRunner

from minddata.cli import app
from minddata.jobs.check import near_duplicates
from minddata.jobs.check.likeness import LOOKS, looks_of
from tests.pipelines import SAMPLES


def shrunk_copy(name, path):
    with Image.open(SAMPLES / name) as image:
        path.parent.mkdir(parents=True, exist_ok=True)
        image.convert("RGB").resize((image.width * 2 // 3, image.height * 2 // 3)).save(path, quality=60)


def check(*arguments, status=0):
    result = CliRunner().invoke(app, ["check", *map(str, arguments)])
    assert result.exit_code == status, result.output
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
    groups = json.loads(check(SAMPLES, "--against", tmp_path, "--json", status=3))["near_duplicates"]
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


def groups_among(images):
    looks = np.array([looks_of(np.asarray(image.convert("RGB"))) for image in images], LOOKS)
    return [group.tolist() for group in near_duplicates.groups_of(looks, np.arange(len(looks)))]


@pytest.fixture(scope="module")
def photos():
    names = "everyday/cat.jpg", "everyday/coffee.jpg", "people/astronaut.jpg", "space/rocket.jpg"
    return [ImageOps.contain(Image.open(SAMPLES / name), (160, 160)) for name in names]


def cropped(image):
    return image.crop((image.width // 10, image.height // 12, image.width, image.height - 3))


@pytest.mark.parametrize(
    "change",
    [ImageOps.mirror, ImageOps.grayscale, cropped, lambda image: ImageOps.grayscale(ImageOps.mirror(cropped(image)))],
)
def test_changed_copies_are_found(photos, change):
    assert groups_among([*photos, *map(change, photos)]) == [[0, 4], [1, 5], [2, 6], [3, 7]]


def test_other_colours_and_other_halves_are_no_copies(photos):
    cat = photos[0]
    blue_cat, half_coffee = Image.merge("RGB", cat.split()[::-1]), cat.copy()
    half_coffee.paste(photos[1], (cat.width // 2, 0))
    assert groups_among([cat, blue_cat, half_coffee]) == []


def test_similar_strokes_on_a_plain_ground_are_no_copies():
    strokes = [Image.new("L", (28, 28)) for _ in range(2)]
    for bend, image in enumerate(strokes):
        ImageDraw.Draw(image).line([(15, 4), (14 + bend, 14), (13, 23)], 255, 3)
    assert groups_among(strokes) == []


def test_pairs_and_chains_among_many_leaves(monkeypatch):
    monkeypatch.setattr(near_duplicates, "LEAF_SIZE", 64)
    rng = np.random.default_rng(0)
    scenes = [Image.fromarray(rng.integers(0, 256, (7, 7), np.uint8)).resize((64, 64)) for _ in range(200)]
    copies = [ImageOps.mirror(cropped(scene)) for scene in scenes[:10]]
    assert groups_among([*scenes, *copies, *map(cropped, copies)]) == [[n, 200 + n, 210 + n] for n in range(10)]
    assert groups_among([]) == []
