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

from minddata.codecs.signatures import SIGNATURE_SIZE, image_format
from minddata.core.names import without_secrets
from minddata.datasets.listing.files import FileList, image_test, list_images
from minddata.datasets.listing.patterns import is_tar_name, matches, shard_paths
from minddata.datasets.listing.tar_samples import Member, TarSample, Wanted, grouped
from minddata.formats.locations import common_folder, open_folder, store_of
from minddata.formats.remote import RemoteFolder
from minddata.formats.storage import NO_STAMP, Folder, Location, Status, in_flight
from minddata.formats.unpacking import COMPRESSED

LONGEST_LABEL = 32
REMOTE_SHARDS_AT_ONCE = 8

_HIDDEN = "are left out, because a part of their path starts with a dot. Pack them under other names."
_UNUSED = 'are left out, because no column asks for them. TarDataset can read more, as in columns={"mask": "seg.png"}.'


class ShardIndex(NamedTuple):
    status: Status
    """From before the shard was read."""
    samples: list[TarSample]
    hidden_images: list[Member]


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
    """Looks at headers and labels alone, and ends with a warning if images go unused.

    It refuses a sample whose image is a guess, unless the caller `takes_all` of the images.
    """

    def read(shard: tuple[Folder, str]) -> ShardIndex:
        return _index(*shard, wanted)

    is_local = all(folder.is_local for folder, _ in shards)
    indexes = map(read, shards) if is_local else in_flight(read, shards, REMOTE_SHARDS_AT_ONCE)
    counts = Counter[str]()
    examples: dict[str, str] = {}
    for (folder, name), index in zip(shards, indexes, strict=True):
        if not takes_all and wanted.image is None:
            _check_is_clear(folder.path(name), index.samples, wanted)
        unused = [] if takes_all else [(_UNUSED, member) for each in index.samples for member in _unused(each, wanted)]
        for doubt, member in [(_HIDDEN, member) for member in index.hidden_images] + unused:
            counts[doubt] += 1
            examples.setdefault(doubt, f"{member.name} in {folder.path(name)}")
        yield index
    for doubt, count in counts.items():
        warnings.warn(f"{count:,} image(s), such as {examples[doubt]}, {doubt}", stacklevel=1)


def _check_is_clear(shard: str, samples: list[TarSample], wanted: Wanted) -> None:
    """A sample's first image is clearly its own if that is as in a.jpg, and the others as in a.seg.png."""
    for sample in samples:
        if len(images := sample.images()) < 2 and not (images and sample.is_guess):
            continue
        first, *others = images
        unasked = [extension for extension in others if extension not in wanted.others]
        if sample.is_guess or (unasked and "." in first) or any("." not in extension for extension in unasked):
            raise ValueError(
                f"{shard}: the name of {images[first].name} agrees with another image's up to the first dot, so it is "
                "not clear which images are samples. Give TarDataset their extension, as in "
                'columns={"image": "jpg"}, or all that follows the first dot, as in '
                'columns={"image": "0.jpg", "next": "1.jpg"}. In a command, --as-pictures makes a row of every image.'
            )


def _unused(sample: TarSample, wanted: Wanted) -> Iterator[Member]:
    images = sample.images()
    chosen = wanted.image or next(iter(images), "")
    for extension, member in images.items():
        is_passed_over = wanted.image in images and not extension.endswith(f".{wanted.image}")
        if extension != chosen and extension not in wanted.others and not is_passed_over:
            yield member


def _index(folder: Folder, shard: str, wanted: Wanted) -> ShardIndex:
    status = folder.status(shard) or Status(0, NO_STAMP)  # Opening it says why there is none.
    try:
        with folder.open(shard) as file:
            return ShardIndex(status, *_contents(file, wanted))
    except tarfile.TarError as error:
        cause = f"not a whole, uncompressed tar file ({error}). Fetch it again or unpack it."
        raise ValueError(f"{folder.path(shard)}: {cause}") from None
    except ValueError as error:
        raise ValueError(f"{folder.path(shard)}: {error}") from None


def _contents(file: BinaryIO, wanted: Wanted) -> tuple[list[TarSample], list[Member]]:
    """The samples and the hidden images. A member is read as it is passed, because going back may take a request."""

    def start(size: int) -> bytes:
        file.seek(member.offset)
        return file.read(min(size, member.size))

    def holds_image(_: object = None) -> bool:
        return image_format(start(SIGNATURE_SIZE)) is not None

    is_image = image_test(None, holds_image)
    members, hidden, labels = [], [], {}
    for member in members_of(file):
        member = member._replace(is_image=is_image(os.fsencode(member.name)))
        if _is_hidden(member.name):
            if member.is_image and holds_image():
                hidden.append(member)
        elif member.is_image or "." in posixpath.basename(member.name):
            members.append(member)
            if member.name.lower().endswith(".cls"):
                labels[member] = start(LONGEST_LABEL)
    return [_labelled(sample, labels) for sample in grouped(members, wanted)], hidden


def members_of(file: BinaryIO, folders: list[str] | None = None) -> Iterator[Member]:
    """The files. The names of the folders are added to `folders`."""
    with tarfile.open(fileobj=file, mode="r:") as archive:
        while entry := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]
            name = posixpath.normpath(entry.name).lstrip("/")
            if entry.isfile() and not entry.issparse():
                yield Member(name, entry.offset_data, entry.size)
            elif entry.isdir():
                if folders is not None:
                    folders.append(name)
            elif not _is_hidden(name):
                raise ValueError(f"{name} is a link or a special file. Pack with tar --dereference --hard-dereference.")
        file.seek(archive.offset)
        if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):  # tarfile takes a bad header for the end.
            raise tarfile.ReadError(f"cut short or damaged at byte {archive.offset:,}")


def _is_hidden(name: str) -> bool:
    return any(part[:1] == "." or part == "__MACOSX" for part in name.split("/"))


def _labelled(sample: TarSample, labels: dict[Member, bytes]) -> TarSample:
    if not (member := sample.members.get("cls")):
        return sample
    text = labels[member].decode("utf-8-sig", "replace").strip()
    if not re.fullmatch(r"-?[0-9]+", text) or not -(2**31) <= int(text) < 2**31:
        raise ValueError(f"{member.name} must hold a class's number, but holds {text!r}.")
    return sample._replace(label=int(text))
