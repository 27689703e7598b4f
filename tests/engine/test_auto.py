"""Under `auto`, the kernels get ready in the background, and only when they save more than they cost."""

import itertools
import os
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest

import minddata as md
from minddata import transforms as T
from minddata.engine.backends import background, loading
from minddata.engine.backends.arrays import ARRAYS
from minddata.engine.runtime import Runtime
from minddata.kernels.compiler import cache
from minddata.kernels.compiler.native import Kernel
from tests.pipelines import SAMPLES

QUICK_KERNEL = "tests.kernels.test_cache.successor"


@pytest.fixture
def loads(monkeypatch, tmp_path):
    """Notes the thread of each request for the kernels, in a process that seems never to have compiled them."""
    threads, real = [], loading.kernels()
    monkeypatch.setattr(loading, "kernels", lambda: threads.append(threading.current_thread().name) or real)
    monkeypatch.setattr(loading, "are_loaded", lambda: bool(threads))
    monkeypatch.setattr(cache, "directory", lambda: tmp_path)
    monkeypatch.setattr(background, "KERNELS", [Kernel(QUICK_KERNEL)])
    monkeypatch.setattr(background, "SECONDS_TO_LOAD", 0.5)
    monkeypatch.setattr(background, "_preparation", background._Preparation())
    monkeypatch.setattr(Runtime, "earlier_plain_seconds", 0.0)
    monkeypatch.setattr(Runtime, "_first_plain_time", None)
    yield threads
    background._preparation.stop()


def settle():
    if thread := background._preparation._thread:
        thread.join()


def long_pass():
    return iter(md.ImageFolderDataset(SAMPLES).map([T.Decode(), T.Resize((8, 8))]).repeat(10**6).batch(4))


@pytest.mark.parametrize(
    ("left", "is_compiled", "expected"),
    [(10, True, False), (3000, True, True), (3000, False, False), (10**5, False, True)],
)
def test_the_rule(loads, left, is_compiled, expected):
    if is_compiled:
        Kernel(QUICK_KERNEL).load()
    runtime = Runtime(workers=2)
    runtime.on_plain(0.4)
    for _ in range(2):
        runtime.reconsider(100, left)
        settle()
    assert (runtime.backend is not ARRAYS) == (loads[:1] == ["kernels"]) == expected
    assert bool(Kernel(QUICK_KERNEL).stored()) == (is_compiled or expected)


def test_a_server_that_computes_little_ends_up_on_the_kernels(loads):
    runtime = Runtime()
    runtime.on_plain(0.001)
    for seconds in 0, 5, 100, 0:
        assert runtime.backend is ARRAYS
        Runtime._first_plain_time -= seconds
        runtime.reconsider()
        settle()
    assert runtime.backend is not ARRAYS


def test_rows_go_on_coming_while_the_kernels_load_and_a_peek_starts_nothing(loads, monkeypatch):
    Kernel(QUICK_KERNEL).load()
    may_finish, load = threading.Event(), loading.kernels
    monkeypatch.setattr(loading, "kernels", lambda: may_finish.wait() and load())
    next(rows := long_pass())
    assert background._preparation._thread is None
    assert len(list(itertools.islice(rows, 5))) == 5
    assert (background._preparation._thread.is_alive(), loads) == (True, [])
    may_finish.set()
    settle()
    next(rows)
    assert len(loads) == 2


def test_a_compiler_that_fails_only_costs_speed(loads, monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    list(itertools.islice(rows := long_pass(), 3))
    settle()
    with pytest.warns(UserWarning, match="without its compiled kernels.*NUMBA_DISABLE_JIT") as warned:
        assert len(list(itertools.islice(rows, 5))) == 5
    assert len(warned) == 1


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_compiler_ends_with_its_program(tmp_path, ending):
    program = (
        "import sys, minddata as md\nfor _ in md.ImageFolderDataset(sys.argv[1], decode=True).repeat(10**9): pass\n"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    with psutil.Popen([sys.executable, "-c", program, SAMPLES], env=environment, stderr=subprocess.DEVNULL) as parent:
        while not (children := [child for child in parent.children() if "-P" in child.cmdline()]):
            assert parent.poll() is None
            time.sleep(0.05)
        parent.send_signal(ending)
    deadline = time.monotonic() + 8  # Less than compiling takes.
    while any(map(is_alive, children)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(("optimize", "modules"), [("auto", []), ("always", ["llvmlite"])])
def test_a_small_job_loads_nothing_and_compiled_kernels_need_no_numba(optimize, modules):
    loading.kernels()
    program = (
        "import sys, minddata as md\n"
        "md.config.set_optimize(sys.argv[2])\n"
        "list(md.ImageFolderDataset(sys.argv[1], decode=True).map(md.vision.Resize((8, 8))).batch(2))\n"
        "print(sorted({'llvmlite', 'numba', 'typer', 'rich'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, SAMPLES, optimize], text=True) == f"{modules}\n"
