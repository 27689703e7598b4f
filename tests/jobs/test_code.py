import json
import os
import subprocess
import sys

import pytest

import minddata as md
from minddata import transforms as T
from minddata.jobs.code import code_checksum
from tests.released import PHOTOS

PROGRAM = """
import functools, threading
import numpy as np
from minddata import Transform, transforms as T
from minddata.core.composite import as_ops

LIMIT, UNUSED, TABLE, NAMES, LOCK = 10, 0, np.arange(5000), {"a", "b", "c", "d"}, threading.Lock()

@functools.cache
def helper(depth=3):
    return helper(depth - 1) if depth else LIMIT

class Base:
    @staticmethod
    def offset():
        return 11

class Add(Base, Transform, register=False):
    amount: int
    GAIN = 12
    def compute(self, x):
        return x * self.GAIN + self.amount + self.offset()

class Stateful:
    def __init__(self):
        self.scale, self._stage = 13.0, 18
    def __call__(self, x):
        with LOCK:
            return [TABLE[v] * self.scale + helper() for v in x if v not in NAMES]

def closure(value):
    return lambda x: x - value

ops = as_ops([T.Pad(14), Add(15), T.RandomApply([Stateful()]), closure(16), functools.partial(np.add, 17), np.abs])
"""


def checksum_of(program):
    scope = {"__name__": "__main__"}
    exec(compile(program, "script.py", "exec"), scope)
    return code_checksum(scope["ops"]), scope


def test_our_own_ops_need_none():
    assert code_checksum([T.Compose([T.Decode(), T.Pad(1)])]) is None


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *((str(number), "99") for number in range(10, 19)),
        ("depth=3", "depth=4"),
        ("np.arange(5000)", "np.where(np.arange(5000) == 2500, 0, np.arange(5000))"),
        ('"d"', '"e"'),
        ("x - value", "x + value"),
        ("np.add", "np.multiply"),
        ("np.abs", "np.sqrt"),
    ],
)
def test_whatever_could_change_a_result_counts(old, new):
    assert checksum_of(PROGRAM.replace(old, new))[0] != checksum_of(PROGRAM)[0]


def test_comments_places_and_other_globals_do_not_count():
    edited = "# A comment\n\n" + PROGRAM.replace("10, 0,", "10, 1,")
    assert checksum_of(edited)[0] == checksum_of(PROGRAM)[0]


def test_running_the_ops_does_not_count():
    before, scope = checksum_of(PROGRAM)
    scope["ops"][1]([1]), scope["Stateful"]()([1]), hash(scope["ops"])
    assert code_checksum(scope["ops"]) == before


def test_it_is_the_same_in_another_process():
    program = f"{PROGRAM}\nfrom minddata.jobs.code import code_checksum\nprint(code_checksum(ops))"
    environment = {**os.environ, "PYTHONHASHSEED": "123"}
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, env=environment).stdout
    assert printed.strip() == checksum_of(PROGRAM)[0]


@pytest.mark.parametrize(
    "program", ["import helpers\nf = lambda x: helpers.g(x)", "def f(x):\n  import helpers\n  return helpers.g(x)"]
)
def test_a_helper_in_another_of_the_users_modules_counts(tmp_path, monkeypatch, program):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    found = []
    for body in "x + 1", "x + 1", "x + 200":
        (tmp_path / "helpers.py").write_text(f"def g(x):\n    return {body}\n")
        sys.modules.pop("helpers", None)
        checksum, scope = checksum_of(f"{program}\nfrom minddata.transforms import Compose\nops = [Compose([f])]")
        scope["f"](0)
        assert code_checksum(scope["ops"]) == checksum
        found.append(checksum)
    del sys.modules["helpers"]
    assert found[0] == found[1] != found[2]


class Annotated(md.Transform, register=False):
    amount: int

    def compute(self, x):
        return x[:2, :2] + self.amount


class Counting:
    def __init__(self, amount):
        self.amount, self.calls = amount, 0

    def __call__(self, x):
        self.calls += 1
        return x[:2, :2] + self.amount


def test_a_job_that_replaces_another_hashes_the_code_before_running_it(tmp_path):
    for out, amount in ("fresh", 2), ("replaced", 1), ("replaced", 2):
        md.preprocess(PHOTOS, tmp_path / out, [Counting(amount)], overwrite=True)
    fresh, replaced = (json.loads((tmp_path / out / "manifest.json").read_text()) for out in ("fresh", "replaced"))
    assert replaced["code"] == fresh["code"]
