"""Writing `check`'s files. Without --overwrite, the only file that is replaced is an unedited page that it wrote."""

import hashlib
import os
from pathlib import Path

MAX_PAGE_BYTES = 20_000_000


def check_table_path(path: Path, *, overwrite: bool) -> None:
    """Only `overwrite` allows replacing a table, because nothing in it would show that the user has edited it."""
    _check_path(path, ".csv", may_replace=overwrite)


def check_page_path(path: Path, *, overwrite: bool) -> None:
    _check_path(path, ".html", may_replace=overwrite or _is_own_page(path))


def save_page(page: str, path: Path, *, overwrite: bool) -> None:
    check_page_path(path, overwrite=overwrite)
    content = page.encode()
    write_whole(path, content + b"\n" + _seal(content))


def write_whole(path: Path, content: bytes) -> None:
    """A failed write leaves an earlier file as it was."""
    unfinished = path.with_name(f".minddata-check-{os.urandom(8).hex()}")
    try:
        unfinished.write_bytes(content)
        unfinished.replace(path)
    except OSError as error:
        raise type(error)(f"{path}: cannot be written: {str(error.strerror).lower()}.") from None
    finally:
        unfinished.unlink(missing_ok=True)


def _check_path(path: Path, ending: str, *, may_replace: bool) -> None:
    if path.suffix.lower() != ending or path.is_dir():
        raise ValueError(f"{path}: this must name a file that ends in {ending}.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"{path.parent}: no such folder.")
    if os.path.lexists(path) and not may_replace:
        raise FileExistsError(f"{path}: this exists. Choose another name, or pass --overwrite (overwrite=True).")


def _is_own_page(path: Path) -> bool:
    if not path.is_file() or path.stat().st_size > MAX_PAGE_BYTES:
        return False
    content, _, last_line = path.read_bytes().rpartition(b"\n")
    return last_line == _seal(content)


def _seal(content: bytes) -> bytes:
    return f"<!-- minddata check {hashlib.sha256(content).hexdigest()} -->".encode()
