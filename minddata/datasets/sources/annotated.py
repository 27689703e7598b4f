"""Keeping a photo's pixels in the frame that its annotations were drawn in.

Some tools annotate the pixels as stored, and others the photo turned upright by its orientation tag. In the first case
the tag is taken out of the bytes, so that whatever decodes them later leaves the pixels as they are.
"""

import re
import warnings
from typing import Any

import numpy as np

from minddata import codecs
from minddata.codecs.orientation import upright_size
from minddata.core.arguments import boolean, checked, optional
from minddata.core.errors import DataError
from minddata.core.types import Array
from minddata.datasets.sources.base import read_file

Size = tuple[int, int]

EXIF_SEGMENT = re.compile(rb"(?<=\xff\xe1..)Exif(?=\0)", re.DOTALL)


class AnnotatedPhotos:
    """`apply_orientation` says whether the annotations are of upright photos. With None, their sizes tell."""

    def __init__(self, decrypt: Any, apply_orientation: bool | None) -> None:
        self._decrypt = decrypt
        self._upright = checked("apply_orientation", apply_orientation, optional(boolean))
        self._has_warned = False

    def read(self, path: str, annotated_size: Size | None) -> Array:
        data = read_file(path, self._decrypt)
        header = _header(data)
        if header is None or header.orientation == 1 or self._is_upright(path, header, annotated_size):
            return data
        return _untagged(path, data)

    def read_with_mask(self, path: str, mask_path: str) -> tuple[Array, Array]:
        data, mask = read_file(path, self._decrypt), read_file(mask_path, self._decrypt)
        header = _header(data)
        mask_header = header and _header(mask)
        if not (header and mask_header) or header.orientation == 1 or mask_header.orientation != 1:
            return data, mask  # A mask with a tag of its own is turned upright along with its photo.
        is_upright = self._is_upright(path, header, (mask_header.height, mask_header.width))
        return data if is_upright else _untagged(path, data), mask

    def _is_upright(self, path: str, header: codecs.Header, annotated_size: Size | None) -> bool:
        if self._upright is not None:
            return bool(self._upright)
        stored = header.height, header.width
        upright = upright_size(*stored, header.orientation)
        if upright != stored and annotated_size in (upright, stored):
            return annotated_size == upright
        if not self._has_warned:
            self._has_warned = True
            warnings.warn(
                f"{path} has an orientation tag, and its size does not tell whether it was annotated upright or as "
                "stored. Taking such photos as stored. To choose, pass apply_orientation=True or False.",
                stacklevel=1,
            )
        return False


def _header(data: Array) -> codecs.Header | None:
    try:
        return codecs.probe(data)
    except DataError:
        return None  # Decoding will say what is wrong.


def _untagged(path: str, data: Array) -> Array:
    hidden = np.frombuffer(EXIF_SEGMENT.sub(b"None", data.tobytes(), count=1), np.uint8)
    if (header := _header(hidden)) and header.format == "jpeg" and header.orientation == 1:
        return hidden
    try:
        return codecs.encode_png(codecs.decode(data, apply_orientation=False), 1)
    except DataError as error:
        error.file = path
        raise
