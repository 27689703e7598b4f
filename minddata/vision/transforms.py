"""MindSpore's longer path to the image ops."""

from minddata.transforms import *  # noqa: F403
