"""Telling bad samples, which may be skipped, from a mistake in the pipeline, which may not."""

from minddata.core.errors import BadFileError, DataError, drop_tracebacks

MAX_FAILED_OPS = 100
MAX_BAD_FILES = 10_000


class Failures:
    """Watches samples in order. Until one has succeeded, a failure may be the pipeline's own fault."""

    def __init__(self, *, proven: bool = False) -> None:
        self.proven = proven
        self._first: DataError | None = None
        self._failed_ops = self._bad_files = self._likely_bugs = 0

    def succeed(self) -> None:
        if self._first:
            drop_tracebacks(self._first)
        self.proven, self._likely_bugs, self._first = True, 0, None

    def add(self, error: DataError) -> None:
        """Raises if this failure is not to be skipped."""
        self._judge(error)
        if error is not self._first:
            drop_tracebacks(error)

    def _judge(self, error: DataError) -> None:
        if isinstance(error.__cause__, NameError | ImportError | NotImplementedError):
            raise error
        # These errors come from a bug far more often than from data. Many in a row suggest a bug in one branch.
        self._likely_bugs += isinstance(error.__cause__, AttributeError | TypeError)
        if self.proven:
            if self._likely_bugs >= MAX_FAILED_OPS:
                raise _not_skipped(error, f"{self._likely_bugs} samples in a row") from error
            return
        if isinstance(error, BadFileError):
            self._bad_files += 1
        else:
            self._failed_ops += 1
        if self._first is None or (self._failed_ops == 1 and not isinstance(error, BadFileError)):
            self._first = error
        if self._failed_ops >= MAX_FAILED_OPS or self._bad_files >= MAX_BAD_FILES:
            self.end()

    def end(self) -> None:
        """Raises if there were failures and nothing else."""
        if (first := self._first) and not self.proven:
            raise _not_skipped(first, f"all {self._failed_ops + self._bad_files:,} sample(s) tried") from first


def _not_skipped(error: DataError, which: str) -> DataError:
    return with_sentence(error, f"Not skipped, because {which} have failed")


def with_sentence(error: DataError, sentence: str) -> DataError:
    """A new error for the same file and op, with one more sentence after the cause."""
    return DataError(f"{error.cause.removesuffix('.')}. {sentence}.", file=error.file, op=error.op)
