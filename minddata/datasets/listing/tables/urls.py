"""Cells that are whole URLs, and the names of their rows."""

import hashlib
import posixpath
import re

MAX_NAME_LENGTH, MAX_PART_LENGTH = 800, 200
"""Names are limited in length, because a row's name may become that of a file."""

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_WEB_URL = re.compile(r"(https?://)(?:[^/?#]*@)?([^/?#]*)([^?#]*)(\?[^#]*)?", re.IGNORECASE)
_UNSAFE = re.compile(r"""[\0-\x1f\x7f-\x9f\ud800-\udfff\\:*"<>|]|(?<![^/])\.|(?<=/)/""")
"""What some file system does not take in a name, or what would hide a file or lead out of a folder."""
_EXTENSION = re.compile(r"\.[A-Za-z0-9]{1,5}")


def has_scheme(cell: str) -> bool:
    return bool(_SCHEME.match(cell))


def is_web_url(cell: str) -> bool:
    return bool(_WEB_URL.match(cell))


def without_query(cell: str) -> str:
    """The URL without its query, user and password."""
    found = _WEB_URL.match(cell)
    return "".join(found.group(1, 2, 3)) if found else cell.partition("?")[0]


def url_name(url: str) -> str:
    """A row's name: the URL's host and path. A digest stands for the query, and for what a file name cannot hold.

    >>> url_name("https://me:word@example.org/cats/1.jpg"), url_name("https://example.org/1.jpg?width=300")
    ('example.org/cats/1.jpg', 'example.org/1~8969b76aa50c91e4.jpg')
    """
    found = _WEB_URL.match(url)
    assert found
    _, host, path, query = found.groups("")
    whole = host.lower().replace(":", "_") + (path or "/")
    parts = _UNSAFE.sub("_", whole[:MAX_NAME_LENGTH]).split("/")
    name = "/".join(part[:MAX_PART_LENGTH] if part.isascii() else part[: MAX_PART_LENGTH // 4] for part in parts)
    if name == whole and not query and not name.endswith("/"):
        return name
    stem, extension = posixpath.splitext(name)
    stem, extension = (stem, extension) if _EXTENSION.fullmatch(extension) else (name, "")
    return f"{stem}~{digest(whole + query)}{extension}"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]
