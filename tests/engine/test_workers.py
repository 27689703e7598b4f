"""Whole runs in worker processes: the same bytes as on threads, and nothing left behind."""

import gzip
import itertools
import os
import signal
import subprocess
import sys
import threading

import numpy as np
import psutil
import pytest

import minddata as md
from minddata import transforms as T
from minddata.engine.runtime import Runtime
from minddata.engine.workers import budget, crew
from minddata.engine.workers.process import Worker
from minddata.engine.workers.team import Team
from minddata.jobs.check.examine import check_files
from minddata.jobs.inputs import list_inputs
from minddata.jobs.stats.measuring import measure
from tests.engine.test_forks import in_child
from tests.engine.test_plan import random_op, random_tail
from tests.engine.test_processes import workers_alive
from tests.jobs.folders import HTML, contents, tar, wait_for, write, yolo_set
from tests.pipelines import as_bytes, encoded, picture, values

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs worker processes")
LARGE = [T.Decode(), T.RandomResizedCrop(96), T.ToTensor()]
"""Its rows are large enough to be lent in shared memory."""


@pytest.fixture(scope="module", autouse=True)
def team():
    """Holding it spares each test the start of the processes."""
    return Team.shared()


@pytest.fixture(autouse=True)
def calls(monkeypatch, default_settings):
    """The worker of each run that has been handed over."""
    md.config.set_num_parallel_workers(2)
    md.config.set_optimize("always")
    md.config.set_seed(0)
    workers, call = [], Worker.call
    monkeypatch.setattr(Worker, "call", lambda self, *arguments: workers.append(self) or call(self, *arguments))
    return workers


@pytest.fixture(scope="module")
def files():
    rng = np.random.default_rng(0)
    kinds = [("PNG" if number == 20 else "JPEG", 6 if number % 11 == 0 else 1) for number in range(48)]
    return {
        f"{'ab'[number % 2]}/{number}.jpg": encoded(picture(rng, *rng.integers(61, 190, 2)), *kind).tobytes()
        for number, kind in enumerate(kinds)
    }


@pytest.fixture(scope="module")
def folder(files, tmp_path_factory):
    return write(tmp_path_factory.mktemp("photos"), files)


@pytest.fixture(scope="module")
def some_bad(files, tmp_path_factory):
    bad = {name: HTML if number % 2 else files[name][:-200] for number, name in enumerate(list(files)[::7])}
    return write(tmp_path_factory.mktemp("some bad"), files | bad)


def on_both(function, *arguments):
    results = []
    for kind in "threads", "processes":
        md.config.set_worker_kind(kind)
        results.append(function(*arguments))
    return results


def facts(value):
    if isinstance(value, list):
        return list(map(facts, value))
    return value.dtype, value.shape, value.tobytes(), value.layout, value.quantization, value.value_range


def two_epochs(data):
    data.set_epoch(0)
    rows = data.create_tuple_iterator()
    try:
        return [([facts(row) for row in rows], sorted(map(str, rows.dropped))) for _ in range(2)]
    except md.DataError as error:
        return str(error)


def random_steps(data, rng):
    steps = [
        lambda: data.shuffle(int(rng.integers(2, 20))),
        lambda: data.take(int(rng.integers(1, 40))),
        lambda: data.skip(int(rng.integers(3))),
        lambda: data.repeat(2),
        lambda: data + data,
        lambda: data.map(T.TypeCast("int64"), "label"),
        lambda: data.filter(lambda label: bool(label.ravel()[0]), "label"),
    ]
    return steps[rng.integers(len(steps))]() if rng.random() < 0.5 else data


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.exhaustive
def test_random_pipelines_give_the_same_bytes_and_errors(folder, some_bad, calls):
    moved = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        md.config.set_error_samples_mode(["return", "return", "skip", "replace"][seed % 4])
        md.config.set_optimize("always" if seed % 5 else "off")
        ops = [T.Decode(rng.random() < 0.3), *(random_op(rng) for _ in range(rng.integers(3))), T.Resize((40, 50))]
        try:
            data = md.ImageFolderDataset(some_bad if seed % 8 else folder, num_samples=24).map(ops + random_tail(rng))
        except ValueError:
            continue
        data = random_steps(data, rng)
        data = rng.choice([data.batch, data.batch, data.padded_batch])(int(rng.integers(1, 9))) if seed % 3 else data
        calls.clear()
        threads, processes = on_both(two_epochs, random_steps(data, rng))
        assert processes == threads, seed
        moved += bool(calls)
    assert moved > 30


def test_annotated_rows_a_users_sampler_and_a_compressed_tar(folder, files, tmp_path, calls):
    write(tmp_path, {"a.tar.gz": gzip.compress(tar(files.items()), 1)})
    yolo = md.YoloDataset(yolo_set(tmp_path / "yolo", 12), task="segment")
    mixed = yolo.mosaic(32, degrees=9).copy_paste(0.5).mixup(0.5)

    class Sampler:
        def __iter__(self):
            return iter(np.random.permutation(48)[:9])  # noqa: NPY002

    for data in (
        mixed.augment([T.RandomHorizontalFlip()]).with_path().batch(3, ragged=True),
        md.ImageFolderDataset(folder, sampler=Sampler()).map(LARGE).batch(2).repeat(3),
        md.ImageFolderDataset(tmp_path / "a.tar.gz").map(LARGE).batch(8),
    ):
        calls.clear()
        threads, processes = on_both(two_epochs, data)
        assert (processes, bool(calls)) == (threads, True)


@pytest.mark.parametrize("mode", ["return", "skip", "replace"])
def test_a_state_of_either_kind_resumes_on_the_other(folder, some_bad, mode):
    md.config.set_error_samples_mode(mode)
    data = md.ImageFolderDataset(folder if mode == "return" else some_bad).map(LARGE).shuffle(20).batch(4)
    for done, (first, second) in zip([1, 5], itertools.permutations(["threads", "processes"]), strict=True):
        md.config.set_worker_kind(first)
        rows, resumed = data.create_tuple_iterator(), data.create_tuple_iterator()
        [next(rows) for _ in range(done)]
        state, rest = rows.state_dict(), as_bytes(rows)
        md.config.set_worker_kind(second)
        resumed.load_state_dict(state)
        assert as_bytes(resumed) == rest


def test_a_batch_that_is_held_is_never_written_again_even_in_a_forked_child(folder):
    data = md.ImageFolderDataset(folder).map(LARGE).batch(2).repeat(4)
    md.config.set_worker_kind("threads")
    expected = [images[1].tobytes() for images, _ in data]
    md.config.set_worker_kind("processes")
    data.set_epoch(0)
    held = [images[1] if number % 3 == 0 else None for number, (images, _) in enumerate(data)]
    assert [view.tobytes() for view in held[::3]] == expected[::3]

    wait, go = os.pipe()
    if not (child := os.fork()):
        os.read(wait, 1)
        os._exit([view.tobytes() for view in held[::3]] != expected[::3])
    held.clear()
    list(data)
    os.write(go, b"1")
    assert os.waitpid(child, 0)[1] == 0


def test_a_forked_child_has_workers_of_its_own(folder):
    md.config.set_worker_kind("processes")
    data = md.ImageFolderDataset(folder, num_samples=4).map(LARGE).batch(2)
    expected = as_bytes(data)
    data.set_epoch(0)
    assert in_child(lambda: as_bytes(data)) == expected == as_bytes(data)


def test_workers_last_across_epochs_and_share_the_seek_index_and_the_cache(files, tmp_path, calls):
    md.config.set_worker_kind("processes")
    source = md.ImageFolderDataset(write(tmp_path, files))
    list(source.map(LARGE).batch(4))
    indexed, workers = source._node.seek_index.nbytes, workers_alive()
    list(source.map(LARGE).batch(4))
    assert source._node.seek_index.nbytes == indexed > 0

    cached = source.map([T.Decode(), T.Resize((8, 8))]).cache().batch(4)
    first = sorted(image for batch in values(cached) for image in batch)
    for name in files:
        (tmp_path / name).unlink()
    assert sorted(image for batch in values(cached) for image in batch) == first
    assert workers <= workers_alive()
    assert len(set(calls)) <= 2


def test_workers_see_what_is_written_into_an_array_between_epochs(calls):
    md.config.set_worker_kind("processes")
    data = md.NumpySlicesDataset(array := np.arange(3), shuffle=False).map(T.TypeCast("int8")).batch(3)
    assert values(data) == [[0, 1, 2]]
    array[1] = 7
    assert (values(data), len(calls)) == ([[0, 7, 2]], 2)


def test_a_callable_moves_only_if_it_asks_to(folder, calls):
    md.config.set_worker_kind("processes")
    data, seen = md.ImageFolderDataset(folder, num_samples=6).map(LARGE), []
    here = data.map(lambda _: seen.append(1) or os.getpid()).batch(2)
    assert (values(here), len(seen), bool(calls)) == ([[os.getpid()] * 2] * 3, 6, True)
    there = data.map(lambda _: os.getpid(), num_parallel_workers=2, python_multiprocessing=True).batch(6)
    calls.clear()
    assert (set(*values(there)) <= workers_alive(), len(calls)) == (True, 1)


def test_a_killed_worker_is_an_error_after_which_the_loop_goes_on(folder, monkeypatch):
    data = md.ImageFolderDataset(folder).map(LARGE).batch(4)
    md.config.set_worker_kind("processes")
    expected, exchange, count = as_bytes(data), Worker._exchange, itertools.count()

    def dying(worker, *arguments):
        if next(count) == 3:
            worker._process.kill()
        return exchange(worker, *arguments)

    monkeypatch.setattr(Worker, "_exchange", dying)
    data.set_epoch(0)
    rows, found = data.create_tuple_iterator(), []
    with pytest.raises(RuntimeError, match="a worker process was killed by signal 9"):
        found.extend(rows)
    assert as_bytes([*found, *rows]) == expected


def test_a_killed_parent_leaves_no_process_and_no_shared_memory(folder):
    script = (
        "import sys, minddata as md\n"
        "md.config.set_worker_kind('processes'), md.config.set_num_parallel_workers(1), md.config.set_optimize('off')\n"
        "rows = iter(md.ImageFolderDataset(sys.argv[1], decode=True).repeat())\n"
        "held = next(rows)\n"
        "print(flush=True), input()\n"
    )
    with subprocess.Popen([sys.executable, "-c", script, folder], stdin=-1, stdout=-1) as parent:
        parent.stdout.readline()
        (worker,) = psutil.Process(parent.pid).children()
        assert not [each.path for each in worker.memory_maps() if each.path.startswith("/dev/shm")]
        parent.send_signal(signal.SIGKILL)
    wait_for(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE, 20)


def test_the_job_check_and_stats_give_the_same(some_bad, tmp_path, calls):
    def everything():
        calls.clear()
        md.preprocess(some_bad, out := tmp_path / md.config.get_worker_kind(), LARGE, shard_size=20)
        report = check_files(inputs := list_inputs(some_bad), workers=2, with_looks=True)
        found = (
            contents(out),
            report.summary(),
            list(report.bad()),
            report.looks.tobytes(),
            repr(measure(inputs, LARGE, workers=2)),
        )
        return found, len(calls) > 3

    (threads, _), (processes, were_moved) = on_both(everything)
    assert (processes, were_moved) == (threads, True)


def test_auto_starts_no_process_for_a_short_job(folder, calls):
    list(md.ImageFolderDataset(folder).map(LARGE).batch(4))
    assert not calls


@pytest.mark.parametrize(("waiting", "moves"), [(0.05, False), (0.5, True)])
def test_auto_turns_to_processes_if_threads_wait(folder, monkeypatch, waiting, moves):
    data = md.ImageFolderDataset(folder).map(LARGE).batch(2).repeat()
    expected, note = as_bytes(data.take(60)), crew.Crew.note
    monkeypatch.setattr(crew, "SECONDS_TO_JUDGE", 0)
    monkeypatch.setattr(crew.Crew, "note", lambda self, *_: note(self, 1, 1 - waiting, 10))
    data.set_epoch(0)
    assert as_bytes(itertools.islice(data, 60)) == expected
    assert (data._node.history.team is not None) == moves
    wait_for(lambda: "worker start" not in {thread.name for thread in threading.enumerate()})


@pytest.mark.parametrize(("waiting", "seconds_left", "moves"), [(0.2, 6, False), (0.2, 12, True), (0.6, 6, True)])
def test_auto_starts_processes_only_if_waiting_costs_more(monkeypatch, waiting, seconds_left, moves):
    monkeypatch.setattr(crew, "SECONDS_TO_JUDGE", 0)
    monkeypatch.setattr("minddata.engine.workers.waiting.seconds_in_queue", lambda _: 0)
    monkeypatch.setattr("minddata.engine.workers.waiting.bytes_from_disk", lambda: 0)
    history = crew.History()
    judge = crew.Crew(Runtime(workers=1, optimize="off"), history, "auto")
    for _ in range(2):
        judge.note(0.1, 0.1 * (1 - waiting), rows=10)
        judge.reconsider(rows_left=100 * seconds_left)
    assert (history.team is not None) == moves


def test_threads_go_on_alone_until_the_processes_are_ready(folder, monkeypatch, calls):
    data = md.ImageFolderDataset(folder).map(LARGE).batch(2)
    expected, data._node.history.team = as_bytes(data), Team()
    with monkeypatch.context() as slow_start:
        slow_start.setattr(Team, "grow", lambda *_: None)
        slow_start.setattr(crew.Crew, "hand_over", lambda *_: pytest.fail("no process is ready"))
        data.set_epoch(0)
        assert as_bytes(data) == expected
    wait_for(lambda: list(data) and len(calls) > 4, 60)  # The first two calls only prepare the processes.
    data.set_epoch(0)
    assert as_bytes(data) == expected


def test_auto_chooses_processes_for_16_workers_on_a_mosaic(tmp_path, monkeypatch):
    monkeypatch.setattr(Team, "grow", lambda *_: None)
    md.config.set_num_parallel_workers(16)
    data = md.YoloDataset(yolo_set(tmp_path, 12)).mosaic(64).augment([T.RandomRotation(9)]).batch(4, ragged=True)
    rows = iter(data.repeat().take(1_000_000))
    wait_for(lambda: next(rows) and data._node.history.team, 30)


@pytest.mark.parametrize(
    ("variables", "gibibytes", "is_set", "expected"),
    [
        ({}, 512, False, 64),
        ({}, 8, True, 10),
        ({"LOCAL_WORLD_SIZE": "4", "WORLD_SIZE": "32"}, 512, False, 16),
        ({"WORLD_SIZE": "32"}, 512, False, 8),
        ({"LOCAL_WORLD_SIZE": "4"}, 512, True, 64),
        ({"LOCAL_WORLD_SIZE": "8"}, 1, False, 1),
    ],
)
def test_ranks_share_the_cores_and_the_memory(monkeypatch, tmp_path, variables, gibibytes, is_set, expected):
    monkeypatch.setattr(os, "environ", variables)
    monkeypatch.setattr(os, "sysconf", lambda _: 1 << 30)
    monkeypatch.setattr(budget, "MEMORY_LIMITS", [write(tmp_path, {"max": b"%d\n" % (gibibytes << 30)}) / "max"])
    monkeypatch.setattr(budget.config._settings, "workers", 64 if is_set else None)
    assert budget.affordable(64) == expected


@pytest.mark.parametrize("program", ["/bin/false", "/no/such/python"])
def test_auto_stays_on_threads_where_no_process_starts(folder, monkeypatch, calls, program):
    monkeypatch.setattr(sys, "executable", program)
    data = md.ImageFolderDataset(folder).map(LARGE).batch(2).repeat(4)
    expected, data._node.history.team = as_bytes(data), Team()
    data.set_epoch(0)
    assert as_bytes(data) == expected
    wait_for(lambda: data._node.errand.is_refused, 10)
