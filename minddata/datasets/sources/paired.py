"""A folder of images, and one of what a model is to make of them."""

import contextlib
import os
from collections.abc import Sequence
from typing import Any

from minddata.codecs import Header, probe
from minddata.core.arguments import boolean, checked, text
from minddata.core.errors import BadFileError, DataError
from minddata.core.ops import apply_all
from minddata.core.spec import TensorSpec
from minddata.core.types import Array
from minddata.datasets.iteration.node import Node
from minddata.datasets.listing.partners import Pair, paired
from minddata.datasets.roles import Roles
from minddata.datasets.samplers.builtin import Shuffle
from minddata.datasets.sources.annotated import AnnotatedPhotos
from minddata.datasets.sources.base import FILE_BYTES, IndexedDataset, Path, names_checksum
from minddata.datasets.sources.source import read_file
from minddata.datasets.steps.indexed import Indexed
from minddata.datasets.steps.map import Map
from minddata.engine.plan.values import File, Value
from minddata.engine.profile import timed
from minddata.transforms import Decode, IgnoreRange, TypeCast

PAIRS_LOOKED_AT = 8
"""This many pairs, spread through the set, decide what kind its targets are."""
AS_FLOATS = Decode(mode="unchanged"), TypeCast("float32")


class PairedDataset(IndexedDataset):
    """Columns `image` and `target`, for super-resolution, denoising and depth. `augment` moves them together.

    A target has the same relative path as its image, with any extension, and its stem ends in `target_suffix` instead
    of `image_suffix`. Its sides are the image's times a whole number. An 8-bit picture comes as a file, as the
    image does. Any other target comes as (height, width, channels) float32, with the values that are stored.
    `apply_orientation` is as for `VOCDataset`.
    """

    def __init__(
        self,
        inputs: Path,
        targets: Path,
        *,
        image_suffix: str = "",
        target_suffix: str = "",
        apply_orientation: bool | None = None,
        shuffle: bool | Shuffle | None = None,
        sampler: Any = None,
        num_samples: int | None = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        decode: bool = False,
    ) -> None:
        suffixes = checked("image_suffix", image_suffix, text), checked("target_suffix", target_suffix, text)
        pairs = paired(os.fspath(inputs), os.fspath(targets), *suffixes, "target")
        source = _Pairs(os.fspath(inputs), pairs, apply_orientation)
        rows: Node = Indexed(source)
        if checked("decode", decode, boolean):
            for column in [name for name, spec in source.columns.items() if spec == FILE_BYTES]:
                rows = Map(rows, [source.roles.decode], column)
        super().__init__(rows, num_samples, None, shuffle, sampler, num_shards, shard_id)


class _Pairs(AnnotatedPhotos):
    roles: Roles

    def __init__(self, root: str, pairs: list[Pair], upright: bool | None) -> None:
        super().__init__([None] * len(pairs), None, upright)
        self.root, self._pairs = root, pairs
        headers = _some_headers(pairs)
        are_measurements = bool(headers) and all(target.colors != 3 for _, target in headers)
        are_measurements &= any(image.colors == 3 or target.bits > max(image.bits, 8) for image, target in headers)
        is_deep = any(target.bits > 8 or not target.colors for _, target in headers)
        self._reading = (*AS_FLOATS, IgnoreRange()) if are_measurements else AS_FLOATS if is_deep else ()
        """The ops that make an array of a target. Without any, the target stays a file's bytes."""
        target = TensorSpec("float32", (None, None, None), layout="HWC")
        target = IgnoreRange().output_spec(target) if are_measurements else target
        self.columns = {"image": FILE_BYTES, "target": target if self._reading else FILE_BYTES}
        has_deep_images = is_deep and any(image.bits > 8 or not image.colors for image, _ in headers)
        self.roles = Roles.by_name(self.columns)._replace(is_deep=has_deep_images)
        listing = names_checksum(os.path.basename(pair.path) for pair in pairs)
        self.fingerprint = f"PairedDataset (listing {listing})"

    def path(self, index: int) -> str:
        return self._pairs[index].path

    def _annotations(self, index: int) -> tuple[Sequence[str], object]:
        return self._pairs[index].partners or [], None

    def row_with(self, index: int, content: File) -> tuple[Value, ...]:
        path = self._pairs[index].partner("target")
        image, file = self.photo_and_target(index, content, path)
        try:
            return image, self._target(file)
        except DataError as error:
            error.file = path
            raise

    def _target(self, file: Array) -> Array:
        if not self._reading:
            if (bits := probe(file).bits) > 8:
                raise BadFileError(f"this target has {bits} bits, but others have 8. Store them all alike")
            return file
        target: Array = timed("Decode", apply_all, self._reading, (file,))[0]
        return target


def _some_headers(pairs: list[Pair]) -> list[tuple[Header, Header]]:
    """The headers of some images and of their targets. A pair that cannot be read is reported with its row."""
    whole, headers = [pair for pair in pairs if pair.partners], []
    for pair in whole[:: -(-len(whole) // PAIRS_LOOKED_AT)]:
        with contextlib.suppress(DataError):
            headers.append((probe(read_file(pair.path)), probe(read_file(pair.partner("target")))))
    return headers
