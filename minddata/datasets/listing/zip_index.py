"""The members of a zip file, and their names."""

import itertools
import struct
import zipfile
import zlib
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from minddata.formats.tar_headers import check_path
from minddata.formats.unpacking import length_of

IS_ENCRYPTED, IS_UTF8 = 1, 1 << 11
UNICODE_PATH = 0x7075
MAX_NUMBER = 2**62
"""A damaged zip may state more than an int64 holds."""

_FIELD_HEADER = struct.Struct("<HH")
"""An extra field's tag and length."""


class ZipEntry(NamedTuple):
    name: bytes
    utf8_name: bytes | None
    """The name in UTF-8, if the zip gives that. Otherwise nothing tells its encoding."""
    size: int
    header: int
    """The offset of the header that precedes its data."""
    deflated_size: int
    """0 if the member is not compressed."""
    checksum: int


def zip_entries(file: BinaryIO) -> Iterator[ZipEntry]:
    length = length_of(file)
    try:
        entries = zipfile.ZipFile(file).infolist()
    except UnicodeDecodeError:
        raise ValueError("a name is marked as UTF-8, but is not. Unpack the zip.") from None
    headers = [min(max(entry.header_offset, 0), length) for entry in entries]
    ends = dict(itertools.pairwise([*sorted(headers), length]))
    for entry, header in zip(entries, headers, strict=True):
        is_utf8 = entry.flag_bits & IS_UTF8
        name = entry.orig_filename.encode("utf-8" if is_utf8 else "cp437")
        utf8_name = name if is_utf8 else _unicode_path(entry.extra, name)
        check_path(name)
        check_path(utf8_name or b"")
        is_deflated = entry.compress_type == zipfile.ZIP_DEFLATED
        if entry.flag_bits & IS_ENCRYPTED or not (is_deflated or entry.compress_type == zipfile.ZIP_STORED):
            raise ValueError(f"{entry.filename} has a password, or is packed with a rare method. Unpack the zip.")
        # A zip may overstate a packed size, which would hide how far the member inflates.
        deflated_size = min(entry.compress_size, ends[header] - header) if is_deflated else 0
        yield ZipEntry(name, utf8_name, min(entry.file_size, MAX_NUMBER), header, deflated_size, entry.CRC)


def _unicode_path(fields: bytes, name: bytes) -> bytes | None:
    """The UTF-8 name in Info-ZIP's extra field, which starts with a version and the checksum of the plain name.

    A tool that renames a member may leave the field as it was, which the checksum shows.
    """
    start = 0
    while start + _FIELD_HEADER.size <= len(fields):
        tag, length = _FIELD_HEADER.unpack_from(fields, start)
        start += _FIELD_HEADER.size + length
        if tag == UNICODE_PATH:
            field, expected = fields[start - length : start], struct.pack("<BI", 1, zlib.crc32(name))
            if field.startswith(expected):
                return field.removeprefix(expected) or name  # An empty field says that the name is UTF-8 already.
    return None
