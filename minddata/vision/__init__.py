"""The image ops, their enums and the file helpers, under MindSpore's `dataset.vision` names.

This package holds whatever `minddata.transforms` exports, so that one import serves a whole pipeline.
"""

from typing import TYPE_CHECKING

from minddata.core import absent as _absent
from minddata.transforms import *  # noqa: F403
from minddata.transforms import __all__ as _op_names
from minddata.vision import transforms as transforms
from minddata.vision.utils import *  # noqa: F403
from minddata.vision.utils import __all__ as _helper_names

if TYPE_CHECKING:
    from minddata.vision import c_transforms as c_transforms
    from minddata.vision import py_transforms as py_transforms
else:  # Hidden from type checkers, which follow the star imports and would let `__getattr__` excuse any typo.
    __all__ = sorted({*_op_names, *_helper_names})

    def __getattr__(name):
        return _absent.legacy_module(__name__, name)
