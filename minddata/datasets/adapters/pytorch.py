"""A dataset as a PyTorch DataLoader.

Frameworks take a DataLoader apart, and build a new one from its pieces. Lightning and Fabric build ours again with a
sampler that says which rank this is. Accelerate builds a plain one, which asks our `dataset` for batches. Every piece
has `set_epoch`, because the frameworks call it on different pieces.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NoReturn

from torch.utils.data import DataLoader, DistributedSampler, SequentialSampler

from minddata.core.errors import DataError
from minddata.datasets.adapters.on_demand import OnDemand
from minddata.datasets.adapters.ranks import Share, share_by_default, waits_for_accelerate
from minddata.datasets.adapters.torch_epochs import TorchEpochs
from minddata.datasets.iteration.passes import ROWS_IN_A_PEEK
from minddata.datasets.steps.batch import batch_size_of
from minddata.datasets.steps.picked import only_batch

_FROM_THE_LOADER = (
    "to_torch() takes the place of a DataLoader, not of its dataset, so loop over it. For Hugging Face's Trainer, "
    "return self.accelerator.prepare(loader) from get_train_dataloader"
)


class Samples:
    """The `dataset` of a loader. Its length is the samples of all ranks, or this rank's if the source has shards."""

    def __init__(self, epochs: TorchEpochs) -> None:
        self.epochs, self.on_demand, self.set_epoch = epochs, OnDemand(epochs), epochs.set_epoch

    def __len__(self) -> int:
        node = self.epochs.node
        return self.epochs.length(next((step.input for step in node.walk() if step.batches), node))

    def __getitems__(self, places: list[int]) -> Any:
        if not self.on_demand.has_begun:
            raise TypeError(_FROM_THE_LOADER)
        return self.on_demand.batch(places)

    def __getitem__(self, index: Any) -> NoReturn:
        raise TypeError(_FROM_THE_LOADER)


class Places:
    """The `sampler` of a loader. It gives the places in an epoch, since the pipeline itself shuffles."""

    def __init__(self, samples: Samples) -> None:
        self.samples, self.set_epoch = samples, samples.epochs.set_epoch
        self.generator: Any = None
        """Accelerate puts a random generator here that all ranks share."""

    def __len__(self) -> int:
        epochs = self.samples.epochs
        return epochs.length(batch.input if (batch := only_batch(epochs.node)) else epochs.node)

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))


class Batches:
    """The `batch_sampler` of a loader. Without a `batch_size`, each place is a whole batch."""

    def __init__(self, sampler: Any, batch_size: int | None, drop_last: bool) -> None:
        self.sampler, self.batch_size, self.drop_last = sampler, batch_size, drop_last

    def __len__(self) -> int:
        size = self.batch_size or 1
        return len(self.sampler) // size if self.drop_last else -(-len(self.sampler) // size)

    def __iter__(self) -> Iterator[list[int]]:
        if not isinstance(places := self.sampler, Places):
            return self._grouped(list(places))
        return self._of_an_epoch(places)

    def set_epoch(self, epoch: int) -> None:
        self.sampler.set_epoch(epoch)

    def _of_an_epoch(self, places: Places) -> Iterator[list[int]]:
        order_seed = places.generator.initial_seed() % 2**32 if places.generator else 0
        with places.samples.on_demand.epoch(order_seed):
            yield from self._grouped(range(2**63 - 1 if places.samples.epochs.node.endless else len(places)))

    def _grouped(self, places: range | list[int]) -> Iterator[list[int]]:
        size = self.batch_size or 1
        starts = range(0, len(places) - (size - 1) * self.drop_last, size)
        return (list(places[start : start + size]) for start in starts)


class TorchLoader(DataLoader):  # type: ignore[misc]
    """What `Dataset.to_torch` gives. The arguments after `dataset` are for frameworks, which build it anew."""

    def __init__(
        self, dataset: Samples, sampler: Any = None, batch_sampler: Any = None, overfits: bool = False, **_: Any
    ) -> None:
        self._epochs = epochs = dataset.epochs
        places, batch = Places(dataset), only_batch(epochs.node)
        drop_last = bool(batch and batch.drop_remainder)
        if batch_sampler is None:
            batch_sampler = Batches(places, batch_size_of(batch) if batch else None, drop_last)
        super().__init__(dataset, batch_sampler=batch_sampler, collate_fn=_as_it_is)
        size = batch_size_of(epochs.node) if epochs.node.batches else -1
        # A DataLoader refuses these as arguments beside a batch sampler, and refuses to have them assigned later.
        self.__dict__.update(sampler=places, batch_size=size if size > 0 else None, drop_last=drop_last)

        given = batch_sampler.sampler if sampler is None else sampler
        self.overfits = overfits or isinstance(given, SequentialSampler)
        """Lightning's `overfit_batches` asks for the same rows in every epoch."""
        self._given_share = _share_of(given) if isinstance(given, DistributedSampler) else None

    def __iter__(self) -> Iterator[Any]:
        """The epoch begins with the first `next`, because Lightning calls `iter` before it calls `set_epoch`."""
        if self.overfits:
            self.set_epoch(0)
        is_unprepared = self._is_unprepared()
        # Lightning's `predict` notes the indices that pass through its own batch sampler.
        indices = iter(() if isinstance(self.batch_sampler, Batches) else self.batch_sampler)
        for number, batch in enumerate(self._epochs.loop(self._share()), 1):
            if is_unprepared and number > ROWS_IN_A_PEEK:
                raise RuntimeError(
                    "under Accelerate, and so in Hugging Face's Trainer, loop over accelerator.prepare(loader), which "
                    "gives each rank its share. For all rows on every rank, use to_torch(shard=False)"
                )
            next(indices, None)
            yield batch

    def __len__(self) -> int:
        """This rank's batches in an epoch. Until Accelerate has prepared the loader, the batches of all ranks."""
        return self._epochs.length(self._epochs.dealt(Share() if self._is_unprepared() else self._share()))

    def __getitem__(self, index: Any) -> NoReturn:
        raise TypeError(_FROM_THE_LOADER)

    @property
    def dropped(self) -> list[DataError]:
        """The error of each sample that the latest epoch has skipped or replaced."""
        return self._epochs.loader.dropped

    def set_epoch(self, epoch: int) -> None:
        """Set the epoch of the next loop. A loaded position in that same epoch is kept."""
        self._epochs.set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        """The position after the last batch that was handed out, as a little JSON data. It loads on every rank."""
        return self._epochs.state_dict(self._share())

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Have the next loop give the rest of the saved epoch. Its seed holds for the later ones too."""
        self._epochs.load_state_dict(state)

    def _share(self) -> Share:
        """This process's share. It is not cached, because Lightning starts its processes after the loader is made."""
        return self._given_share or share_by_default()

    def _is_unprepared(self) -> bool:
        return self._epochs.deals and not self._given_share and waits_for_accelerate()


def _share_of(sampler: Any) -> Share:
    """The share that a framework's `DistributedSampler` asks for.

    Only Lightning's sampler for predicting is exact. It is recognised by its name, because lengths cannot tell: the
    rows may divide evenly among the ranks while the batches do not.
    """
    is_exact = any(kind.__name__ == "UnrepeatedDistributedSampler" for kind in type(sampler).__mro__)
    return Share(sampler.rank, sampler.num_replicas, is_exact, sampler.seed)


def _as_it_is(batch: Any) -> Any:
    return batch
