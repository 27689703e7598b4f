"""The epochs of `to_torch`: their seeds, each rank's rows, and the tensors. Rebuilt loaders share one `TorchEpochs`."""

import functools
from collections.abc import Generator, Iterator, Mapping
from typing import Any

import torch

from minddata.core.arguments import checked, integer
from minddata.core.random import derive
from minddata.datasets.adapters.devices import as_tensors, on_device
from minddata.datasets.adapters.lookup import without_tables
from minddata.datasets.adapters.ranks import Share, share_by_default
from minddata.datasets.iteration.loader import Loader, Rows
from minddata.datasets.iteration.node import Node
from minddata.datasets.iteration.passes import Pass
from minddata.datasets.iteration.position import Cursor, Position, Seed
from minddata.datasets.iteration.progress import Progress
from minddata.datasets.samplers.base import as_of_first_shard
from minddata.datasets.steps.batch import batch_size_of
from minddata.datasets.steps.indexed import tell_samplers_the_epoch
from minddata.datasets.steps.shard import check_that_rows_come_once, is_sharded, sharded

DEVICES_WITHOUT_TRANSFER = ("cpu",)
"""Devices that need no copy. On them, the kernels apply a lookup table faster than PyTorch does."""


class TorchEpochs:
    def __init__(self, node: Node, progress: Progress, as_dict: bool, device: Any, exact: bool, shard: bool) -> None:
        # One rank's checkpoint is loaded on all of them, so a state does not hold the shard's number.
        self.loader = Loader(node, progress, spelling=as_of_first_shard)
        self._as_dict, self._exact, self._shard = as_dict, exact, shard
        self._device = None if device is None else torch.device(device)
        is_sent = self._device and self._device.type not in DEVICES_WITHOUT_TRANSFER
        self.node, self._tables = without_tables(node) if is_sent else (node, {})
        self.deals = shard and not is_sharded(node)
        """Whether the rows are still to be shared out among ranks."""
        # Draw the seed here, because a Trainer that resumes changes PyTorch's generator before it loops.
        self._own_seed = Seed(int(torch.randint(1 << 32, ())), True, is_borrowed=True)
        self._torch_seed: int | None = torch.initial_seed()
        """What `torch.manual_seed` was last seen to have set."""
        self._is_loaded = False
        self._dealt: dict[tuple[int, int, bool], Node] = {}
        self._lengths: dict[tuple[Node, int | None], int] = {}
        if exact:
            check_that_rows_come_once(node)

    def loop(self, share: Share) -> Generator[Any, None, None]:
        return self.loader.loop(self.loader.pass_at(self.new_epoch(share), self.dealt(share)), self.converted)

    def new_epoch(self, share: Share) -> Position:
        self._settle_seed(share)
        return self.loader.new_epoch()

    def dealt(self, share: Share) -> Node:
        """One rank's pipeline. It is cached, because worker processes keep their copy only while this object lives."""
        if not self.deals or share.ranks == 1:
            return self.node
        if (key := (share.rank, share.ranks, share.is_exact or self._exact)) not in self._dealt:
            self._dealt[key] = sharded(self.node, *key)
        return self._dealt[key]

    def length(self, node: Node) -> int:
        position = self.loader.position()._replace(cursor=None)
        key = node, position.epoch if batch_size_of(node) < 0 else None  # A function may give each epoch other sizes.
        if key not in self._lengths:
            self._lengths[key] = Pass(node, position, self.loader.on_error).length()
        return self._lengths[key]

    def set_epoch(self, epoch: int) -> None:
        self.loader.progress.set_epoch(checked("epoch", epoch, integer(0)))
        tell_samplers_the_epoch(self.node, epoch)

    def state_dict(self, share: Share) -> dict[str, Any]:
        self._settle_seed(share)
        return self.loader.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.loader.load_state_dict(state)
        # A program that resumes may go on to restore PyTorch's generator, which is not a new seed.
        self._own_seed, self._torch_seed, self._is_loaded = self.loader.position().seed, None, True

    def converted(self, rows: Rows) -> Iterator[tuple[Any, Cursor]]:
        batches = as_tensors(rows, self.node.columns)
        if self._device:
            batches = on_device(batches, self._device, self._tables)
        return batches if self._as_dict else ((tuple(batch.values()), cursor) for batch, cursor in batches)

    def _settle_seed(self, share: Share) -> None:
        """Choose the loader's seed. As in a DataLoader, it follows `torch.manual_seed` unless ours has been set."""
        if self._torch_seed not in (None, torch.initial_seed()):
            value = derive(torch.initial_seed(), int(self._digest, 16)) >> 32
            self._own_seed, self._is_loaded = Seed(value, True, is_borrowed=True), False
        self._torch_seed = torch.initial_seed()
        seed = self.loader.progress.seed()
        if not seed.is_users or (seed.is_borrowed and not self._is_loaded):
            seed = self._own_seed
        # Under tensor parallelism several processes have one share, and must agree on its order too.
        self.loader.is_on_all_ranks = self._shard and max(share.ranks, share_by_default().ranks) > 1
        if self.loader.is_on_all_ranks and not (self._is_loaded and seed == self._own_seed):
            # In a stream or before a filter, any draw may decide which rows there are, so all ranks must draw alike.
            value = seed.value if self.node.indexed or not self.deals else share.order_seed
            seed = seed._replace(value=value, for_order=share.order_seed)
        self.loader.seed = seed

    @functools.cached_property
    def _digest(self) -> str:
        return self.loader.pipeline.digest()
