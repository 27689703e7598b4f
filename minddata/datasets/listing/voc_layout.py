"""Where the photos, annotations and lists of a PASCAL VOC set lie."""

import glob
import os
import re
from typing import NamedTuple

from minddata.datasets.listing.any_case import AnyCase
from minddata.datasets.listing.files import IMAGE_EXTENSIONS
from minddata.datasets.listing.splits import HELD_OUT_WORDS, TRAIN_WORDS
from minddata.datasets.listing.written import lines_in

FLAGGED_NAME = re.compile(r"(.+?)\s+(?:-1|0|1)")
"""A line of a list such as cat_train.txt, which says after each name whether that image shows a cat."""
MAX_LINE = 4096
LISTS_NAMED = 8


class VocLayout(NamedTuple):
    """The folders for one task. Photos without a folder of their own lie in `root`, and XML files beside them."""

    root: str
    photos: str
    annotations: str
    ending: str
    lists: str | None
    """None for a set without any list."""

    def photo(self, name: str) -> str:
        stem = os.path.join(self.photos, name)
        paths = (f"{stem}.{spelling}" for extension in IMAGE_EXTENSIONS for spelling in (extension, extension.upper()))
        return next(filter(os.path.exists, paths), f"{stem}.jpg")

    def annotation(self, name: str) -> str:
        paths = [os.path.join(self.annotations, name + ending) for ending in (self.ending, self.ending.upper())]
        return next(filter(os.path.exists, paths), paths[0])

    def list_files(self) -> list[str]:
        return sorted(glob.glob(os.path.join(glob.escape(self.lists), "*.txt"))) if self.lists else []

    def names(self, usage: str) -> list[str]:
        """The names in that usage's list. A set without lists is one split, for training."""
        if self.lists is None:
            return self._all_names(usage)
        if listing := AnyCase().find(os.path.join(self.lists, f"{usage}.txt")):
            return self.listed(listing)
        usages = sorted((os.path.basename(path).removesuffix(".txt") for path in self.list_files()), key=len)
        way = f"Name one of the lists there, such as {', '.join(usages[:LISTS_NAMED])}" if usages else "Write that list"
        raise FileNotFoundError(f"{os.path.join(self.lists, usage)}.txt: no such file. {way}")

    def listed(self, listing: str) -> list[str]:
        lines = lines_in(listing)
        if max(map(len, lines), default=0) > MAX_LINE:
            raise ValueError(f"{listing}: a line is over {MAX_LINE:,} characters long, so this is no list of names")
        names = [flagged[1] for flagged in map(FLAGGED_NAME.fullmatch, lines) if flagged]
        # "photo 1" may also be a whole name, without a flag.
        has_flags = lines and len(names) == len(lines) and not os.path.exists(self.photo(lines[0]))
        return names if has_flags else lines

    def annotated(self) -> list[str]:
        """The names that have an annotation file, sorted. The root's subfolders are skipped: they may be splits."""
        pattern = "*" if self.annotations == self.root else "**/*"
        paths = glob.glob(pattern, root_dir=self.annotations, recursive=True)
        return sorted(path[: -len(self.ending)] for path in paths if path.lower().endswith(self.ending))

    def _all_names(self, usage: str) -> list[str]:
        if not (names := self.annotated()):
            raise FileNotFoundError(
                f"{self.annotations}: there is no {self.ending} file here. Name the folder that holds JPEGImages, with "
                "Annotations for boxes or SegmentationClass for masks, or one with an .xml file beside each photo"
            )
        if splits := {name.partition(os.sep)[0].lower() for name in names if os.sep in name} & set(HELD_OUT_WORDS):
            raise ValueError(
                f"{self.annotations}: its folder {min(splits)} is a split of its own. List the names of each split in "
                "ImageSets/train.txt and ImageSets/val.txt"
            )
        if usage not in (*TRAIN_WORDS, os.path.basename(self.root)):
            raise FileNotFoundError(
                f'{self.root}: it has no lists in ImageSets, so all its images are "train", and none is "{usage}". '
                f"Hold some out with split, or list their names in ImageSets/{usage}.txt"
            )
        return names


def layout_of(root: str, usage: str, *, has_masks: bool) -> VocLayout:
    """The layout at `root`, or in its subfolder `usage`, since Roboflow writes a folder for each and no lists."""
    layout = _layout_in(root, has_masks)
    if layout.lists is None and os.path.isdir(own := os.path.join(root, usage)) and not layout.annotated():
        return _layout_in(own, has_masks)
    return layout


def _layout_in(root: str, has_masks: bool) -> VocLayout:
    any_case = AnyCase()

    def first(*names: str) -> str | None:
        return next(filter(None, (any_case.find_folder(os.path.join(root, name)) for name in names)), None)

    photos, lists = first("JPEGImages", "images") or root, first("ImageSets")
    if lists and glob.glob("**/*.txt", root_dir=lists, recursive=True):
        own = os.path.join(lists, "Segmentation" if has_masks else "Main")
        lists = any_case.find_folder(own) or (lists if glob.glob("*.txt", root_dir=lists) else own)
    else:
        lists = None
    if has_masks:
        return VocLayout(
            root, photos, first("SegmentationClass") or os.path.join(root, "SegmentationClass"), ".png", lists
        )
    return VocLayout(root, photos, first("Annotations") or photos, ".xml", lists)
