"""Settings for the whole process."""

from typing import TYPE_CHECKING

from minddata.core.absent import no_attribute
from minddata.core.config import *  # noqa: F403
from minddata.core.config import __all__ as __all__

__path__: list[str] = []  # As a package, it can say why `from minddata.config import X` fails.

if not TYPE_CHECKING:

    def __getattr__(name):
        no_attribute(__name__, name)
