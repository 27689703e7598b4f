"""How large a recipe may be. A YAML alias counts as a full copy of the value that it refers to."""

from typing import Any

MAX_BYTES = 16 << 20
MAX_VALUES = 100_000
MAX_NESTING = 64

TOO_LARGE = f"it is too large: the limit is {MAX_BYTES >> 20} MiB"
TOO_MANY = f"it has too many values: the limit is {MAX_VALUES:,}, aliases included"
TOO_DEEP = f"it is nested too deeply: the limit is {MAX_NESTING} levels, aliases included"


def check_limits(data: Any) -> None:
    """Raise ValueError if the data exceeds a limit. Its lists and mappings may share parts, or contain themselves."""
    values, characters, pending = 1, 0, [(data, 1)]
    while pending:
        value, level = pending.pop()
        if isinstance(value, str):
            characters += len(value)
            if characters > MAX_BYTES:
                raise ValueError(f"{TOO_LARGE}, aliases included")
        elif isinstance(value, list | tuple | dict):
            values += len(value)
            if values > MAX_VALUES:
                raise ValueError(TOO_MANY)
            if level > MAX_NESTING:
                raise ValueError(TOO_DEEP)
            parts = [*value, *value.values()] if isinstance(value, dict) else value
            pending.extend((part, level + 1) for part in parts)
