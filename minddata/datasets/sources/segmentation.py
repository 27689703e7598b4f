"""A folder of images, and one of their masks."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from minddata.core.arguments import checked, optional, text
from minddata.core.errors import DataError
from minddata.core.spec import TensorSpec
from minddata.datasets.listing.partners import Pair, is_one_folder, paired
from minddata.datasets.roles import Roles
from minddata.datasets.samplers.builtin import Shuffle
from minddata.datasets.sources.annotated import UPRIGHT_BY_FLAG, AnnotatedPhotos
from minddata.datasets.sources.base import FILE_BYTES, IndexedDataset, Path, decoded, names_checksum
from minddata.datasets.sources.mask_labels import MaskReader, checked_colours, checked_label_map
from minddata.datasets.sources.openers import opens
from minddata.datasets.steps.indexed import Indexed
from minddata.engine.plan.canvas import Backend
from minddata.engine.plan.values import File, Value
from minddata.engine.profile import timed

JPEG_ENDINGS = ".jpg", ".jpeg"


class SegmentationDataset(IndexedDataset):
    """Columns `image` and `mask`: (height, width) labels, as uint8 or as deep as their file.

    A mask has the same relative path as its image, with any extension, and its stem ends in `mask_suffix` instead of
    `image_suffix`. `colors` maps each (red, green, blue) to a label, for masks that are painted. `label_map` then
    replaces the labels that it names, and leaves the others. `apply_orientation` is as for `VOCDataset`.
    """

    def __init__(
        self,
        images: Path,
        masks: Path,
        *,
        image_suffix: str = "",
        mask_suffix: str = "",
        label_map: Mapping[int, int] | None = None,
        colors: Mapping[Sequence[int], int] | Sequence[Sequence[int]] | None = None,
        apply_orientation: bool | None = None,
        shuffle: bool | Shuffle | None = None,
        sampler: Any = None,
        num_samples: int | None = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        decode: bool = False,
    ) -> None:
        suffixes = checked("image_suffix", image_suffix, text), checked("mask_suffix", mask_suffix, text)
        colours = checked("colors", colors, optional(checked_colours))
        label_map = checked("label_map", label_map, optional(checked_label_map))
        if is_one_folder(os.fspath(images), os.fspath(masks)) and image_suffix == mask_suffix:
            raise ValueError(f"{images}: images and masks are in one folder, so mask_suffix must tell them apart")
        pairs = paired(os.fspath(images), os.fspath(masks), *suffixes, "mask")
        reader = MaskReader([path for pair in pairs for path in pair.partners or ()], colours, label_map)
        source = _Segments(os.fspath(images), pairs, reader, apply_orientation)
        super().__init__(decoded(Indexed(source), decode), num_samples, None, shuffle, sampler, num_shards, shard_id)


@opens("a folder of images with masks", is_asked_for=lambda path, flags: "masks" in flags)
def _from_flags(
    path: str,
    masks: str,
    image_suffix: str = "",
    mask_suffix: str = "",
    label_map: Any = None,
    colors: Any = None,
    orientation: str | None = None,
) -> SegmentationDataset:
    return SegmentationDataset(
        path,
        masks,
        image_suffix=image_suffix,
        mask_suffix=mask_suffix,
        label_map=label_map,
        colors=colors,
        apply_orientation=UPRIGHT_BY_FLAG[orientation],
        shuffle=False,
    )


class _Segments(AnnotatedPhotos):
    def __init__(self, root: str, pairs: list[Pair], reader: MaskReader, upright: bool | None) -> None:
        super().__init__([None] * len(pairs), None, upright)
        self.root, self._pairs, self._reader = root, pairs, reader
        self.columns = {"image": FILE_BYTES, "mask": TensorSpec(None, (None, None))}
        self.roles = Roles.by_name(self.columns)
        listing = names_checksum(os.path.basename(pair.path) for pair in pairs)
        self.fingerprint = f"SegmentationDataset (listing {listing})"
        has_jpegs = any(path.lower().endswith(JPEG_ENDINGS) for pair in pairs for path in pair.partners or ())
        self.changed_in = 2 if has_jpegs else 0

    def path(self, index: int) -> str:
        return self._pairs[index].path

    def _annotations(self, index: int) -> tuple[Sequence[str], object]:
        colours, label_map = self._reader.colours, self._reader.label_map
        return self._pairs[index].partners or [], (colours, label_map) if label_map else colours

    def row_with(self, index: int, content: File) -> tuple[Value, ...]:
        return self.planned_row(index, content, None)

    def planned_row(self, index: int, content: File, backend: Backend | None) -> tuple[Value, ...]:
        path = self._pairs[index].partner("mask")
        image, file = self.photo_and_mask(index, content, path)
        try:
            mask = timed("Decode", self._reader.labels, file, backend)
        except DataError as error:
            error.file = path
            raise
        return image, mask
