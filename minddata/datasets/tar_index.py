"""Finding WebDataset shards, and the samples in them."""

import fnmatch
import os
import posixpath
import re
import tarfile
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO, NamedTuple

from minddata.datasets.files import IMAGE_EXTENSIONS, FileList, list_images
from minddata.formats.locations import open_folder
from minddata.formats.remote import RemoteFolder
from minddata.formats.storage import Folder, Location, in_flight

MAX_SHARDS = 1_000_000
LONGEST_LABEL = 32
REMOTE_SHARDS_AT_ONCE = 8

_RANGE = re.compile(r"\{(\d+)\.\.(\d+)\}")
_COMPRESSED = (".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar.zst")


class Member(NamedTuple):
    name: str
    offset: int
    size: int


class TarSample(NamedTuple):
    key: str
    members: dict[str, Member]
    """By extension, in lower case: all that follows the first dot of the file's name."""
    label: int
    """From the `.cls` member, or else -1."""

    def image(self) -> Member | None:
        """The first image file, or else the first `.npy` array."""
        for kinds in (IMAGE_EXTENSIONS, ("npy",)):
            for extension, member in self.members.items():
                if extension.rpartition(".")[2] in kinds:
                    return member
        return None


def names_shards(location: Location) -> bool:
    """Whether this is a tar file or a pattern for some, rather than a folder."""
    return os.fspath(location).lower().endswith((".tar", *_COMPRESSED)) and not os.path.isdir(location)


def find_shards(location: Location) -> tuple[Folder, list[str]]:
    """A folder and the shards in it. `location` is that folder, a tar file, or a name with `*` or `{00..99}`."""
    location = os.fspath(location)
    if not names_shards(location):
        folder = open_folder(location)
        try:
            if isinstance(folder, RemoteFolder):
                return folder, list(FileList.from_paths(location, folder.listing(), ["tar"]))
            return folder, list(list_images(folder.location, ["tar"]))
        except ValueError:
            raise ValueError(f"{location}: no .tar files found.") from None
    if location.lower().endswith(_COMPRESSED):
        raise ValueError(f"{location}: a compressed shard cannot be read in any order. Unpack it to a plain .tar file.")
    parent, slash, pattern = location.replace(os.sep, "/").rpartition("/")
    folder = open_folder(parent or slash or ".")
    if "*" not in pattern:
        return folder, _expanded(pattern)
    present = folder.listing() if isinstance(folder, RemoteFolder) else os.listdir(folder.location)
    if names := sorted(name for name in fnmatch.filter(present, pattern) if "/" not in name and name[0] != "."):
        return folder, names
    raise FileNotFoundError(f"{location}: no file matches.")


def _expanded(pattern: str) -> list[str]:
    if not (found := _RANGE.search(pattern)):
        return [pattern]
    numbers, tails = range(int(found[1]), int(found[2]) + 1), _expanded(pattern[found.end() :])
    if not 0 < (numbers.stop - numbers.start) * len(tails) <= MAX_SHARDS:
        raise ValueError(f"{pattern}: a pattern must name between 1 and {MAX_SHARDS:,} shards.")
    return [f"{pattern[: found.start()]}{number:0{len(found[1])}d}{tail}" for number in numbers for tail in tails]


def read_samples(folder: Folder, shards: Sequence[str]) -> Iterator[Iterable[TarSample]]:
    """The samples of each shard, in order. Only headers and labels are looked at."""
    if folder.is_local:
        return (_samples(folder, shard) for shard in shards)
    return in_flight(lambda shard: list(_samples(folder, shard)), shards, REMOTE_SHARDS_AT_ONCE)


def _samples(folder: Folder, shard: str) -> Iterator[TarSample]:
    try:
        with folder.open(shard) as file:
            group: list[tuple[str, Member]] = []
            last_key = ""
            for member in _members(file):
                parent, slash, name = member.name.rpartition("/")
                stem, dot, extension = name.partition(".")
                if not dot:
                    continue
                if group and parent + slash + stem != last_key:
                    yield _sample(last_key, group, file)
                    group = []
                last_key = parent + slash + stem
                group.append((extension.lower(), member))
            if group:
                yield _sample(last_key, group, file)
    except tarfile.TarError as error:
        cause = f"not a whole, uncompressed tar file ({error}). Fetch it again or unpack it."
        raise ValueError(f"{folder.path(shard)}: {cause}") from None
    except ValueError as error:
        raise ValueError(f"{folder.path(shard)}: {error}") from None


def _members(file: BinaryIO) -> Iterator[Member]:
    with tarfile.open(fileobj=file, mode="r:") as archive:
        while entry := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]
            name = posixpath.normpath(entry.name).lstrip("/")
            is_hidden = any(part[:1] == "." or part == "__MACOSX" for part in name.split("/"))
            if entry.isdir() or is_hidden:
                continue
            if not entry.isfile() or entry.issparse():
                raise ValueError(f"{name} is a link or a special file. Pack with tar --dereference --hard-dereference.")
            yield Member(name, entry.offset_data, entry.size)
        file.seek(archive.offset)
        if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):  # tarfile takes a bad header for the end.
            raise tarfile.ReadError(f"cut short or damaged at byte {archive.offset:,}")


def _sample(key: str, group: Sequence[tuple[str, Member]], file: BinaryIO) -> TarSample:
    members = dict(group)
    if len(members) < len(group):
        raise ValueError(f'the sample "{key}" has two members with the same extension.')
    if "cls" not in members:
        return TarSample(key, members, -1)
    file.seek(members["cls"].offset)
    text = file.read(min(members["cls"].size, LONGEST_LABEL)).decode("utf-8-sig", "replace").strip()
    if not re.fullmatch(r"-?[0-9]+", text) or not -(2**31) <= int(text) < 2**31:
        raise ValueError(f"{members['cls'].name} must hold a class's number, but holds {text!r}.")
    return TarSample(key, members, int(text))
