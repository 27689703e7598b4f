"""The executor, seen from a user's loop."""

import builtins
import gc
import io
import itertools
import os
import signal
import subprocess
import sys
import threading
import time

import cv2
import numpy as np
import pytest

import minddata as md
from minddata import transforms as T
from minddata.datasets.sources.base import IndexedDataset
from minddata.datasets.steps.indexed import Indexed
from minddata.engine.workers.pool import Pool
from tests.pipelines import SAMPLES, Rows, arrays, as_bytes, numbers, our_threads, values


@pytest.fixture(autouse=True)
def no_threads_from_other_tests():
    if our_threads():
        gc.collect()


def test_the_order_is_kept_when_early_rows_are_slow():
    data = numbers(12).map(lambda x: time.sleep(0.012 - x / 1000) or x, num_parallel_workers=6)
    assert values(data) == list(range(12))
    assert values(data.batch(5)) == [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9], [10, 11]]


def test_the_number_of_workers_changes_no_byte():
    def run(workers):
        md.config.set_seed(5)
        md.config.set_num_parallel_workers(workers)
        return as_bytes(
            md.ImageFolderDataset(SAMPLES).map([T.RandomCropDecodeResize(32), T.RandomVerticalFlip()]).batch(5)
        )

    assert run(1) == run(2) == run(8)


def test_a_callable_runs_one_call_at_a_time_unless_it_asks_for_more():
    md.config.set_num_parallel_workers(4)
    inside, most = [], []

    def note(x):
        inside.append(x)
        time.sleep(0.002)
        most.append(len(inside))
        inside.pop()
        return x

    list(numbers(20).map(note))
    assert max(most) == 1
    meeting = threading.Barrier(3, timeout=20)
    assert sorted(values(numbers(3).map(lambda x: meeting.wait(), num_parallel_workers=3))) == [0, 1, 2]


def test_prefetch_is_bounded():
    md.config.set_num_parallel_workers(2)
    reads = []
    rows = iter(numbers(10_000, reads=reads).batch(20))
    next(rows)
    time.sleep(0.2)
    assert 20 < len(reads) <= 80


def test_no_thread_outlives_a_loop():
    opencv_threads = cv2.getNumThreads()
    data = numbers(1000).batch(3)
    kept = data.create_dict_iterator()
    for rows in data, kept:
        for _ in rows:
            assert our_threads()
            break
        assert not our_threads()
    with pytest.raises(md.DataError, match="row 40: <lambda>: ZeroDivisionError"):
        list(numbers(1000).map(lambda x: 1 // (40 - int(x))).batch(3))
    assert not our_threads()
    assert cv2.getNumThreads() == opencv_threads


def test_a_pool_that_another_of_our_threads_closes_awaits_its_own():
    begun, finished = threading.Event(), []

    def slow():
        begun.set()
        time.sleep(0.05)
        finished.append(True)

    def leave_early():
        with Pool(2) as inner:
            next(inner.in_order([(begun.wait, 1, None), (slow, 1, None)]))[0].result()
        return list(finished)

    with Pool(1) as outer:
        assert next(outer.in_order([(leave_early, 1, None)]))[0].result() == [True]


def test_rows_before_a_failure_arrive_and_the_first_failure_is_the_one_raised():
    md.config.set_num_parallel_workers(4)
    rows = iter(numbers(50).map(lambda x: [x][int(x >= 10)], num_parallel_workers=4).batch(8))
    assert next(rows)[0].tolist() == list(range(8))
    with pytest.raises(md.DataError, match="row 10: ") as raised:
        next(rows)
    assert isinstance(raised.value.__cause__, IndexError)


@pytest.mark.parametrize("optimize", ["off", "always"])
def test_a_batch_is_not_written_again_while_any_view_of_it_lives(optimize):
    md.config.set_optimize(optimize)
    images = [np.full((300, 300, 3), level, np.uint8) for level in range(24)]
    data = arrays(images).map(T.Rescale(1, 0)).batch(2)
    kept, addresses = [], set()
    for number, (batch,) in enumerate(data):
        addresses.add(batch.ctypes.data)
        assert batch.flags.c_contiguous
        if number % 4 == 0:
            kept.append(np.from_dlpack(batch.asnumpy()[1, :2]))
    assert [np.unique(view).tolist() for view in kept] == [[1], [9], [17]]
    assert len(addresses) < 12


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_ends_the_program_and_its_threads():
    program = (
        "import sys, threading, time, minddata as md\n"
        "data = md.ImageFolderDataset(sys.argv[1]).map(lambda x: time.sleep(0.01) or 0).repeat().batch(10**5)\n"
        "try:\n"
        "    threading.Timer(0.3, print, ['started'], {'flush': True}).start()\n"
        "    for _ in data: pass\n"
        "except KeyboardInterrupt:\n"
        "    print([t.name for t in threading.enumerate() if 'minddata' in t.name])"
    )
    with subprocess.Popen([sys.executable, "-c", program, SAMPLES], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "started\n"
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=30)[0] == "[]\n"


STUCK = """
import threading, time, minddata as md
from minddata.engine.workers import pool
pool.SECONDS_FOR_SAMPLES_IN_HAND = 0.1
stuck = threading.Event()

class Rows:
    def __len__(self):
        return 50
    def __getitem__(self, index):
        if index == 1:
            stuck.set()
            time.sleep(600)
        return index

md.config.set_num_parallel_workers(2)
threading.Timer(0, lambda: stuck.wait() and print("stuck", flush=True)).start()
rows = md.GeneratorDataset(Rows(), "x", shuffle=False, num_parallel_workers=2, python_multiprocessing=False)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("loop", ["list(rows.batch(4))", "for _ in rows:\n while True: time.sleep(0.01)"])
def test_one_ctrl_c_ends_a_program_whose_sample_is_stuck(loop):
    with subprocess.Popen([sys.executable, "-c", STUCK + loop], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "stuck\n"
            process.send_signal(signal.SIGINT)
            assert process.wait(20) == -signal.SIGINT
        finally:
            process.kill()


@pytest.mark.parametrize(("during", "after"), [(None, 3), (5, 5)])
def test_opencvs_threads_are_off_during_a_pass_and_as_last_set_after_it(request, during, after):
    request.addfinalizer(lambda before=cv2.getNumThreads(): cv2.setNumThreads(before))  # noqa: B008
    cv2.setNumThreads(3)
    for _ in numbers(1):
        assert cv2.getNumThreads() == 1
        if during:
            cv2.setNumThreads(during)
    assert cv2.getNumThreads() == after


@pytest.mark.skipif(sys.platform != "linux", reason="needs control groups")
@pytest.mark.parametrize(("quota", "workers"), [("250000 100000", 3), ("max 100000", 64)])
def test_the_workers_follow_a_containers_cpu_quota(monkeypatch, quota, workers):
    limit, exists, opened = "/sys/fs/cgroup/cpu.max", os.path.exists, open
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)))
    monkeypatch.setattr(os.path, "exists", lambda path: path == limit or exists(path))
    monkeypatch.setattr(builtins, "open", lambda p, *a, **k: io.StringIO(quota) if p == limit else opened(p, *a, **k))
    assert md.config.get_num_parallel_workers() == workers


def test_an_unfinished_iterator_does_not_hold_up_the_exit():
    program = (
        "import sys, minddata as md; rows = iter(md.ImageFolderDataset(sys.argv[1], decode=True).repeat()); next(rows)"
    )
    done = subprocess.run([sys.executable, "-c", program, SAMPLES], capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")


def test_profile_names_the_slowest_stage(capsys):
    def dawdle(x):
        time.sleep(0.2)
        return x

    md.config.set_optimize("off")
    data = arrays([np.zeros((2, 2), np.uint8)] * 100).map([T.ToTensor(), dawdle], num_parallel_workers=32).batch(2)
    profile = data.profile(4)
    assert (profile.samples, profile.bottleneck) == (4, "dawdle")
    assert set(profile.stages) == {"read", "ToTensor", "dawdle", "batch"}
    assert "Bottleneck: dawdle" in capsys.readouterr().out


def test_two_passes_take_turns_in_a_source_that_they_share():
    class Seeking:
        def __len__(self):
            return 40

        def __getitem__(self, index):
            self.position = index
            time.sleep(0.001)
            return index, self.position

    parts = md.GeneratorDataset(Seeking(), ["index", "position"]).split([0.5, 0.5])
    assert all(index == position for rows in zip(*parts, strict=True) for index, position in rows)


def test_leaving_a_loop_does_not_wait_for_calls_that_have_not_begun():
    md.config.set_num_parallel_workers(16)
    calls = []
    rows = iter(numbers(100).map(lambda x: calls.append(x) or time.sleep(0.05) or x))
    next(rows)
    before = len(calls)
    del rows
    assert len(calls) < before + 8


@pytest.mark.parametrize(("megabytes", "most_ahead"), [(0, 160), (150, 5)])
def test_large_rows_are_prefetched_by_their_bytes(megabytes, most_ahead):
    md.config.set_num_parallel_workers(2)
    untouched = np.broadcast_to(np.uint8(0), (megabytes << 20,))
    source = Rows("large", "x", md.TensorSpec(), range(200), reads := [])
    source.row = lambda index: (reads.append(index), (untouched,))[1]
    rows = IndexedDataset(Indexed(source), shuffle=False)._pass().rows()
    ahead = [len(reads) - taken for taken, _ in enumerate(itertools.islice(rows, 100), 1) if not time.sleep(0.0002)]
    assert most_ahead // 10 <= max(ahead) <= most_ahead
