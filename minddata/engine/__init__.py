"""Running ops: what to fuse, the worker threads, and where the time goes.

MindSpore's scripts also reach the public names through this package, as in `engine.ImageFolderDataset`.
"""

import sys
from typing import TYPE_CHECKING

from minddata.core.absent import no_attribute

if not TYPE_CHECKING:

    def __getattr__(name):
        package = sys.modules["minddata"]
        if name in vars(package).get("__all__", ()):
            return getattr(package, name)
        return no_attribute(__name__, name)
