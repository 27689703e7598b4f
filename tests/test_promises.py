"""What was released stays: public signatures, and the files that users have stored."""

import json
from pathlib import Path

import numpy as np

import minddata as md
from minddata import vision
from tests import snapshots

STORED = Path(__file__).parent / "stored"


def test_the_public_api_is_the_pinned_one():
    pinned, now = (set(text.splitlines()) for text in (snapshots.PUBLIC_API.read_text("utf-8"), snapshots.public_api()))
    assert sorted(pinned - now) == [], "these are promises, and must keep working"
    assert sorted(now - pinned) == [], "to promise these too, run python -m tests.snapshots"


def test_the_op_reference_is_current():
    assert snapshots.OP_REFERENCE.read_text("utf-8") == snapshots.op_reference(), "run python -m tests.snapshots"
