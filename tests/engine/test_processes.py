import gc
import os
import random
import struct
import subprocess
import sys
import threading
import time
import warnings

import numpy as np
import psutil
import pytest

import minddata as md
from minddata import vision
from tests.jobs.folders import wait_for
from tests.pipelines import as_bytes, values


@pytest.fixture(autouse=True)
def two_cores():
    md.config.set_num_parallel_workers(2)
    gc.collect()  # An earlier test's dataset may still hold a team.


def workers_alive():
    return {child.pid for child in psutil.Process().children() if "minddata.engine.workers.serving" in child.cmdline()}


def rows_from(function, count=8, workers=2, **options):
    class Source:
        def __len__(self):
            return count

        def __getitem__(self, index):
            return function(index)

    return md.GeneratorDataset(Source(), "x", num_parallel_workers=workers, **options)


def test_one_team_serves_every_step_and_pass_with_the_bytes_of_one_worker():
    def draws():
        cropped = vision.RandomCrop(1)(np.arange(900).reshape(30, 30))
        return random.random() + np.random.normal() + cropped.item()  # noqa: NPY002

    def pipeline(workers):
        md.config.set_seed(4)
        options = {"num_parallel_workers": workers, "python_multiprocessing": True}
        data = rows_from(lambda i: np.full(5000, draws() + settings["offset"]), workers=workers)
        data = data.map(lambda x: (x + draws(), os.getpid()), "x", ["x", "pid"], **options)
        return data.batch(2, per_batch_map=lambda x, info: [y + draws() for y in x], input_columns="x", **options)

    def epochs(data):
        for settings["offset"] in (0, 1000):
            yield from (row for row in data)

    settings = {}
    data = pipeline(8)
    rows = list(epochs(data))
    assert as_bytes(row[:1] for row in rows) == as_bytes(row[:1] for row in epochs(pipeline(1)))
    assert {pid for _, pids in rows for pid in pids.tolist()} <= workers_alive()
    assert len(workers_alive()) == 2
    del data
    gc.collect()
    assert not workers_alive()


def test_a_failing_sample_is_skipped_but_a_dead_worker_is_not():
    md.config.set_error_samples_mode("skip")
    dies = []
    data = rows_from(lambda i: os._exit(7) if i in dies else 6 // (i - 2), 4, shuffle=False)
    rows = data.create_tuple_iterator()
    assert values(rows) == [-3, -6, 6]
    assert str(rows.dropped[0]).startswith("row 2: GeneratorDataset: ZeroDivisionError")
    dies.append(1)
    with pytest.raises(RuntimeError, match="a worker process exited with code 7") as caught:
        values(rows)
    assert not isinstance(caught.value, md.DataError)
    assert len(workers_alive()) <= 1


def test_large_arrays_of_any_layout_travel_both_ways():
    image = np.random.default_rng(0).random((700, 900))
    arrays = [image, image.T, image[::-1, ::2], np.broadcast_to(image[0], image.shape), image[:0]]
    data = rows_from(arrays.__getitem__, len(arrays), shuffle=False)
    data = data.map(lambda x: -x, num_parallel_workers=2, python_multiprocessing=True)
    for (found,), given in zip(data, arrays, strict=True):
        np.testing.assert_array_equal(found, -given, strict=True)
    del data
    gc.collect()
    assert not workers_alive()


def test_a_worker_that_dies_halfway_through_its_answer_is_reported():
    def half_an_answer(*_):
        def send(connection, *_):
            connection._socket.sendall(struct.pack("qq", 1000, 0) + b"half")
            os._exit(7)

        sys.modules["minddata.engine.workers.connection"].Connection.send = send
        return np.zeros(10**5)

    with pytest.raises(RuntimeError, match="a worker process exited with code 7"):
        values(rows_from(half_an_answer))


def test_a_break_stops_workers_that_are_stuck(tmp_path):
    def stuck_after_the_first(index):
        if index:
            (tmp_path / str(os.getpid())).touch()
            time.sleep(600)
        return index

    for _ in rows_from(stuck_after_the_first, shuffle=False):
        wait_for(lambda: len(list(tmp_path.iterdir())) == 2, 30)
        assert workers_alive() == {int(path.name) for path in tmp_path.iterdir()}
        break
    assert not workers_alive()


def test_a_workers_warning_is_given_here():
    with pytest.warns(UserWarning, match="from over there"):
        values(rows_from(lambda i: warnings.warn("from over there", stacklevel=1) or i, 2))


def test_what_cannot_be_pickled_runs_here():
    lock = threading.Lock()
    with pytest.warns(UserWarning, match="cannot be sent to a worker process"):
        assert values(rows_from(lambda i: lock.locked() or os.getpid())) == [os.getpid()] * 8


def test_threads_when_asked_for():
    assert values(rows_from(lambda i: os.getpid(), python_multiprocessing=False)) == [os.getpid()] * 8


def test_a_script_without_a_main_guard_leaves_nothing_behind(tmp_path):
    (tmp_path / "script.py").write_text(
        "import os, minddata as md\n"
        "print('started')\n"
        "data = md.NumpySlicesDataset([1, 2, 3])\n"
        "data = data.map(lambda x: os.getpid(), num_parallel_workers=2, python_multiprocessing=True)\n"
        "print(os.getpid(), *{pid.item() for pid, in data})\n"
    )
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    started, parent, *workers = done.stdout.split()
    assert started == "started"
    assert workers
    assert parent not in workers
    for pid in workers:
        with pytest.raises(ProcessLookupError):
            os.kill(int(pid), 0)
