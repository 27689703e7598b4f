"""A compiled kernel as plain data: what `jit.py` makes, the cache stores and `native.py` loads."""

from typing import NamedTuple


class Parameter(NamedTuple):
    """The array that a kernel expects in one position."""

    dtype: str
    dimensions: int
    is_written: bool


class Code(NamedTuple):
    machine_code: bytes
    parameters: list[Parameter | None]
    """None stands for an integer parameter."""
    features: frozenset[str]
    """The features of the processor that the code was compiled for, such as "avx2"."""
