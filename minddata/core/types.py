"""Type names shared by the whole package."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
