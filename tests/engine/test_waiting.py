import pytest

from minddata.engine.workers import waiting

CASES = {
    "no waiting": ([0.05] * 5, {}, 0),
    "less waiting than processes cost": ([0.055] * 5, {}, 0),
    "every run waits": ([0.1] * 5, {}, 0.5),
    "a few runs do all the waiting": ([0.05, 0.05, 0.05, 0.1, 0.1], {}, 2 / 7),
    "rows too quick for processes": ([0.1] * 5, {"rows": 1000}, 0),
    "one stall": ([0.05] * 4 + [9], {}, 0),
    "waiting for a core": ([0.1] * 5, {"queued": 0.24}, 0),
    "waiting for a core and for the lock": ([0.1] * 5, {"queued": 0.1}, 0.3),
    "a little waiting": ([0.065] * 5, {}, 3 / 13),
    "a little waiting for the disk": ([0.065] * 5, {"read": 5_000_000}, 0),
    "more waiting than a disk explains": ([0.1] * 5, {"read": 5_000_000}, 0.3),
}


@pytest.mark.parametrize(("seconds", "given", "expected"), CASES.values(), ids=CASES)
def test_only_waiting_for_the_lock_counts(monkeypatch, seconds, given, expected):
    judge = waiting.Waiting()
    for turn in 1, 2:
        monkeypatch.setattr(waiting, "seconds_in_queue", lambda _, turn=turn: turn * given.get("queued", 0))
        monkeypatch.setattr(waiting, "bytes_from_disk", lambda turn=turn: turn * given.get("read", 0))
        for each in seconds:
            judge.note(each, 0.05, given.get("rows", 10))
        assert judge.share_lost() == pytest.approx(expected)
