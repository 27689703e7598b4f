"""Under `auto`, the kernels come in only when they save more than they cost."""

import itertools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import minddata as md
from minddata import transforms as T
from minddata.engine.backends import loading
from minddata.engine.backends.arrays import ARRAYS
from minddata.engine.runtime import Runtime
from tests.pipelines import SAMPLES


@pytest.fixture
def loads(monkeypatch, tmp_path):
    """Notes each request for the kernels, in a process that seems never to have compiled them."""
    requests, real = [], loading.kernels
    monkeypatch.setattr(loading, "kernels", lambda: requests.append(1) or real())
    monkeypatch.setattr(loading, "are_loaded", lambda: False)
    monkeypatch.setattr(loading, "_are_compiled", (tmp_path / "complete").exists)
    monkeypatch.setattr(Runtime, "earlier_plain_seconds", 0.0)
    return requests


@pytest.mark.parametrize(
    ("left", "is_compiled", "expected"),
    [(10, True, False), (3000, True, True), (3000, False, False), (10**5, False, True)],
)
def test_the_rule(loads, tmp_path, left, is_compiled, expected):
    if is_compiled:
        (tmp_path / "complete").touch()
    runtime = Runtime(workers=2)
    runtime.on_plain(0.4)
    runtime.reconsider(100, left)
    assert (runtime.backend is not ARRAYS) == bool(loads) == expected


def test_a_long_pass_turns_to_the_kernels_but_a_peek_does_not(loads):
    rows = iter(md.ImageFolderDataset(SAMPLES).map([T.Decode(), T.Resize((8, 8))]).repeat(10**6).batch(4))
    next(rows)
    assert not loads
    for _ in range(3):
        next(rows)
    assert loads


def test_other_threads_carry_on_while_one_loads_the_kernels(loads, monkeypatch):
    first, second = Runtime(), Runtime()

    def load():
        loads.append(1)
        if len(loads) == 1:
            with ThreadPoolExecutor() as other:
                other.submit(second.reconsider).result()
        return ARRAYS

    monkeypatch.setattr(loading, "kernels", load)
    first.on_plain(1000)
    first.reconsider()
    assert (first.on_plain, loads) == (None, [1])
    second.reconsider()
    assert (second.on_plain, loads) == (None, [1, 1])


def test_a_small_job_imports_no_numba():
    program = (
        "import sys, minddata as md\n"
        "list(md.ImageFolderDataset(sys.argv[1], decode=True).map(md.vision.Resize((8, 8))).batch(2))\n"
        "print(sorted({'numba', 'typer', 'rich'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, SAMPLES], text=True) == "[]\n"


def test_a_numba_that_fails_only_costs_speed(loads, monkeypatch):
    monkeypatch.setattr(loading, "kernels", lambda: __import__("no_such_numba"))
    data = md.ImageFolderDataset(SAMPLES).map([T.Decode(), T.Resize((8, 8))]).repeat(10**6).batch(4)
    with pytest.warns(UserWarning, match="without its compiled kernels") as warned:
        assert len(list(itertools.islice(iter(data), 5))) == 5
    assert len(warned) == 1
