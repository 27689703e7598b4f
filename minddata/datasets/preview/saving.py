"""Saving a preview as a PNG that can be told from any other file, so that only previews are ever replaced."""

import hashlib
import io
import os
from pathlib import Path

from PIL import Image, PngImagePlugin

MARK = "minddata preview 1"
"""The key of a text chunk that holds a digest of the pixels. The number is the version of that format."""


def check_destination(path: Path) -> None:
    """Raises unless the path is free, or holds a preview that nobody has edited."""
    if path.suffix.lower() != ".png":
        raise ValueError(f"{path}: a preview is a PNG file, so its name must end in .png.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"{path.parent}: no such folder.")
    if os.path.lexists(path) and not _is_preview(path):
        raise FileExistsError(f"{path}: this exists, and is not a preview as minddata wrote it. Choose another name.")


def save_sheet(sheet: Image.Image, path: Path) -> None:
    """A failed write leaves an earlier preview as it was."""
    notes, content = PngImagePlugin.PngInfo(), io.BytesIO()
    notes.add_text(MARK, _digest(sheet))
    sheet.save(content, "PNG", pnginfo=notes, optimize=True)
    check_destination(path)
    path = path.resolve()
    unfinished = path.with_name(f".minddata-preview-{os.urandom(8).hex()}")
    try:
        unfinished.write_bytes(content.getvalue())
        unfinished.replace(path)
    except OSError as error:
        raise type(error)(f"{path}: cannot be written: {str(error.strerror).lower()}.") from None
    finally:
        unfinished.unlink(missing_ok=True)


def _is_preview(path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        with Image.open(path, formats=["PNG"]) as image:
            return MARK in image.info and image.info[MARK] == _digest(image)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        return False


def _digest(image: Image.Image) -> str:
    return hashlib.sha256(image.tobytes()).hexdigest()
