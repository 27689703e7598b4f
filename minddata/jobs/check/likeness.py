"""Whether two images show the same picture, judged from thumbnails.

Each pair is first aligned: Gauss-Newton steps, from coarse to fine, find how much to cut from each edge of one image
or the other until both show the same part. Then their fine detail must agree.
"""

import cv2
import numpy as np

from minddata.core.types import Array

SIDE = 32
LOOKS = np.dtype([("grey", "u1", (SIDE, SIDE)), ("tints", "i1", (3, 2))])
"""A square thumbnail, and the mean Cr and Cb of its top, middle and bottom, which a mirror leaves alone."""

ALIGNMENT_STEPS = (8, 0.6), (8, 0.75), (12, 0.75), (12, 0.8), (16, 0.8), (24, 0.8), (24, 0.8)
"""For each step of the alignment, the side of its grid and the correlation that a pair needs to go on."""
FINEST_GRID = 24
STEP_SIZE, DAMPING = 0.75, 0.1
"""Alignment steps are shortened and damped. Pixel differences understate a slope, so a whole step would overshoot."""
MAX_CUT = 0.25
"""The most that alignment cuts from one edge, as a fraction of the image."""
FLAT_LEVELS, STRONG_LEVELS = 0.25, 2
"""How far a pixel stands out from its neighbours where the image is flat, and where it has clear detail."""
MAX_MISMATCH, MAX_MISMATCH_IF_FLAT = 0.2, 0.01
"""Limits on one minus the correlation of the detail. Flat images such as digits come close even when they differ."""
MAX_GREY_TINT, MAX_TINTS_APART = 1, 16


def looks_of(rgb: Array) -> tuple[Array, Array]:
    small = cv2.cvtColor(cv2.resize(rgb, (SIDE, SIDE), interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2YCrCb)
    bands = cv2.resize(small, (1, 3), interpolation=cv2.INTER_AREA)
    return small[..., 0], bands[:, 0, 1:].astype(int) - 128


def tints_agree(one: Array, other: Array) -> Array:
    """Whether the two `tints` of each pair are close. A grey image may be a copy of any other."""
    one, other = one.astype(int), other.astype(int)
    has_grey = np.minimum(abs(one).max((1, 2)), abs(other).max((1, 2))) <= MAX_GREY_TINT
    return np.asarray(has_grey | (abs(one - other).max((1, 2)) <= MAX_TINTS_APART))


def are_alike(one: Array, other: Array) -> Array:
    """Whether the two thumbnails of each pair show the same picture."""
    result, places = np.zeros(len(one), bool), np.arange(len(one))
    one, other, cuts = one.astype(np.float32), other.astype(np.float32), np.zeros((1, 4), np.float32)
    for grid, least in ALIGNMENT_STEPS:
        step, correlation = _step(part_of(one, cuts, grid), part_of(other, -cuts, grid))
        goes_on = correlation >= least
        one, other, places = one[goes_on], other[goes_on], places[goes_on]
        cuts = (cuts + STEP_SIZE * step)[goes_on].clip(-MAX_CUT, MAX_CUT)
    one, other = _detail(part_of(one, cuts, FINEST_GRID)), _detail(part_of(other, -cuts, FINEST_GRID))
    busy_share = (abs(one + other) > 2 * FLAT_LEVELS).mean((1, 2))
    mismatch = 1 - (_saturated(one) * _saturated(other)).sum((1, 2))
    result[places] = mismatch <= np.maximum(MAX_MISMATCH * busy_share**3, MAX_MISMATCH_IF_FLAT)
    return result


def part_of(thumbnails: Array, cuts: Array, grid: int) -> Array:
    """Crop each thumbnail by its cuts (top, bottom, left, right), and resample it to `grid`. A negative cut is none."""
    top, bottom, left, right = cuts.clip(0).T
    return np.asarray(_weights(top, bottom, grid) @ thumbnails @ _weights(left, right, grid).mT)


def standardised(images: Array) -> Array:
    """Give each image a mean of 0 and a norm of 1, so that a dot product is a correlation. A flat image gives zeros."""
    centred = images - images.mean((1, 2), keepdims=True)
    return np.asarray(centred / np.sqrt(np.square(centred).sum((1, 2), keepdims=True) + 0.01))


def _weights(first: Array, last: Array, grid: int) -> Array:
    """Gaussian resampling along one axis. Its width follows the grid, so both images end up equally blurred."""
    pitch = ((1 - first - last) * (SIDE / grid))[:, None, None]
    distances = (np.arange(SIDE, dtype=np.float32) + 0.5 - SIDE * first[:, None, None]) / pitch
    distances = distances - (np.arange(grid, dtype=np.float32)[:, None] + 0.5)
    weights = np.exp(np.maximum(-1.4 * np.square(distances), -30))  # Subnormal numbers would be slow.
    return np.asarray(weights / weights.sum(2, keepdims=True))


def _step(one: Array, other: Array) -> tuple[Array, Array]:
    """The further cuts that align each pair best, and the correlation that those promise."""
    one, other, (count, grid, _) = standardised(one), standardised(other), one.shape
    down, across = np.gradient(one + other, 2 / grid, axis=(1, 2))
    along = (np.arange(grid, dtype=np.float32) + 0.5) / grid
    effects = down * (1 - along[:, None]), -down * along[:, None], across * (1 - along), -across * along
    slopes = np.stack(effects, 1).reshape(count, 4, grid * grid)
    slopes -= slopes.mean(2, keepdims=True)
    gap = (other - one).reshape(count, grid * grid, 1)
    step = np.linalg.solve(slopes @ slopes.mT + DAMPING * np.eye(4, dtype=np.float32), slopes @ gap)
    return step[..., 0], 1 - np.square(gap - slopes.mT @ step).sum((1, 2)) / 2


def _detail(images: Array) -> Array:
    """How far each pixel stands out from its neighbours."""
    around = images[:, :-2, 1:-1] + images[:, 2:, 1:-1] + images[:, 1:-1, :-2] + images[:, 1:-1, 2:]
    return np.asarray(images[:, 1:-1, 1:-1] - around / 4)


def _saturated(detail: Array) -> Array:
    """All clear detail counts about equally, so that one strong outline cannot carry a match."""
    return standardised(detail / (abs(detail) + STRONG_LEVELS))
