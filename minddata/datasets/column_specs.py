"""The specs of the columns that many sources have."""

from minddata.core.spec import TensorSpec

FILE_BYTES = TensorSpec("uint8", (None,))
LABEL = TensorSpec("int32", ())
TEXT = TensorSpec("str", ())
