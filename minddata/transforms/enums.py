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


class SliceMode(IntEnum):
    """What happens when an image does not divide into equal patches."""

    PAD = 0
    DROP = 1


class ImageBatchFormat(IntEnum):
    """The order of a batch's axes."""

    NHWC = 0
    NCHW = 1


class Relational(IntEnum):
    """A comparison: ==, !=, >, >=, < or <=."""

    EQ = 0
    NE = 1
    GT = 2
    GE = 3
    LT = 4
    LE = 5


class AutoAugmentPolicy(StrEnum):
    """The data set that a table of `AutoAugment` was learned on."""

    IMAGENET = "imagenet"
    CIFAR10 = "cifar10"
    SVHN = "svhn"


class ImageReadMode(IntEnum):
    """The channels that `read_image` gives: those of the file, one, or RGB."""

    UNCHANGED = 0
    GRAYSCALE = 1
    COLOR = 2


class ConvertMode(IntEnum):
    """A change of channels. Names and numbers are those of `cv2.cvtColor`."""

    COLOR_BGR2BGRA = 0
    COLOR_RGB2RGBA = 0
    COLOR_BGRA2BGR = 1
    COLOR_RGBA2RGB = 1
    COLOR_BGR2RGBA = 2
    COLOR_RGB2BGRA = 2
    COLOR_RGBA2BGR = 3
    COLOR_BGRA2RGB = 3
    COLOR_BGR2RGB = 4
    COLOR_RGB2BGR = 4
    COLOR_BGRA2RGBA = 5
    COLOR_RGBA2BGRA = 5
    COLOR_BGR2GRAY = 6
    COLOR_RGB2GRAY = 7
    COLOR_GRAY2BGR = 8
    COLOR_GRAY2RGB = 8
    COLOR_GRAY2BGRA = 9
    COLOR_GRAY2RGBA = 9
    COLOR_BGRA2GRAY = 10
    COLOR_RGBA2GRAY = 11
