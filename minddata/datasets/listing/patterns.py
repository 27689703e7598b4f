"""Many files in one string: braces and `*` as in a shell, and WebDataset's `::` between the names of shards."""

import fnmatch
import itertools
import os
import re
from collections.abc import Iterator

from minddata.core.names import without_secrets
from minddata.formats.locations import common_folder, open_folder, split_query
from minddata.formats.remote import RemoteFolder
from minddata.formats.storage import Folder
from minddata.formats.unpacking import COMPRESSED

MAX_SHARDS = 1_000_000

_NUMBERS = re.compile(r"([0-9]+)\.\.([0-9]+)(?:\.\.([1-9][0-9]*))?")
_LETTERS = re.compile(r"([A-Za-z])\.\.([A-Za-z])")


def is_tar_name(pattern: str) -> bool:
    return split_query(pattern)[0].lower().rstrip("}").endswith((".tar", *COMPRESSED))


def shard_paths(pattern: str) -> Iterator[str]:
    """Split at each `::` after a shard's name, and expand the braces.

    Any other `::` belongs to fsspec, as in `simplecache::s3://bucket/a.tar`.
    """
    start = ""
    for piece in pattern.split("::"):
        if is_tar_name(path := start + piece):
            yield from [path] if os.path.exists(path) else expanded(path)
            start = ""
        else:
            start = f"{path}::"


def files_named(pattern: str) -> tuple[Folder, list[str]]:
    """The folder of the files that a path, a URL or a pattern names, and their names in it."""
    pattern = pattern.replace(os.sep, "/")
    if os.path.isdir(pattern):
        raise IsADirectoryError(f"{pattern}: this is a folder. Name a file, or several as in {pattern}/train-*.parquet")
    paths = [pattern] if os.path.exists(pattern) else [path for one in expanded(pattern) for path in matches(one)]
    return common_folder(paths)


def matches(pattern: str) -> list[str]:
    """The paths that match a pattern, which may have a `*` in its last part only."""
    path, query = split_query(pattern)
    parent, slash, name = path.rpartition("/")
    if "*" not in name:
        return [pattern]
    folder = open_folder((parent or slash or ".") + query)
    present = folder.names() if isinstance(folder, RemoteFolder) else os.listdir(folder.location)
    names = sorted(match for match in fnmatch.filter(present, name) if not match.startswith("."))
    if not names:
        raise FileNotFoundError(f"{without_secrets(path)}: no file matches.")
    return [folder.address(match) if isinstance(folder, RemoteFolder) else parent + slash + match for match in names]


def expanded(pattern: str) -> list[str]:
    for start, parts, end in _outer_braces(pattern):
        if (choices := _choices(parts)) is None:
            continue
        tails = expanded(pattern[end:])
        names = (pattern[:start] + choice + tail for choice in choices for tail in tails)
        found = list(itertools.islice(names, MAX_SHARDS + 1))
        if not 0 < len(found) <= MAX_SHARDS:
            raise ValueError(f"{without_secrets(pattern)}: a pattern must name between 1 and {MAX_SHARDS:,} shards.")
        return found
    return [pattern]


def _outer_braces(pattern: str) -> Iterator[tuple[int, list[str], int]]:
    """For each pair of braces that is in no other: where it starts, what its commas divide it into, where it ends."""
    depth, cuts = 0, []
    for place, character in enumerate(pattern):
        if character == "{":
            depth += 1
        if depth == 1 and character in "{,}":
            cuts.append(place)
        if character == "}" and depth:
            depth -= 1
            if not depth:
                yield cuts[0], [pattern[left + 1 : right] for left, right in itertools.pairwise(cuts)], place + 1
                cuts = []


def _choices(parts: list[str]) -> Iterator[str] | None:
    """What a pair of braces with these comma-separated parts expands to. None if they are just part of a name."""
    if len(parts) > 1:
        return (choice for part in parts for choice in expanded(part))
    if found := _NUMBERS.fullmatch(parts[0]):
        first, last, step = found.groups("1")
        return (str(number).zfill(len(first)) for number in range(int(first), int(last) + 1, int(step)))
    if found := _LETTERS.fullmatch(parts[0]):
        return map(chr, range(ord(found[1]), ord(found[2]) + 1))
    return None
