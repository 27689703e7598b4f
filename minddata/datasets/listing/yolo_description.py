"""What a YOLO data set's `data.yaml` says."""

import os
from collections import Counter
from typing import Any, NamedTuple

from minddata.core.text import decode_text
from minddata.datasets.listing.any_case import AnyCase
from minddata.datasets.listing.written import shortened, with_distinct_names
from minddata.formats.schema import SPLITS
from minddata.transforms.annotations.objects import FlipPairs

MAX_BYTES = 1 << 20
LEAST_VALUE_BYTES = 10
"""A value counts as at least this long, because parsing takes its time by the value."""
MAX_CLASSES = 1 << 20
MAX_REPEATS = 100
"""How often a split may name one folder or list, which is a way to draw its images more often."""
OTHER_NAMES = {"val": ("valid", "validation"), "valid": ("val", "validation"), "validation": ("val", "valid")}
NOTHING = "", "~", "null", "Null", "NULL", "None"
TOO_LARGE = f"it is over {MAX_BYTES >> 20} MiB, too large for a data set's description"


class YoloDescription(NamedTuple):
    classes: dict[str, int]
    keypoint_shape: tuple[int, int] | None
    flip_pairs: FlipPairs
    sources: list[str]
    """The folders, images and list files that make up the split."""
    root: str
    channels: int


def describe(path: str, split: str) -> YoloDescription:
    try:
        data, any_case = _loaded(path), AnyCase()
        folder, named = os.path.dirname(path), slashed(_given(data, "path") or ".")
        # `path` often refers to the machine that the set was made on, or is relative to the folder above.
        roots = list(filter(None, map(any_case.find_folder, [os.path.join(folder, named), named, folder or "."])))
        entries = _entries(data, split)
        if not entries:
            others = ", ".join(name for name in ("train", "val", "valid", "test") if _given(data, name))
            raise ValueError(f'it has no split "{split}"' + (f", only {others}" if others else ""))
        entries = entries if isinstance(entries, list) else [entries]
        sources = [_found(slashed(entry), roots, any_case) for entry in entries]
        ((commonest, count),) = Counter(map(os.path.realpath, sources)).most_common(1)
        if count > MAX_REPEATS:
            raise ValueError(f'"{split}" names {commonest} {count:,} times, and the limit is {MAX_REPEATS}')
        if not (channels := _count(_given(data, "channels") or "3", "channels")):
            raise ValueError("channels must be at least 1")
        return YoloDescription(_classes(data), _keypoint_shape(data), _flip_pairs(data), sources, roots[0], channels)
    except ValueError as error:
        raise ValueError(f"{path}: {shortened(error)}") from None


def splits_in(path: str) -> list[str]:
    """Which of train, val and test the file has, or ["all"] if it has a split of that name.

    A file with none gives ["train"], so that opening that split reports the lack.
    """
    try:
        data = _loaded(path)
    except ValueError as error:
        raise ValueError(f"{path}: {shortened(error)}") from None
    return ["all"] if _entries(data, "all") else [name for name in SPLITS if _entries(data, name)] or ["train"]


def _entries(data: dict[str, Any], split: str) -> Any:
    return next(filter(None, (_given(data, name) for name in (split, *OTHER_NAMES.get(split, ())))), None)


def _loaded(path: str) -> dict[str, Any]:
    import yaml  # Imported here because the import is slow.

    sizes: dict[Any, int] = {}

    class TextLoader(yaml.BaseLoader):
        """All values are text, so that a class may be called "no" or "007"."""

        size = 0
        """The size of the values so far, with each alias written out."""

        def compose_node(self, parent: Any, index: Any) -> Any:
            before, is_alias = self.size, self.check_event(yaml.AliasEvent)
            node: Any = super().compose_node(parent, index)
            if is_alias:
                self.size += sizes.get(node, MAX_BYTES + 1)  # An alias inside its own anchor never ends.
            else:
                self.size += max(len(node.value) if isinstance(node.value, str) else 0, LEAST_VALUE_BYTES)
                sizes[node] = self.size - before
            if self.size > MAX_BYTES:
                raise ValueError(f"with its aliases written out and {LEAST_VALUE_BYTES} bytes a value, {TOO_LARGE}")
            return node

        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            keys = Counter(key.value for key, _ in node.value if isinstance(key.value, str))
            if twice := [key for key, count in keys.items() if count > 1]:
                raise ValueError(f"{twice[0]} stands twice")
            mapping = super().construct_mapping(node, deep)
            merged = mapping.pop("<<", [])
            for defaults in merged if isinstance(merged, list) else [merged]:
                if not isinstance(defaults, dict):
                    raise ValueError("<< must be followed by a mapping")
                mapping = defaults | mapping
            return mapping

    with open(path, "rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ValueError(TOO_LARGE)
    try:
        data = yaml.load(decode_text(content), TextLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(f"this is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(data, dict):
        raise ValueError("it must map train, val and names to their values")
    return {key.strip().lower(): value for key, value in data.items()}


def _given(data: dict[str, Any], key: str) -> Any:
    return None if data.get(key, "") in NOTHING else data[key]


def slashed(path: Any) -> str:
    if not isinstance(path, str):
        raise ValueError("a list or a mapping stands where a path should")
    return os.path.expanduser(path.replace("\\", "/"))


def _found(entry: str, roots: list[str], any_case: AnyCase) -> str:
    """The existing path that an entry means, from any of the `roots`.

    Roboflow writes ../train/images for a folder beside the file. After a link, ".." may start from the link's target.
    """
    joined = [os.path.join(root, own) for root in roots for own in (entry, entry.removeprefix("../"))]
    places = list(dict.fromkeys(map(os.path.normpath, joined)))
    found = next(filter(os.path.exists, places), None) or next(filter(None, map(any_case.find, places)), None)
    if found := found or next(map(os.path.realpath, filter(os.path.exists, joined)), None):
        return found
    raise ValueError(f"{entry} was not found, at {' or '.join(places)}")


def _count(written: Any, key: str) -> int:
    digits = written.removesuffix(".0") if isinstance(written, str) else ""
    if not digits.isdecimal() or len(digits) > 7 or int(digits) > MAX_CLASSES:
        raise ValueError(f"{key} must hold whole numbers up to {MAX_CLASSES:,}, but has {written!r}")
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
    numbered = sorted((_count(label, "names"), name) for label, name in names.items())
    return dict(with_distinct_names((name, label) for label, name in numbered))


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
