"""The files in a zip or a tar, read where they lie."""

import os
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from minddata.codecs.reading import MAX_FILE_BYTES
from minddata.core.errors import BadFileError
from minddata.datasets.listing.changes import changed
from minddata.datasets.listing.patterns import is_tar_name
from minddata.datasets.listing.tar_index import checked_entries
from minddata.datasets.listing.zip_index import zip_entries
from minddata.engine.plan.canvas import FileRange
from minddata.formats.storage import GONE, Folder, LocalFolder
from minddata.formats.unpacking import MAX_RATIO, UnpackedFolder, is_compressed

ZIP_HEADER = struct.Struct("<4s22xHH")
"""The header before a member's data: a signature, and the lengths of its name and of its extra fields."""
UNKNOWN = -1
FREE_INFLATED_BYTES = 128 << 20
"""A member may inflate to this size at any ratio, as a blank mask in an uncompressed TIFF does."""
_DAMAGED = "corrupt: the archive is damaged here"


class Member(NamedTuple):
    start: int
    """The offset of the member's data. In a zip it is UNKNOWN until the header before the data has been read."""
    size: int
    header: int = 0
    deflated_size: int = 0
    """0 if the member is not compressed."""
    checksum: int = 0


class ArchiveEntry(NamedTuple):
    name: bytes
    utf8_name: bytes | None
    """The name in UTF-8, if the archive gives that."""
    member: Member
    is_folder: bool = False
    """Only a tar sets this. A zip marks a folder by a final slash, which shows once the name is decoded."""


def is_archive(path: str) -> bool:
    return os.path.isfile(path) and (path.lower().endswith(".zip") or is_tar_name(path))


class Archive:
    """An open zip or tar. It keeps no list of its members, because a source that holds it is pickled."""

    def __init__(self, path: str) -> None:
        parent, self._name = os.path.split(path)
        self.path, self.is_zip, folder = path, not is_tar_name(path), LocalFolder(parent or ".")
        self._folder: Folder = UnpackedFolder(folder) if is_compressed(path) else folder
        self._status = folder.status(self._name) or GONE

    def entries(self) -> Iterator[ArchiveEntry]:
        try:
            with self._folder.open(self._name) as file:
                if self.is_zip:
                    for name, utf8_name, *numbers in zip_entries(file):
                        yield ArchiveEntry(name, utf8_name, Member(UNKNOWN, *numbers))
                else:
                    for name, kind, offset, size, is_utf8 in checked_entries(file):
                        yield ArchiveEntry(name, name if is_utf8 else None, Member(offset, size), kind == "folder")
        except (zipfile.BadZipFile, tarfile.TarError, NotImplementedError) as error:
            raise ValueError(f"{self.path}: this is not a whole archive ({error!s:.200}). Fetch it again.") from None
        except ValueError as error:
            raise ValueError(f"{self.path}: {error}") from None

    def check_unchanged(self) -> None:
        if self._folder.status(self._name) != self._status:
            raise changed(self.path)

    def located(self, member: Member) -> Member:
        """The member with its `start` filled in. That stays UNKNOWN if its header is damaged."""
        if member.start != UNKNOWN:
            return member
        header = self._folder.read(self._name, member.header, ZIP_HEADER.size)
        signature, *lengths = ZIP_HEADER.unpack(header.ljust(ZIP_HEADER.size))
        start = member.header + ZIP_HEADER.size + sum(lengths)
        return member._replace(start=start) if signature == b"PK\3\4" else member

    def file_range(self, member: Member) -> FileRange | None:
        """Where a located member's bytes lie. None if it is compressed or faulty, so that `content` must read it."""
        if member.deflated_size or self._fault(member):
            return None
        return self._folder.file_range(self._name, member.start, member.size)

    def content(self, member: Member) -> bytes:
        if fault := self._fault(member := self.located(member)):
            raise BadFileError(fault)
        data = self.start(member, member.size)
        if len(data) < member.size or (member.deflated_size and zlib.crc32(data) != member.checksum):
            raise BadFileError(_DAMAGED)
        return data

    def start(self, member: Member, size: int) -> bytes:
        """The member's first `size` bytes, or fewer if it is shorter or damaged."""
        member, size = self.located(member), min(size, member.size)
        if member.start == UNKNOWN:
            raise BadFileError(_DAMAGED)
        if not (member.deflated_size and size):
            return self._folder.read(self._name, member.start, size)
        packed = self._folder.read(self._name, member.start, min(member.deflated_size, 2 * size + 4096))
        try:
            return zlib.decompressobj(-zlib.MAX_WBITS).decompress(packed, size)
        except zlib.error:
            return b""

    def _fault(self, member: Member) -> str | None:
        """Why a located member is not to be read, as far as its header shows."""
        if member.size > MAX_FILE_BYTES:
            return f"too large: the file has {member.size:,} bytes, and the limit is {MAX_FILE_BYTES:,}"
        if member.deflated_size and member.size > max(FREE_INFLATED_BYTES, MAX_RATIO * member.deflated_size):
            return (
                f"too large: its {member.deflated_size:,} bytes inflate to {member.size:,}, and the limit is "
                f"{FREE_INFLATED_BYTES >> 20} MiB or {MAX_RATIO} times its size (if that is right, unpack the zip)"
            )
        is_past_end = self.is_zip and member.start + (member.deflated_size or member.size) > self._status.size
        return _DAMAGED if member.start == UNKNOWN or is_past_end else None
