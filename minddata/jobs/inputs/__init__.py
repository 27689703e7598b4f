"""What `run`, `check`, `stats` and `preview` read."""

from minddata.jobs.inputs.base import Inputs
from minddata.jobs.inputs.opening import list_inputs

__all__ = ["Inputs", "list_inputs"]
