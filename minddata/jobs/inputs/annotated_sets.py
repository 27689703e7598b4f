"""Refusing a folder that is plainly a YOLO, VOC, COCO or mask set, whose labels would be lost or taken for photos."""

import os
import posixpath
import re

from minddata.datasets.listing.archived_folders import ArchiveTree
from minddata.datasets.listing.files import FileList
from minddata.datasets.listing.trees import Tree
from minddata.formats.locations import store_of
from minddata.formats.storage import folders_of

IMAGES_TRIED = 16
"""Label files are sought for so many images, spread through the folder."""
MASK_SUFFIXES = "_mask", "-mask", ".mask", "_seg", ".seg", "_segmentation"

_IMAGE_WORD = re.compile(r"(?<![a-z])(images?|imgs?|jpegimages|leftimg8bit)(?![a-z])")
_MASK_WORD = re.compile(r"(?<![a-z])(masks?|labels?|annotations|gt|gtfine|segmentationclass)(?![a-z])")
_YOLO_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*\d+(\.0)?([ \t]+-?[01](\.\d*)?(e-\d+)?){4}")
_YOLO_NAMES = re.compile(rb"^(names|nc)\s*:", re.MULTILINE)

Recognized = tuple[str, str] | None
"""What the folder is, and how to read it as that."""


def check_is_plain(files: FileList, tree: Tree, *, has_other_files: bool = False) -> None:
    """Raise if the folder is an annotated set.

    `has_other_files` says that `files` were picked one by one, and so do not tell what else lies in the folder.
    """
    root = files.root.rstrip("/")
    paths = [files[place] for place in range(0, len(files), -(-len(files) // IMAGES_TRIED))]
    top = root
    if isinstance(tree, ArchiveTree):  # The labels may lie outside the lone folder that holds the images.
        top, tree, paths = tree.archive.path, tree.whole(), [tree.prefix + path for path in paths]
    may_have_labels = has_other_files or files.left_out or top != root
    by_labels = may_have_labels and (_yolo(top, tree, paths) or _voc(top, tree, paths) or _coco(top, tree, paths))
    if found := by_labels or _mask_folder(root, files) or _mask_suffix(root, files):
        kind, way = found
        if isinstance(tree, ArchiveTree):
            way = f"unpack it, and then {way.replace(tree.archive.path, 'FOLDER')}"
        elif store_of(root):
            way = f"download it, and then {way.replace(root, 'FOLDER')}"
        raise ValueError(
            f"{top}: this is {kind}, not a folder of classes. To read it with its labels, {way}. "
            "To take only the pictures, pass an ImageFolderDataset with class_indexing, or a list of files."
        )


def _label_paths(image: str, folders: list[str], extension: str) -> list[str]:
    """Where the image's label file may be: beside it, or with one of `folders` in place of its last images folder."""
    *parents, name = (posixpath.splitext(image)[0] + extension).split("/")
    places = [place for place, parent in enumerate(parents) if _IMAGE_WORD.fullmatch(parent.lower())][-1:]
    apart = ([*parents[:place], folder, *parents[place + 1 :]] for place in places for folder in folders)
    return ["/".join([*own, name]) for own in (parents, *apart)]


def _yolo(root: str, tree: Tree, paths: list[str]) -> Recognized:
    names = sorted(name for name, _ in tree.entries(""))
    files = [name for name in names if name.lower().endswith((".yaml", ".yml"))]
    files += [f"{folder}/data.yaml" for folder in sorted(folders_of(paths)) if folder and folder.count("/") < 2]
    description = next((name for name in files if _YOLO_NAMES.search(tree.start(name))), None)
    label_files = (path for image in paths for path in _label_paths(image, ["labels"], ".txt"))
    if not ((description and "labels" in names) or any(_YOLO_LINE.match(tree.start(path)) for path in label_files)):
        return None
    if description:
        return "a YOLO set", f"name {root}/{description} as the source"
    if os.path.isfile(above := os.path.normpath(f"{root}/../data.yaml")):
        return "a split of a YOLO set", f"name {above} as the source, and the split with --split"
    return "a YOLO set", f'write {root}/data.yaml with the lines "train: ." and "names: [cat, dog]", and name that'


def _voc(root: str, tree: Tree, paths: list[str]) -> Recognized:
    for image in paths:
        before, is_standard, _ = f"/{image}".partition("/JPEGImages/")
        xml_files = _label_paths(image, ["Annotations", "annotations"], ".xml")
        has_boxes = any(b"<annotation" in tree.start(path) for path in xml_files)
        folders = {name for name, _ in tree.entries(f"{before}/"[1:])} if is_standard else set()
        if folders & {"ImageSets", "SegmentationClass"}:
            tasks = "detect or --task segment" if has_boxes else "segment"
            return "a VOC set", f"name {root}{before} as the source, with --task {tasks}"
        if has_boxes:
            folder = posixpath.dirname(f"/{image}").rstrip("/")
            is_apart = posixpath.basename(folder).lower() in ("images", "jpegimages")
            own = posixpath.dirname(folder).rstrip("/") if is_apart else folder
            return "a VOC set", f"name {root}{own} as the source, with --task detect"
    return None


def _coco(root: str, tree: Tree, paths: list[str]) -> Recognized:
    for folder in dict.fromkeys(map(posixpath.dirname, paths)):
        if tree.start(path := posixpath.join(folder, "_annotations.coco.json"), 1):  # Roboflow's name.
            return "a COCO set", f"name {root}/{path} as the source"
    for name, _ in sorted(tree.entries("annotations/")):
        if name.startswith("instances") and name.endswith(".json"):
            return "a COCO set", f"name {root}/annotations/{name} as the source, and its images' folder with --images"
    return None


def _mask_folder(root: str, files: FileList) -> Recognized:
    """Recognise a folder of masks beside one of images.

    Their names differ only in a word for images and a word for masks, or as train and train_masks do.
    """

    def key(folder: str, word: re.Pattern[str]) -> tuple[str, str] | None:
        parent, name = posixpath.split(folder)
        name, count = word.subn("*", name.lower())
        return (parent, name) if count else None

    folders = sorted(folders_of(files))
    by_key = {found: folder for folder in folders if (found := key(folder, _IMAGE_WORD))}
    for masks in folders:
        if not (found := key(masks, _MASK_WORD)):
            continue
        bare = masks.removesuffix("_masks")
        if images := by_key.get(found, bare if bare != masks and bare in folders else None):
            return "a set of images and masks", f"name {root}/{images} as the source, with --masks {root}/{masks}"
    return None


def _mask_suffix(root: str, files: FileList) -> Recognized:
    for suffix in MASK_SUFFIXES:
        if 3 * files.paths.data.count(f"{suffix}.".encode()) < len(files):
            continue
        stems = {posixpath.splitext(path)[0] for path in files}
        if any(stem + suffix in stems for stem in stems):
            return "a set of images and masks", f"add --masks {root} --mask-suffix={suffix}"
    return None
