"""Telling of skipped files as they come."""

from collections.abc import Callable

from minddata.core.errors import DataError
from minddata.engine.failures import Failures


class Skips:
    """Says nothing until a file has worked: a mistake in the pipeline is then one error, not one for each file."""

    def __init__(self, tell: Callable[[str], object]) -> None:
        self.count = 0
        self._tell = tell
        self._failures = Failures()
        self._held: list[str] = []

    def failed(self, path: str, error: DataError) -> None:
        """Raises if this failure is not to be skipped."""
        error.file = path
        self._failures.add(error)
        self._held.append(str(error))
        self.count += 1
        if self._failures.proven:
            self._tell(self._held.pop())

    def worked(self) -> None:
        self._failures.succeed()
        for message in self._held:
            self._tell(message)
        self._held.clear()

    def end(self) -> None:
        """Raises if no file has worked."""
        self._failures.end()
