"""Change ops wherever they are nested."""

from collections.abc import Callable
from typing import Any

from minddata.core.transform import Transform


def rewritten(value: Any, change: Callable[[Transform], Transform], closed: type | tuple[()] = ()) -> Any:
    """Apply `change` to every op in an op or a tuple of ops, inner ones first. Ops of type `closed` are left whole."""
    if isinstance(value, Transform) and not isinstance(value, closed):
        fields = value._fields()
        changed = {name: new for name, old in fields.items() if (new := rewritten(old, change, closed)) is not old}
        return change(type(value)(**fields | changed) if changed else value)
    if isinstance(value, tuple):
        items = tuple(rewritten(item, change, closed) for item in value)
        return value if all(new is old for new, old in zip(items, value, strict=True)) else items
    return value
