"""A process that forks while other threads are at work."""

import contextlib
import multiprocessing
import os
import subprocess
import sys
import threading

import cv2
import numpy as np
import pytest

import minddata as md
from minddata import transforms as T
from tests.pipelines import numbers, values

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*is multi-threaded:DeprecationWarning"),
]


def in_child(function):
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()

    def answer():
        for _ in range(16):  # New threads get the ids of those left behind, and would pass for their locks' owners.
            threading.Thread(target=threading.Event().wait, daemon=True).start()
        try:
            theirs.send(function())
        except Exception as error:
            theirs.send(str(error))

    child = context.Process(target=answer)
    child.start()
    try:
        assert ours.poll(20), "the child hangs"
        return ours.recv()
    finally:
        child.kill()
        child.join()


class Gate:
    """Stops the parent's threads where it is called, and lets a child's pass."""

    def __init__(self):
        self.parent, self.reached, self.opened = os.getpid(), threading.Event(), threading.Event()

    def __call__(self, x=None):
        if os.getpid() == self.parent:
            self.reached.set()
            self.opened.wait(30)
        return x

    @contextlib.contextmanager
    def holding(self, work):
        thread = threading.Thread(target=work)
        thread.start()
        try:
            assert self.reached.wait(20)
            yield
        finally:
            self.opened.set()
            thread.join()


class Gated:
    def __init__(self, gate):
        self.gate = gate

    def __len__(self):
        return 4

    def __getitem__(self, index):
        return self.gate(index)


PIPELINES = {
    "map": lambda gate: numbers(4).map(gate),
    "filter": lambda gate: numbers(4).filter(lambda x: gate(True)),
    "indexed": lambda gate: md.GeneratorDataset(Gated(gate), "x", shuffle=False),
    "generator": lambda gate: md.GeneratorDataset(lambda: (gate(x) for x in range(4)), "x"),
}


@pytest.mark.parametrize("seed", [None, 1])
@pytest.mark.parametrize("name", PIPELINES)
def test_a_child_runs_the_code_that_its_parent_is_inside(name, seed):
    md.config.set_seed(seed)
    gate, parents = Gate(), []
    data = PIPELINES[name](gate)
    with gate.holding(lambda: parents.extend(values(data))):
        assert in_child(lambda: values(data)) == [0, 1, 2, 3]
    assert parents == [0, 1, 2, 3]


def test_a_child_goes_on_with_an_iterator_whose_generator_is_busy(monkeypatch):
    monkeypatch.setattr("minddata.datasets.sources.stream.ROWS_IN_A_SPAN", 1)
    md.config.set_num_parallel_workers(1)
    gate, first_not_prefetched = Gate(), md.config.get_prefetch_size()
    rows = iter(md.GeneratorDataset(lambda: (gate(x) if x == first_not_prefetched else x for x in range(40)), "x"))
    next(rows)
    with gate.holding(lambda: None):
        assert in_child(lambda: values(rows)) == list(range(1, 40))
    assert values(rows) == list(range(1, 40))


def test_a_generator_object_that_the_parent_is_inside_is_refused():
    gate = Gate()
    data = md.GeneratorDataset((gate(x) for x in range(4)), "x")
    with gate.holding(lambda: values(data)):
        assert "Pass the generator function itself" in in_child(lambda: values(data))


def test_a_child_hashes_an_op_while_its_parent_hashes_another():
    gate = Gate()

    class Slow(md.Transform, register=False):
        def compute(self, x):
            return x

        def _fields(self):
            return gate({})

    with gate.holding(lambda: hash(Slow())):
        assert in_child(lambda: len({T.Rescale(1, 0), T.Rescale(1, 0)})) == 1


@pytest.mark.parametrize("library", ["numpy", "numba"])
def test_a_fork_waits_for_the_locks_of_libraries(library):
    from minddata.kernels.compiler import jit

    lock = jit.numba.core.compiler_lock.global_compiler_lock
    lock, gate = lock if library == "numba" else np.random.get_bit_generator().lock, Gate()

    def hold():
        with lock:
            gate()

    with gate.holding(hold):
        threading.Timer(0.1, gate.opened.set).start()
        assert in_child(lambda: lock.acquire() or True)


def test_a_child_that_exits_leaves_its_parents_worker_processes_alone():
    program = (
        "import os, sys, minddata as md\n"
        "data = md.NumpySlicesDataset(list(range(99)), shuffle=False)\n"
        "rows = iter(data.map(lambda x: x, num_parallel_workers=2, python_multiprocessing=True))\n"
        "next(rows)\n"
        "if not os.fork():\n"
        "    del rows\n"
        "    sys.exit()\n"
        "os.wait()\n"
        "print(len(list(rows)))"
    )
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", program]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.stdout, done.stderr) == ("98\n", "")


def test_a_child_inherits_no_thread_of_opencvs_but_may_start_its_own(request):
    request.addfinalizer(lambda before=cv2.getNumThreads(): cv2.setNumThreads(before))  # noqa: B008
    cv2.setNumThreads(3)
    image = np.zeros((600, 600, 3), np.uint8)
    for _ in range(10):
        values(numbers(3))
        cv2.GaussianBlur(image, (5, 5), 1)
        assert in_child(lambda: (values(numbers(3)), cv2.getNumThreads())) == ([0, 1, 2], 3)
    assert cv2.getNumThreads() == 3


def test_a_program_ends_cleanly_while_daemon_threads_call_us():
    script = (
        "import threading, time, numpy as np, minddata as md\n"
        "blur, image = md.vision.GaussianBlur(31), np.zeros((900, 900, 3), np.uint8)\n"
        "def serve(call):\n"
        "    while True: call(image)\n"
        "for call in blur, md.Recipe([blur]).predict, md.vision.encode_png:\n"
        "    threading.Thread(target=serve, args=[call], daemon=True).start()\n"
        "time.sleep(0.1)\n"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
