import pytest

from minddata.engine.workers import waiting

CASES = {
    "no waiting": ([0.05] * 5, {}, False),
    "every run waits": ([0.1] * 5, {}, True),
    "a few runs do all the waiting": ([0.05, 0.05, 0.05, 0.1, 0.1], {}, True),
    "rows too quick for processes": ([0.1] * 5, {"rows": 1000}, False),
    "one stall": ([0.05] * 4 + [9], {}, False),
    "waiting for a core": ([0.1] * 5, {"queued": 0.24}, False),
    "waiting for a core and for the lock": ([0.1] * 5, {"queued": 0.1}, True),
    "a little waiting": ([0.065] * 5, {}, True),
    "a little waiting for the disk": ([0.065] * 5, {"read": 5_000_000}, False),
    "more waiting than a disk explains": ([0.1] * 5, {"read": 5_000_000}, True),
}


@pytest.mark.parametrize(("seconds", "given", "expected"), CASES.values(), ids=CASES)
def test_only_waiting_for_the_lock_counts(monkeypatch, seconds, given, expected):
    judge = waiting.Waiting()
    for turn in 1, 2:
        monkeypatch.setattr(waiting, "seconds_in_queue", lambda _, turn=turn: turn * given.get("queued", 0))
        monkeypatch.setattr(waiting, "bytes_from_disk", lambda turn=turn: turn * given.get("read", 0))
        for each in seconds:
            judge.note(each, 0.05, given.get("rows", 10))
        assert judge.is_held_back() == expected
