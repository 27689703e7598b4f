"""Whether an image is blank, grey or blurry, at about the size at which a model sees it."""

import cv2
import numpy as np

from minddata.core.types import Array

JUDGED_SIDE = 160
"""A larger image is shrunk until its shorter side has this length."""
MAX_BLANK_LEVELS = 6
"""An image is blank if no channel's darkest and brightest values are further apart than this."""
MIN_SHARPNESS = 0.5
ROUNDING_LEVELS = 2
"""Rounding alone bends a smooth slope by this much."""


def shrunk(rgb: Array) -> Array:
    factor = JUDGED_SIDE / min(rgb.shape[:2])
    return cv2.resize(rgb, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA) if factor < 1 else rgb


def is_blank(rgb: Array) -> bool:
    return all(np.ptp(channel) <= MAX_BLANK_LEVELS for channel in cv2.split(rgb))


def is_grey(rgb: Array) -> bool:
    red, green, blue = cv2.split(rgb)
    return np.array_equal(red, green) and np.array_equal(green, blue)


def sharpness(rgb: Array) -> float:
    """The sharpest bend in brightness over the steepest slope: 1 for a hard edge, and less the wider that edge is.

    Only the sharpest part counts, so a subject before a soft background is sharp. Contrast does not matter.
    """
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.int16)
    slopes = [np.diff(grey, axis=axis) for axis in (0, 1)]
    bend = max(abs(np.diff(slope, axis=axis)).max(initial=0) for axis, slope in enumerate(slopes))
    return float((bend - ROUNDING_LEVELS) / max(abs(slope).max(initial=1) for slope in slopes))
