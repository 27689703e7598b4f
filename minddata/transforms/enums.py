"""The enums that ops take. Each argument also takes a member's name as a string."""

from enum import IntEnum, StrEnum


class Inter(IntEnum):
    """How pixels are interpolated. ANTIALIAS is Pillow's Lanczos filter, and PILCUBIC its bicubic one."""

    NEAREST = 0
    ANTIALIAS = 1
    BILINEAR = 2
    LINEAR = 2
    BICUBIC = 3
    CUBIC = 3
    AREA = 4
    PILCUBIC = 5


class Border(StrEnum):
    """How padding is filled: as by the `numpy.pad` mode of the same name."""

    CONSTANT = "constant"
    EDGE = "edge"
    REFLECT = "reflect"
    SYMMETRIC = "symmetric"
