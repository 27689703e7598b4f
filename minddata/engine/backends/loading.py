"""Loading the compiled kernels, checking them against the installed libraries, and deciding whether that pays."""

import functools
import os

import cv2
import numpy as np

from minddata.core.ops import NO_DRAWS, apply_all
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.engine.backends.compiled import Compiled
from minddata.engine.plan.canvas import Canvas
from minddata.engine.plan.planner import Planner
from minddata.kernels.compiler import cache
from minddata.transforms import Decode, Inter, Resize
from minddata.transforms.control.draft import reduced

SECONDS_TO_COMPILE = 30.0
SECONDS_TO_LOAD = 1.0
SHARE_SAVED = 0.5
"""Of the time that the plain ops take. A cautious figure: the kernels usually save more."""

TRIAL_SIZE = 24, 72
# Builds of OpenCV have routines of their own for whole factors, and for each range of scales.
TRIAL_RESULTS = (17, 49), (11, 29), (5, 3), (37, 101), (24, 50), (12, 36), (8, 24), (6, 18), (48, 144), (96, 288)
TRIAL_RESIZES = {
    "OpenCV BILINEAR": functools.partial(Resize, interpolation=Inter.BILINEAR),
    "Pillow BILINEAR": functools.partial(Resize, interpolation=Inter.BILINEAR, antialias=True),
    "Pillow BICUBIC": functools.partial(Resize, interpolation=Inter.BICUBIC, antialias=True),
    "Pillow LANCZOS": functools.partial(Resize, interpolation=Inter.ANTIALIAS),
}


@functools.cache
def kernels() -> Compiled:
    """Import Numba, and compile or load every kernel. One that disagrees with the installed library stays off."""
    from minddata.kernels import execute, fetch
    from minddata.kernels.compiler import jit
    from minddata.kernels.jpeg import entry

    for kernel in execute.execute, fetch.fetch, entry.probe, entry.check:
        kernel.load()
    cache.mark_complete(jit.cache_folder())
    noise = [np.random.default_rng(0).integers(0, 256, (*TRIAL_SIZE, channels), np.uint8) for channels in (1, 2, 3, 4)]
    files, backend = _trial_jpegs(), Compiled()
    backend.resize_methods = frozenset(
        method
        for method, resize in TRIAL_RESIZES.items()
        if all(_agrees(resize(size), image) for image in noise for size in TRIAL_RESULTS)
    )
    backend.reductions = frozenset(
        factor for factor in Compiled.reductions if all(_agrees(reduced(Decode(), factor), file) for file in files)
    )
    return backend


def are_loaded() -> bool:
    return kernels.cache_info().currsize > 0


def as_they_will_be() -> Compiled:
    """For `explain`, which loads nothing."""
    return kernels() if are_loaded() else Compiled()


def pay_off(plain_seconds: float) -> bool:
    """The one rule of `auto`: whether the kernels save more of this much plain work than they take to get ready."""
    saved = plain_seconds * SHARE_SAVED
    return saved > SECONDS_TO_COMPILE or (saved > SECONDS_TO_LOAD and _are_compiled())


def _are_compiled() -> bool:
    """Whether every kernel is on disk, for this processor."""
    if not os.path.exists(cache.directory()):
        return False
    from minddata.kernels.compiler import jit  # Imports Numba, which alone knows the processor that it compiles for.

    return cache.is_complete(jit.cache_folder())


def _agrees(op: Transform, given: Array) -> bool:
    """Libraries round differently from build to build, and OpenCV may hold another libjpeg."""
    planner = Planner((given,), backend := Compiled())
    planner.take(op, NO_DRAWS)
    if not isinstance(canvas := planner.values[0], Canvas):
        return False
    declined = backend.paint([(canvas, ours := backend.empty(canvas), None)])
    return not declined and ours.tobytes() == apply_all([op], (given,))[0].tobytes()


def _trial_jpegs() -> list[Array]:
    noise = np.random.default_rng(0).integers(0, 256, (35, 37, 3), np.uint8)
    return [
        cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, sampling])[1]
        for image, sampling in (
            (noise[..., 0], cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
            (noise, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
            (noise, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_422),
            (noise, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_420),
            (noise[1:, 1:], cv2.IMWRITE_JPEG_SAMPLING_FACTOR_420),
        )
    ]
