"""The step that gives a row for each tile of an image.

The images are taken in index order, so that the tiles have fixed numbers, and a shuffle comes after that. It mixes
the tiles of a few images at a time, and those images are kept until their tiles are done.
"""

import copy
import functools
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from minddata.core.arguments import pair
from minddata.core.composite import infer_all
from minddata.core.config import ErrorSamplesMode
from minddata.core.errors import DataError
from minddata.core.misuse import MisuseError, op_failure
from minddata.core.ops import NO_DRAWS
from minddata.core.random import derive_each
from minddata.core.stages import Size
from minddata.core.transform import Transform
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.position import Cursor
from minddata.datasets.iteration.spans import Indices, Span, Visits, join
from minddata.datasets.roles import with_any_count
from minddata.datasets.samplers.base import Catalog, Neighbours
from minddata.datasets.samplers.builtin import DistributedSampler, RandomSampler, SequentialSampler
from minddata.datasets.steps.augment import together
from minddata.datasets.steps.columns import Wiring
from minddata.datasets.steps.index_order import check_fixed, unordered
from minddata.datasets.steps.indexed import Sampled
from minddata.datasets.steps.meaning import WithRoles
from minddata.datasets.steps.origins import SpansOf
from minddata.datasets.steps.sizes import image_sizes
from minddata.engine.plan.canvas import Canvas, Decoded, Encoded
from minddata.engine.plan.planner import Planner
from minddata.engine.plan.values import Value, forked, to_array
from minddata.engine.run.rows import Outcome, Row, finished, named
from minddata.engine.runtime import Runtime
from minddata.transforms import Crop, PadToSize, Together
from minddata.transforms.geometry.tiles import Tiles

MAX_KEPT_BYTES = 1 << 30
MIXED_PIXELS = 1 << 27
"""A shuffle mixes images of this many pixels in all. With a mask each, they take half of `MAX_KEPT_BYTES`."""
PICTURES = "image", "mask", "target"


def tiled(node: Node, tiles: Tiles, rows: SpansOf, **options: Any) -> Node:
    """The tiles are shuffled and sharded as the images would have been."""
    images, was_shuffled, share = unordered("tiles", node)
    check_fixed("tiles", images)
    images = images if images.roles else WithRoles(images, {}, None, None)
    step = Tiled(images, tiles, join(list(rows(images))), **options)
    if share:
        return Sampled(step, DistributedSampler(share.shards, share.shard, was_shuffled))
    return Sampled(step, RandomSampler() if was_shuffled else SequentialSampler())


class Tiled(Node):
    """An image whose size cannot be read has one row, which is a bad sample."""

    computes = runs_ops = True

    def __init__(self, node: Node, tiles: Tiles, rows: Span, **options: Any) -> None:
        super().__init__(node)
        self._tiles = tiles
        self._template, columns = together("tiles", node, [], **options)
        self._wiring = Wiring("tiles", node, columns, None)
        roles = dict(zip(columns, self._template.roles, strict=True))
        pictures = sorted((name for name in columns if roles[name] in PICTURES), key=lambda n: roles[n] != "image")
        self._decoding = Together(self._template.transforms, [roles[name] for name in pictures])
        self._pictures = Wiring("tiles", node, pictures, None)

        self._sizes = list(image_sizes("tiles", node, rows, pictures[0]))
        self._corners = {size: tiles.corners(size or (1, 1)) for size in set(self._sizes)}
        counts = [len(self._corners[size]) for size in self._sizes]
        self._firsts = np.cumsum([0, *counts])
        self._images = np.repeat(np.arange(len(counts)), counts)
        """For each tile, the number of its image."""
        pixels = sum(height * width for height, width in filter(None, self._sizes))
        self.images_mixed = max(MIXED_PIXELS * len(counts) // max(pixels, 1), 1)
        self.catalog = Catalog(neighbours=Neighbours(self._images, self.images_mixed) if counts else None)

        any_tile = self._with_ops(*self._template.transforms, Crop((0, 0), 1), PadToSize(tiles.size))
        specs = self._wiring.put(node.specs, infer_all([any_tile], self._wiring.take(node.specs)) or ())
        self.specs = tuple(with_any_count(x, roles.get(name)) for name, x in zip(node.columns, specs, strict=True))

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        rows = join(list(context.spans_of(self.input, None)))
        kept = _KeptImages(functools.partial(self._opened, rows, context.runtime))

        def load(indices: Indices, _: Visits) -> Iterator[Outcome]:
            for image, tile in map(self._place, indices):
                row = kept.take(image, len(self._corners[self._sizes[image]]))
                yield self._cut(row, image, tile, context.runtime) if isinstance(row, Row) else copy.copy(row)

        def keys(indices: Indices) -> list[int]:
            places = list(map(self._place, indices))
            return derive_each(rows.keys([image for image, _ in places]), [tile for _, tile in places])

        def identity(index: int) -> Any:
            image, tile = self._place(index)
            return rows.identity(image), tile

        yield Span(self.length(), load, keys, identity, lambda index: index + 1).cut(cursor or 0)

    def origin_of(self, index: int) -> tuple[int, int, int]:
        """The number of a tile's image, and the tile's top and left there."""
        image, tile = self._place(index)
        return image, *self._corners[self._sizes[image]][tile]

    def _place(self, index: int) -> tuple[int, int]:
        """The number of the image, and that of the tile in it."""
        image = self._images.item(index)
        return image, index - self._firsts.item(image)

    def _opened(self, rows: Span, runtime: Runtime, image: int) -> Outcome:
        """The row with its pictures decoded, except for a JPEG of which the kernels can decode any part."""
        if not isinstance(row := finished(next(rows.load([image], [0]))), Row):
            return row
        try:
            # Copy a fetched file's bytes, which would otherwise keep alive the buffer that they share with other files.
            files = tuple(to_array(x) if type(x) is Encoded else x for x in self._pictures.take(row.values))
            pictures = [x if _is_planned_jpeg(x) else to_array(x) for x in _planned(self._decoding, files, runtime)]
            _check_size(Planner((pictures[0],), None).spec().size, self._sizes[image])
        except DataError as error:
            return named(error, row.origin)
        return Row(self._pictures.put(row.values, pictures), row.origin)

    def _cut(self, row: Row, image: int, tile: int, runtime: Runtime) -> Outcome:
        size, whole = pair(self._tiles.size), self._sizes[image] or (0, 0)
        top, left = self._corners[whole][tile]
        inside = min(size[0], whole[0]), min(size[1], whole[1])
        padding = [PadToSize._of(size=size, offset=(0, 0))] * (inside != size)
        op, values = (
            self._with_ops(Crop._of(coordinates=(top, left), size=inside), *padding),
            [*map(forked, row.values)],
        )
        name = f"{row.origin}#top={top},left={left}"
        try:
            return Row(self._wiring.put(values, _planned(op, self._wiring.take(values), runtime)), name)
        except DataError as error:
            return named(error, name)

    def _with_ops(self, *ops: Transform) -> Together:
        return self._template._with(transforms=ops)

    def can_move(self, on_error: ErrorSamplesMode) -> bool:
        return False  # Every process would decode and keep every image.

    def length(self) -> int:
        return len(self._images)

    def origin(self, identity: Any) -> tuple[Node, int]:
        return self.input.origin(identity[0])

    def fingerprint(self) -> str:
        size, overlap = pair(self._tiles.size), pair(self._tiles.overlap)
        return f"tiles({size}, overlap={overlap}), {self.length()} rows: {self._template._fingerprint()}"


def _planned(op: Transform, values: tuple[Value, ...], runtime: Runtime) -> tuple[Value, ...]:
    planner = Planner(values, runtime.backend and runtime.backend.for_single_rows(), runtime.on_plain)
    planner.run([op], NO_DRAWS)
    return planner.results()


def _is_planned_jpeg(value: Value) -> bool:
    return type(value) is Canvas and type(value.source) is Decoded and not value.source.png


def _check_size(size: Size, expected: Size | None) -> None:
    if size != expected:
        misuse = MisuseError(
            f"the image is {size}, but its tiles were counted for {expected or 'an unreadable file'}. Put tiles before "
            "any step that changes the size. If the file has changed, build the dataset again"
        )
        raise op_failure(misuse, "tiles") from misuse


@dataclass
class _Entry:
    tiles_left: int
    lock: threading.Lock = field(default_factory=threading.Lock)
    row: Outcome | None = None
    nbytes: int = 0


class _KeptImages:
    """Opens each image once, on whichever thread asks first. Its last tile frees it, as does a shortage of memory."""

    def __init__(self, open_image: Callable[[int], Outcome]) -> None:
        self._open, self._lock = open_image, threading.Lock()
        self._entries: dict[int, _Entry] = {}
        """The open images, from the least to the most recently used."""
        self._nbytes = 0

    def take(self, image: int, tiles: int) -> Outcome:
        with self._lock:
            entry = self._entries[image] = self._entries.pop(image, _Entry(tiles))
        with entry.lock:
            if entry.row is None:
                entry.row = self._open(image)
        with self._lock:
            if self._entries.get(image) is entry:
                entry.tiles_left -= 1
                if not entry.nbytes:
                    entry.nbytes = _held_bytes(entry.row)
                    self._nbytes += entry.nbytes
                if not entry.tiles_left:
                    self._drop(image)
            while self._nbytes > MAX_KEPT_BYTES and len(self._entries) > 2:  # Threads may be at two images at once.
                self._drop(next(iter(self._entries)))
        return entry.row

    def _drop(self, image: int) -> None:
        self._nbytes -= self._entries.pop(image).nbytes


def _held_bytes(row: Outcome) -> int:
    values: Any = row.values if isinstance(row, Row) else ()
    return sum(x.source.file.memory.nbytes if _is_planned_jpeg(x) else getattr(x, "nbytes", 0) for x in values)
