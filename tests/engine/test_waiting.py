import pytest

from minddata.engine.workers import waiting


@pytest.mark.parametrize(
    ("seconds", "queued", "rows", "expected"),
    [
        ([0.05] * 5, 0, 10, False),
        ([0.1] * 5, 0, 10, True),
        ([0.1] * 5, 0, 1000, False),  # The rows are too quick for processes.
        ([0.05] * 4 + [9], 0, 10, False),
        ([0.1] * 5, 0.24, 10, False),
        ([0.1] * 5, 0.1, 10, True),
    ],
)
def test_only_waiting_for_the_lock_counts(monkeypatch, seconds, queued, rows, expected):
    judge, totals = waiting.Waiting(), iter([queued, 2 * queued])
    monkeypatch.setattr(waiting, "seconds_in_queue", lambda _: next(totals))
    for _ in range(2):
        for each in seconds:
            judge.note(each, 0.05, rows)
        assert judge.is_held_back() == expected
