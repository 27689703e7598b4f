"""Finding the images under a folder, and holding their names compactly."""

import functools
import os
import re
import stat
import warnings
from array import array
from collections.abc import Callable, Iterable, Iterator
from typing import Self

import numpy as np
from numpy.typing import NDArray

from minddata.codecs.signatures import SIGNATURE_SIZE, image_format
from minddata.core.names import without_secrets
from minddata.datasets.listing.texts import Texts
from minddata.formats.manifest import MANIFEST, OUR_MARK
from minddata.formats.storage import is_visible

IMAGE_EXTENSIONS = (
    *("jpg", "jpeg", "jpe", "jfif", "jif", "mpo", "png", "apng", "webp", "tif", "tiff", "bmp", "dib", "gif"),
    *("pbm", "pgm", "ppm", "pnm", "jp2", "j2k", "j2c", "jpf", "jpx", "avif", "avifs", "heic", "heif", "hif"),
)
IMAGE_ENDINGS = tuple(f".{extension}" for extension in IMAGE_EXTENSIONS)
# The "2" of "scan 1.2" and the tail of "cat.jpg?width=300" are not extensions.
_HAS_EXTENSION = re.compile(rb"\.[a-z][a-z0-9]{0,5}\Z")
_MANIFEST, _MANIFEST_START = MANIFEST.encode(), 256


class NoImagesError(ValueError):
    """A folder or an archive holds no images."""


class FileList:
    """Relative POSIX paths under `root`, in order, as one block of bytes.

    `classes` are the first-level folders that hold an image, `labels` each file's place among them (-1 directly
    in `root`), and `left_out` the number of files that are not images. `is_job` says that a job wrote `root`.
    """

    def __init__(self, root: str, paths: Iterable[bytes], is_image: Callable[[bytes], bool], is_job: bool) -> None:
        self.root = root
        self.classes: list[str] = []
        self.left_out = 0
        self.paths = Texts()
        labels = array("i")
        last_folder = None
        for path in paths:
            if not is_image(path):
                self.left_out += 1
                continue
            folder, in_folder, _ = path.partition(b"/")
            if in_folder and folder != last_folder:
                self.classes.append(os.fsdecode(folder))
                last_folder = folder
            labels.append(len(self.classes) - 1 if in_folder else -1)
            self.paths.append(path)
        self.labels: NDArray[np.int32] = np.array(labels, np.int32)
        if not labels and is_job:
            raise NoImagesError(f"{root}: no images found: `minddata run` wrote this. Read it with PreparedDataset.")
        if not labels:
            others = f"its {self.left_out:,} file(s) are of other kinds" if self.left_out else "the folder is empty"
            raise NoImagesError(f"{root}: no images found: {others}, hidden files aside.")

    @classmethod
    def from_paths(
        cls,
        root: str,
        relative_paths: Iterable[str],
        extensions: Iterable[str] | None = None,
        *,
        read_start: Callable[[str, int], bytes] | None = None,
    ) -> Self:
        """The images in a listing made elsewhere, by the name rules and in the order of `list_images`.

        `read_start(relative_path, size)` gives a file's first bytes. Without it, extensionless files are left out.
        """

        def holds_image(path: bytes) -> bool:
            return read_start is not None and image_format(read_start(os.fsdecode(path), SIGNATURE_SIZE)) is not None

        # No name holds a zero byte, so with it for a separator plain sorting goes component by component.
        keys = sorted(os.fsencode(path).replace(b"/", b"\0") for path in relative_paths)
        paths = (key.replace(b"\0", b"/") for key in keys if all(map(is_visible, key.split(b"\0"))))
        manifests = (os.fsdecode(key.replace(b"\0", b"/")) for key in keys if key.rpartition(b"\0")[2] == _MANIFEST)
        jobs = [
            os.fsencode(path.removesuffix(MANIFEST))
            for path in manifests
            if read_start and OUR_MARK.search(read_start(path, _MANIFEST_START))
        ]
        inner = tuple(filter(None, jobs))
        for job in inner:
            _warn_of_job(f"{root}/{os.fsdecode(job[:-1])}")
        paths = (path for path in paths if not path.startswith(inner))
        return cls(root, paths, image_test(extensions, holds_image), b"" in jobs)

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> str:
        return self.paths[index if index >= 0 else range(len(self))[index]]

    def __iter__(self) -> Iterator[str]:
        return iter(self.paths)


def list_images(
    root: str | os.PathLike[str],
    extensions: Iterable[str] | None = None,
    *,
    exclude: str | os.PathLike[str] | None = None,
) -> FileList:
    """Every image under `root`, at any depth, sorted by the bytes of each path's components.

    `extensions` replaces the default set, and neither `exclude` nor a subfolder that a job wrote is entered.
    """
    root = existing_folder(root, "the images")
    prefix = os.path.join(os.fsencode(root), b"")
    paths = _walk(prefix, None if exclude is None else _real_folder(exclude))
    is_image = image_test(extensions, lambda path: may_hold_image(prefix + path))
    return FileList(root, paths, is_image, holds_job(prefix))


def existing_folder(path: str | os.PathLike[str], content: str = "the dataset") -> str:
    path = os.fspath(path)
    if os.path.isdir(path):
        return path
    if os.path.exists(path):
        raise NotADirectoryError(f"{path}: this is a file, not a folder. Name the folder that holds {content}.")
    raise FileNotFoundError(f"{without_secrets(path)}: no such folder.")


def holds_job(folder: bytes) -> bool:
    if not (os.path.isfile(path := os.path.join(folder, _MANIFEST)) and os.access(path, os.R_OK)):
        return False
    with open(path, "rb") as file:
        return bool(OUR_MARK.search(file.read(_MANIFEST_START)))


def _warn_of_job(folder: str) -> None:
    warnings.warn(f"leaving out {folder}, which `minddata run` wrote. To use it, name it by itself.", stacklevel=1)


def image_test(extensions: Iterable[str] | None, holds_image: Callable[[bytes], bool]) -> Callable[[bytes], bool]:
    """A test of a relative path: by its extension or, where it has none and no list was given, by its content."""
    if isinstance(extensions, str):
        raise TypeError(f"extensions must be a list, such as [{extensions!r}], not a string.")
    endings = _endings(tuple(IMAGE_EXTENSIONS if extensions is None else extensions))

    def is_image(path: bytes) -> bool:
        lower = path.lower()
        if lower.endswith(endings):
            return True
        return extensions is None and not _HAS_EXTENSION.search(lower) and holds_image(path)

    return is_image


@functools.lru_cache
def _endings(extensions: tuple[str, ...]) -> tuple[bytes, ...]:
    return tuple(b"." + os.fsencode(extension).lower().removeprefix(b".") for extension in extensions)


def may_hold_image(path: bytes) -> bool:
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            return False
        with open(path, "rb", buffering=0) as file:
            return image_format(file.read(SIGNATURE_SIZE)) is not None
    except OSError:
        return True  # The file stays in the list, so that reading it reports the cause.


def _real_folder(path: str | bytes | os.PathLike[str]) -> bytes:
    return os.path.join(os.path.realpath(os.fsencode(path)), b"")


def _walk(prefix: bytes, excluded: bytes | None) -> Iterator[bytes]:
    """The relative paths of all visible files, in order."""
    followed: set[tuple[bytes, bytes]] = set()
    stack = [(b"", _real_folder(prefix), *_scan(prefix))]
    while stack:
        parent, real_parent, names, folders = stack[-1]
        for name in names:
            path = parent + name
            if name not in folders:
                yield path
                continue
            is_link = folders[name]
            real = _real_folder(prefix + path) if is_link else os.path.join(real_parent, name, b"")
            if is_link:
                # Enter a link's target only once per class. Folders that all link to each other would otherwise be
                # listed in every possible order.
                link = (path.partition(b"/")[0], real)
                if link in followed or any(entered.startswith(real) for _, entered, _, _ in stack):
                    continue
                followed.add(link)
            if real == excluded:
                continue
            if holds_job(real):
                _warn_of_job(os.fsdecode(prefix + path))
            else:
                stack.append((path + b"/", real, *_scan(prefix + path)))
                break
        else:
            stack.pop()


def _scan(folder: bytes) -> tuple[Iterator[bytes], dict[bytes, bool]]:
    """The visible names in a folder, sorted, and for those that are folders whether they are links."""
    names, folders = [], {}
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if is_visible(name := entry.name):
                    names.append(name)
                    if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
                        folders[name] = entry.is_symlink()
    except OSError as error:
        cause = f"this folder cannot be listed ({str(error.strerror).lower()}). Make it readable or move it away."
        raise type(error)(f"{os.fsdecode(folder)}: {cause}") from None
    names.sort()
    return iter(names), folders
