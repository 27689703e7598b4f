"""Where the images and label files of a YOLO split lie."""

import functools
import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from minddata.datasets.listing.any_case import AnyCase, folded
from minddata.datasets.listing.files import image_test, list_images
from minddata.datasets.listing.splits import HELD_OUT_WORDS, TRAIN_WORDS
from minddata.datasets.listing.written import lines_in, shortened
from minddata.datasets.listing.yolo_description import YoloDescription, slashed

NO_LABELS = "classes", "labels", "readme", "notes"
"""Text files that tools leave among the labels."""
CVAT_PREFIX = "data/"
"""CVAT's lists put this before each path, as Darknet's did, though the export has no such folder."""

_has_image_ending = image_test(None, lambda _: False)


class ImageAndLabels(NamedTuple):
    image: str
    labels: str | None


class Split(NamedTuple):
    pairs: list[ImageAndLabels]
    orphans: list[str]
    """The label files without an image. Only folders that belong to the split as a whole are searched."""
    former_rows: list[str]
    """The label files that version 1 of saved states counts as rows, after the images."""


def split_of(description: YoloDescription) -> Split:
    any_case = AnyCase()
    images, whole_folders = [], set[str]()
    for source in description.sources:
        if os.path.isdir(source):  # Roboflow's folder of a split, which holds `images` and `labels`, will do too.
            found = [os.path.join(source, name) for name in list_images(source)]
            whole_folders.update(map(os.path.dirname, found))
        else:
            is_image = _has_image_ending(os.fsencode(source))
            found = [source] if is_image else _images_listed(source, description.root, any_case)
        images += found

    places = [(folder, os.path.splitext(name)[0]) for folder, name in map(os.path.split, images)]
    stems_in = defaultdict(set)
    for folder, stem in places:
        stems_in[folder].add(stem)
    labels_in = functools.cache(_label_files)
    matches, orphans, former_rows = {}, [], []
    for folder, stems in stems_in.items():
        labels_folder = _labels_folder(folder, any_case)
        files = labels_in(labels_folder)
        matches[folder] = _matched(stems, files)
        if folder in whole_folders and labels_folder != folder:
            orphans += _unused(files, matches[folder])
            if labels_folder == _beside_images(os.path.abspath(folder), "images"):
                former_rows += [(labels_folder, stem) for stem in files.keys() - stems if stem.lower() not in NO_LABELS]
    pairs = [
        ImageAndLabels(image, matches[folder].get(stem)) for image, (folder, stem) in zip(images, places, strict=True)
    ]
    return Split(pairs, sorted(orphans), [labels_in(folder)[stem] for folder, stem in sorted(former_rows)])


def orphans_of(images_folder: str) -> list[str]:
    """The label files for that folder that belong to none of its images."""
    is_image = image_test(None, lambda _: True)
    stems = {os.path.splitext(name)[0] for name in os.listdir(images_folder) if is_image(os.fsencode(name))}
    files = _label_files(_labels_folder(images_folder, AnyCase()))
    return _unused(files, _matched(stems, files))


def _matched(stems: Collection[str], files: Mapping[str, str]) -> dict[str, str]:
    """The label file for each image's stem. A file without an exact match goes to a stem in another letter case."""
    spare = {folded(stem): path for stem, path in files.items() if stem not in stems}
    return {stem: path for stem in stems if (path := files.get(stem) or spare.get(folded(stem)))}


def _unused(files: Mapping[str, str], matches: Mapping[str, str]) -> list[str]:
    used, others = set(matches.values()), {*NO_LABELS, *TRAIN_WORDS, *HELD_OUT_WORDS}
    return sorted(path for stem, path in files.items() if path not in used and stem.lower() not in others)


def _images_listed(listing: str, root: str, any_case: AnyCase) -> list[str]:
    if not (names := list(map(slashed, lines_in(listing)))):
        raise ValueError(f"{listing}: it names no image")
    folders = os.path.dirname(listing), root, "."
    starts = [(folder, prefix) for prefix in ("", CVAT_PREFIX) for folder in dict.fromkeys(folders)]

    def path_of(name: str, folder: str, prefix: str) -> str:
        return os.path.normpath(os.path.join(folder, os.path.normpath(name).removeprefix(prefix)))

    # The first image that is found says where all the paths start.
    if start := next((start for name in names for start in starts if any_case.find(path_of(name, *start))), None):
        paths = (path_of(name, *start) for name in names)
        return [any_case.find(path) or path for path in paths]
    raise ValueError(
        f"{listing}: none of the images that it names was found, such as {shortened(names[0])}. Put the images there, "
        "or write their paths from this file's folder"
    )


def _labels_folder(folder: str, any_case: AnyCase) -> str:
    """The folder of labels for a folder of images. Failing one it is that folder itself, as in Darknet's layout."""
    return next(filter(None, map(any_case.find_folder, _places_for_labels(folder))), folder)


def _places_for_labels(folder: str) -> Iterator[str]:
    """Where the labels may lie. That includes beside a link's target, since Ultralytics follows links first."""
    for path in os.path.abspath(folder), os.path.realpath(folder):
        spellings = [part for part in reversed(path.split(os.sep)) if folded(part) == "images"]
        yield from filter(None, (_beside_images(path, spelling) for spelling in spellings))


def _beside_images(path: str, spelling: str) -> str | None:
    """The path with `labels` in place of its last folder named `spelling`, or None if it has no such folder."""
    before, found, after = os.path.join(path, "").rpartition(f"{os.sep}{spelling}{os.sep}")
    return os.path.normpath(os.path.join(before + os.sep, "labels", after)) if found else None


def _label_files(folder: str) -> dict[str, str]:
    names = os.listdir(folder or ".") if os.path.isdir(folder or ".") else []
    return {name[:-4]: os.path.join(folder, name) for name in names if name.lower().endswith(".txt") and name[0] != "."}
