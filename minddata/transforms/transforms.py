"""The ops under MindSpore's longer module path, `transforms.transforms`."""

from minddata.transforms import *  # noqa: F403
