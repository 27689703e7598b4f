"""Images, and the files of the same names that belong to them, such as their masks."""

import os
from collections import defaultdict
from typing import NamedTuple

from minddata.core.errors import BadFileError
from minddata.datasets.listing.files import list_images


class Pair(NamedTuple):
    path: str
    partners: list[str] | None
    """The partner files that have the image's name. None if `path` is itself a partner, and has no image."""

    def partner(self, kind: str) -> str:
        """The image's only partner, or else an error that calls it a `kind`, such as "mask"."""
        if self.partners is None:
            raise BadFileError(f"this {kind} has no image of its name")
        if len(self.partners) > 1:
            raise BadFileError(f"it has several {kind}s: {' and '.join(self.partners)}")
        if not self.partners:
            raise BadFileError(f"it has no {kind} of its name")
        return self.partners[0]


def is_one_folder(first: str, second: str) -> bool:
    return os.path.realpath(first) == os.path.realpath(second)


def paired(images: str, partners: str, image_suffix: str, partner_suffix: str, kind: str) -> list[Pair]:
    """Each image with its partners, and then the partners that have no image.

    A file whose name lacks its suffix is left out. If both kinds share a folder, the longer suffix decides which kind a
    file is.
    """
    is_shared = is_one_folder(images, partners)

    def stems_in(folder: str, suffix: str, other_folder: str, other_suffix: str) -> dict[str, str]:
        names = list_images(folder, exclude=None if is_shared else other_folder)
        others = (other_suffix,) if is_shared and len(other_suffix) > len(suffix) else ()
        stems = ((name, os.path.splitext(name)[0]) for name in names)
        return {
            name: stem.removesuffix(suffix)
            for name, stem in stems
            if stem.endswith(suffix) and not stem.endswith(others)
        }

    by_name = defaultdict(list)
    for name, stem in stems_in(partners, partner_suffix, images, image_suffix).items():
        by_name[stem].append(os.path.join(partners, name))
    photos = stems_in(images, image_suffix, partners, partner_suffix)
    stems = set(photos.values())
    if stems.isdisjoint(by_name):
        examples = f"{next(iter(photos), None) or list_images(images)[0]} and {list_images(partners)[0]}"
        raise ValueError(
            f"{images}: no image has a {kind} of its name in {partners}. The first are {examples}. For names such as "
            f'1_photo.jpg and 1_{kind}.png, pass image_suffix="_photo" and {kind}_suffix="_{kind}"'
        )
    pairs = [Pair(os.path.join(images, name), by_name.get(stem, [])) for name, stem in photos.items()]
    return pairs + [Pair(path, None) for stem, paths in by_name.items() if stem not in stems for path in paths]
