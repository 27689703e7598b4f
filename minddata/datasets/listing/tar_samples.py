"""Which members of a tar file make up a sample.

WebDataset ends a sample's key at the first dot of a file's name: `a.jpg`, `a.seg.png` and `a.cls` are one sample. But
people also pack files such as `cat.0.jpg` and `cat.1.jpg`, so where a dot looks like part of the name, the key goes on.
"""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

ROLE = re.compile(r"[a-z][a-z_.-]*[0-9]{0,2}")
"""A word between key and file type that gives a member's purpose, as "seg" and "view2" do.

"17" and "rf.9f3a" do not match, because they say which sample the member belongs to.
"""


class SampleMember(NamedTuple):
    name: str
    offset: int
    size: int
    is_image: bool = False
    checksum: int = 0
    """The checksum of the member's data, if `Wanted.checksums` asks for one."""
    leads_out: bool = False
    """Whether its name in the tar starts with "../"."""


class Wanted(NamedTuple):
    """The extensions that the user named. They settle what the names leave open."""

    image: str | None = None
    others: Sequence[str] = ()
    masks: Sequence[str] = ()
    """The extensions in `others` whose columns have a word for a mask in their names."""
    checksums: bool = False
    """Whether to take a checksum of each member that a column may read."""
    reads_all_members: bool = False
    """Whether every member of a sample that has an image becomes a column."""


class TarSample(NamedTuple):
    key: str
    members: dict[str, SampleMember]
    """The members by their extensions, in lower case. An extension is all that follows the key and its dot."""
    label: int = -1
    is_guess: bool = False
    """Whether these members might as well belong to another sample."""
    image: str | None = None
    """The extension of the member that is its image, once `with_images` has chosen it."""

    def images(self) -> dict[str, SampleMember]:
        """The image files, or else the `.npy` arrays."""
        files = {extension: member for extension, member in self.members.items() if member.is_image}
        return files or {key: member for key, member in self.members.items() if key.rpartition(".")[2] == "npy"}

    def chosen(self) -> SampleMember | None:
        return None if self.image is None else self.members.get(self.image)


def first_key(name: str) -> str:
    """WebDataset's key: up to the first dot after the last slash."""
    parent, slash, name = name.rpartition("/")
    return parent + slash + name.partition(".")[0]


def grouped(members: Iterable[SampleMember], wanted: Wanted) -> list[TarSample]:
    """The samples, in the order of their first members, and without labels."""
    families: list[list[TarSample]] = []
    latest: dict[str, list[TarSample]] = {}
    extensions: dict[str, set[str]] = {}
    for key, neighbours in itertools.groupby(members, lambda member: first_key(member.name)):
        run = _sample(key, list(neighbours))
        if key not in latest or not extensions[key].isdisjoint(run.members):  # Joined tars may use a key again.
            latest[key], extensions[key] = [], set()
            families.append(latest[key])
        latest[key].append(run)
        extensions[key].update(run.members)
    samples = (sample for runs in families for sample in _samples_of(runs, wanted))
    return sorted(samples, key=lambda sample: next(iter(sample.members.values())).offset)


def _samples_of(runs: list[TarSample], wanted: Wanted) -> list[TarSample]:
    """The samples among `runs`: groups of adjacent members that share a key, with other members between them."""
    whole = _sample(runs[0].key, [member for run in runs for member in run.members.values()])
    samples = list(_divided(whole, wanted))
    if samples == [whole] and not _is_named(whole, wanted) and all(run.images() for run in runs):
        samples = runs
    is_ambiguous = wanted.image is None and sum(bool(sample.images()) for sample in samples) > 1
    return [sample._replace(is_guess=is_ambiguous and "cls" not in sample.members) for sample in samples]


def _divided(sample: TarSample, wanted: Wanted) -> Iterator[TarSample]:
    if not _key_goes_on(sample, wanted):
        yield sample
        return
    parts: dict[str, list[SampleMember]] = {}
    for member in sample.members.values():
        word, dot, _ = member.name[len(sample.key) + 1 :].partition(".")
        parts.setdefault(f"{sample.key}.{word}" if dot else sample.key, []).append(member)
    for key, members in parts.items():
        part = _sample(key, members)
        yield from [part] if key == sample.key else _divided(part, wanted)


def _key_goes_on(sample: TarSample, wanted: Wanted) -> bool:
    images = sample.images()
    middles = [extension.rpartition(".")[0] for extension in images if "." in extension]
    if not middles or _is_named(sample, wanted):
        return False
    if any(f"{middle}.cls" in sample.members for middle in middles):
        return True
    if any("." not in extension and extension not in images for extension in sample.members):
        return False  # All these images share one label or caption.
    if wanted.image not in images and any(extension.endswith(f".{wanted.image}") for extension in images):
        return True
    return not all(map(ROLE.fullmatch, middles))


def _is_named(sample: TarSample, wanted: Wanted) -> bool:
    """Whether the user's columns expect these members in one sample."""
    return any(
        extension in sample.members and ("." in extension or extension in sample.images().keys() - {wanted.image})
        for extension in (wanted.image or "", *wanted.others)
    )


def _sample(key: str, members: Sequence[SampleMember]) -> TarSample:
    by_extension = {member.name[len(key) + 1 :].lower(): member for member in members}
    if len(by_extension) < len(members):
        raise ValueError(f'the sample "{key}" has two members with the same extension. Pack them under other names.')
    return TarSample(key, by_extension)
