"""The image ops under MindSpore's longer module path, `vision.transforms`."""

from minddata.transforms import *  # noqa: F403
