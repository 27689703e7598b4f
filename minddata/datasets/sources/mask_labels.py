"""From a mask's file to its labels, for `SegmentationDataset` and `TableDataset`."""

import contextlib
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image

from minddata import codecs
from minddata.codecs.containers import png
from minddata.codecs.conversion import stored_labels
from minddata.codecs.libraries import open_with_pillow
from minddata.codecs.masks import is_blurred, is_flat, nearer_of_two
from minddata.core.arguments import integer, sequence
from minddata.core.errors import BadFileError, DataError
from minddata.core.misuse import MisuseError
from minddata.core.types import Array
from minddata.datasets.sources.source import read_file
from minddata.engine.plan.canvas import Backend, Canvas
from minddata.engine.plan.planner import opened
from minddata.engine.plan.values import to_array
from minddata.transforms import Decode

Colour = tuple[int, ...]
Colours = Mapping[Colour, int]
LabelMap = Mapping[int, int]

AS_INDICES = Decode(mode="index")
PALETTES_COMPARED = 32
"""Each mask's palette is compared with those of this many sample masks, spread through the set."""
NAME_THE_COLOURS = "Say which label each stands for: colors={(0, 0, 0): 0, ...}"


def checked_colours(value: Any) -> Colours:
    """The label for each colour, from a mapping or from a list, which numbers its colours from 0."""
    pairs = value.items() if isinstance(value, Mapping) else [(colour, label) for label, colour in enumerate(value)]
    colours = {sequence(integer(0, 255), 3)(colour): integer(0, 65535)(label) for colour, label in pairs}
    if len(colours) < len(value):
        raise ValueError("must name each colour once")
    return colours


def checked_label_map(value: Any) -> LabelMap:
    if not isinstance(value, Mapping):
        raise TypeError("must map each stored label to a new one, as in {255: 1}")
    label = integer(-(2**31), 2**31 - 1)
    return {label(stored): label(new) for stored, new in value.items()}


class MaskReader:
    """Reads masks' labels. Empty `colours` say that a palette's colours mean nothing, so palettes may differ."""

    def __init__(
        self,
        paths: Sequence[str],
        colours: Colours | None,
        label_map: LabelMap | None,
        *,
        read: Callable[[str], Array] = read_file,
    ) -> None:
        self.colours, self.label_map, self._read = colours, label_map, read
        self._samples = paths[:: -(-len(paths) // PALETTES_COMPARED)]
        self._agreeing_palette: bytes | None = None
        """The latest palette that agreed with all the samples, so that it is checked once. Most sets have just one."""

    def labels(self, file: Array, backend: Backend | None = None) -> Array | Canvas:
        """A mask's labels. With a back end, a sound PNG that stores them directly may give a canvas to paint later."""
        header = codecs.probe(file)
        mask = _by_colour(file, header, self.colours) if self.colours else self._as_stored(file, header, backend)
        return _mapped(to_array(mask), self.label_map) if self.label_map else mask

    def _as_stored(self, file: Array, header: codecs.Header, backend: Backend | None) -> Array | Canvas:
        canvas = backend and opened(file, AS_INDICES, backend)
        if canvas or header.has_palette or header.bits < 8:
            mask = canvas or codecs.decode(file, mode="index")
            if header.has_palette and self.colours is None:
                self._check_palette(_palette(file, header), mask)
            return mask
        # "unchanged" gives grey with alpha four channels.
        pixels = codecs.decode(file, mode="unchanged")
        labels = stored_labels(pixels, header._replace(colors=min(pixels.shape[2], 3)))
        if labels is None:
            raise DataError(f"this mask is painted in colours. {NAME_THE_COLOURS}")
        return np.ascontiguousarray(labels)

    def _check_palette(self, palette: bytes, mask: Array | Canvas) -> None:
        """Refuse a mask whose palette disagrees with the samples'. Optimisers and GIF encoders renumber colours."""
        if palette == self._agreeing_palette:
            return
        own, known = _colours_in(palette), self._known_colours
        differences = [
            (index, colour, path)
            for index in sorted(known.keys() & own.keys())
            for colour, path in known[index].items()
            if colour != own[index]
        ]
        if not differences:
            self._agreeing_palette = palette
            return
        used = np.bincount(to_array(mask).ravel(), minlength=256)
        for index, colour, path in differences:
            if used[index]:
                cause = (
                    f"index {index} of its palette is {own[index]}, but {colour} in {path}, so the labels "
                    f"seem to be the colours. {NAME_THE_COLOURS}. If the indices are the labels, pass colors=[]"
                )
                raise DataError(cause) from MisuseError(cause)  # Skipping such rows would leave the others wrong.

    @functools.cached_property
    def _known_colours(self) -> dict[int, dict[Colour, str]]:
        """For each index that the samples use: its colours, and a file that has each."""
        known: dict[int, dict[Colour, str]] = {}
        for path in self._samples:
            with contextlib.suppress(BadFileError):  # A bad file is reported when its own row is read.
                file = self._read(path)
                if (header := codecs.probe(file)).has_palette:
                    used = np.bincount(codecs.decode(file, mode="index").ravel(), minlength=256)
                    for index, colour in _colours_in(_palette(file, header)).items():
                        if used[index]:
                            known.setdefault(index, {}).setdefault(colour, path)
        return known


def _palette(file: Array, header: codecs.Header) -> bytes:
    """Red, green and blue for each index. Pillow shows no palette for a GIF in which each index is its own grey."""
    if header.format == "png":
        return png.palette(file)
    palette = open_with_pillow(file, header.format).palette
    if palette is None:
        return bytes(index for index in range(256) for _ in range(3))
    image = Image.new("P", (1, 1))
    image.putpalette(palette)
    return bytes(image.getpalette() or [])


def _colours_in(palette: bytes) -> dict[int, Colour]:
    return dict(enumerate(zip(palette[::3], palette[1::3], palette[2::3], strict=False)))


def _by_colour(file: Array, header: codecs.Header, colours: Colours) -> Array:
    pixels, dtype = codecs.decode(file, mode="rgba"), np.min_scalar_type(max(colours.values()))
    pixels, alpha = pixels[..., :3], pixels[..., 3]
    if header.has_alpha and not is_flat(alpha) and is_flat(pixels):
        raise DataError("this mask has one colour, and its labels lie in its alpha channel. Leave out colors")
    if is_blurred(header) and len(colours) == 2 and (is_second := nearer_of_two(pixels, list(colours))) is not None:
        return np.array(list(colours.values()), dtype)[is_second.view(np.uint8)]
    by_code = sorted((red << 16 | green << 8 | blue, label) for (red, green, blue), label in colours.items())
    known, labels = np.array(by_code).T
    codes = pixels @ np.array([1 << 16, 1 << 8, 1], np.int32)
    places = known.searchsorted(codes).clip(0, len(known) - 1)
    if len(others := np.argwhere(known[places] != codes)):
        y, x = others[0]
        way = ". A JPEG blurs colours, and only two can be told apart. Save it as a PNG" if is_blurred(header) else ""
        raise BadFileError(f"the colour {tuple(pixels[y, x].tolist())}, at x {x} and y {y}, is not in colors{way}")
    mask: Array = labels.astype(dtype)[places]
    return mask


def _mapped(mask: Array, label_map: LabelMap) -> Array:
    """The mask with `label_map` applied.

    Entries for values that the mask's dtype cannot hold are ignored, so Cityscapes' -1: -1 does not widen it.
    """
    if mask.dtype.kind in "iu":
        limits = np.iinfo(mask.dtype)
        label_map = {stored: new for stored, new in label_map.items() if limits.min <= stored <= limits.max}
    dtype = np.result_type(mask.dtype, *map(np.min_scalar_type, label_map.values()))
    is_small = mask.dtype in (np.uint8, np.uint16)
    values, places = (np.arange(int(mask.max()) + 1), mask) if is_small else np.unique(mask, return_inverse=True)
    table = np.array([label_map.get(value, value) for value in values.tolist()], dtype)
    return table.take(places).reshape(mask.shape)
