"""Refusing an op that would give garbage. That is the pipeline's fault, so it is never skipped as a bad sample."""

from minddata.core.errors import DataError, as_data_error
from minddata.core.types import Values


class MisuseError(ValueError, NotImplementedError):
    """Raised by an op's checks. It is also a `NotImplementedError`, because pipelines never skip a sample for those."""


def is_misuse(error: BaseException | None) -> bool:
    return error is not None and (isinstance(error, MisuseError) or is_misuse(error.__cause__))


def op_failure(error: Exception, op: str, inputs: Values = ()) -> DataError:
    """The `DataError` to raise, `from error`, for an exception inside an op."""
    return DataError(str(error), op=op) if isinstance(error, MisuseError) else as_data_error(error, op, inputs)
