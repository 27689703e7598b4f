"""Batches as PyTorch's tensors, sent to a device while the model works on the one before."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from minddata.core.dicts import mapped
from minddata.datasets.iteration.iterators import handed_over
from minddata.datasets.iteration.loader import Rows
from minddata.datasets.iteration.position import Cursor
from minddata.engine.plan.table import LEVELS, LookupTable

LABEL_COLUMNS = "label", "labels"

TensorBatches = Iterator[tuple[dict[str, Any], Cursor]]


def as_tensors(rows: Rows, names: Sequence[str]) -> TensorBatches:
    for arrays, cursor in rows:
        columns = zip(names, arrays, strict=True)
        yield {name: _to_torch(name, handed_over(array, True)) for name, array in columns}, cursor


def _to_torch(name: Any, value: Any) -> Any:
    """The value as tensors, with text as Python strings. Labels and 32-bit integers become int64, as losses need.

    Within a dict, each value's key counts as its column name.
    """
    if isinstance(value, Mapping):
        return {key: _to_torch(key, item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_to_torch(name, item) for item in value)
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype.kind not in "biufc":
        return value.tolist()
    is_widened = value.dtype.kind in "iu" and (name in LABEL_COLUMNS or value.itemsize == 4)
    return torch.from_numpy(np.require(value, np.int64 if is_widened else value.dtype, ["C", "W"]))


def on_device(batches: TensorBatches, device: Any, tables: Mapping[str, LookupTable]) -> TensorBatches:
    """Send the batches to the device, one ahead of the loop. There, `tables` are applied to their columns."""
    sender = _Sender(device)
    look_ups = {name: _LookUp(table, device) for name, table in tables.items()}
    sent = ((mapped(sender.send, batch), cursor) for batch, cursor in batches)
    coming = next(sent, None)
    while coming:
        batch, cursor = coming
        sender.wait(batch)
        batch |= {name: look_up(batch[name]) for name, look_up in look_ups.items()}
        try:
            coming = next(sent, None)
        except Exception:
            yield batch, cursor  # The batches before a failure come first.
            raise
        yield batch, cursor


class _Sender:
    """CUDA copies on a stream of its own. Other devices copy in turn with the model's work."""

    def __init__(self, device: Any) -> None:
        self._device = device
        self._stream = torch.cuda.Stream(device) if device.type == "cuda" else None

    def send(self, value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value
        if self._stream is None:
            return value.to(self._device)
        with torch.cuda.stream(self._stream):
            return value.pin_memory().to(self._device, non_blocking=True)

    def wait(self, batch: dict[str, Any]) -> None:
        """Order the model's stream after the copies, and keep their memory from reuse until it is done with them."""
        if self._stream is not None:
            (models := torch.cuda.current_stream(self._device)).wait_stream(self._stream)
            mapped(lambda value: isinstance(value, torch.Tensor) and value.record_stream(models), batch)


class _LookUp:
    """A lookup table on the device. It takes uint8 images with their channels last, and any leading axes."""

    def __init__(self, table: LookupTable, device: Any) -> None:
        self._levels = torch.from_numpy(np.array(table.levels).ravel()).to(device)
        self._starts = torch.arange(table.channels, dtype=torch.int32, device=device) * LEVELS
        self._channels_first = table.channels_first

    def __call__(self, images: Any) -> Any:
        while images.shape[-1] < len(self._starts):  # NormalizePad adds a channel, whose levels are all alike.
            images = torch.cat([images, images[..., -1:]], -1)
        if self._channels_first:
            places = images.movedim(-1, -3).contiguous() + self._starts[:, None, None]
        else:
            places = images + self._starts
        return torch.index_select(self._levels, 0, places.view(-1)).view(places.shape)
