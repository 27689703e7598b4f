"""A folder of images, and one of their masks."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from minddata import codecs
from minddata.core.arguments import checked, integer, optional, sequence, text
from minddata.core.errors import BadFileError, DataError
from minddata.core.spec import TensorSpec
from minddata.core.types import Array
from minddata.datasets.listing.files import list_images
from minddata.datasets.roles import Roles
from minddata.datasets.samplers.builtin import Shuffle
from minddata.datasets.sources.annotated import UPRIGHT_BY_FLAG, AnnotatedPhotos
from minddata.datasets.sources.base import FILE_BYTES, IndexedDataset, Path, decoded, names_checksum
from minddata.datasets.sources.openers import opens
from minddata.datasets.steps.indexed import Indexed
from minddata.engine.plan.values import File, Value
from minddata.engine.profile import timed

Colours = Mapping[tuple[int, ...], int]


class _Pair(NamedTuple):
    path: str
    masks: list[str] | None
    """Those of the image's name. None if `path` is itself a mask, which has no image."""


class SegmentationDataset(IndexedDataset):
    """Columns `image` and `mask`: (height, width) labels, as uint8 or as deep as their file.

    A mask has its image's path below the folder, with any extension, and with `mask_suffix` before that. `colors` maps
    each (red, green, blue) to a label, for masks that are painted. `apply_orientation` is as for `VOCDataset`.
    """

    def __init__(
        self,
        images: Path,
        masks: Path,
        *,
        mask_suffix: str = "",
        colors: Mapping[Sequence[int], int] | Sequence[Sequence[int]] | None = None,
        apply_orientation: bool | None = None,
        shuffle: bool | Shuffle | None = None,
        sampler: Any = None,
        num_samples: int | None = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        decode: bool = False,
    ) -> None:
        pairs = _paired(os.fspath(images), os.fspath(masks), checked("mask_suffix", mask_suffix, text))
        colours = checked("colors", colors, optional(checked_colours))
        source = _Segments(os.fspath(images), pairs, colours, apply_orientation)
        super().__init__(decoded(Indexed(source), decode), num_samples, None, shuffle, sampler, num_shards, shard_id)


@opens("a folder of images with masks", is_asked_for=lambda path, flags: "masks" in flags)
def _from_flags(
    path: str, masks: str, mask_suffix: str = "", colors: Any = None, orientation: str | None = None
) -> SegmentationDataset:
    upright = UPRIGHT_BY_FLAG[orientation]
    return SegmentationDataset(
        path, masks, mask_suffix=mask_suffix, colors=colors, apply_orientation=upright, shuffle=False
    )


class _Segments(AnnotatedPhotos):
    def __init__(self, root: str, pairs: list[_Pair], colours: Colours | None, upright: bool | None) -> None:
        super().__init__([None] * len(pairs), None, upright)
        self.root, self._pairs, self._colours = root, pairs, colours
        self.columns = {"image": FILE_BYTES, "mask": TensorSpec(None, (None, None))}
        self.roles = Roles.by_name(self.columns)
        listing = names_checksum(os.path.basename(pair.path) for pair in pairs)
        self.fingerprint = f"SegmentationDataset (listing {listing})"

    def path(self, index: int) -> str:
        return self._pairs[index].path

    def _annotations(self, index: int) -> tuple[Sequence[str], object]:
        return self._pairs[index].masks or [], self._colours

    def row_with(self, index: int, content: File) -> tuple[Value, ...]:
        if (masks := self._pairs[index].masks) is None:
            raise BadFileError("this mask has no image of its name")
        if len(masks) != 1:
            cause = f"it has several masks: {' and '.join(masks)}" if masks else "it has no mask of its name"
            raise BadFileError(cause)
        image, file = self.photo_and_mask(index, content, masks[0])
        try:
            mask = timed("Decode", _labels, file, self._colours)
        except DataError as error:
            error.file = masks[0]
            raise
        return image, mask


def checked_colours(value: Any) -> Colours:
    """A list numbers its colours from 0."""
    pairs = value.items() if isinstance(value, Mapping) else [(colour, label) for label, colour in enumerate(value)]
    colours = {sequence(integer(0, 255), 3)(colour): integer(0, 65535)(label) for colour, label in pairs}
    if len(colours) < len(value) or not colours:
        raise ValueError("must name each colour once")
    return colours


def _paired(images: str, masks: str, suffix: str) -> list[_Pair]:
    is_one_folder = os.path.realpath(images) == os.path.realpath(masks)
    if is_one_folder and not suffix:
        raise ValueError(f"{images}: images and masks are in one folder, so mask_suffix must tell them apart")
    by_name = defaultdict(list)
    for name in list_images(masks, exclude=None if is_one_folder else images):
        if (stem := os.path.splitext(name)[0]).endswith(suffix):
            by_name[stem.removesuffix(suffix)].append(os.path.join(masks, name))
    photos = {name: os.path.splitext(name)[0] for name in list_images(images, exclude=None if is_one_folder else masks)}
    photos = {name: stem for name, stem in photos.items() if not (is_one_folder and stem.endswith(suffix))}
    stems = set(photos.values())
    if stems.isdisjoint(by_name):
        examples = f"{next(iter(photos), 'none')} and {list_images(masks)[0]}"
        raise ValueError(
            f"{images}: no image has a mask of its name in {masks}. The first are {examples}. "
            'For names such as 1_mask.png, pass mask_suffix="_mask"'
        )
    pairs = [_Pair(os.path.join(images, name), by_name.get(stem, [])) for name, stem in photos.items()]
    return pairs + [_Pair(path, None) for stem, paths in by_name.items() if stem not in stems for path in paths]


def _labels(file: Array, colours: Colours | None) -> Array:
    if colours:
        return _by_colour(codecs.decode(file), colours)
    header = codecs.probe(file)
    if header.has_palette or header.bits < 8:
        return codecs.decode(file, mode="index")
    pixels = codecs.decode(file, mode="unchanged")[..., :3]
    if pixels.shape[2] > 1 and (pixels != pixels[..., :1]).any():
        raise DataError("this mask is painted in colours. Say which label each stands for: colors={(0, 0, 0): 0, ...}")
    return np.ascontiguousarray(pixels[..., 0])


def _by_colour(pixels: Array, colours: Colours) -> Array:
    by_code = sorted((red << 16 | green << 8 | blue, label) for (red, green, blue), label in colours.items())
    known, labels = np.array(by_code).T
    codes = pixels @ np.array([1 << 16, 1 << 8, 1], np.int32)
    places = known.searchsorted(codes).clip(0, len(known) - 1)
    if len(others := np.argwhere(known[places] != codes)):
        y, x = others[0]
        raise BadFileError(f"the colour {tuple(pixels[y, x].tolist())}, at x {x} and y {y}, is not in colors")
    mask: Array = labels.astype(np.min_scalar_type(labels.max()))[places]
    return mask
