"""MindSpore's longer path to the ops."""

from minddata.transforms import *  # noqa: F403
