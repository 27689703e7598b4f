"""Walking from header to header of a tar file.

`tarfile` parses each header here, but does not walk. It would follow a negative size backwards for ever, read a name
of any length, recurse through chained names, and take a damaged header for the end.
"""

import re
import tarfile
from collections.abc import Iterator
from typing import Literal, NamedTuple, Protocol

BLOCK = tarfile.BLOCKSIZE
MAX_EXTENDED_HEADERS, MAX_EXTENDED_BYTES, MAX_PAX_RECORDS = 8, 1 << 20, 1000
"""The limits on what stands before one member: its long name and its pax headers."""
MAX_PATH_BYTES, MAX_PATH_DEPTH = 4096, 100
MAX_PADDING = 1 << 20

_PAX_TYPES = tarfile.XHDTYPE, tarfile.SOLARIS_XHDTYPE
_EXTENDED_TYPES = *_PAX_TYPES, tarfile.XGLTYPE, tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK
_FILE_TYPES = tarfile.REGTYPE, tarfile.AREGTYPE, tarfile.CONTTYPE
_TYPES_WITHOUT_DATA = set(tarfile.SUPPORTED_TYPES).difference(tarfile.REGULAR_TYPES)
_PAX_RECORD = re.compile(rb"([0-9]{1,9}) ([^=]{1,4096})=")
_PAX_SIZE = re.compile(rb"[0-9]{1,30}")


class Readable(Protocol):
    def seek(self, offset: int, /) -> object: ...

    def read(self, size: int, /) -> bytes: ...


class TarEntry(NamedTuple):
    name: bytes
    kind: Literal["file", "folder", "other"]
    offset: int
    """Where its data starts."""
    size: int
    is_utf8: bool
    """Whether a pax header declares the name to be UTF-8."""


def tar_entries(file: Readable, length: float) -> Iterator[TarEntry]:
    """The archive's members, found by seeking only forwards.

    Damage raises a `tarfile.TarError`, and an archive that exceeds a limit raises a `ValueError`.
    """
    offset = 0
    while entry := _entry_at(file, offset):
        check_path(entry.name)
        if (offset := entry.offset + _padded(entry.size)) > length:
            raise _damaged(entry.offset)
        yield entry
    _check_is_last(file.read(MAX_PADDING))


def check_path(path: bytes) -> None:
    """Refuse an archive member's path if too long or deep. Listing its folders takes memory quadratic in its depth."""
    if len(path) > MAX_PATH_BYTES or path.count(b"/") + path.count(b"\\") > MAX_PATH_DEPTH:
        raise ValueError(
            f"the path that starts with {path[:40].decode(errors='replace')!r} passes the limit of {MAX_PATH_BYTES:,} "
            f"bytes or {MAX_PATH_DEPTH} folders. Pack the files under shorter paths."
        )


def _entry_at(file: Readable, start: int) -> TarEntry | None:
    """None at the end of the archive."""
    offset, long_name = start, None
    pax: dict[bytes, bytes] = {}
    for _ in range(MAX_EXTENDED_HEADERS + 1):
        file.seek(offset)
        if (block := file.read(BLOCK)) == bytes(BLOCK) and not (long_name or pax):
            return None
        if (header := _parsed(block)) is None or header.size < 0:
            raise _damaged(offset)
        offset += BLOCK
        if header.type not in _EXTENDED_TYPES:
            return _entry(block[156:157], long_name or header.name.encode("latin-1"), offset, header.size, pax)
        if offset + header.size - start > MAX_EXTENDED_BYTES:
            break
        data = file.read(header.size)
        if header.type == tarfile.GNUTYPE_LONGNAME:
            long_name = data.partition(b"\0")[0]
        elif header.type in _PAX_TYPES:
            pax.update(_pax_records(data, offset))
        offset += _padded(header.size)
    raise _too_many_headers(start)


def _entry(type_flag: bytes, name: bytes, offset: int, size: int, pax: dict[bytes, bytes]) -> TarEntry:
    if b"size" in pax:
        if not _PAX_SIZE.fullmatch(pax[b"size"]):
            raise _damaged(offset - BLOCK)
        size = int(pax[b"size"])
    is_utf8 = b"path" in pax and pax.get(b"hdrcharset") != b"BINARY"
    name = pax.get(b"GNU.sparse.name") or pax.get(b"path") or name
    if type_flag == tarfile.DIRTYPE or (type_flag == tarfile.AREGTYPE and not size and name.endswith(b"/")):
        return TarEntry(name, "folder", offset, 0, is_utf8)
    if type_flag in _FILE_TYPES and not any(key.startswith(b"GNU.sparse.") for key in pax):
        return TarEntry(name, "file", offset, size, is_utf8)
    return TarEntry(name, "other", offset, 0 if type_flag in _TYPES_WITHOUT_DATA else size, is_utf8)


def _pax_records(data: bytes, offset: int) -> Iterator[tuple[bytes, bytes]]:
    """A pax header's keys and values. A record is "LENGTH KEY=VALUE" and a newline, and LENGTH counts all of it."""
    start = 0
    for _ in range(MAX_PAX_RECORDS + 1):
        if not (found := _PAX_RECORD.match(data, start)):
            return
        if not found.end() < (end := start + int(found[1])) <= len(data):
            raise _damaged(offset + start)
        yield found[2], data[found.end() : end - 1]
        start = end
    raise _too_many_headers(offset)


def _check_is_last(padding: bytes) -> None:
    zeros = len(padding) - len(padding.lstrip(b"\0"))
    if _parsed(padding[zeros - zeros % BLOCK :][:BLOCK]):
        raise ValueError(
            "a second tar file follows the end of the first, and its members would be lost. Keep the two apart, or "
            "join them with tar --concatenate."
        )


def _parsed(block: bytes) -> tarfile.TarInfo | None:
    """The header in a block, or None if there is none. The name is decoded as Latin-1, which keeps its bytes."""
    try:
        header = tarfile.TarInfo.frombuf(block, "latin-1", "strict")
    except tarfile.HeaderError:
        return None
    header.name += "/" * header.isdir()
    return header


def _padded(size: int) -> int:
    return size + -size % BLOCK


def _damaged(offset: int) -> tarfile.ReadError:
    return tarfile.ReadError(f"cut short or damaged at byte {offset:,}")


def _too_many_headers(offset: int) -> ValueError:
    return ValueError(
        f"the long names and pax headers at byte {offset:,} pass the limit for one member: {MAX_EXTENDED_HEADERS} "
        f"headers, {MAX_EXTENDED_BYTES:,} bytes or {MAX_PAX_RECORDS:,} records. Fetch it again, or pack it anew."
    )
