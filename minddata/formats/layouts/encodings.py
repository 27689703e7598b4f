"""How one image becomes a file's bytes, wherever a format then puts those."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from minddata import codecs
from minddata.core.errors import DataError
from minddata.core.types import Array
from minddata.formats.layouts.npy import from_npy, to_npy

EncodingName = Literal["npy", "jpg", "png", "webp"]
DEFAULT_QUALITY = 95
PNG_COMPRESSION = 3

ByteChunks = Sequence[Any]
"""Buffers that are written one after another."""


class Encoding(NamedTuple):
    endings: tuple[str, ...]
    """The file extensions, with the usual one first."""
    compress: Callable[[Array, int], Array] | None = None
    """From pixels and a quality to a picture's file. None for `.npy`."""
    is_lossy: bool = False

    @property
    def is_picture(self) -> bool:
        return self.compress is not None

    def encode(self, row: Array, quality: int | None = None) -> ByteChunks:
        if self.compress is None:
            return to_npy(row)
        if row.dtype.kind == "f" or getattr(row, "layout", None) == "CHW":
            raise DataError(
                f"a {self.endings[0]} file holds uint8 pixels with channels last, but the result is {row.dtype} "
                f"{row.shape}. Leave out the ops that normalize or transpose, or use the files format."
            )
        return (self.compress(np.asarray(row), quality or DEFAULT_QUALITY),)

    def decode(self, data: Array) -> Array:
        return codecs.decode(data, mode="unchanged") if self.is_picture else from_npy(data)


ENCODINGS: dict[str, Encoding] = {
    "npy": Encoding((".npy",)),
    "jpg": Encoding((".jpg", ".jpeg"), codecs.encode_jpeg, is_lossy=True),
    "png": Encoding((".png",), lambda pixels, _: codecs.encode_png(pixels, PNG_COMPRESSION)),
    "webp": Encoding((".webp",), codecs.encode_webp, is_lossy=True),
}
PICTURES = "jpg", "png", "webp"
