"""From a path or URL to the kind of folder that serves it."""

import os
import re
from collections.abc import Sequence

from minddata.core.names import distinct
from minddata.formats.remote import RemoteFolder
from minddata.formats.storage import Folder, LocalFolder, Location
from minddata.formats.web import WebFolder

_URL = re.compile(r"[a-z][a-z0-9+.-]+(://|::)")
_STORE = re.compile(r"[^?]*://[^/]*")
_LOCAL_URL = re.compile(r"(\w+::)*(file|local)://")
_WEB = ("http://", "https://")


def open_folder(location: Location) -> Folder:
    location = os.fspath(location).removeprefix("file://")
    if not location:
        raise ValueError("a folder's name must not be empty")
    if location.startswith(_WEB):
        return WebFolder(location)
    return RemoteFolder(location) if _URL.match(location) else LocalFolder(location)


def is_within(folder: Folder, name: str, other: Folder) -> bool:
    """Whether the file `name` of `folder` lies inside `other`. The name "" stands for `folder` itself."""
    inner, outer = f"{real_location(folder, '')}/{name}/", f"{real_location(other, '')}/"
    return os.path.normcase(inner).startswith(os.path.normcase(outer))


def real_location(folder: Folder, name: str) -> str:
    return real_path(folder.file(name) if isinstance(folder, LocalFolder) else folder.path(name))


def real_path(location: str) -> str:
    """The URL of a remote file or folder. For a local one, its path with links followed and with forward slashes."""
    if scheme := _LOCAL_URL.match(location):
        location = os.path.expanduser(location[scheme.end() :])
    return (location if _URL.match(location) else os.path.realpath(location).replace(os.sep, "/")).rstrip("/")


def split_query(location: str) -> tuple[str, str]:
    """The location's path, and its query with the "?". Only http and https URLs have a query."""
    path, mark, query = location.partition("?")
    return (path, mark + query) if location.startswith(_WEB) else (location, "")


def store_of(path: str) -> str:
    """A URL up to its host or bucket, and "" for a local path."""
    found = _STORE.match(path.removeprefix("file://"))
    return found[0] if found else ""


def common_folder(files: Sequence[str]) -> tuple[Folder, list[str]]:
    """The deepest folder that holds these files of one store, and their names in it."""
    paths = [split_query(file.removeprefix("file://"))[0] for file in files]
    if not store_of(files[0]) and len({os.path.dirname(path) for path in paths}) > 1:
        paths = [os.path.abspath(path).replace(os.sep, "/") for path in paths]
    parent, slash, _ = common_start(paths).rpartition("/")  # os.path.commonpath would turn "//" into "/".
    names = [path.removeprefix(parent + slash) for path in paths]
    if not parent.startswith(_WEB):
        return open_folder(parent or slash or "."), names
    by_url = dict(zip(files, names, strict=True))
    by_url = dict(zip(by_url, distinct(by_url.values()), strict=True))  # Some URLs may differ in their queries alone.
    return WebFolder(parent, {name: url for url, name in by_url.items()}), [by_url[url] for url in files]


def common_start(texts: Sequence[str]) -> str:
    first, last = min(texts), max(texts)
    return next((first[:place] for place, char in enumerate(first) if char != last[place]), first)
