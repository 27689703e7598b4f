"""Recipe files: JSON if the name ends in .json, and otherwise YAML."""

import os
import secrets
from pathlib import Path
from typing import Any

from minddata.core.text import decode_text
from minddata.recipes.limits import MAX_BYTES, TOO_LARGE


def read(path: str | os.PathLike[str]) -> Any:
    from minddata.recipes import text  # PyYAML is slow to import.

    with open(path, "rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ValueError(TOO_LARGE)
    if not content.strip():
        raise ValueError("the file is empty")
    return (text.parse_json if _is_json(path) else text.parse_yaml)(decode_text(content))


def write(path: str | os.PathLike[str], data: Any) -> None:
    from minddata.recipes import text

    if (ending := Path(path).suffix.lower()) not in (".yaml", ".yml", ".json"):
        way_out = "For ONNX, use to_onnx" if ending == ".onnx" else "Name it so"
        raise ValueError(f"{os.fspath(path)}: a recipe's file ends in .yaml, .yml or .json. {way_out}")
    content = (text.format_json if _is_json(path) else text.format_yaml)(data).encode()
    if len(content) > MAX_BYTES:
        raise ValueError(TOO_LARGE)
    replace_with(path, content)


def replace_with(path: str | os.PathLike[str], content: bytes) -> None:
    """Replace the file in one step, so that a server never reads half of it."""
    target = Path(path).resolve()
    partial = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        partial.write_bytes(content)
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def _is_json(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() == ".json"
