import contextlib
import itertools
import json
import os
import random
import re
import shutil
from collections import Counter
from dataclasses import replace

import pytest

import minddata as md
from minddata import transforms as T
from minddata.formats.locations import open_folder
from minddata.formats.manifest import read_manifest
from minddata.formats.storage import LocalFolder
from minddata.jobs.inputs import Inputs
from minddata.jobs.planning import plan
from minddata.jobs.verify import verify
from tests.jobs.folders import (
    FORMATS,
    HTML,
    Stop,
    contents,
    encoded,
    images,
    masked_set,
    pixels,
    prepared,
    stacked,
    tar,
    times,
    write,
    yolo_set,
)

OPS = [T.RandomCrop(4), T.RandomHorizontalFlip()]


@pytest.fixture
def src(tmp_path):
    return write(tmp_path / "src", images(8))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run(src, out):
    return lambda source=src, to=out, **options: md.preprocess(source, to, OPS, **{"shard_size": 3, **options})


def by_class_name(out):
    names = {label: name for name, label in md.PreparedDataset(out).get_class_indexing().items()}
    return {path: row | {"label": names.get(row.get("label", (0, -1))[1])} for path, row in prepared(out).items()}


def assert_is_as_fresh(source, out, **options):
    """And it holds no file that it does not need."""
    md.preprocess(source, fresh := out.with_name("fresh"), OPS, **options)
    assert by_class_name(out) == by_class_name(fresh)
    shutil.rmtree(fresh)
    assert not verify(out, 1, lambda *_: None).faults
    records = [
        f"shard-{number:05}.json" for number in json.loads((out / "manifest.json").read_text()).get("numbers", ())
    ]
    if records:
        needed = {file["name"] for name in records for file in json.loads((out / name).read_text())["files"]}
        held = {name for name in contents(out) if not name.startswith(".minddata/")} - {
            "manifest.json",
            "skipped.jsonl",
        }
        assert held == needed.union(records)


@pytest.mark.parametrize("format", FORMATS)
def test_added_changed_and_removed_files(run, src, out, format):
    run(format=format)
    write(src, {"ants/1.png": pixels(20), "cats/0001.png": pixels(21), "cats/0001b.png": pixels(22)})
    (src / "dogs/0007.png").unlink()
    with pytest.raises(FileExistsError, match=r"2 added .*1 removed .*use --update"):
        run(format=format)
    summary = run(format=format, update=True)
    assert (summary.processed, summary.count, summary.complete) == (3, 9, True)
    assert md.PreparedDataset(out).get_class_indexing() == {"cats": 0, "dogs": 1, "ants": 2}
    assert_is_as_fresh(src, out, format=format)
    before = times(out)
    assert (run(format=format).processed, run(format=format, update=True).processed, times(out)) == (0, 0, before)


@pytest.mark.parametrize("format", ["npy", "jpg"])
def test_adding_reads_and_rewrites_nothing_old(run, src, out, format, monkeypatch):
    run(format=format)
    before = {path: time for path, time in times(out).items() if path.suffix in (".npy", ".jpg")}
    write(src, {"cats/0000b.png": pixels(20)})
    monkeypatch.setattr(Inputs, "checksum_at", None)
    assert run(format=format, update=True).processed == 1
    assert times(out).items() >= before.items()


def test_files_that_move_to_another_shard_stay_in_place(run, src, out):
    run(format="jpg")
    before = times(out)[out / "cats/0000.png.jpg"]
    (src / "cats/0001.png").unlink()
    assert (run(format="jpg", update=True).processed, times(out)[out / "cats/0000.png.jpg"]) == (0, before)


def test_a_copy_of_the_source_is_read_once(run, src, out, monkeypatch):
    run()
    for path in src.rglob("*.png"):
        os.utime(path, (1, 1))
    assert run(update=True).processed == 0
    assert json.loads((out / "manifest.json").read_text())["revision"] == 0
    monkeypatch.setattr(Inputs, "checksum_at", None)
    assert run(update=True).processed == 0


@pytest.fixture
def compared(monkeypatch):
    """Gives a function that counts how often each input has been read for its checksum."""
    paths, checksum_at = [], Inputs.checksum_at
    monkeypatch.setattr(Inputs, "checksum_at", lambda self, n: paths.append(self.path(n)) or checksum_at(self, n))
    return lambda: Counter(paths)


@pytest.mark.parametrize("is_updated_first", [False, True])
@pytest.mark.parametrize("added", [{}, {"a/new.png": pixels(20)}], ids=["same list", "longer list"])
def test_an_update_reads_a_changed_file_once_to_compare_it(run, tmp_path, out, compared, added, is_updated_first):
    """The file keeps its size, so that only its content shows the change."""
    src = write(tmp_path / "flat", {f"a/{n}.bmp": encoded(pixels(n), "bmp") for n in range(1, 6)})
    run(src)
    if is_updated_first:
        run(write(src, {"a/0.png": pixels(0)}), update=True)
    write(src, {"a/1.bmp": encoded(pixels(9), "bmp"), **added})
    for name in "a/1.bmp", "a/5.bmp":
        os.utime(src / name, (1, 1))
    assert run(src, update=True).processed == 1 + len(added)
    assert compared() == {"a/1.bmp": 1, "a/5.bmp": 1}
    assert_is_as_fresh(src, out)


def test_no_input_is_compared_for_results_that_will_not_be_used(run, src, compared):
    run()
    for path in write(src, {"ants/1.png": pixels(20)}).rglob("*.png"):
        os.utime(path, (1, 1))
    for options in {}, {"update": True, "seed": 1}:
        with pytest.raises(FileExistsError, match="1 added"):
            run(**options)
    run(overwrite=True)
    assert not compared()


def test_an_update_writes_a_lost_listing_again(run, out):
    run()
    before = contents(out)
    (out / ".minddata/inputs.jsonl").unlink()
    assert (run(update=True).processed, contents(out)) == (0, before)


def test_a_class_that_goes_keeps_its_number_and_overwrite_starts_anew(run, src, out):
    run(update=True)
    shutil.move(src / "cats", src / "ants")
    run(update=True)
    assert md.PreparedDataset(out).get_class_indexing() == {"cats": 0, "dogs": 1, "ants": 2}
    assert sorted(stacked(out, "label")) == [1] * 4 + [2] * 4
    run(overwrite=True)
    run(to=out.with_name("fresh"))
    assert contents(out) == contents(out.with_name("fresh"))


def test_other_settings_are_not_bridged(run, out):
    run()
    before = contents(out)
    with pytest.raises(FileExistsError, match=r"seed: 0 then, 1 now\. To go on with its own"):
        run(update=True, seed=1)
    with pytest.raises(ValueError, match="one of them"):
        run(update=True, overwrite=True)
    assert contents(out) == before


def test_other_libraries_have_every_file_processed_again(run, src, out, monkeypatch):
    run()
    write(src, {"ants/1.png": pixels(20)})
    monkeypatch.setattr(plan, "library_versions", lambda known=plan.library_versions(): known | {"opencv": "9"})  # noqa: B008
    with pytest.warns(UserWarning, match="every file again.*opencv"):
        assert run(update=True).processed == 9
    assert md.PreparedDataset(out).get_class_indexing()["ants"] == 2


@pytest.mark.parametrize("format", ["npy", "png"])
def test_damage_is_not_carried_over(run, src, out, format):
    run(format=format)
    file = out / ("image-00000.npy" if format == "npy" else "cats/0002.png")
    file.write_bytes(file.read_bytes()[:-20] + bytes(20))
    assert verify(out, 1, lambda *_: None).faults
    (src / "cats/0000.png").unlink()
    run(format=format, update=True)
    assert_is_as_fresh(src, out, format=format)


def test_an_updated_folder_is_repaired_and_can_lose_its_listing(run, src, out):
    run()
    write(src, {"cats/0001.png": pixels(20)})
    run(update=True)
    before = contents(out)
    (out / "image-00003.npy").unlink()
    assert (run().processed, contents(out)) == (3, before)
    shutil.rmtree(out / ".minddata")
    with pytest.raises(FileExistsError, match="list of inputs, which is lost"):
        run()
    assert run(update=True).processed == 0
    assert_is_as_fresh(src, out)


def test_a_users_file_is_neither_replaced_nor_removed(run, src, out):
    run(format="png")
    write(out, {"cats/new.png": b"mine", "dogs/0007.png": b"edited"})
    write(src, {"cats/new.png": pixels(20)})
    (src / "dogs/0007.png").unlink()
    before = contents(out)
    with pytest.raises(FileExistsError, match=r"new\.png: this file is in the way"):
        run(format="png", update=True)
    assert contents(out) == before
    (out / "cats/new.png").unlink()
    run(format="png", update=True)
    assert (out / "dogs/0007.png").read_bytes() == b"edited"


def test_it_never_deletes_its_own_input(run, src, out, tmp_path):
    run(format="png")
    (tmp_path / "links").mkdir()
    (tmp_path / "links/a.png").symlink_to(out / "cats/0000.png")
    with pytest.raises(ValueError, match="--update would delete it"):
        run(tmp_path / "links", format="png", update=True)


def test_a_new_file_may_take_the_name_of_an_old_one(run, src, out):
    write(src, {"cats/x.jpg.png": pixels(20)})
    run(format="png")
    write(src, {"cats/x.jpg": pixels(21)})
    run(format="png", update=True)
    assert_is_as_fresh(src, out, format="png")


def test_only_the_rows_whose_labels_changed_are_processed(run, tmp_path, out):
    path = yolo_set(tmp_path / "set", 7)
    run(path)
    write(path.parent, {"labels/1.txt": b"1 0.5 0.5 0.9 0.9\n", "data.yaml": b"train: images\nnames: [cat, dog, cow]"})
    assert run(path, update=True).processed == 1
    assert_is_as_fresh(path, out)
    path.write_text("train: images\nnames: [dog, cat, cow]")
    with pytest.raises(ValueError, match='the class "dog" was 1 and is 0 now'):
        run(path, update=True)


def test_a_table_that_grows_and_is_corrected(run, src, out, monkeypatch):
    lines = ["image,label", *(f"{name},{name[:3]}" for name in images(8))]
    (table := src / "t.csv").write_text("\n".join(lines[:-1]))
    run(table)
    table.write_text("\n".join([lines[0], "cats/0000.png,ant", *lines[:1:-1]]))
    with monkeypatch.context() as patch:
        patch.setattr(Inputs, "checksum_at", None)
        assert run(table, update=True).processed == 1
    assert md.PreparedDataset(out).get_class_indexing() == {"cat": 0, "dog": 1, "ant": 2}
    assert_is_as_fresh(table, out)


def test_an_open_dataset_is_not_served_other_rows(run, src, out):
    run(format="files")
    data = md.PreparedDataset(out)
    write(src, {"cats/0000.png": pixels(20)})
    run(format="files", update=True)
    with pytest.raises(OSError, match="changed since"):
        list(data)


def test_in_a_remote_folder(run, src, out):
    run(to=f"local://{out}", format="webdataset")
    write(src, {"cats/0001.png": pixels(20), "dogs/new.png": pixels(21)})
    assert run(to=f"local://{out}", format="webdataset", update=True).processed == 2
    assert_is_as_fresh(src, out, format="webdataset")


def test_swapped_files_of_one_size_and_time_are_noticed(run, tmp_path, out):
    src = write(tmp_path / "flat", {f"a/{n}.bmp": encoded(pixels(n), "bmp") for n in range(3)})
    one, other = src / "a/0.bmp", src / "a/1.bmp"
    for source in lambda: src, lambda: md.ImageFolderDataset(src):
        for path in one, other:
            os.utime(path, (1, 1))
        run(source(), overwrite=True)
        one.rename(src / "a/x")
        other.rename(one)
        (src / "a/x").rename(other)
        assert run(source(), update=True).processed == 2
        assert_is_as_fresh(source(), out)


@pytest.mark.parametrize("is_updated_first", [False, True])
def test_an_update_follows_class_indexing(run, src, out, is_updated_first):
    run()
    write(src, {"ants/1.png": pixels(20)})
    if is_updated_first:
        run(update=True)
    given = {"ants": 0, "cats": 1, "dogs": 2}
    run(md.ImageFolderDataset(src, class_indexing=given), update=True)
    assert md.PreparedDataset(out).get_class_indexing() == given
    assert {(path.item()[:4], label.item()) for _, label, path in md.PreparedDataset(out)} == given.items()


def test_numbers_in_a_table_are_never_renumbered(run, src, out):
    def table(*labels):
        (src / "t.csv").write_text("image,label\n" + "".join(map("{},{}\n".format, images(8), labels)))
        return src / "t.csv"

    run(md.TableDataset(table("2", "10", "1o"), class_indexing={"10": 0, "1o": 1, "2": 2}))
    run(table("2", "10", "10"), update=True)
    assert sorted(stacked(out, "label")) == [2, 10, 10]


def test_an_update_takes_the_ops_and_settings_that_out_holds(run, src, out):
    run(format="jpg", quality=50, seed=5)
    write(src, {"ants/1.png": pixels(20)})
    with pytest.raises(FileExistsError, match="use --update and name none"):
        md.preprocess(src, out)
    assert md.preprocess(src, out, update=True).processed == 1
    assert_is_as_fresh(src, out, format="jpg", quality=50, seed=5)
    md.preprocess(src, out, [abs], overwrite=True)
    with pytest.raises(ValueError, match="hold a function"):
        md.preprocess(src, out, update=True)


@pytest.mark.parametrize("ops", [[T.Crop((0, 0), 4)], []], ids=["fails", "has another shape"])
def test_the_old_job_stays_until_the_new_one_is_sure_to_fit(src, out, ops):
    write(src, {"eels/last.png": pixels(0, 2, 2)})
    md.preprocess(src, out, [T.Resize((4, 4))], shard_size=2)
    before = contents(out)
    with pytest.raises(md.DataError, match=r"eels/last\.png"):
        md.preprocess(src, out, ops, shard_size=2, overwrite=True)
    assert contents(out) == before


def test_an_update_reads_each_retired_record_a_few_times(tmp_path, out, monkeypatch):
    src, reads = write(tmp_path / "many", images(40)), Counter()
    monkeypatch.setattr(os, "fsync", lambda _: None)
    md.preprocess(src, out, OPS, format="png", shard_size=2)
    for name in list(images(40))[::2]:
        write(src, {name: pixels(99)})
    read = LocalFolder.read
    monkeypatch.setattr(LocalFolder, "read", lambda self, name, *span: reads.update([name]) or read(self, name, *span))
    md.preprocess(src, out, update=True)
    assert reads["shard-00000.json"] < 10


@pytest.mark.parametrize("number", ["1e999", "9" * 30, "null", "[" * 2000])
def test_a_listing_with_impossible_numbers_counts_as_lost(run, src, out, number):
    run()
    listing = out / ".minddata/inputs.jsonl"
    listing.write_text(re.sub(r"\d+\]", f"{number}]", listing.read_text()))
    assert (run().processed, run(update=True).processed) == (0, 0)


def test_a_folder_that_has_lost_rows_is_not_sound(run, src, out):
    run()
    folder = open_folder(out)
    shorter = replace(read_manifest(folder), numbers=[0, 1], shards=2, count=6)
    folder.write("manifest.json", [shorter.to_bytes()])
    folder.remove(path.name for path in out.glob("*-00002.*"))
    assert verify(out, 1, lambda *_: None).miscount == "its shards hold 6 of its 8 inputs"
    assert run(update=True).count == 8
    assert_is_as_fresh(src, out)


class Killer:
    """Lets so many files be published or removed, and then none."""

    def __init__(self, monkeypatch):
        self.left = None
        for name in "replace", "remove":
            monkeypatch.setattr(os, name, self._counted(getattr(os, name)))

    def _counted(self, function):
        def counted(*arguments, **options):
            if self.left == 0:
                raise Stop
            self.left = self.left and self.left - 1
            return function(*arguments, **options)

        return counted

    def ends(self, steps, call):
        self.left = steps
        try:
            call()
        except Stop:
            return False
        finally:
            self.left = None
        return True


@pytest.mark.parametrize("format", ["npy", "png"])
@pytest.mark.exhaustive
def test_a_kill_at_every_step_loses_nothing(run, tmp_path, out, monkeypatch, format):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    folders, killer = masked_set(tmp_path / "set"), Killer(monkeypatch)
    run(md.SegmentationDataset(*folders), tmp_path / "old", format=format)
    write(folders[1], {"1.png": pixels(9)[..., 0].copy(), "9.png": pixels(8)[..., 0].copy()})
    (folders[0] / "4.png").rename(folders[0] / "9.png")
    (folders[1] / "4.png").unlink()
    data = md.SegmentationDataset(*folders)
    run(data, tmp_path / "fresh", format=format)
    states = [prepared(tmp_path / "old"), prepared(tmp_path / "fresh")]
    for steps in itertools.count():
        shutil.rmtree(out, ignore_errors=True)
        shutil.copytree(tmp_path / "old", out)
        ended = killer.ends(steps, lambda: run(data, format=format, update=True))
        assert not json.loads((out / "manifest.json").read_text())["complete"] or prepared(out) in states
        assert run(data, format=format, update=True).processed <= 2
        assert prepared(out) == states[1]
        if ended:
            break
    assert steps > 10


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.exhaustive
def test_any_history_of_changes_kills_and_parts_ends_as_a_fresh_job(run, src, out, monkeypatch, seed):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    rng, killer, format, clock = random.Random(seed), Killer(monkeypatch), FORMATS[seed % 6], itertools.count(1)
    names = [
        f"{folder}/{name}"
        for folder in ("ants", "cats", "eels")
        for name in ("a.png", "a.jpg", "a.jpg.png", "B.png", "b.png")
    ]
    known = {}
    for _ in range(6):
        for name in rng.sample([*names, *list(images(8))[1:]], rng.randrange(5)):
            if rng.random() < 0.35:
                (src / name).unlink(missing_ok=True)
            else:
                write(src, {name: HTML if rng.random() < 0.15 else pixels(rng.randrange(3))})
                os.utime(src / name, (next(clock),) * 2)
        part = rng.choice([None, None, (0, 2), (1, 2)])
        killer.ends(rng.randrange(25), lambda part=part: run(format=format, update=True, part=part))
        if rng.random() < 0.5:
            assert run(format=format, update=True).complete
            assert_is_as_fresh(src, out, format=format)
            classes = md.PreparedDataset(out).get_class_indexing()
            assert classes.items() >= known.items()
            known = classes


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.exhaustive
def test_any_history_of_edits_in_place_losses_and_plain_runs_ends_as_a_fresh_job(run, tmp_path, out, monkeypatch, seed):
    """All files have one size, so most changes leave the list of inputs as it is."""
    monkeypatch.setattr(os, "fsync", lambda _: None)
    rng, killer, format, clock = random.Random(seed), Killer(monkeypatch), FORMATS[seed], itertools.count(1)
    src = write(tmp_path / "flat", {f"a/{n}.bmp": encoded(pixels(0), "bmp") for n in range(8)})
    run(src, format=format)
    for _ in range(8):
        for name in rng.sample([f"a/{n}.bmp" for n in range(9)], rng.randrange(3)):
            write(src, {name: encoded(pixels(rng.randrange(2)), "bmp")})
            os.utime(src / name, (next(clock),) * 2)
        if rng.random() < 0.3:
            (out / ".minddata/inputs.jsonl").unlink(missing_ok=True)
        killer.ends(rng.randrange(15), lambda: run(src, format=format, update=True))
        with contextlib.suppress(FileExistsError):  # A plain run may refuse, but must not leave a stale row.
            assert run(src, format=format).complete
            assert_is_as_fresh(src, out, format=format)
    assert run(src, format=format, update=True).complete
    assert_is_as_fresh(src, out, format=format)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.exhaustive
def test_any_history_of_a_tar_with_repeated_names_ends_as_a_fresh_job(run, tmp_path, out, monkeypatch, seed):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    rng, killer, format, shard = random.Random(seed), Killer(monkeypatch), FORMATS[seed], tmp_path / "shard.tar"
    samples = [("a", 0), ("b", 1), ("a", 2)]
    for _ in range(6):
        for _ in range(rng.randrange(4)):
            if len(samples) > 3 and rng.random() < 0.4:
                samples.pop(rng.randrange(len(samples)))
            else:
                samples.insert(rng.randrange(len(samples) + 1), (rng.choice("abc"), rng.randrange(4)))
        # Neighbours with one key would be one sample.
        samples = [next(alike) for _, alike in itertools.groupby(samples, lambda sample: sample[0])]
        members = [((f"{key}.png", encoded(pixels(n))), (f"{key}.cls", b"%d" % n)) for key, n in samples]
        shard.write_bytes(tar(itertools.chain.from_iterable(members)))
        killer.ends(rng.randrange(25), lambda: run(shard, format=format, update=True))
        assert run(shard, format=format, update=True).complete
        assert sorted(label.item() for _, label, _ in md.PreparedDataset(out)) == sorted(n for _, n in samples)
        assert_is_as_fresh(shard, out, format=format)
