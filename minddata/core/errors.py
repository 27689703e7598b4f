"""The errors that data, rather than a wrong argument, can cause."""


class DataError(RuntimeError):
    """A sample that cannot be processed. It reads `file: op: cause`, as far as those are known."""

    def __init__(self, cause: str, *, file: str | None = None, op: str | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.file = file
        self.op = op

    def __str__(self) -> str:
        return ": ".join(part for part in (self.file, self.op, self.cause) if part)


class BadFileError(DataError):
    """The file itself is at fault (unreadable, damaged, no image), so no change to the pipeline would help."""
