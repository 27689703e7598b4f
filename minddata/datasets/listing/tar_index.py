"""Finding WebDataset shards, and the samples in them."""

import itertools
import os
import posixpath
import re
import tarfile
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import BinaryIO, NamedTuple

import xxhash

from minddata.codecs.signatures import SIGNATURE_SIZE, image_format
from minddata.core.names import without_secrets
from minddata.core.text import decode_text
from minddata.datasets.listing.files import FileList, image_test, list_images
from minddata.datasets.listing.patterns import is_tar_name, matches, shard_paths
from minddata.datasets.listing.tar_images import unused_images, with_images
from minddata.datasets.listing.tar_samples import SampleMember, TarSample, Wanted, grouped
from minddata.formats.locations import common_folder, open_folder, store_of
from minddata.formats.remote import RemoteFolder
from minddata.formats.storage import NO_STAMP, Folder, Location, Status, in_flight
from minddata.formats.tar_headers import TarEntry, tar_entries
from minddata.formats.unpacking import CHUNK_BYTES, COMPRESSED, length_of

LONGEST_LABEL = 32
REMOTE_SHARDS_AT_ONCE = 8

_WAY_OUT = re.compile(r"^(\.\./)+")
_HIDDEN = "are left out, because a part of their path starts with a dot. Pack them under other names."
_UNUSED = 'are left out, because no column asks for them. TarDataset can read more, as in columns={"mask": "seg.png"}.'


class ShardIndex(NamedTuple):
    status: Status
    """The shard's status, taken before it was read."""
    samples: list[TarSample]
    hidden_images: list[SampleMember]


def names_shards(location: Location) -> bool:
    """Whether this is a tar file or a pattern for some, rather than a folder."""
    return is_tar_name(os.fspath(location)) and not os.path.isdir(location)


def find_shards(location: Location) -> tuple[Folder, list[str]]:
    """A folder and the shards in it. `location` is that folder, a tar file, or a pattern."""
    found, *elsewhere = shards_by_store(location)
    if elsewhere:
        cause = "these shards lie in several buckets or on several hosts. Run a job for each."
        raise ValueError(f"{without_secrets(os.fspath(location))}: {cause}")
    return found


def shards_by_store(location: Location) -> list[tuple[Folder, list[str]]]:
    location = os.fspath(location)
    if not names_shards(location):
        return [(folder := open_folder(location), shards_in(folder))]
    paths = (path for pattern in shard_paths(location.replace(os.sep, "/")) for path in matches(pattern))
    return [common_folder(list(neighbours)) for _, neighbours in itertools.groupby(paths, store_of)]


def shards_in(folder: Folder) -> list[str]:
    extensions = "tar", *COMPRESSED
    try:
        if isinstance(folder, RemoteFolder):
            return list(FileList.from_paths(folder.location, folder.listing(), extensions))
        return list(list_images(folder.location, extensions))
    except ValueError:
        raise ValueError(f"{folder.location}: no .tar files found.") from None


def read_shards(
    shards: Sequence[tuple[Folder, str]], wanted: Wanted, *, takes_all: bool = False
) -> Iterator[ShardIndex]:
    """The index of each shard, from its headers and labels. A warning at the end counts the unused images.

    A sample whose image is only a guess is refused, unless the caller `takes_all` of the images.
    """

    def read(shard: tuple[Folder, str]) -> ShardIndex:
        return _index(*shard, wanted, takes_all)

    is_local = all(folder.is_local for folder, _ in shards)
    indexes = map(read, shards) if is_local else in_flight(read, shards, REMOTE_SHARDS_AT_ONCE)
    counts = Counter[str]()
    examples: dict[str, str] = {}
    for (folder, name), index in zip(shards, indexes, strict=True):
        unused = [
            (_UNUSED, member) for each in index.samples if not takes_all for member in unused_images(each, wanted)
        ]
        for doubt, member in [(_HIDDEN, member) for member in index.hidden_images] + unused:
            counts[doubt] += 1
            examples.setdefault(doubt, f"{member.name} in {folder.path(name)}")
        yield index
    for doubt, count in counts.items():
        warnings.warn(f"{count:,} image(s), such as {examples[doubt]}, {doubt}", stacklevel=1)


def _index(folder: Folder, shard: str, wanted: Wanted, takes_all: bool) -> ShardIndex:
    status = folder.status(shard) or Status(0, NO_STAMP)  # If the shard is missing, opening it says so.
    try:
        with folder.open(shard) as file:
            samples, hidden = _contents(file, wanted)
        return ShardIndex(status, samples if takes_all else with_images(samples, wanted), hidden)
    except tarfile.TarError as error:
        cause = f"not a whole, uncompressed tar file ({error}). Fetch it again or unpack it."
        raise ValueError(f"{folder.path(shard)}: {cause}") from None
    except ValueError as error:
        raise ValueError(f"{folder.path(shard)}: {error}") from None


def _contents(file: BinaryIO, wanted: Wanted) -> tuple[list[TarSample], list[SampleMember]]:
    """The samples and the hidden images. A member is read as it is passed, because going back may take a request."""

    def start(size: int) -> bytes:
        file.seek(member.offset)
        return file.read(min(size, member.size))

    def holds_image(_: object = None) -> bool:
        return image_format(start(SIGNATURE_SIZE)) is not None

    def checksum() -> int:
        file.seek(member.offset)
        digest = xxhash.xxh3_64()
        for done in range(0, member.size, CHUNK_BYTES):
            digest.update(file.read(min(CHUNK_BYTES, member.size - done)))
        return digest.intdigest()

    is_image = image_test(None, holds_image)
    endings = tuple(f".{extension}" for extension in (wanted.image or "npy", *wanted.others))
    members, hidden, labels = [], [], {}
    for entry in checked_entries(file):
        if entry.kind != "file":
            continue
        name = _name_of(entry)
        member = SampleMember(_WAY_OUT.sub("", name), entry.offset, entry.size, leads_out=name.startswith("../"))
        member = member._replace(is_image=is_image(os.fsencode(member.name)))
        if _is_hidden(member.name):
            if member.is_image and holds_image():
                hidden.append(member)
        elif member.is_image or "." in posixpath.basename(member.name):
            if member.name.lower().endswith(".cls"):
                labels[member.offset] = start(LONGEST_LABEL)
            is_checked = wanted.checksums and (member.is_image or member.name.lower().endswith(endings))
            members.append(member._replace(checksum=checksum()) if is_checked else member)
    return [_labelled(sample, labels) for sample in grouped(members, wanted)], hidden


def checked_entries(file: BinaryIO) -> Iterator[TarEntry]:
    """The files and the folders. Anything else is refused, unless it is hidden."""
    for entry in tar_entries(file, length_of(file)):
        if entry.kind != "other":
            yield entry
        elif not _is_hidden(name := _WAY_OUT.sub("", _name_of(entry))):
            raise ValueError(f"{name} is a link or a special file. Pack with tar --dereference --hard-dereference.")


def _name_of(entry: TarEntry) -> str:
    return posixpath.normpath(entry.name.decode("utf-8", "surrogateescape")).lstrip("/")


def _is_hidden(name: str) -> bool:
    return any(part[:1] == "." or part == "__MACOSX" for part in name.split("/"))


def _labelled(sample: TarSample, labels: dict[int, bytes]) -> TarSample:
    if not (member := sample.members.get("cls")):
        return sample
    try:
        text = decode_text(labels[member.offset]).strip()
    except ValueError as error:
        raise ValueError(f"{member.name} must hold a class's number, but {error}.") from None
    if not re.fullmatch(r"-?[0-9]+", text) or not -(2**31) <= int(text) < 2**31:
        raise ValueError(f"{member.name} must hold a class's number, but holds {text!r}.")
    return sample._replace(label=int(text))
