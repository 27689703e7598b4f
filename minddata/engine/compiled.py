"""Loading the compiled kernels, and deciding whether that pays."""

import contextlib
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from minddata.core.types import Array
from minddata.kernels import cache

SECONDS_TO_COMPILE = 30.0
SECONDS_TO_LOAD = 1.0
SHARE_SAVED = 0.5
"""Of the time that the plain ops take. A cautious figure: the kernels usually save more."""


class Kernels(NamedTuple):
    open_jpeg: Callable[[Array], Any]
    source_span: Callable[..., tuple[int, int]]
    resize_window: Callable[..., Array]
    resize_methods: dict[str, int]
    paint: Callable[..., None]


@functools.cache
def kernels() -> Kernels:
    """Import Numba, and compile or load every kernel. A kernel that disagrees with the installed OpenCV stays off."""
    from minddata.codecs import jpeg_window
    from minddata.kernels import paint, resize

    jpeg_window.warm_up()
    paint.warm_up()
    methods = {"BILINEAR": resize.PILLOW_BILINEAR, "BICUBIC": resize.PILLOW_BICUBIC, "LANCZOS": resize.PILLOW_LANCZOS}
    if resize.matches_opencv():
        methods["OPENCV_LINEAR"] = resize.LINEAR
    with contextlib.suppress(OSError):
        _marker().touch()
    return Kernels(jpeg_window.open_jpeg, resize.source_span, resize.resize_window, methods, paint.paint)


def are_loaded() -> bool:
    return kernels.cache_info().currsize > 0


def pay_off(plain_seconds: float) -> bool:
    """The one rule of `auto`: whether the kernels save more of this much plain work than they take to get ready."""
    saved = plain_seconds * SHARE_SAVED
    return saved > SECONDS_TO_COMPILE or (saved > SECONDS_TO_LOAD and _marker().exists())


def _marker() -> Path:
    """It exists once every kernel is compiled and kept on disk."""
    return cache.directory() / "complete"
