"""A dataset in the place of PyTorch's DataLoader."""

import functools
import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, NoReturn

import torch
import torch.distributed

from minddata.adapters.devices import as_tensors, on_device
from minddata.adapters.epochs import Epochs, Rows
from minddata.adapters.lightning import batches_done_in_lightning
from minddata.adapters.lookup import without_tables
from minddata.core import config
from minddata.core.random import derive
from minddata.datasets.iteration.node import Node, Seed
from minddata.datasets.iteration.passes import Pass
from minddata.datasets.iteration.progress import Progress
from minddata.datasets.iteration.spans import Cursor
from minddata.datasets.iteration.state import Place
from minddata.datasets.steps.batch import batch_size_of
from minddata.datasets.steps.shard import check_that_rows_come_once, is_sharded, sharded
from minddata.engine.plan.table import LookupTable

DEVICES_WITHOUT_TRANSFER = ("cpu",)
"""There the kernels' own lookup is the faster one."""


class _World(NamedTuple):
    rank: int = 0
    size: int = 1


class TorchLoader(Epochs):
    """What `Dataset.to_torch` gives.

    It is no subclass of DataLoader, since Lightning and Accelerate build those anew, with shards of their own.
    """

    def __init__(self, node: Node, progress: Progress, as_dict: bool, device: Any, exact: bool, shard: bool) -> None:
        super().__init__(node, progress)
        self._as_dict, self._exact, self._shard = as_dict, exact, shard
        self._device = None if device is None else torch.device(device)
        self._is_sharded = shard and is_sharded(node)
        self._own_seed: Seed | None = None
        self._is_agreed = False
        """Whether all ranks have that seed."""
        # Drawn at once, since a Trainer that resumes moves the generator before it loops.
        self._torch_seed, self._torch_draw = torch.initial_seed(), int(torch.randint(1 << 32, ()))
        self._epochs_ahead = 0
        """By how many the number that Lightning sets is ahead of ours."""
        self._lengths: dict[Any, int] = {}
        if exact:
            check_that_rows_come_once(node)

    def __iter__(self) -> Iterator[Any]:
        is_sent = self._device and self._device.type not in DEVICES_WITHOUT_TRANSFER
        node, tables = without_tables(self._share()) if is_sent else (self._share(), {})
        return self._loop(node, functools.partial(self._converted, tables))

    def __len__(self) -> int:
        """This rank's batches in an epoch."""
        return self._counted(self._world(), self._share())

    def __getitem__(self, index: Any) -> NoReturn:
        raise TypeError(
            "to_torch() takes the place of a DataLoader, not of its dataset, so loop over it. For Hugging Face's "
            "Trainer, return it from get_train_dataloader"
        )

    @property
    def batch_size(self) -> int | None:
        """None without a `batch` step, or if a function gives the sizes."""
        return batch_size_of(self._node) if self._node.batches and batch_size_of(self._node) > 0 else None

    @property
    def dataset(self) -> "_Samples":
        """Only its length is of use: the samples of all ranks, or this rank's if the source has the shards."""
        rows = next((node.input for node in self._node.walk() if node.batches), self._node)
        return _Samples(functools.partial(self._counted, "samples", rows))

    @property
    def sampler(self) -> "TorchLoader":
        """For `loader.sampler.set_epoch(n)`, which is also how Lightning sets the epoch."""
        return self

    # To resume, Accelerate and Hugging Face's Trainer make a DataLoader of `dataset` and the three below.
    # Our batch sampler draws finished batches, which the others hand on.
    batch_sampler = sampler
    prefetch_factor = None

    @staticmethod
    def collate_fn(batch: Any) -> Any:
        return batch

    def set_epoch(self, epoch: int) -> None:
        super().set_epoch(epoch)
        self._progress.epoch = max(epoch - self._epochs_ahead, 0)

    def load_state_dict(self, state: Any) -> None:
        super().load_state_dict(state)
        self._own_seed, self._is_agreed = self._progress.seed(), True
        self._epochs_ahead = 0

    def _start(self) -> Place:
        if (saved := self._loaded) and (done := batches_done_in_lightning()) is not None:
            drops_the_rest = done == 0 and saved.cursor is not None
            epoch = saved.epoch + 1 if drops_the_rest else saved.epoch
            self._epochs_ahead, self._progress.epoch = self._progress.epoch - epoch, epoch
        return super()._start()

    def _seed(self) -> Seed:
        """As a DataLoader's, it follows `torch.manual_seed` if there is no other. All ranks take the first one's."""
        if self._own_seed is None:
            seed = self._progress.seed()
            self._own_seed = seed if seed.is_users else Seed(self._from_torch(), True, is_borrowed=True)
        if self._world().size > 1 and not self._is_agreed:
            self._own_seed, self._is_agreed = _of_first_rank(self._own_seed, self._pipeline().digest()), True
        return self._own_seed

    def _is_on_all_ranks(self) -> bool:
        return self._world().size > 1

    def _from_torch(self) -> int:
        is_seeded_anew = torch.initial_seed() != self._torch_seed
        return _for_pipeline(torch.initial_seed(), self._pipeline().digest()) if is_seeded_anew else self._torch_draw

    def _world(self) -> _World:
        """Asked at each use, because Lightning starts its processes after the loader is made."""
        if self._shard and torch.distributed.is_available() and torch.distributed.is_initialized():
            return _World(torch.distributed.get_rank(), torch.distributed.get_world_size())
        return _World()

    def _share(self) -> Node:
        world = self._world()
        return self._node if self._is_sharded or world.size == 1 else sharded(self._node, *world, self._exact)

    def _counted(self, key: Any, node: Node) -> int:
        epoch = self._place.epoch if self._place else self._progress.epoch
        key = key, epoch if batch_size_of(node) < 0 else None  # A function may give each epoch other sizes.
        if key not in self._lengths:
            self._lengths[key] = Pass(node, self._progress.seed(), epoch, self._on_error).length()
        return self._lengths[key]

    def _converted(self, tables: Mapping[str, LookupTable], rows: Rows) -> Iterator[tuple[Any, Cursor]]:
        batches = as_tensors(rows, self._node.columns)
        if self._device:
            batches = on_device(batches, self._device, tables)
        return batches if self._as_dict else ((tuple(batch.values()), cursor) for batch, cursor in batches)


class _Samples:
    def __init__(self, count: Callable[[], int]) -> None:
        self._count = count

    def __len__(self) -> int:
        return self._count()

    def __getitems__(self, batch: Any) -> Any:
        return batch


def _of_first_rank(seed: Seed, pipeline: str) -> Seed:
    """Through the group's store, not a broadcast: that needs no device, and one rank may have loaders of its own.

    So there is one entry for each `set_seed`, and pipelines that would each have drawn a seed derive theirs from it.
    """
    store = torch.distributed.distributed_c10d._get_default_store()
    key = f"minddata: rank 0's seed after {config._settings.times_seeded} set_seed calls"
    if torch.distributed.get_rank() == 0:
        store.compare_set(key, "", json.dumps(seed))
    first = Seed(*json.loads(store.get(key)))
    return Seed(_for_pipeline(first.value, pipeline), True) if first.is_borrowed else first


def _for_pipeline(seed: int, pipeline: str) -> int:
    return derive(seed, int(pipeline, 16)) >> 32
