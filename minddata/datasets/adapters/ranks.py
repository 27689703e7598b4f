"""Which share of the rows is this process's."""

import sys
from typing import NamedTuple

import torch.distributed


class Share(NamedTuple):
    rank: int = 0
    ranks: int = 1
    is_exact: bool = False
    """Whether no row may be repeated to make the shares equal."""
    order_seed: int = 0
    """The seed of the order that the ranks share out. It is the same on all ranks, whose own seeds often differ."""


def share_by_default() -> Share:
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return Share(torch.distributed.get_rank(), torch.distributed.get_world_size())
    return Share()


def waits_for_accelerate() -> bool:
    """Whether Accelerate's `prepare` is to share out the rows.

    Programs size their schedules before `prepare`, and expect a loader's length to count the batches of all ranks
    there.
    """
    state = sys.modules.get("accelerate.state")
    return bool(state and state.is_initialized()) and share_by_default().ranks > 1
