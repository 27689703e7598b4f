"""A TIFF's pages, as tifffile reads them. Importing tifffile takes 70 ms, so that waits for the first TIFF."""

import contextlib
import io
import itertools
import logging
import struct
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

import numpy as np

from minddata.codecs.header import truncated
from minddata.codecs.libraries import library_errors
from minddata.core.errors import BadFileError
from minddata.core.types import Array

Page = Any
"""A `tifffile.TiffPage`. In a damaged file its fields may have any type, so use it only within `opened`."""

MAX_DIRECTORY_BYTES = 32 << 20
_LAYOUT_TAGS = frozenset((256, 257, 258, 259, 262, 266, 273, 277, 278, 279, 284, 317, 322, 323, 324, 325, 338, 339))
"""The tags that say how pixels are stored. If one of them were lost, the bytes would decode to wrong pixels."""
_THUMBNAIL_OR_MASK = 0b101

# tifffile logs a file's faults, which our errors already report. Mute it only while we read, not for the program.
_is_reading = ContextVar("is_reading", default=False)
logging.getLogger("tifffile").addFilter(lambda _: not _is_reading.get())


class _Directories(io.RawIOBase):
    """A file object over `data` that limits the bytes read, because thousands of tags may claim the same megabytes."""

    def __init__(self, data: Array) -> None:
        self._data, self._position, self._left = data, 0, MAX_DIRECTORY_BYTES

    def seek(self, offset: int, whence: int = 0, /) -> int:
        self._position = offset + (0, self._position, len(self._data))[whence]
        return self._position

    def read(self, size: int = -1, /) -> bytes:
        start, self._position, self._left = self._position, self._position + size, self._left - size
        if self._position > len(self._data):
            raise truncated("tiff")
        if self._left < 0:
            raise BadFileError(f"too large: the TIFF's tags take more than {MAX_DIRECTORY_BYTES:,} bytes")
        return self._data[start : self._position].tobytes()


@contextlib.contextmanager
def opened(data: Array) -> Iterator[Iterator[Page]]:
    """All directories, each read when it is asked for. Any failure in the block counts as damage."""
    import tifffile

    token = _is_reading.set(True)
    try:
        # For these microscopes' files, tifffile would read every page at once.
        flags: dict[str, Any] = {"is_lsm": False, "is_ndpi": False, "is_scanimage": False}
        with library_errors(), tifffile.TiffFile(_Directories(data), **flags) as file:  # type: ignore[arg-type]
            yield _pages(file, data)
    finally:
        _is_reading.reset(token)


def _pages(file: Any, data: Array) -> Iterator[Page]:
    """Walk the directories. tifffile's own list ends early in a cut file, drops cut-off tags, and follows cycles."""
    import tifffile

    form, seen = file.tiff, {0}
    link = form.offsetsize
    while (offset := _number_at(file, link, form.offsetformat)) not in seen:
        count = _number_at(file, offset, form.tagnoformat)
        file.filehandle.seek(offset)
        page = tifffile.TiffPage(file, len(seen) - 1) if len(seen) > 1 else file.pages.first
        codes = np.ndarray(count, f"{form.byteorder}u2", data, offset + form.tagnosize, (form.tagsize,))
        if any(code not in page.tags for code in _LAYOUT_TAGS.intersection(codes.tolist())):
            raise truncated("tiff")
        yield page
        seen.add(offset)
        link = offset + form.tagnosize + count * form.tagsize


def _number_at(file: Any, place: int, format: str) -> int:
    file.filehandle.seek(place)
    return int(struct.unpack(format, file.filehandle.read(struct.calcsize(format)))[0])


def numbers(page: Page, tag: str) -> Any:
    """A tag's values, which are none if the page lacks it."""
    value = page.tags.valueof(tag, ())
    return (value,) if isinstance(value, int) else value if isinstance(value, tuple | bytes | np.ndarray) else ()


def first(page: Page, tag: str, default: int = 1) -> int:
    return int(values[0]) if len(values := numbers(page, tag)) else default


def later_pages(data: Array, most: int | None = None) -> list[int]:
    """Where the pages after the first have their directories. Thumbnails, overviews and masks are no pages."""
    with opened(data) as pages:
        next(pages)
        offsets = (page.offset for page in pages if not first(page, "NewSubfileType", 0) & _THUMBNAIL_OR_MASK)
        return list(itertools.islice(offsets, most))


def start_at(content: bytearray, directory: int) -> None:
    """Make the page with this directory the file's first, which is the one that every reader takes."""
    offset = struct.Struct(("<" if content.startswith(b"II") else ">") + ("Q" if b"+" in content[:4] else "I"))
    offset.pack_into(content, offset.size, directory)
