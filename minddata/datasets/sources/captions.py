"""Text files that lie beside the images, such as 7.txt beside 7.jpg."""

import os
from collections.abc import Iterable, Mapping

import numpy as np

from minddata.codecs import read_bytes
from minddata.core.arguments import checked, text
from minddata.core.errors import BadFileError
from minddata.core.text import decode_text
from minddata.core.types import Array
from minddata.datasets.listing.archived_folders import ArchivedFolder
from minddata.datasets.listing.archives import Member

MAX_TEXT_BYTES = 16 << 20


class Captions:
    """For each image, the file that has its name and this extension."""

    def __init__(self, extension: str) -> None:
        self.extension = extension

    def path(self, image: str) -> str:
        return f"{os.path.splitext(image)[0]}.{self.extension}"

    def text(self, image: str) -> Array:
        """The image's caption, without the line break that editors put at the end of a file."""
        path = self.path(image)
        try:
            if (size := self._size(path)) is None:
                raise ValueError("it does not exist. Add it, or leave it empty for an image without a caption")
            if size > MAX_TEXT_BYTES:
                raise ValueError(f"too large: it has {size:,} bytes, and the limit is {MAX_TEXT_BYTES:,}")
            return np.array(decode_text(self._content(path)).rstrip("\r\n"))
        except (ValueError, BadFileError) as error:
            raise BadFileError(f"{os.path.basename(path)} beside it: {error}") from None

    def check_that_some_exist(self, root: str, images: Iterable[str]) -> None:
        if all(self._size(self.path(image)) is None for image in images):
            raise ValueError(
                f"{root}: no image has a .{self.extension} file beside it, such as 7.{self.extension} for 7.jpg. For "
                "captions in a table, use TableDataset"
            )

    def _size(self, path: str) -> int | None:
        return os.path.getsize(path) if os.path.exists(path) else None

    def _content(self, path: str) -> bytes:
        return read_bytes(path).tobytes()


class ArchivedCaptions(Captions):
    def __init__(self, extension: str, folder: ArchivedFolder) -> None:
        super().__init__(extension)
        tree, root = folder.tree, os.path.join(folder.files.root, "")
        members = ((name, tree.contents.members.get(tree.prefix + name)) for name in map(self.path, folder.files))
        self._archive = tree.archive
        self._members: dict[str, Member] = {root + name: member for name, member in members if member}

    def _size(self, path: str) -> int | None:
        return self._members[path].size if path in self._members else None

    def _content(self, path: str) -> bytes:
        return self._archive.content(self._members[path])


def checked_extensions(columns: Mapping[str, str] | None) -> dict[str, str]:
    """The extension for each further column."""
    if not isinstance(columns, Mapping | None):
        raise TypeError(f'columns must map names to extensions, such as {{"caption": "txt"}}, but is {columns!r}')
    return {name: checked("an extension", value, text).removeprefix(".") for name, value in (columns or {}).items()}
