"""Type names shared by the whole package."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Values = tuple[Array, ...]
"""What flows from one op to the next."""
