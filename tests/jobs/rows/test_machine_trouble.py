"""A lack of memory or of file handles, a failing disk or a lost network is no verdict on a file."""

import errno
import os

import cv2
import numpy as np
import pytest

import minddata as md
from minddata import transforms as T
from minddata.jobs.check.examine import check_files
from minddata.jobs.inputs import list_inputs
from minddata.jobs.stats.measuring import measure
from tests.jobs.folders import HTML, contents, images, pixels, write

OPS = [T.Decode(), T.Resize([5, 5])]
LARGE = "dogs/large.png"


def opencv_runs_out():
    cv2.resize(np.zeros((2, 2, 4)), (1 << 24, 1 << 24))  # More than any address space.


def raising(kind, *arguments):
    def fail():
        raise kind(*arguments)

    return fail


# The library call that fails for the large file, and how.
TROUBLES = {
    "memory in decoding": (cv2, "imdecode", raising(MemoryError)),
    "OpenCV's memory in decoding": (cv2, "imdecode", opencv_runs_out),
    "open files": (os, "open", raising(OSError, errno.EMFILE, "Too many open files")),
    "disk": (os, "open", raising(OSError, errno.EIO, "Input/output error")),
    "memory in an op": (cv2, "resize", raising(MemoryError)),
    "OpenCV's memory in an op": (cv2, "resize", opencv_runs_out),
    "network in an op": (cv2, "resize", raising(ConnectionResetError)),
    "a decoder that gives up without a word": (cv2, "imdecode", lambda: None),
}


@pytest.fixture
def src(tmp_path):
    md.config.set_optimize("off")
    return write(tmp_path / "src", {**images(4), "cats/page.png": HTML, LARGE: pixels(9, 40, 40)})


def cause(trouble, monkeypatch):
    module, name, fail = TROUBLES[trouble]
    real = getattr(module, name)

    def call(first, *arguments, **options):
        is_large = first.size > 1000 if isinstance(first, np.ndarray) else os.fsdecode(first).endswith(LARGE)
        return fail() if is_large else real(first, *arguments, **options)

    monkeypatch.setattr(module, name, call)


@pytest.mark.parametrize("trouble", TROUBLES)
def test_trouble_costs_no_file_for_good(src, tmp_path, monkeypatch, trouble):
    def run(name):
        return md.preprocess(src, tmp_path / name, OPS, shard_size=3)

    with monkeypatch.context() as patch:
        cause(trouble, patch)
        if "without a word" in trouble:
            assert LARGE in run("out").skipped
        else:
            with pytest.raises(md.DataError, match=f"{LARGE}.*this machine's trouble"):
                run("out")
    summary = run("out")
    assert (summary.processed, summary.count, list(summary.skipped)) == (3, 5, ["cats/page.png"])
    assert run("out").processed == 0
    run("clean")
    assert contents(tmp_path / "out") == contents(tmp_path / "clean")


@pytest.mark.parametrize("trouble", list(TROUBLES)[:4])
def test_check_calls_no_file_bad_for_it(src, monkeypatch, trouble):
    cause(trouble, monkeypatch)
    with pytest.raises(md.DataError, match=f"{LARGE}: .*this machine's trouble"):
        check_files(list_inputs(src), workers=1)


@pytest.mark.parametrize("trouble", list(TROUBLES)[:7])
def test_stats_leaves_no_file_out_for_it(src, monkeypatch, trouble):
    cause(trouble, monkeypatch)
    with pytest.raises(md.DataError, match=f"{LARGE}: .*this machine's trouble"):
        measure(list_inputs(src), OPS, workers=1)
