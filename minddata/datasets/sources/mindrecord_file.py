"""Reading one MindRecord file.

It starts with a JSON header, and goes on in pages. Each row has its single values, as MessagePack, on one page, and
its bytes and arrays on another. The SQLite file beside it says where.
"""

import contextlib
import json
import os
import pathlib
import sqlite3
import struct
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np

from minddata.core.errors import BadFileError
from minddata.core.spec import TensorSpec
from minddata.core.types import Array, Values
from minddata.datasets.sources.base import FILE_BYTES

MAX_HEADER_BYTES = 1 << 27
NUMBER_TYPES = ("int32", "int64", "float32", "float64")
PLACES = """SELECT PAGE_ID_RAW, PAGE_OFFSET_RAW, PAGE_OFFSET_RAW_END,
PAGE_ID_BLOB, PAGE_OFFSET_BLOB, PAGE_OFFSET_BLOB_END FROM INDEXES ORDER BY ROW_ID"""
VALUES_PAGE, BLOBS_PAGE = range(2)
# MessagePack's markers, with the layout of the number that follows each.
NUMBERS = dict(zip(range(0xCA, 0xD4), "fdBHIQbhiq", strict=True))
TEXT_LENGTHS, MAP_LENGTHS = {0xD9: "B", 0xDA: "H", 0xDB: "I"}, {0xDE: "H", 0xDF: "I"}


class MindRecordFile:
    def __init__(self, path: str) -> None:
        self.path = path
        header = _header(path)
        try:
            (schema,) = header["schema"]
            self.specs = {name: _spec(field) for name, field in sorted(schema["schema"].items())}
            self.siblings = [os.path.basename(address) for address in header["shard_addresses"]]
            self._blobs: list[str] = list(schema["blob_fields"])
            self._packs_integers = float(header.get("version", 0)) >= 3
            first_page, page_size = int(header["header_size"]), int(header["page_size"])
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise ValueError(f"{path}: its header is damaged, or of an unknown version ({error!r})") from None
        places = _places(path).reshape(-1, 2, 3)
        self.count = len(places)
        self._starts = first_page + places[..., 0] * page_size + places[..., 1]
        self._sizes = places[..., 2] - places[..., 1]
        self._file_size = os.path.getsize(path)

    def read(self, index: int, columns: Sequence[str]) -> Values:
        values: dict[str, Any] = {}
        try:
            with open(self.path, "rb") as file:
                if any(name not in self._blobs for name in columns):
                    values.update(_unpacked_map(self._record(file, index, VALUES_PAGE)))
                if any(name in self._blobs for name in columns):
                    values.update(self._split(memoryview(self._record(file, index, BLOBS_PAGE))))
            return tuple(self._array(name, values[name]) for name in columns)
        except OSError as error:
            raise BadFileError(f"unreadable: {str(error.strerror).lower()}") from None
        except (ValueError, TypeError, LookupError, OverflowError, struct.error) as error:
            raise BadFileError(f"corrupt: the MindRecord file, or the .db beside it, is damaged ({error})") from None

    def _record(self, file: BinaryIO, index: int, page_kind: int) -> bytes:
        start, size = self._starts.item(index, page_kind), self._sizes.item(index, page_kind)
        if start + size > self._file_size:
            raise BadFileError("truncated: the MindRecord file ends before this row does")
        file.seek(start)
        if int.from_bytes(file.read(8), "little") != size - 8 or len(data := file.read(size - 8)) != size - 8:
            raise ValueError("they disagree on this row's length")
        return data

    def _split(self, data: memoryview) -> Iterator[tuple[str, memoryview]]:
        if len(self._blobs) == 1:
            yield self._blobs[0], data
            return
        for name in self._blobs:
            end = 8 + int.from_bytes(data[:8], "big")
            if end > len(data):
                raise ValueError(f"{name} is longer than its row")
            yield name, data[8:end]
            data = data[end:]

    def _array(self, name: str, value: Any) -> Array:
        dtype, shape = self.specs[name].dtype, self.specs[name].shape or ()
        if name not in self._blobs:
            return np.array(value, dtype or str)
        is_packed = self._packs_integers and dtype is not None and dtype.kind == "i"
        array = _unpacked_integers(value).astype(dtype) if is_packed else np.frombuffer(value, dtype)
        return array.reshape([-1 if length is None else length for length in shape])


def _header(path: str) -> Any:
    if not os.path.isfile(path):
        raise FileNotFoundError(f"{path}: no such file. Name a MindRecord file, or a list of them.")
    with open(path, "rb") as file:
        size = int.from_bytes(file.read(8), "little")
        try:
            return json.loads(file.read(size) if size <= MAX_HEADER_BYTES else b"")
        except (ValueError, RecursionError):
            hint = "Name the file without its .db" if path.endswith(".db") else "Is it encrypted, or cut short?"
            raise ValueError(f"{path}: this is not a MindRecord file. {hint}") from None


def _spec(field: dict[str, Any]) -> TensorSpec:
    if field["type"] == "bytes":
        return FILE_BYTES
    if field["type"] == "string":
        return TensorSpec(None, ())
    if field["type"] not in NUMBER_TYPES:
        raise ValueError(field["type"])
    return TensorSpec(field["type"], [None if length < 0 else int(length) for length in field.get("shape", ())])


def _places(path: str) -> Array:
    if not os.path.isfile(index := f"{path}.db"):
        raise FileNotFoundError(f"{index}: no such file. A MindRecord file needs the index that was written with it.")
    address = f"{pathlib.Path(index).absolute().as_uri()}?mode=ro&immutable=1"
    try:
        with contextlib.closing(sqlite3.connect(address, uri=True)) as database:
            # A view could compute for ever.
            if database.execute("SELECT type FROM sqlite_master WHERE name = 'INDEXES'").fetchall() != [("table",)]:
                raise ValueError("it has no table of rows")
            return np.fromiter(database.execute(PLACES), np.dtype((np.int64, 6)))
    except (sqlite3.Error, ValueError, TypeError) as error:
        raise ValueError(f"{index}: this is not a MindRecord file's index ({error})") from None


def _unpacked_map(data: bytes) -> dict[str, Any]:
    """MessagePack, as far as MindRecord uses it: one map of numbers and strings."""
    place = 0

    def number(layout: str) -> Any:
        nonlocal place
        (value,) = struct.unpack_from(f">{layout}", data, place)
        place += struct.calcsize(f">{layout}")
        return value

    def item() -> Any:
        nonlocal place
        marker = number("B")
        if marker < 0x80:  # Small integers are their own markers.
            return marker
        if marker >= 0xE0:
            return marker - 256
        if marker in NUMBERS:
            return number(NUMBERS[marker])
        if marker == 0xC0:  # MindRecord stores NaN and the infinities as nil.
            return None
        length = marker - 0xA0 if 0xA0 <= marker < 0xC0 else number(TEXT_LENGTHS[marker])
        place += length
        return data[place - length : place].decode()

    marker = number("B")
    return {item(): item() for _ in range(marker - 0x80 if marker >> 4 == 8 else number(MAP_LENGTHS[marker]))}


def _unpacked_integers(data: memoryview) -> Array:
    """Unpack an integer array: a count, two bits for each number that give its width, and then the numbers."""
    count = int.from_bytes(data[:4], "big")
    bitmap, packed = np.split(np.frombuffer(data, np.uint8)[4:], [-(-count // 4)])
    widths = 1 << (bitmap[:, None] >> np.array([6, 4, 2, 0]) & 3).ravel()[:count]
    if len(widths) != count or widths.sum() != len(packed):
        raise ValueError("an array's length is wrong")
    eights = np.zeros((count, 8), np.uint8)
    eights[np.arange(8) < widths[:, None]] = packed
    spare_bits = 64 - 8 * widths
    return np.asarray(eights.view("<i8").ravel() << spare_bits >> spare_bits)
