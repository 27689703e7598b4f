"""One file, a pattern, a list of files, and a folder of arrays as SRC."""

import io
import json
from pathlib import Path

import numpy as np
import pytest

import minddata as md
from minddata.jobs.inputs import list_inputs
from tests.formats.servers import serving
from tests.jobs.folders import contents, pixels, prepared, write, yolo_set


def labels(out="out"):
    return {path: row["label"][1] for path, row in prepared(out).items()}


@pytest.fixture
def run(minddata):
    """The classes of src are ants, cats and dogs."""
    write(Path("src"), {"ants/deep/9.png": pixels(9), "cats/.hidden.png": pixels(8), "cats/notes.txt": b"a"})

    def call(src, *flags, out="out"):
        result = minddata("run", src, out, "--op", "Decode", *flags)
        assert result.status in (0, 3), result.err
        return labels(out)

    return call


def listed(src, **flags):
    inputs = list_inputs(src, flags)
    return dict(zip(inputs.paths, inputs.labels.tolist(), strict=True))


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.mark.parametrize(
    ("src", "expected"),
    [
        ("src/cats/0001.png", {"0001.png": -1}),
        ("src/cats/*", {"0000.png": -1, "0001.png": -1}),
        ("src/*/000[13].png", {"cats/0001.png": 1, "dogs/0003.png": 2}),
        ("src/{dogs,cats}/0002.{png,jpg}", {"dogs/0002.png": 2}),
        ("src/**/*[29].png", {"ants/deep/9.png": 0, "dogs/0002.png": 2}),
        ("*/ants/**", {"src/ants/deep/9.png": 0}),
    ],
)
def test_a_file_or_a_pattern(run, src, expected):
    assert list(listed(src).items()) == list(expected.items())


def test_a_pattern_leaves_out_its_own_output_and_follows_new_files(run):
    Path("src/ants/loop").symlink_to("..")
    for out, pattern in ("src/out", "src/**/*.png"), ("src/out2", "src/*/*.png"):
        first = run(pattern, "--format", "png", out=out)
        assert listed(pattern) == first
    write(Path("src"), {"bees/7.png": pixels(7)})
    assert run("src/*/*.png", "--update", out="src/out2") == first | {"bees/7.png": 3}


def test_what_matches_nothing(minddata):
    assert "src/*.gif: no image matches" in minddata("run", "src/*.gif", "out").err
    assert "a.png: no such file" in minddata("run", "a.png", "out").err
    Path("list.txt").write_text("cats/0000.png\n")
    assert "line 1: there is no image 'cats/0000.png'" in minddata("run", "list.txt", "out").err


@pytest.mark.parametrize(
    ("name", "start", "flags"),
    [("src/a.txt", "./", ()), ("lists/a.txt", "src/", ()), ("lists/a.txt", "", ("--images", "src"))],
)
def test_a_text_file_of_paths(run, name, start, flags):
    lines = f'\ufeffheading\r\n{start}dogs/0003.png \r\n\r\n"{start}cats\\0000.png"\r\n{start}bats/1.png'
    write(Path(), {name: lines.encode()})
    assert list(run(name, *flags).items()) == [("dogs/0003.png", 2), ("cats/0000.png", 1)]
    assert "line 5" in Path("out/skipped.jsonl").read_text()


def test_parts_of_a_list_and_given_classes(run, minddata):
    Path("a.txt").write_text("\n".join(map(str, sorted(Path("src").resolve().glob("*/0*.png")))))
    for part in "1/2", "0/2":
        minddata("run", "a.txt", "parts", "--op", "Decode", "--shard-size", 1, "--part", part)
    run("a.txt", "--shard-size", 1)
    assert contents("parts") == contents("out")
    assert listed("a.txt", class_indexing={"dogs": 7}) == {"dogs/0002.png": 7, "dogs/0003.png": 7}


def test_a_list_has_the_numbers_of_its_folder(tmp_path):
    names = ["train/a/1.png", "train/b/2.png", "train/c/3.png", "val/b/4.png", "val/c/5.png"]
    root = write(tmp_path / "set", dict.fromkeys(names, pixels(0)))
    for number, (picked, expected) in enumerate([(names[1:3], [1, 2]), (names[3:], [1, 2]), (names[::2], [0, 2, 2])]):
        md.preprocess([root / name for name in picked], out := tmp_path / str(number), [md.vision.Decode()])
        assert list(labels(out).values()) == expected
        assert json.loads((out / "manifest.json").read_text())["classes"] == ["a", "b", "c"]


def test_the_folders_of_an_annotated_set_are_no_classes(run):
    yolo_set(Path("set"), 2)
    assert listed("set/**/*.png") == {"images/0.png": -1, "images/1.png": -1}


def test_a_folder_of_arrays(run, minddata):
    write(Path("arrays"), {"a/1.npy": npy(pixels(1)), "b/2.npy": npy(pixels(2)), "c/3.npy": npy(np.array([{}]))})
    assert run("arrays") == {"a/1.npy": 0, "b/2.npy": 1}
    assert prepared("out")["b/2.npy"]["image"][1] == pixels(2).tolist()
    assert listed("arrays/*/2.npy") == {"b/2.npy": 1}
    assert "Read it with PreparedDataset" in minddata("run", "out", "again").err


def test_files_and_arrays_behind_a_url(run):
    write(Path("arrays"), {"a/1.npy": npy(pixels(1)), "b/2.npy": npy(pixels(2))})
    with serving(".") as server:
        assert run(f"{server.url}/src/cats/0001.png?key=1") == {"0001.png": -1}
        assert listed(f"{server.url}/src/{{cats,dogs}}/*[13].png") == {"cats/0001.png": 1, "dogs/0003.png": 2}
        assert listed(f"{server.url}/arrays") == {"a/1.npy": 0, "b/2.npy": 1}
