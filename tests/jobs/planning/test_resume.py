import os
import platform
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

import minddata as md
from minddata import transforms as T
from minddata.formats import storage
from minddata.jobs.planning import plan
from minddata.jobs.verify import verify
from tests.jobs.folders import FORMATS, HTML, Stop, contents, encoded, images, pixels, stop_after, times, write
from tests.pipelines import our_threads

OPS = [T.RandomCrop(4)]


@pytest.fixture
def src(tmp_path):
    return write(tmp_path / "src", {**images(8), "cats/0001.png": HTML})


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run(src, out):
    return lambda recipe=OPS, out=out, **options: md.preprocess(src, out, recipe, **{"shard_size": 3, **options})


@pytest.fixture
def clean(run, tmp_path):
    def result(**options):
        run(out=tmp_path / "clean", **options)
        return contents(tmp_path / "clean")

    return result


def check(out):
    return verify(out, 1, lambda *_: None)


@pytest.mark.parametrize("format", FORMATS)
def test_a_broken_off_job_goes_on_to_the_same_bytes(run, clean, out, format):
    with pytest.raises(Stop):
        run(format=format, workers=8, on_progress=stop_after(4))
    assert not our_threads()
    with pytest.raises(ValueError, match="unfinished"):
        md.PreparedDataset(out)
    assert run(format=format, workers=1).processed == 5
    assert contents(out) == clean(format=format)


@pytest.mark.parametrize("format", ["npy", "png"])
@pytest.mark.exhaustive
def test_a_failure_at_any_change_to_the_folder_is_made_good(run, clean, tmp_path, monkeypatch, format):
    """The job replaces another, so the deletions are cut short too."""
    monkeypatch.setattr(storage, "_flush", lambda *_: None)
    expected = clean(format=format, shard_size=5)
    run(out=tmp_path / "old", format="files", shard_size=8)

    def counting(function):
        def call(*arguments):
            left[0] -= 1
            if left[0] < 0:
                raise Stop
            return function(*arguments)

        return call

    for step in range(100):
        left, out = [step], shutil.copytree(tmp_path / "old", tmp_path / str(step))
        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", counting(os.replace))
            patch.setattr(os, "remove", counting(os.remove))
            try:
                run(out=out, format=format, shard_size=5, overwrite=True)
                break
            except Stop:
                pass
        run(out=out, format=format, shard_size=5, overwrite=True)
        assert contents(out) == expected, step
    assert 15 < step < 99


def test_a_finished_job_does_nothing(run, out):
    run()
    before = times(out)
    summary = run(workers=5, optimize="off")
    assert (summary.processed, summary.count, list(summary.skipped)) == (0, 7, ["cats/0001.png"])
    assert times(out) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seed": 1}, "seed: 0 then, 1 now"),
        ({"shard_size": 4}, "shard size: 3 then, 4 now"),
        ({"format": "files"}, "format: npy then, files now"),
        ({"recipe": [T.RandomCrop(5)]}, r"step 2: RandomCrop\(4\) then, RandomCrop\(5\) now"),
        ({"dtype": "float16"}, r"step 3: nothing then, TypeCast\('float16'\) now"),
    ],
)
def test_other_settings_are_named_and_need_overwrite(run, clean, out, options, message):
    run()
    before = times(write(out, {"notes.txt": b"mine", "cats/mine.npy": b"mine"}))
    with pytest.raises(FileExistsError, match=f"{message}.*--overwrite"):
        run(**options)
    assert times(out) == before
    run(**options, overwrite=True)
    assert contents(out) == {**clean(**options), "notes.txt": b"mine", "cats/mine.npy": b"mine"}


def test_other_inputs_are_named(run, src):
    run()
    (src / "cats" / "0000.png").unlink()
    write(src, {"cats/new.png": pixels(0), "dogs/0007.png": pixels(0, 9, 9)})
    message = r"1 added \(cats/new.png\), 1 removed \(cats/0000.png\), 1 changed \(dogs/0007.png\)"
    with pytest.raises(FileExistsError, match=message):
        run()


def test_a_file_with_a_new_time_is_judged_by_its_content(run, src, out):
    write(src, {"dogs/x.bmp": encoded(pixels(1), "BMP")})
    run()
    for file in src.rglob("*.*"):
        os.utime(file, (1, 1))
    assert run().processed == 0
    shutil.rmtree(out / ".minddata")
    assert run().processed == 0
    write(src, {"dogs/x.bmp": encoded(pixels(2), "BMP")})
    with pytest.raises(FileExistsError, match=r"1 changed \(dogs/x.bmp\)"):
        run()


def test_a_file_that_could_not_be_read_is_tried_again(run, src, out, clean, monkeypatch):
    write(src, {"cats/0001.png": pixels(1)})
    md.config.set_optimize("off")  # The kernels would open the file themselves.
    real_open = os.open

    def refusing(path, *arguments, **options):
        if os.fsdecode(path).endswith("0004.png"):
            raise PermissionError(13, "Permission denied")
        return real_open(path, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", refusing)
        assert run().skipped == {"dogs/0004.png": "unreadable: permission denied"}
        assert run().processed == 0
    assert run().processed == 3
    assert contents(out) == clean()


def test_other_library_versions_do_not_mix(run, monkeypatch, tmp_path):
    run(part=(0, 2))
    run(out=tmp_path / "finished")
    upgraded = {**plan.library_versions(), "pillow": "99"}
    monkeypatch.setattr(plan, "library_versions", lambda: upgraded)
    with pytest.raises(FileExistsError, match=r"pillow: .* then, 99 now"):
        run(part=(1, 2))
    assert run(out=tmp_path / "finished").processed == 0


@pytest.fixture
def move_to(monkeypatch):
    def move(machine):
        monkeypatch.setattr(platform, "machine", lambda: machine)
        plan.library_versions.cache_clear()

    yield move
    plan.library_versions.cache_clear()


def test_other_architectures_do_not_mix(run, move_to):
    move_to("x86_64")
    run(part=(0, 2))
    move_to("arm64")
    with pytest.raises(FileExistsError, match="architecture: x86_64 then, aarch64 now"):
        run(part=(1, 2))
    move_to("AMD64")
    assert run(part=(1, 2)).complete


def test_a_folder_without_an_architecture_takes_that_of_the_next_run(run, move_to, monkeypatch):
    released = {name: plan.library_versions()[name] for name in ("minddata", "opencv", "pillow", "numpy")}
    with monkeypatch.context() as patch:
        patch.setattr(plan, "library_versions", lambda: released)
        run(part=(0, 3))
    move_to("aarch64")
    assert run(part=(1, 3)).processed == 3
    move_to("x86_64")
    with pytest.raises(FileExistsError, match="architecture: aarch64 then"):
        run(part=(2, 3))


def test_a_part_stops_if_another_architecture_began_at_the_same_time(run, out, move_to, tmp_path):
    """As it can where storage has no locks."""
    move_to("aarch64")
    run(out=tmp_path / "other", part=(1, 2))
    move_to("x86_64")
    with pytest.raises(OSError, match="another job has taken over"):
        run(part=(0, 2), on_progress=lambda *_: shutil.copy(tmp_path / "other/manifest.json", out))


def test_other_code_does_not_mix(run):
    def times(factor):
        return [lambda x: x * factor]

    run(times(2), part=(0, 2))
    with pytest.raises(FileExistsError, match="your own code"):
        run(times(3), part=(1, 2))
    assert run(times(2), part=(1, 2)).complete


def test_overwrite_redoes_a_finished_job_but_not_an_unfinished_one(run):
    assert run(part=(0, 3), overwrite=True).processed == 3
    assert run(overwrite=True).processed == 5
    assert run(part=(0, 3), overwrite=True).processed == 0
    assert run(overwrite=True).processed == 8


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("manifest.json", "npy"),
        ("image-00002.npy", "npy"),
        ("shard-00000.json", "npy"),
        ("skipped.jsonl", "npy"),
        ("shard-00001.tar", "webdataset"),
        ("dogs/0007.png", "png"),
    ],
)
def test_a_file_of_the_users_is_never_replaced(run, out, name, format):
    write(out, {name: b'{"version": 1}'})
    with pytest.raises(FileExistsError, match=f"{name}: this file is in the way"):
        run(format=format, overwrite=True)
    assert contents(out) == {name: b'{"version": 1}'}


def test_nothing_is_deleted_for_a_job_that_cannot_start(run, out):
    run()
    before = contents(write(out, {"image-00007.npy": b"mine"}))
    with pytest.raises(FileExistsError, match="in the way"):
        run(shard_size=1, overwrite=True)
    with pytest.raises(md.DataError):
        run([T.Crop((0, 0), 100)], overwrite=True)
    assert contents(out) == before


def test_too_little_disk_is_reported_before_the_start(run, out, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2_000_000))
    with pytest.raises(OSError, match=r"needs 2\.2 MB, but only 2\.0 MB is free"):
        run([T.Resize([300, 300])])
    assert not out.exists()


def test_parts_complete_the_folder_in_any_order(run, clean, out):
    summaries = [run(part=(index, 4)) for index in (2, 3, 0, 1)]
    assert [(summary.complete, summary.shards_left) for summary in summaries] == [(0, 2), (0, 2), (0, 1), (1, 0)]
    assert contents(out) == clean()


@pytest.mark.parametrize("first", [None, (0, 2)])
@pytest.mark.parametrize("second", [{}, {"seed": 1, "overwrite": True}, {"seed": 1, "overwrite": True, "part": (1, 2)}])
def test_a_second_job_is_turned_away_while_one_runs(run, clean, out, first, second):
    def intrude(*_):
        with pytest.raises(OSError, match="another job is writing"):
            run(**second)

    run(part=first, on_progress=intrude)
    run()
    assert contents(out) == clean()


def test_a_part_may_join_a_running_part(run, clean, out):
    assert run(part=(0, 2), on_progress=lambda *_: run(part=(1, 2))).complete
    assert contents(out) == clean()


def flip_last_bit(path):
    content = path.read_bytes()
    path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))


@pytest.mark.parametrize(
    ("name", "damage", "fault"),
    [
        ("image-00001.npy", flip_last_bit, "does not match its checksum"),
        ("label-00001.npy", flip_last_bit, "does not match its checksum"),
        ("image-00001.npy", lambda path: os.truncate(path, 200), "has 200 bytes, not 272"),
        ("label-00001.npy", os.remove, "is missing"),
        ("shard-00001.json", os.remove, "is missing"),
        ("shard-00001.json", lambda path: path.write_text(path.read_text().replace("[0, 1", "[1, 1")), "is damaged"),
    ],
)
def test_verify_finds_damage_and_the_next_run_repairs_it(run, clean, out, name, damage, fault):
    run()
    assert (check(out).faults, check(out).rows) == ({}, 7)
    damage(out / name)
    assert check(out).faults == check(out).faults == {1: f"{name} {fault}"}
    with pytest.raises(ValueError, match="Run the job again"):
        md.PreparedDataset(out)
    assert run().processed == 3
    assert contents(out) == clean()


def test_verify_takes_its_note_back_when_the_file_is_restored(run, out):
    run(format="files")
    flip_last_bit(out / "dogs" / "0007.png.npy")
    assert list(check(out).faults) == [2]
    flip_last_bit(out / "dogs" / "0007.png.npy")
    assert not check(out).faults
    assert len(md.PreparedDataset(out)) == 7


@pytest.mark.parametrize(
    "damage",
    [os.remove, lambda path: os.truncate(path, 99), lambda path: path.write_text(path.read_text().replace("4,", "2,"))],
)
def test_a_damaged_manifest_is_refused_and_restored(run, clean, out, damage):
    run()
    damage(out / "manifest.json")
    with pytest.raises((ValueError, OSError), match=r"manifest\.json"):
        md.PreparedDataset(out)
    assert run().processed == 0
    assert contents(out) == clean()


def test_a_later_version_of_the_format_is_left_alone(run, out):
    run()
    (out / "manifest.json").write_text((out / "manifest.json").read_text().replace('"version": 3', '"version": 4', 1))
    with pytest.raises(ValueError, match="version is 4"):
        run(overwrite=True)
    assert np.load(out / "label-00000.npy").tolist() == [0, 0]
