"""What a YOLO data set's `data.yaml` says, and where its images and label files lie."""

import functools
import os
import reprlib
from collections import Counter
from typing import Any, NamedTuple

from minddata.datasets.listing.files import list_images
from minddata.transforms.annotations.objects import FlipPairs

MAX_BYTES = 1 << 20
MAX_CLASSES = 1 << 20
OTHER_NAMES = {"val": ("valid", "validation"), "valid": ("val", "validation"), "validation": ("val", "valid")}
NOTHING = "", "~", "null", "Null", "NULL", "None"
NO_LABELS = "classes", "labels", "readme", "notes"
"""Text files that tools leave among the labels."""


class Description(NamedTuple):
    classes: dict[str, int]
    keypoint_shape: tuple[int, int] | None
    flip_pairs: FlipPairs
    sources: list[str]
    """Of the split: folders and list files."""
    root: str


class Pair(NamedTuple):
    """Either may be missing."""

    image: str | None
    labels: str | None


def describe(path: str, split: str) -> Description:
    try:
        data = _loaded(path)
        folder, named = os.path.dirname(path), _slashed(_given(data, "path") or ".")
        # `path` is often of the machine that the set was made on, or of the folder above.
        roots = list(filter(os.path.isdir, [os.path.join(folder, named), named, folder or "."]))
        entries = next(filter(None, (_given(data, name) for name in (split, *OTHER_NAMES.get(split, ())))), None)
        if not entries:
            others = ", ".join(name for name in ("train", "val", "valid", "test") if _given(data, name))
            raise ValueError(f'it has no split "{split}"' + (f", only {others}" if others else ""))
        sources = [_found(_slashed(entry), roots) for entry in (entries if isinstance(entries, list) else [entries])]
        return Description(_classes(data), _keypoint_shape(data), _flip_pairs(data), sources, roots[0])
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _loaded(path: str) -> dict[str, Any]:
    import yaml  # It is slow to import.

    class TextLoader(yaml.BaseLoader):
        """All values are text, so that a class may be called "no" or "007"."""

        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            keys = Counter(key.value for key, _ in node.value if isinstance(key.value, str))
            if twice := [key for key, count in keys.items() if count > 1]:
                raise ValueError(f"{twice[0]} stands twice")
            return super().construct_mapping(node, deep)

    with open(path, "rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ValueError(f"it is over {MAX_BYTES >> 20} MiB, too large for a data set's description")
    try:
        data = yaml.load(content, TextLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(f"this is not valid YAML in UTF-8: {' '.join(str(error).split())}") from None
    if not isinstance(data, dict):
        raise ValueError("it must map train, val and names to their values")
    return {key.lower(): value for key, value in data.items()}


def _given(data: dict[str, Any], key: str) -> Any:
    return None if data.get(key, "") in NOTHING else data[key]


def _slashed(path: Any) -> str:
    if not isinstance(path, str):
        raise ValueError("a list or a mapping stands where a path should")
    return os.path.expanduser(path.replace("\\", "/"))


def _found(entry: str, roots: list[str]) -> str:
    """Roboflow writes ../train/images for a folder beside the file."""
    places = [os.path.normpath(os.path.join(root, own)) for root in roots for own in (entry, entry.removeprefix("../"))]
    if found := next(filter(os.path.exists, places), None):
        return found
    raise ValueError(f"{entry} was not found, at {' or '.join(dict.fromkeys(places))}")


def _count(written: Any, key: str) -> int:
    digits = written.removesuffix(".0") if isinstance(written, str) else ""
    if not digits.isdecimal() or len(digits) > 7 or int(digits) > MAX_CLASSES:
        raise ValueError(f"{key} must hold whole numbers up to {MAX_CLASSES:,}, but has {reprlib.repr(written)}")
    return int(digits)


def _classes(data: dict[str, Any]) -> dict[str, int]:
    names, count = _given(data, "names"), _given(data, "nc")
    if names is None and count:
        names = list(map(str, range(_count(count, "nc"))))
    if isinstance(names, list):
        names = {str(label): name for label, name in enumerate(names)}
    if not (names and isinstance(names, dict) and all(isinstance(name, str) for name in names.values())):
        raise ValueError("names must list the classes, such as [cat, dog], or number them, such as {0: cat, 1: dog}")
    if count and _count(count, "nc") != len(names):
        raise ValueError(f"nc is {count}, but names has {len(names)}")
    uses, numbered = Counter(names.values()), sorted((_count(label, "names"), name) for label, name in names.items())
    return {name if uses[name] == 1 else f"{name} ({label})": label for label, name in numbered}


def _numbers(data: dict[str, Any], key: str) -> list[int]:
    if not isinstance(values := _given(data, key) or [], list):
        raise ValueError(f"{key} must be a list in []")
    return [_count(value, key) for value in values]


def _keypoint_shape(data: dict[str, Any]) -> tuple[int, int] | None:
    shape = _numbers(data, "kpt_shape")
    if shape and (shape[1:] not in ([2], [3]) or not shape[0]):
        raise ValueError(f"kpt_shape must be [keypoints, 2 or 3], but is {shape}")
    return (shape[0], shape[1]) if shape else None


def _flip_pairs(data: dict[str, Any]) -> FlipPairs:
    order = _numbers(data, "flip_idx")
    if any(other >= len(order) or order[other] != joint for joint, other in enumerate(order)):
        raise ValueError(f"flip_idx must give each keypoint its mirror image, and that one the first, but is {order}")
    return tuple((joint, other) for joint, other in enumerate(order) if joint < other) if order else None


def pairs_in(description: Description) -> list[Pair]:
    """A label file without an image counts only where all of a folder is asked for."""
    labels_in, folder_for = functools.cache(_label_files), functools.cache(_labels_folder)
    pairs, whole_folders = [], set()
    for source in description.sources:
        is_folder = os.path.isdir(source)
        for image in _images_in(source) if is_folder else _images_listed(source, description.root):
            folder, name = os.path.split(image)
            labels_folder = folder_for(folder)
            pairs.append(Pair(image, labels_in(labels_folder).get(os.path.splitext(name)[0])))
            if is_folder and labels_folder != folder:
                whole_folders.add(labels_folder)
    used = {pair.labels for pair in pairs}
    found = (item for folder in sorted(whole_folders) for item in sorted(labels_in(folder).items()))
    return pairs + [Pair(None, path) for stem, path in found if path not in used and stem.lower() not in NO_LABELS]


def _images_in(folder: str) -> list[str]:
    """Roboflow's folder of a split, which holds `images` and `labels`, will do too."""
    return [os.path.join(folder, name) for name in list_images(folder)]


def _images_listed(listing: str, root: str) -> list[str]:
    try:
        with open(listing, encoding="utf-8-sig") as file:
            names = [_slashed(line.strip()) for line in file if line.strip()]
    except UnicodeDecodeError as error:
        raise ValueError(f"{listing}: byte {error.start} is not UTF-8 text. Save the file as UTF-8") from None
    if not names:
        raise ValueError(f"{listing}: it names no image")
    folders = os.path.dirname(listing), root, "."
    has_some = (folder for folder in folders if any(os.path.exists(os.path.join(folder, name)) for name in names[:9]))
    folder = next(has_some, folders[0])
    return [os.path.normpath(os.path.join(folder, name)) for name in names]


def _labels_folder(folder: str) -> str:
    """The last `images` in the path becomes `labels`. Darknet keeps the labels beside the images."""
    before, found, after = os.path.join(os.path.abspath(folder), "").rpartition(f"{os.sep}images{os.sep}")
    apart = os.path.normpath(os.path.join(before + os.sep, "labels", after))
    return apart if found and os.path.isdir(apart) else folder


def _label_files(folder: str) -> dict[str, str]:
    names = os.listdir(folder or ".") if os.path.isdir(folder or ".") else []
    return {name[:-4]: os.path.join(folder, name) for name in names if name.lower().endswith(".txt") and name[0] != "."}
