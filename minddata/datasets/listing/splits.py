"""What people call the splits of a dataset, and so where the `train` sibling of a held-out split may lie."""

import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterator

from minddata.datasets.listing.files import FileList
from minddata.formats.locations import split_query, store_of

TRAIN_WORDS = "train", "training"
VALIDATION_WORDS = "val", "valid", "validate", "validation", "eval", "evaluation", "dev"
HELD_OUT_WORDS = *VALIDATION_WORDS, "test", "testing", "holdout"
LEVELS = 3
"""How many of a path's last parts may name its split, as the first does in val/images/labels.csv."""

_ENDING = re.compile(r"((\.tar)?\.[A-Za-z]\w*)?$")


def _word_pattern(words: tuple[str, ...]) -> re.Pattern[str]:
    """A pattern that finds one of the words in imagenet_val, val2017, petsVal and valset, but not in oval or valve."""
    start, end = r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))", r"(?=(?i:sets?|data|images)?(?![a-z]))"
    return re.compile(f"{start}(?i:{'|'.join(sorted(words, key=len, reverse=True))}){end}")


_TRAIN, _HELD_OUT, _ANY_SPLIT = map(_word_pattern, (TRAIN_WORDS, HELD_OUT_WORDS, TRAIN_WORDS + HELD_OUT_WORDS))


def split_named_in(name: str) -> str | None:
    """
    >>> [split_named_in(name) for name in ("instances_val2017.json", "Testing", "trainval", "oval")]
    ['val', 'test', None, None]
    """
    if not (found := _ANY_SPLIT.search(name)):
        return None
    return "train" if (word := found[0].lower()) in TRAIN_WORDS else "val" if word in VALIDATION_WORDS else "test"


def train_paths(location: str) -> Iterator[str]:
    """Where the training split of a held-out split may lie, likeliest first, and on the same host or bucket.

    >>> next(train_paths("s3://test/pets_val.csv")), list(train_paths("s3://test/pets/train"))
    ('s3://test/pets_train.csv', [])
    """
    path, query = split_query(location.removeprefix("file://"))
    store = store_of(path)
    parts = (path.removeprefix(store) if store else os.path.abspath(path).replace(os.sep, "/")).rstrip("/").split("/")
    for place in range(len(parts))[: -LEVELS - 1 : -1]:
        if _TRAIN.search(parts[place]):
            return
        for tail in dict.fromkeys(_renamed(parts[place:])):
            yield store + "/".join([*parts[:place], tail]) + query


def _renamed(parts: list[str]) -> Iterator[str]:
    """The paths in which a word for training replaces the first part's held-out word, wherever that occurs."""
    first, *others = parts
    spellings = [spell(word) for spell in (str.lower, str.title, str.upper) for word in TRAIN_WORDS]
    for found in _HELD_OUT.finditer(first):
        same_word = _word_pattern((found[0],))
        yield from (same_word.sub(word, "/".join(parts)) for word in spellings)
    # Also replace the whole stem, so that test1 and test_public.csv lead to train and train.csv.
    if _HELD_OUT.match(first) and (ending := _ENDING.search(first)):
        yield from ("/".join([word + ending[0], *others]) for word in spellings)


def split_folders(files: FileList) -> list[str]:
    """The first-level folders that are plainly splits rather than classes, with the one for training first.

    A class may be called "train" beside "bus", and a dataset of many words may have both "train" and "test".
    """
    if len(files.classes) == 1:
        is_split = _ANY_SPLIT.fullmatch(files.classes[0]) and _subfolders(files, files.classes[0])
        return files.classes if is_split else []
    alike = defaultdict(list)
    for name in files.classes:
        alike[_ANY_SPLIT.sub("*", name).casefold()].append(name)
    for names in alike.values():
        if len(names) < 2 or not all(map(_ANY_SPLIT.search, names)):
            continue
        pairs = itertools.combinations((_subfolders(files, name) for name in names), 2)
        if 2 * len(names) >= len(files.classes) or any(first & second for first, second in pairs):
            return sorted(names, key=lambda name: not _TRAIN.search(name))
    return []


def _subfolders(files: FileList, folder: str) -> set[str]:
    inside = (path.split("/") for path in files if path.startswith(f"{folder}/"))
    return {parts[1] for parts in inside if len(parts) > 2}
