"""Jobs in processes of their own, which are killed, interrupted, starved of disk or run side by side."""

import random
import signal
import subprocess
import sys
import time

import pytest

import minddata as md
from minddata import transforms as T
from tests.jobs.folders import HTML, contents, images, start, wait_for, write
from tests.pipelines import SAMPLES

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

OPTIONS = ["--op", "Resize([150, 150])", "--op", "RandomCrop(64)", "--shard-size", "5", "--optimize", "off"]


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """The source, and the files of an unbroken run."""
    root = tmp_path_factory.mktemp("job")
    src = write(root / "src", {**images(200), "cats/0007.png": HTML})
    md.preprocess(src, root / "clean", [T.Resize([150, 150]), T.RandomCrop(64)], shard_size=5)
    return src, contents(root / "clean")


def finish(src, out):
    return md.preprocess(src, out, [T.Resize([150, 150]), T.RandomCrop(64)], shard_size=5, workers=3)


@pytest.mark.exhaustive
def test_kills_and_ctrl_c_lose_nothing(job, tmp_path):
    (src, clean), rng = job, random.Random(0)
    for number, shard in (signal.SIGKILL, 1), (signal.SIGINT, 10):
        process = start("run", src, tmp_path, *OPTIONS, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        wait_for((tmp_path / f"shard-{shard:05}.json").exists)
        time.sleep(rng.uniform(0, 0.003))
        process.send_signal(number)
        _, errors = process.communicate(timeout=60)
    assert (process.returncode, errors) == (130, "Stopped. The same command goes on from the last whole shard.\n")
    assert 0 < finish(src, tmp_path).processed < 150
    assert contents(tmp_path) == clean


def test_a_disk_that_fills_loses_nothing(job, tmp_path):
    import resource

    src, clean = job
    process = start(
        "run", src, tmp_path, *OPTIONS, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30_000,) * 2)
    )
    _, errors = process.communicate(timeout=60)
    assert (process.returncode, errors.count("\n")) == (1, 1)
    assert "Make room on the disk, then run the same command again" in errors
    assert not list(tmp_path.glob(".minddata/*.stage"))
    finish(src, tmp_path)
    assert contents(tmp_path) == clean


@pytest.mark.exhaustive
def test_three_parts_at_once(job, tmp_path):
    src, clean = job
    parts = [start("run", src, tmp_path / "out", *OPTIONS, "--part", f"{index}/3") for index in range(3)]
    assert [part.communicate(timeout=120)[1] for part in parts] == [""] * 3
    assert contents(tmp_path / "out") == clean


def test_start_up_imports_nothing_heavy(tmp_path):
    program = """
import atexit, sys, minddata
loaded = lambda *names: print([name for name in names if name in sys.modules])
loaded("typer", "rich", "ray", "fsspec", "numba", "minddata.jobs", "importlib.metadata")
atexit.register(loaded, "ray", "fsspec", "numba")
import minddata.cli
minddata.cli.main()
"""
    done = subprocess.run([sys.executable, "-c", program, "run", SAMPLES, tmp_path], capture_output=True, text=True)
    lines = done.stdout.splitlines()
    assert (done.returncode, lines[0], lines[-1]) == (0, "[]", "[]")
