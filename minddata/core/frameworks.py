"""Questions to MindSpore, PyTorch and torchvision, if the program has imported them. This module never does."""

import sys
from typing import Any

import numpy as np


def mindspore_seed() -> int | None:
    """What `mindspore.set_seed` was given. Most of MindSpore's scripts seed their datasets by that alone."""
    get_seed = getattr(sys.modules.get("mindspore"), "get_seed", None)
    return get_seed() if get_seed else None


def torch_worker_seed() -> int | None:
    """PyTorch gives each of a DataLoader's workers a seed for each epoch, which follows `torch.manual_seed`."""
    data = sys.modules.get("torch.utils.data")
    worker = data and data.get_worker_info()
    return worker.seed if worker else None


def op_that_skips_arrays(function: Any) -> Any:
    """The torchvision v2 op, if any, that would get this callable's input first and return a NumPy array unchanged."""
    v2 = sys.modules.get("torchvision.transforms.v2")
    kind = type(function)
    if not v2 or not (kind.__module__.startswith("torchvision.") or isinstance(function, v2.Transform)):
        return None
    if inner := getattr(function, "transforms", None):
        may_come_first = inner if kind.__name__ in ("RandomChoice", "RandomOrder") else inner[:1]
        return next(filter(None, map(op_that_skips_arrays, may_come_first)), None)
    if not isinstance(function, v2.Transform) or isinstance(function, v2.Identity):
        return None
    takes_arrays = any(
        isinstance(taken, type) and issubclass(np.ndarray, taken) for taken in function._transformed_types
    )
    has_users_forward = not kind.forward.__module__.startswith("torchvision.")
    return None if takes_arrays or has_users_forward else function
