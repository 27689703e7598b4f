"""A dataset as one of MindSpore's own, which is all that its `Model` takes."""

from collections.abc import Iterator
from typing import Any, Protocol

import mindspore.dataset

from minddata.core import config
from minddata.datasets.iteration.iterators import handed_over
from minddata.datasets.iteration.loader import Loader, Rows
from minddata.datasets.iteration.node import Node
from minddata.datasets.iteration.progress import Progress

ANSWERED_BY_US = (
    "get_batch_size",
    "get_class_indexing",
    "get_repeat_count",
    "num_classes",
    "output_shapes",
    "output_types",
)
"""Our dataset answers these methods. MindSpore cannot know the first four, and would start an epoch for the rest."""


class Adaptable(Protocol):
    """What this adapter uses of a `minddata.Dataset`, beside the methods in `ANSWERED_BY_US`."""

    _node: Node
    _progress: Progress

    def __len__(self) -> int: ...

    def set_epoch(self, epoch: int) -> None: ...


def to_mindspore(data: Adaptable) -> Any:
    specs = zip(data._node.columns, data._node.specs, strict=True)
    if ragged := [name for name, spec in specs if spec.dtype == object]:
        raise ValueError(f"to_mindspore: MindSpore has no ragged columns, such as {ragged}. Use padded_batch")
    if config.get_error_samples_mode() == config.ErrorSamplesMode.SKIP:
        raise ValueError(
            "to_mindspore: MindSpore insists on a dataset's length. Use ErrorSamplesMode.REPLACE, not SKIP"
        )
    return _HandedOver(data)


class _Rows:
    def __init__(self, data: Adaptable) -> None:
        self.data, self._loader = data, Loader(data._node, data._progress)

    def __iter__(self) -> Iterator[Any]:
        yield from self._loader.loop(self._loader.pass_at(self._loader.new_epoch()), _as_tuples)

    def __len__(self) -> int:
        return len(self.data)


def _as_tuples(rows: Rows) -> Iterator[tuple[Any, Any]]:
    return ((tuple(handed_over(array, True) for array in arrays), cursor) for arrays, cursor in rows)


class _HandedOver(mindspore.dataset.GeneratorDataset):  # type: ignore[misc]
    def __init__(self, data: Adaptable) -> None:
        super().__init__(_Rows(data), list(data._node.columns), shuffle=False)

    def set_init_step(self, init_step: int) -> None:
        """MindSpore skips the steps within an epoch, but does not tell a generator which epoch that is."""
        epoch, step = divmod(init_step, len(self.source))
        self.source.data.set_epoch(epoch)
        super().set_init_step(step)


def _asking_our_dataset(name: str) -> Any:
    return lambda self, *arguments, **keywords: getattr(self.source.data, name)(*arguments, **keywords)


for _name in ANSWERED_BY_US:
    setattr(_HandedOver, _name, _asking_our_dataset(_name))
