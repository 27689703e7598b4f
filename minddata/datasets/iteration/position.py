"""Where a loop stands. With the pipeline, a position decides every row that is still to come."""

from typing import Any, NamedTuple

Cursor = Any
"""A place in a pass, as JSON data. None is the start. A step puts its own counts around its input's cursor."""


class Seed(NamedTuple):
    value: int
    is_users: bool
    is_borrowed: bool = False
    """Whether the seed comes from PyTorch or MindSpore, where programs often give each rank a different one."""
    for_order: int | None = None
    """If set, the seed for shuffling. Ranks that share out one order need it, because their `value`s may differ."""


class Position(NamedTuple):
    seed: Seed
    epoch: int = 0
    turn: int = 0
    """Tells apart the loops that have the same epoch: see `Progress`."""
    cursor: Cursor = None
