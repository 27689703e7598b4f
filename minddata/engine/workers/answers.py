"""What users' code has said about a pass, such as a sampler's order. Only the parent asks, and tells the workers."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

from minddata.core.forks import Lock
from minddata.engine.workers.wire import Parcel

ANSWERS_KEPT = 16
"""An endless `repeat` asks once a round, and only the latest rounds are still being loaded."""


class Answers:
    def __init__(self) -> None:
        self._answers: dict[Hashable, Any] = {}
        self._parcels: dict[Hashable, Parcel] = {}
        self._lock = Lock()

    def to(self, question: Hashable, ask: Callable[[], Any] | None) -> Any:
        """Call `ask`, and keep its answer.

        A worker passes None to get the parent's answer, or a KeyError if it has none.
        """
        if ask is None:
            return self._answers[question]
        self.accept([(question, answer := ask())])
        return answer

    def accept(self, answers: Iterable[tuple[Hashable, Any]]) -> None:
        with self._lock:
            self._answers.update(answers)
            for question in list(self._answers)[:-ANSWERS_KEPT]:
                del self._answers[question]
                self._parcels.pop(question, None)

    def parcels(self) -> list[Parcel]:
        """The answers as parcels. In a worker they arrive as the (question, answer) pairs that `accept` takes."""
        with self._lock:
            for question in self._answers.keys() - self._parcels.keys():
                self._parcels[question] = Parcel((question, self._answers[question]))
            return [self._parcels[question] for question in self._answers]
