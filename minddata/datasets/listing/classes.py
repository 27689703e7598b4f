"""How class names get their numbers, in every source and in the folder job.

`class_indexing` decides, if it is given. Otherwise the names are numbered in sorted order, and a held-out split takes
the numbers of its `train` sibling, so that a class that it lacks shifts no label.
"""

import os
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from minddata.core.names import without_secrets
from minddata.core.types import Array
from minddata.datasets.listing.archived_folders import ArchiveTree, archive_around, archive_tree
from minddata.datasets.listing.files import FileList
from minddata.datasets.listing.splits import split_folders, train_paths
from minddata.datasets.listing.trees import Tree, class_folders, tree_of
from minddata.formats.locations import open_folder, store_of
from minddata.formats.unpacking import COMPRESSED

Classes = dict[str, int]
ARCHIVE_ENDINGS = ".zip", ".tar", *COMPRESSED
_ARCHIVE_ENDING = re.compile(f"({'|'.join(map(re.escape, ARCHIVE_ENDINGS))})$", re.IGNORECASE)
_MARKUP = re.compile(r"[\0\u200b\ufeff\xad]|\x1b\[[0-9;]*m|</?[a-z]+>|&nbsp;|\*\*")
"""What comes along unseen when a name is copied from a terminal, a web page or Markdown."""
_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d_])[\s_-]+(?=[^\W_])|(?<=\d)[\s_-]+(?=[^\W\d_])")
"""The separators between words. One between two digits does not count, since 1-1 is not 11."""
_PLURAL = re.compile(r"(?<=[a-z]{2}[a-rt-z])s$")


class Sibling(NamedTuple):
    name: str
    classes: Classes


def numbered(names: Iterable[str], key: Callable[[str], Any] | None = None) -> Classes:
    """A label for each distinct name, in sorted order."""
    return {name: label for label, name in enumerate(sorted(set(names), key=key))}


def twins_among(names: Iterable[str]) -> Iterator[tuple[str, str]]:
    """The pairs that are probably one class in two spellings, each in the order of `names`."""
    alike: dict[str, list[str]] = {}
    for name in dict.fromkeys(names):
        earlier = alike.setdefault(_loosely(name), [])
        yield from ((other, name) for other in earlier)
        earlier.append(name)


def twins_error(where: str, twins: Iterable[str]) -> ValueError:
    both = " and ".join(f"{name!r:.80}" for name in twins)
    return ValueError(
        f"{without_secrets(where)}: {both} would be two classes. Spell them alike, or give each its label in "
        "class_indexing."
    )


def check_spellings(where: str, names: Iterable[str]) -> None:
    if twins := next(twins_among(names), None):
        raise twins_error(where, twins)


def train_sibling(location: str, classes_at: Callable[[str], Classes | None]) -> Sibling | None:
    """The training split beside a held-out `location`, with its classes, if there is one.

    `classes_at` returns None, or raises FileNotFoundError, for a path that holds no such split.
    """
    for path in train_paths(location):
        try:
            if classes := classes_at(path):
                return Sibling(path, classes)
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            continue
        except (OSError, ValueError) as error:
            raise without_train(location, error) from None
    return None


def without_train(where: str, error: Exception) -> Exception:
    return (OSError if isinstance(error, OSError) else ValueError)(
        f"{without_secrets(where)}: its classes take the numbers of the training split, which cannot be read "
        f"({without_secrets(str(error)).rstrip('.')}). To number them without it, pass class_indexing."
    )


def aligned_with_train(where: str, own: Classes, train: Sibling | None, used: Collection[str] | None = None) -> Classes:
    """A split's class numbers, made to agree with those of its training split.

    `own` are the numbers that the split would have by itself. `used` are its classes that have rows, by default all.
    """
    used = own.keys() if used is None else used
    # Splits that share no class belong to different tasks.
    if not train or (used and set(map(_loosely, train.classes)).isdisjoint(map(_loosely, used))):
        return own
    if not (extra := [name for name in used if name not in train.classes]):
        return train.classes
    both = train.classes | own
    if train.classes.items() <= both.items() and len(set(both.values())) == len(both):
        return dict(sorted(both.items(), key=lambda item: item[1]))
    raise ValueError(
        f'{without_secrets(where)}: it has the class "{extra[0]}", which {without_secrets(train.name)} lacks, so their '
        "labels would disagree. Give both the same class_indexing, with all their classes."
    )


def folder_classes(
    location: str,
    files: FileList,
    tree: Tree,
    given: Classes,
    extensions: Iterable[str] | None = None,
    *,
    no_class: str = "",
) -> Classes:
    """The class numbers of the folder at `location`, which may be local, remote or in an archive.

    An empty subfolder counts as a class, except the one named `no_class`.
    """
    if given:
        _check_names(files, given)
        return given
    if not files.classes:
        return {}
    if splits := split_folders(files):
        raise ValueError(
            f"{files.root}: its folders are splits, not classes ({', '.join(splits)}). Name one of them, such as "
            f"{files.root.rstrip('/')}/{splits[0]}. If they are classes, give ImageFolderDataset their class_indexing."
        )

    def classes_at(path: str) -> Classes | None:
        found = (class_folders(other, extensions) for other in _trees_at(path, tree, extensions))
        return numbered(next(filter(None, found), []), os.fsencode)

    names = (name for name in class_folders(tree, extensions, files.classes) if name != no_class)
    own = numbered([*files.classes, *names], os.fsencode)
    check_spellings(files.root, own)
    return aligned_with_train(files.root, own, train_sibling(location, classes_at), files.classes)


def labelled(files: FileList, classes: Mapping[str, int], *, keeps_strays: bool) -> tuple[Array, Array]:
    """The indices of the files that become rows, and their labels. A stray, in no class folder, gets -1."""
    is_wanted = np.array([name in classes for name in files.classes] + [keeps_strays])  # The last is for index -1.
    places = np.flatnonzero(is_wanted[files.labels]).astype(np.int32)
    return places, np.array([classes.get(name, -1) for name in files.classes] + [-1], np.int32)[files.labels[places]]


def _check_names(files: FileList, given: Classes) -> None:
    """Refuse a misspelt name in `class_indexing`, which would silently drop a class. A name may just be absent."""
    left_out = {_loosely(name): name for name in files.classes if name not in given}
    for name in sorted(given.keys() - set(files.classes)):
        if twin := left_out.get(_loosely(name)):
            raise ValueError(f"class_indexing names {name!r}, but {files.root} spells it {twin!r}. Name that one too.")
    if given.keys().isdisjoint(files.classes):
        raise ValueError(f"class_indexing: {files.root} has no folder with images named {min(given)!r}, nor any other.")


def _loosely(name: str) -> str:
    """A key that is equal for the different ways in which people spell one class.

    >>> {_loosely(name) for name in ("hot dog", "Hot_Dog", "hotdogs.")}, _loosely("C++") == _loosely("C")
    ({'hotdog'}, False)
    """
    joined = _BETWEEN_WORDS.sub("", _MARKUP.sub("", unicodedata.normalize("NFKC", name).casefold()))
    return _PLURAL.sub("", joined.strip().rstrip(" .,;")) or name


def _trees_at(path: str, own: Tree, extensions: Iterable[str] | None) -> Iterator[Tree]:
    """The trees at this path as a folder and as each kind of archive, since only one split may be packed."""
    stem = _ARCHIVE_ENDING.sub("", path)
    for place in [path] if store_of(path) else dict.fromkeys([stem, path, *(stem + end for end in ARCHIVE_ENDINGS)]):
        if not (archive := archive_around(place)):
            yield tree_of(open_folder(place))
        elif isinstance(own, ArchiveTree) and os.path.samefile(archive, own.archive.path):
            yield own.at(place)
        else:
            try:
                tree = archive_tree(place, extensions, own.contents.encoding if isinstance(own, ArchiveTree) else None)
            except ValueError:
                # A damaged archive is no usable split, nor is one without images. ImageNet's holds only further tars.
                continue
            tree.contents.check_names()
            yield tree
