"""The errors that data, rather than a wrong argument, can cause."""

from minddata.core.types import Values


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


def as_data_error(error: Exception, op: str, inputs: Values = ()) -> DataError:
    """Say in plain words what went wrong in an op. Raise the result `from error`."""
    if type(error).__module__ == "cv2":
        given = " and ".join(f"{x.dtype.name} {x.shape}" for x in inputs)
        return DataError(f"cannot work on {given or 'this input'}", op=op)
    if isinstance(error, MemoryError):
        return DataError("the result is too large for the memory that is free", op=op)
    return DataError(str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}", op=op)
