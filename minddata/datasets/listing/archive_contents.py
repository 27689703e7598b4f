"""All that a zip or a tar holds, under the paths that it would have if it were unpacked."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
import xxhash

from minddata.core.errors import BadFileError
from minddata.core.types import Array
from minddata.datasets.listing.archives import Archive, ArchiveEntry, Member
from minddata.datasets.listing.files import FileList
from minddata.formats.storage import is_visible

SHOWN_NAME_BYTES = 60


class Contents:
    """An archive's listing, with its images as `files`.

    If all images lie in one top-level folder, `lone` is its name with a slash, and `files` are relative to it.
    `encoding` decodes the names for which the archive states no encoding.
    """

    def __init__(self, archive: Archive, extensions: Iterable[str] | None, encoding: str | None) -> None:
        self.archive, self.encoding, self._extensions = archive, encoding, extensions
        self.members: dict[str, Member] = {}
        """The last member that has each path."""
        self.folders: dict[str, dict[str, bool]] = defaultdict(dict)
        """For each folder, the names in it, and whether each of them is a folder."""
        self._earlier: dict[str, list[Member]] = defaultdict(list)
        self._garbled: dict[str, bytes] = {}
        self._is_renamed = False
        for entry in archive.entries():
            self._add(entry)
        self.files, self.lone = self._images(self.members)
        self._repeats = {
            path: members
            for name in (self.files if self._earlier else ())
            if (path := self.lone + name) in self._earlier and len(members := self._distinct(path)) > 1
        }
        if self._repeats:
            again = (path for path, members in self._repeats.items() for _ in members[1:])
            self.files, _ = self._images(self.members, again)

    def check_names(self) -> None:
        """Refuse a name that could not be decoded, if it becomes a row or a class: an image or an empty folder."""
        if not self._garbled or not (path := next(filter(self._garbled.__contains__, self._named_paths()), None)):
            return
        raise ValueError(
            f"{self.archive.path}: the name {self._garbled[path][:SHOWN_NAME_BYTES]!r} is not "
            f"{self.encoding or 'UTF-8'}, and the archive does not say how it is encoded. Pass the code page of the "
            'system that packed it, such as encoding="gbk" (Chinese), "cp932" (Japanese), "cp949" (Korean), "cp866" '
            '(Russian) or "cp850" (Western European).'
        )

    def members_of_files(self) -> Array:
        """The fields of each image's `Member`, a row for each. Images that share a path keep the archive's order."""
        repeats = {path: iter(members) for path, members in self._repeats.items()}
        paths = (self.lone + name for name in self.files)
        return np.array([next(repeats[path]) if path in repeats else self.members[path] for path in paths], np.int64)

    def former_files(self) -> FileList | None:
        """The images as version 1 of saved states listed them: names not decoded, and each path once.

        None if that list is the same as `files`.
        """
        if not (self._is_renamed or self._repeats):
            return None
        names = ((self._with_slashes(_text(each.name)), each) for each in self.archive.entries() if not each.is_folder)
        return self._images({_cleaned(name): each.member for name, each in names if not name.endswith("/")})[0]

    def _add(self, entry: ArchiveEntry) -> None:
        name = _decoded(entry.utf8_name, "utf-8") or _decoded(entry.name, self.encoding or "utf-8")
        # A tar's names are bytes, as those of a Unix folder are. A zip's are text in its maker's code page.
        is_garbled = not name and (self.archive.is_zip or bool(self.encoding))
        name = name or _text(entry.name)
        self._is_renamed |= name != _text(entry.name)
        name = self._with_slashes(name)
        path, is_folder = _cleaned(name), entry.is_folder or name.endswith("/")
        if is_garbled:
            self._garbled[path] = entry.name
        if not is_folder:
            if path in self.members:
                self._earlier[path].append(self.members[path])
            self.members[path] = entry.member
        while path:
            parent, slash, name = path.rpartition("/")
            if name in self.folders[parent + slash]:
                break
            self.folders[parent + slash][name] = is_folder
            path, is_folder = parent, True

    def _with_slashes(self, name: str) -> str:
        """Turn a zip's backslashes into slashes. Decode first: their byte also ends some Chinese characters."""
        return name.partition("\0")[0].replace("\\", "/") if self.archive.is_zip else name

    def _images(self, members: dict[str, Member], again: Iterable[str] = ()) -> tuple[FileList, str]:
        paths = [*members, *again]

        def below(prefix: str) -> FileList:
            return FileList.from_paths(
                f"{self.archive.path}/{prefix}"[:-1],
                (path.removeprefix(prefix) for path in paths if path.startswith(prefix)),
                self._extensions,
                read_start=lambda name, size: self.archive.start(members[prefix + name], size),
            )

        files = below("")
        if len(files.classes) == 1 and files.labels.min() == 0:
            return below(lone := f"{files.classes[0]}/"), lone
        return files, ""

    def _named_paths(self) -> Iterator[str]:
        yield from (self.lone + name for name in self.files)
        for path in self._garbled:
            is_empty_folder = path not in self.members and f"{path}/" not in self.folders
            if is_empty_folder and all(map(is_visible, os.fsencode(path).split(b"/"))):
                yield path

    def _distinct(self, path: str) -> list[Member]:
        """The members that have this path. A file that was merely packed twice counts once."""
        return list({self._identity(member): member for member in [*self._earlier[path], self.members[path]]}.values())

    def _identity(self, member: Member) -> object:
        if self.archive.is_zip:
            return member.size, member.checksum
        try:
            return xxhash.xxh3_128_digest(self.archive.content(member))
        except BadFileError:
            return member


def _decoded(name: bytes | None, encoding: str) -> str | None:
    try:
        return name.decode(encoding) if name else None
    except UnicodeError:
        return None


def _text(name: bytes) -> str:
    return name.decode("utf-8", "surrogateescape")


def _cleaned(name: str) -> str:
    """The normalised name, without a leading "/" or "../" that would lead out of the archive."""
    return posixpath.normpath("/" + name.lstrip("/"))[1:]
