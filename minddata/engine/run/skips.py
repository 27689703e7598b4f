"""Which failures a job skips, and how it reports skipped files as they come."""

from collections.abc import Callable
from typing import Literal

from minddata.core.errors import BadFileError, DataError, is_machine_trouble
from minddata.core.misuse import is_misuse
from minddata.engine.run.failures import Failures, with_sentence

OnError = Literal["skip", "skip-all", "fail"]
""""skip" skips bad files. "skip-all" also skips sound files that the ops or the output format cannot take."""


def is_skipped(error: DataError, on_error: OnError) -> bool:
    if on_error == "fail" or is_machine_trouble(error) or is_misuse(error):
        return False
    return on_error == "skip-all" or isinstance(error, BadFileError)


def not_skipped(error: DataError) -> DataError:
    """The error with which a job stops, and the way to go on."""
    if is_machine_trouble(error):
        advice = "That is this machine's trouble, not the file's. Try again, perhaps with fewer workers"
    elif is_misuse(error):
        advice = "The ops are at fault, not the file"
    elif isinstance(error, BadFileError):
        advice = "To skip such files, use --on-error skip"
    else:
        advice = "The file itself is sound, so it is not skipped. `run` leaves it out with --on-error skip-all"
    return with_sentence(error, advice)


def raise_if_machine_trouble(path: str, error: DataError) -> None:
    if is_machine_trouble(error):
        error.file = path
        raise not_skipped(error) from error


class Skips:
    """Reports skipped files, but only once a file has worked. A mistake in the pipeline so gives just one error."""

    def __init__(self, tell: Callable[[str], object], on_error: OnError) -> None:
        self.count = 0
        self._tell, self._on_error = tell, on_error
        self._failures = Failures()
        self._held: list[str] = []

    def failed(self, path: str, error: DataError) -> None:
        """Raises if this failure is not to be skipped."""
        error.file = path
        if not is_skipped(error, self._on_error):
            raise not_skipped(error) from error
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
