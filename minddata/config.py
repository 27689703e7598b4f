"""Settings for the whole process."""

from minddata.core.config import *  # noqa: F403
from minddata.core.config import __all__ as __all__
