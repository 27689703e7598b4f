"""A job harms only files that it wrote, and never its own input."""

import contextlib
import itertools
import os
import random
import shutil

import pytest

import minddata as md
from minddata import transforms as T
from minddata.formats import storage
from minddata.jobs.verify import verify
from tests.jobs.folders import FORMATS, HTML, Stop, contents, encoded, images, pixels, write

OPS = [T.RandomCrop(4)]
MINE = encoded(pixels(99))


@pytest.fixture(autouse=True)
def no_flush(monkeypatch):
    monkeypatch.setattr(storage, "_flush", lambda *_: None)


@pytest.fixture
def src(tmp_path):
    return write(tmp_path / "src", images(4))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run(src, out):
    return lambda src=src, out=out, **options: md.preprocess(src, out, OPS, **{"shard_size": 2, **options})


@contextlib.contextmanager
def refused(root, message, error=ValueError):
    before = contents(root)
    with pytest.raises(error, match=message):
        yield
    assert contents(root) == before


@contextlib.contextmanager
def killed(when):
    """From the first change to a folder for which `when(path)` holds, none takes effect."""
    dead = []

    def guarded(function):
        def call(*arguments):
            if dead or when(str(arguments[-1])):
                dead.append(True)
                raise Stop
            return function(*arguments)

        return call

    with pytest.MonkeyPatch.context() as patch, contextlib.suppress(Stop):
        patch.setattr(os, "replace", guarded(os.replace))
        patch.setattr(os, "remove", guarded(os.remove))
        yield


@pytest.mark.parametrize("way", ["subfolder", "folder link", "file link", "url"])
def test_overwrite_never_deletes_the_input(run, out, tmp_path, way):
    run(format="png")
    source = tmp_path / "links"
    source.mkdir()
    if way == "folder link":
        (source / "pets").symlink_to(out / "cats")
    elif way == "file link":
        (source / "pet.png").symlink_to(out / "cats/0000.png")
    else:
        source = f"local://{out}/cats" if way == "url" else out / "cats"
    with refused(tmp_path, "--overwrite would delete it"):
        run(source, overwrite=True)


def test_overwrite_never_deletes_a_shard_that_is_read(run, out, tmp_path):
    run(format="webdataset")
    (tmp_path / "all.tar").symlink_to(out / "shard-00001.tar")
    with refused(tmp_path, r"all\.tar: .*--overwrite would delete it"):
        run(tmp_path / "all.tar", overwrite=True)


def test_inputs_that_overwrite_would_not_harm_are_taken(run, src, out, tmp_path):
    run(format="png")
    assert run(shutil.copytree(out / "cats", tmp_path / "hard", copy_function=os.link), overwrite=True).count == 2
    assert run(shutil.copytree(src, out / "photos"), overwrite=True).count == 4


@pytest.mark.parametrize("way", ["path", "link", "url", "tars"])
def test_a_class_is_no_output_folder(run, src, out, tmp_path, way):
    source, target = f"local://{src}" if way == "url" else src, src / "dogs"
    if way == "link":
        target.rename(out)
        target.symlink_to(out)
        target = out
    if way == "tars":
        run(format="webdataset")
        source = write(tmp_path / "tars", {f"{n}/a.tar": (out / f"shard-0000{n}.tar").read_bytes() for n in (0, 1)})
        target = source / "1"
    with refused(tmp_path, "holds some of the source's images"):
        run(source, target)


def test_results_never_land_among_the_inputs(run, src, out, tmp_path):
    out.mkdir()
    (out / "dogs").symlink_to(src / "dogs")
    with refused(tmp_path, "dogs is also a folder of the source"):
        run(format="jpg")


NEEDED_LATER = [
    ("jpg", "dogs/0003.png.jpg"),
    ("npy", "label-00001.npy"),
    ("webdataset", "shard-00001.tar"),
    ("npy", "shard-00001.json"),
    ("npy", "shard-00001.damaged"),
    ("npy", "skipped.jsonl"),
]


@pytest.mark.parametrize(("format", "name"), NEEDED_LATER)
def test_a_file_put_into_an_unfinished_job_is_kept(run, src, out, format, name):
    write(src, {"dogs/0002.png": HTML})
    run(format=format, part=(0, 2))
    write(out, {name: MINE})
    for options in {"part": (1, 2)}, {"overwrite": True}, {"overwrite": True, "seed": 1}:
        with pytest.raises(FileExistsError, match=f"{name}: this file is in the way"):
            run(format=format, **options)
    assert (out / name).read_bytes() == MINE
    (out / name).unlink()
    assert run(format=format).complete


def test_overwrite_deletes_around_a_file_that_it_does_not_need(run, out):
    run(format="jpg", part=(0, 2))
    mine = {"dogs/0003.png.jpg": MINE, "cats/0000.png.jpg": MINE}
    write(out, mine)
    assert run(overwrite=True).complete
    assert {name: content for name, content in contents(out).items() if name.endswith(".jpg")} == mine


def test_a_file_put_there_during_the_run_is_kept(run, out):
    with pytest.raises(FileExistsError, match="in the way"):
        run(format="png", on_progress=lambda *_: write(out, {"dogs/0003.png": MINE}))
    assert (out / "dogs/0003.png").read_bytes() == MINE


def test_an_edited_result_is_replaced_only_after_verify_has_named_it(run, out):
    run(format="png")
    clean = contents(out)
    write(out, {"dogs/0003.png": MINE})
    with pytest.raises(FileExistsError, match="in the way"):
        run(format="png")
    assert (out / "dogs/0003.png").read_bytes() == MINE
    assert list(verify(out, 1, lambda *_: None).faults) == [1]
    run(format="png")
    assert contents(out) == clean
    os.truncate(out / "dogs/0003.png", 20)
    run(format="png")
    assert contents(out) == clean


@pytest.mark.parametrize("format", ["npy", "png"])
def test_what_a_kill_leaves_without_a_record_is_the_jobs(run, out, tmp_path, format):
    with killed(lambda path: path.endswith("shard-00001.json")):
        run(format=format)
    released = shutil.copytree(out, tmp_path / "released", ignore=shutil.ignore_patterns("*.intent"))
    assert run(out=released, format=format).processed == 2
    run(format="safetensors", overwrite=True)
    run(out=tmp_path / "clean", format="safetensors")
    assert contents(out) == contents(tmp_path / "clean")


@pytest.mark.filterwarnings("ignore:leaving out")
@pytest.mark.parametrize("seed", range(20))
@pytest.mark.exhaustive
def test_whatever_happens_every_file_that_no_job_wrote_is_unchanged(tmp_path, seed):
    rng = random.Random(seed)
    names = [f"{folder}{number}.{kind}" for folder in ("", "a/", "b/") for number in (0, 1) for kind in ("png", "jpg")]
    mine = {f"src/{name}": encoded(pixels(number)) for number, name in enumerate(rng.sample(names, 5))}
    mine["src/b/bad.png"] = HTML
    write(tmp_path, mine)
    home = rng.choice(["out", "out", "out", "src/out", "."])
    out, links = tmp_path / home, tmp_path / "links"
    links.mkdir()
    (links / "a").symlink_to(out / "a")
    (links / "0.png").symlink_to(out / "b/0.png")
    (links / "c").symlink_to(tmp_path / "src/b")
    wanted = [name.removeprefix("src/") + ending for name in mine for ending in ("", ".png", ".jpg", ".npy")]
    wanted += ["skipped.jsonl", "image-00001.npy", "shard-00001.json", "shard-00001.tar", "shard-00000.damaged"]

    options = {}
    for step in range(12):
        if not options or rng.random() < 0.3:
            options = {"format": rng.choice([*FORMATS, "png", "jpg"]), "shard_size": rng.randint(2, 3), "seed": step}
        source = rng.choice([tmp_path / "src"] * 4 + [out / "a", out / "b", links])
        target = source / "b" if source.name == "src" and rng.random() < 0.1 else out
        inputs = {path: path.read_bytes() for path in [*source.glob("*g"), *source.glob("[abc]/*g")] if path.is_file()}
        changes, last = itertools.count(), rng.choice([-1, rng.randrange(16)])
        part = rng.choice([None, (rng.randrange(2), 2)])
        with contextlib.suppress(ValueError, OSError, md.DataError), killed(lambda _: next(changes) == last):  # noqa: B023
            md.preprocess(source, target, OPS, **options, part=part, overwrite=rng.random() < 0.7, workers=1)
        assert {path: path.read_bytes() for path in inputs} == inputs, step
        assert {name: (tmp_path / name).read_bytes() for name in mine} == mine, step
        assert not (tmp_path / "src/b/manifest.json").exists(), step

        if rng.random() < 0.4:  # Whether or not a job has a file there.
            name = os.path.normpath(f"{home}/{rng.choice(wanted)}")
            mine[name] = encoded(pixels(100 + step))
            write(tmp_path, {name: mine[name]})
