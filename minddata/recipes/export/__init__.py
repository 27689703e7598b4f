"""A recipe as an ONNX graph. Importing this needs the `onnx` extra.

No op has export code of its own. `tracing` runs the op's own choice and stage on symbolic sizes (`numbers`), and
`lowering` turns each stage into operators of the `graph`. `joining` puts the result in front of a model.
"""

from minddata.recipes.export.joining import in_front_of, serialized
from minddata.recipes.export.lowering import lowered

__all__ = ["in_front_of", "lowered", "serialized"]
