"""The images that one path or a pattern names."""

import contextlib
import functools
import glob
import os
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from minddata.datasets.listing.files import (
    IMAGE_ENDINGS,
    NoImagesError,
    holds_job,
    image_test,
    list_images,
    may_hold_image,
)
from minddata.datasets.listing.patterns import expanded
from minddata.formats.locations import split_query, store_of
from minddata.formats.storage import is_visible

ARRAY_EXTENSIONS = ("npy",)

_WILDCARD = re.compile(r"[*?\[{]")


def is_image_name(path: str) -> bool:
    return path.lower().endswith(IMAGE_ENDINGS) or path.endswith(".npy")


def names_files(location: str) -> bool:
    """Whether this is one image or a pattern, rather than a folder. What exists is never taken for a pattern."""
    path = split_query(location.removeprefix("file://"))[0]
    if store_of(path):
        return is_image_name(path.rstrip("}")) or "*" in path.rpartition("/")[2]
    if os.path.lexists(path):
        return os.path.isfile(path) and (is_image_name(path) or may_hold_image(os.fsencode(path)))
    return is_image_name(path) or bool(_WILDCARD.search(path))


def local_matches(pattern: str) -> tuple[str, list[str]]:
    """The folder in which the pattern starts, and the paths of its images, or failing that of its `.npy` arrays.

    As in a folder, they are sorted, and what is hidden or was written by a job is left out.
    """
    pattern = pattern.replace(os.sep, "/")
    if os.path.isfile(pattern):
        return os.path.dirname(pattern) or ".", [pattern]
    root, rest = _split(pattern)
    names = {name.replace(os.sep, "/") for one in expanded(rest) for name in _matches(root, one)}

    @functools.cache
    def is_listed(folder: str) -> bool:
        parent, name = os.path.split(folder)
        is_own = name in ("", "..") or (_is_visible(name) and not holds_job(os.fsencode(os.path.join(root, folder))))
        return is_own and (not parent or is_listed(parent))

    listed = (name for name in names if is_listed(os.path.dirname(name)) and _is_visible(os.path.basename(name)))
    ordered = sorted(listed, key=lambda name: os.fsencode(name).split(b"/"))
    paths = [path for name in ordered if not os.path.isdir(path := os.path.join(root, name))]
    is_image = image_test(None, may_hold_image)
    images = [path for path in paths if is_image(os.fsencode(path))]
    if not (images := images or [path for path in paths if path.endswith(".npy")]):
        cause = "no image matches" if _WILDCARD.search(pattern) else "no such file"
        raise FileNotFoundError(f"{pattern}: {cause}.")
    return root, images


def _split(pattern: str) -> tuple[str, str]:
    """The pattern's starting folder, and the rest. An existing folder such as "photos [old]" is no wildcard."""
    root = os.path.dirname(pattern)
    while root and root != os.path.dirname(root) and _WILDCARD.search(root) and not os.path.isdir(root):
        root = os.path.dirname(root)
    return root or ".", pattern[len(root) :].lstrip("/")


def _matches(root: str, pattern: str) -> Iterator[str]:
    """The paths below `root` that match. `**` uses `list_images`, since `glob` would go round a loop of links."""
    head, stars, tail = pattern.partition("**")
    if not stars or (head and not head.endswith("/")):
        yield from glob.glob(pattern, root_dir=root)
        return
    wanted = tail.replace("**/", "").lstrip("/") if tail.startswith("/") else f"*{tail}"
    extensions = ARRAY_EXTENSIONS if tail.endswith(".npy") else None
    for folder in glob.glob(head, root_dir=root) if head else [""]:
        with contextlib.suppress(NoImagesError):
            files = list_images(os.path.join(root, folder), extensions)
            yield from (folder + name for name in files if PurePosixPath(name).match(wanted or "*"))


def _is_visible(name: str) -> bool:
    return is_visible(os.fsencode(name))
