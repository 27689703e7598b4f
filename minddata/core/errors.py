"""The errors that data, rather than a wrong argument, can cause."""

import errno

from minddata.core.names import without_secrets
from minddata.core.types import Values

# These error numbers are about one file, and would recur on a retry. Any other number is about the machine.
_ABOUT_THE_FILE = (
    errno.ENOENT,
    errno.EACCES,
    errno.EPERM,
    errno.EISDIR,
    errno.ENOTDIR,
    errno.ELOOP,
    errno.ENAMETOOLONG,
    errno.ENXIO,
    errno.EINVAL,
)


class DataError(RuntimeError):
    """A sample that cannot be processed. It reads `file: op: cause`, as far as those are known."""

    def __init__(self, cause: str, *, file: str | None = None, op: str | None = None) -> None:
        super().__init__(without_secrets(cause))
        self.cause = self.args[0]
        self.file = file
        self.op = op

    @property
    def file(self) -> str | None:
        return self._file

    @file.setter
    def file(self, path: str | None) -> None:
        self._file = path and without_secrets(path)

    def __str__(self) -> str:
        return ": ".join(part for part in (self.file, self.op, self.cause) if part)


class BadFileError(DataError):
    """The file itself is at fault (unreadable, damaged, no image), so no change to the pipeline would help."""


def without_file(error: DataError) -> str:
    """The error's message, for a list that names the file separately."""
    return ": ".join(filter(None, (error.op, error.cause)))


def is_out_of_memory(error: BaseException) -> bool:
    if type(error).__module__ == "cv2":  # OpenCV shares `code` among threads, so only the text is reliable.
        return "Insufficient memory" in str(error) or "bad_alloc" in str(error)
    return isinstance(error, MemoryError)


def is_machine_trouble(error: BaseException | None) -> bool:
    """Whether a lack of memory or of file handles, a disk or a network led to this error, rather than the data."""
    while error is not None:
        if is_out_of_memory(error) or isinstance(error, ConnectionError | TimeoutError):
            return True
        if isinstance(error, OSError) and error.errno not in (None, *_ABOUT_THE_FILE):
            return True
        error = error.__cause__ or error.__context__
    return False


def as_data_error(error: Exception, op: str, inputs: Values = ()) -> DataError:
    """Say in plain words what went wrong in an op. Raise the result `from error`."""
    if is_out_of_memory(error):
        return DataError("the result is too large for the memory that is free", op=op)
    if type(error).__module__ == "cv2":
        given = " and ".join(f"{x.dtype.name} {x.shape}" for x in inputs)
        return DataError(f"cannot work on {given or 'this input'}", op=op)
    return DataError(str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}", op=op)


def drop_tracebacks(error: BaseException | None) -> None:
    """Free the frames of an error that is kept but not raised. They would keep all files of its run in memory."""
    seen = set()
    while error and id(error) not in seen:
        seen.add(id(error))
        error.__traceback__, error = None, error.__cause__ or error.__context__
