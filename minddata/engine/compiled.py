"""Loading the compiled kernels, and deciding whether that pays."""

import functools
import os
from collections.abc import Callable
from typing import Any, NamedTuple

from minddata.core.random import RandomStream
from minddata.core.types import Array
from minddata.kernels import cache
from minddata.transforms import Inter, Resize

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
    """Import Numba, and compile or load every kernel. A kernel that disagrees with the installed library stays off."""
    from minddata.codecs import jpeg_window
    from minddata.kernels import jit, paint, resize

    jpeg_window.warm_up()
    paint.warm_up()
    methods = {
        name: method
        for name, method, plain in (
            ("OPENCV_LINEAR", resize.LINEAR, _plain_resize(Inter.BILINEAR, antialias=False)),
            ("BILINEAR", resize.PILLOW_BILINEAR, _plain_resize(Inter.BILINEAR, antialias=True)),
            ("BICUBIC", resize.PILLOW_BICUBIC, _plain_resize(Inter.BICUBIC, antialias=True)),
            ("LANCZOS", resize.PILLOW_LANCZOS, _plain_resize(Inter.ANTIALIAS, antialias=True)),
        )
        if resize.matches(method, plain)
    }
    cache.mark_complete(jit.cache_folder())
    return Kernels(jpeg_window.open_jpeg, resize.source_span, resize.resize_window, methods, paint.paint)


def _plain_resize(interpolation: Inter, antialias: bool) -> Callable[[Array, tuple[int, int]], Array]:
    # Not a call of the op, which would move the program's random stream.
    return lambda image, size: Resize(size, interpolation, antialias=antialias)._apply((image,), RandomStream(0))[0]


def are_loaded() -> bool:
    return kernels.cache_info().currsize > 0


def pay_off(plain_seconds: float) -> bool:
    """The one rule of `auto`: whether the kernels save more of this much plain work than they take to get ready."""
    saved = plain_seconds * SHARE_SAVED
    return saved > SECONDS_TO_COMPILE or (saved > SECONDS_TO_LOAD and _are_compiled())


def _are_compiled() -> bool:
    """Whether every kernel is on disk, for this processor."""
    if not os.path.exists(cache.directory()):
        return False
    from minddata.kernels import jit  # Imports Numba, which alone knows the processor that it compiles for.

    return cache.is_complete(jit.cache_folder())
