import os

import numpy as np
import pytest

from minddata.codecs.orientation import TURNS, make_upright
from minddata.engine.backends import compiled
from minddata.engine.backends.compiled import Compiled
from minddata.engine.plan.canvas import FileRange
from minddata.kernels import program as steps
from minddata.kernels.compiler.native import address
from minddata.kernels.program import Program
from tests.kernels.steps import result_of, write_out
from tests.pipelines import encoded, picture


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("size", [(1, 1), (3, 200), (32, 64), (131, 65), (2500, 2300)])
def test_a_transposition_equals_opencvs_also_beyond_the_scratch_memory(orientation, size):
    image = np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8)
    expected = make_upright(image, orientation)
    result = result_of(image, expected.shape, lambda program: program.transpose(*TURNS[orientation][1:]))
    assert np.array_equal(result, expected)


def test_an_irregular_file_is_declined_and_the_others_are_done():
    good = encoded(picture(np.random.default_rng(0), 20, 30))
    program, outs, nanoseconds = Program(), [], np.zeros(len(steps.STEPS), np.int64)
    for file in (files := [good[:-40].copy(), good, good[:100].copy(), good]):
        program.decode(address(file), len(file), 1, (0, 0, 20, 30))
        program.resize(steps.LINEAR, (0, 0), (20, 30), (10, 15), (0, 0, 10, 15))
        outs.append(write_out(program, 10, 15, 3))
    assert program.run(None, nanoseconds) == [0, 2]
    assert [out.any() for out in outs] == [file is good for file in files]
    assert nanoseconds.nonzero()[0].tolist() == [steps.DECODE, steps.RESIZE, steps.PAINT]


def contents(files):
    return [file and file.view().tobytes() for file in Compiled().fetch(files)]


def test_fetch_reads_files_and_stretches_and_leaves_the_rest_to_python(tmp_path):
    for name, content in ("a", b"abcdef"), ("empty", b""), ("\udcff", b"not UTF-8"):
        (tmp_path / name).write_bytes(content)
    os.mkfifo(tmp_path / "pipe")
    a, *others = (str(tmp_path / name) for name in ("a", "\udcff", "empty", "missing", "pipe", ""))
    files = [a, FileRange(a, 2, 3), FileRange(a, 4, 3), None, "/dev/zero", *others, a]
    descriptors = os.listdir("/dev/fd")
    assert contents(files) == [b"abcdef", b"cde", None, None, None, b"not UTF-8", None, None, None, None, b"abcdef"]
    assert os.listdir("/dev/fd") == descriptors
    assert contents([f"{a}\0b", a]) == contents(["\ud800", a]) == [None, b"abcdef"]


def test_fetch_goes_on_where_its_memory_ends(tmp_path, monkeypatch):
    monkeypatch.setattr(compiled, "FETCH_BYTES", 300)
    wanted = [bytes([number]) * size for number, size in enumerate([100, 170, 300, 200, 1, 301, 64, 299])]
    for number, content in enumerate(wanted):
        (tmp_path / str(number)).write_bytes(content)
    assert contents([str(tmp_path / str(number)) for number in range(8)]) == [*wanted[:5], None, *wanted[6:]]
