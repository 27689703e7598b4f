"""Which files and hosts a table's cells may reach. The table may be a stranger's, so it is not trusted."""

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from minddata.core.arguments import boolean, checked, integer, number
from minddata.datasets.listing.tables.urls import has_scheme, is_web_url
from minddata.formats.storage import Folder

if TYPE_CHECKING:
    from minddata.formats.downloads import Downloads

DOWNLOAD_SECONDS = 30
REQUESTS_PER_HOST = 32


@dataclass
class Reach:
    folder: Folder
    """Where paths start from."""
    is_root: bool
    """Whether the user named that folder. Paths must then stay in it."""
    has_urls: bool
    """Whether the images are on the web. Without a root, no path on this machine is then followed."""
    allow_private: bool = False
    download_timeout: float = DOWNLOAD_SECONDS
    requests_per_host: int = REQUESTS_PER_HOST

    def __post_init__(self) -> None:
        checked("allow_private", self.allow_private, boolean)
        checked("download_timeout", self.download_timeout, number(0, above=True))
        checked("requests_per_host", self.requests_per_host, integer(1))

    def refusal(self, cell: str) -> str | None:
        """Why this cell may not be read, or None. The text does not quote the cell, which may hold a secret."""
        if has_scheme(cell):
            return None if is_web_url(cell) else "this is no http:// or https:// URL"
        if self.has_urls and not self.is_root and (self.folder.is_local or not cell):
            return "this is no URL, as other rows have. To take paths beside URLs, name their folder as root"
        if self.is_root and self.folder.is_local and _leads_out(cell.replace("\\", "/"), self.folder.location):
            return f"this path leads out of {self.folder.location}. Name a folder that holds the file as root"
        return None

    @functools.cached_property
    def downloads(self) -> "Downloads":
        try:
            from minddata.formats.downloads import DownloadRules, Downloads
        except ImportError:
            raise ImportError("a table of URLs needs aiohttp: pip install 'minddata[remote]'") from None
        return Downloads(DownloadRules(self.allow_private, self.download_timeout, self.requests_per_host))


def _leads_out(path: str, root: str) -> bool:
    """Whether the path leaves the root.

    A link in the root is the user's own, and may lead anywhere. But a ".." in the table may not climb from its target.
    """
    climbs = ".." in path and ".." in path.split("/")
    if not (climbs or path.startswith("/") or os.path.splitdrive(path)[0]):
        return False
    if "\0" in path:
        return True
    folder = os.path.dirname(os.path.join(root, path))
    ways: list[Callable[[str], str]] = [os.path.realpath] if climbs else [os.path.abspath, os.path.realpath]
    return not any(_as_folder(way(folder)).startswith(_as_folder(way(root))) for way in ways)


def _as_folder(path: str) -> str:
    return os.path.normcase(os.path.join(path, ""))
