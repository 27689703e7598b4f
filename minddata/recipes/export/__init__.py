"""A recipe as an ONNX graph. Importing this needs the `onnx` extra.

No op has code of its own here. `tracing` runs an op's own choice and stage on sizes that are `numbers` in the `graph`,
and `lowering` turns each stage into operators. `joining` puts the result in front of a model.
"""

from minddata.recipes.export.joining import in_front_of, serialized
from minddata.recipes.export.lowering import lowered

__all__ = ["in_front_of", "lowered", "serialized"]
