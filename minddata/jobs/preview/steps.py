"""Running a pipeline on a few images, and keeping what every step makes of them."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from PIL import Image

from minddata.core.errors import DataError
from minddata.core.random import RandomStream, derive, permutation
from minddata.core.tensor import spec_of
from minddata.core.transform import Transform
from minddata.core.types import Array, Values
from minddata.engine.run.chain import Chain
from minddata.jobs.inputs import Inputs
from minddata.jobs.preview.marks import marked
from minddata.jobs.preview.sheet import Column, Row, Tile, draw_sheet
from minddata.jobs.preview.tiles import Viewer
from minddata.jobs.rows.skips import Skips
from minddata.jobs.rows.work import Work

MAX_TILE_PIXELS = 50_000_000
MAX_ROWS, MAX_DRAWS, MIN_SIZE, MAX_SIZE = 256, 64, 64, 2048


def make_preview(
    inputs: Inputs,
    ops: Sequence[Transform],
    *,
    images: int = 4,
    draws: int = 4,
    seed: int = 0,
    size: int = 160,
    on_skip: Callable[[str], object] = lambda message: None,
) -> Image.Image:
    """A row for each image: every step as a job with `seed` runs it, then the results for the seeds that follow."""
    chain = Chain(ops)
    seeds = range(seed, seed + (draws if chain.draws else 1))
    columns = [*map(column_of, chain.ops), *(Column(f"Seed {other}", "the result", False) for other in seeds[1:])]
    check_room(min(images, len(inputs)), len(columns), size)
    tiles_of = _marked_tiles if any(inputs.schema.others.values()) else _plain_tiles
    rows, skips = [], Skips(on_skip, "skip-all")
    for index in spread_over_classes(inputs.labels, seed).tolist():
        path = inputs.path(index)
        try:
            drawn = [tiles_of(chain.ops, inputs, index, each, size, every_step=each == seed) for each in seeds]
        except DataError as error:
            skips.failed(path, error)
            continue
        skips.worked()
        rows.append((index, Row(path, [tile for tiles in drawn for tile in tiles])))
        if len(rows) == images:
            break
    skips.end()
    return draw_sheet(columns, [row for _, row in sorted(rows)], size)


def check_room(rows: int, columns: int, size: int) -> None:
    if rows * columns * size**2 > MAX_TILE_PIXELS:
        raise ValueError(
            f"{columns:,} columns of {size} pixels for each image are more than a preview holds "
            f"({MAX_TILE_PIXELS:,} pixels). Ask for fewer images or draws, or for a smaller size."
        )


def spread_over_classes(labels: Array, seed: int) -> Array:
    """Every index, in a random order that has one of each class before a second of any."""
    shuffled = permutation(derive(seed, 0), len(labels))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    classes = labels[by_class]
    turns = np.arange(len(labels)) - np.searchsorted(classes, classes)
    distinct, which = np.unique(classes, return_inverse=True)
    places = permutation(derive(seed, 1), len(distinct))[which]
    return by_class[np.lexsort((places, turns))]


class Tap(Transform):
    """Hands what passes to `look`. It draws nothing, so the ops around it draw as they do without it."""

    look: Callable[[Values], None]

    def _apply(self, values: Values, rng: RandomStream) -> Values:
        self.look(values)
        return values


def _marked_tiles(
    steps: Sequence[Transform], inputs: Inputs, index: int, seed: int, size: int, every_step: bool
) -> list[Tile]:
    """With masks, boxes or keypoints. Boxes are framed at the end of the ops, so each tile has a run of its own."""
    viewer, tiles, columns = Viewer(), [], len(inputs.schema.others)
    for count, op in enumerate(steps, 1):
        image, *rest = Work(steps[:count], seed, inputs.schema).outline_one(inputs, index)
        others, further_outputs = rest[:columns], rest[columns:]
        viewer.follow(op, (image, *further_outputs))
        picture, caption = viewer.tile(size)
        tiles.append(Tile(picture and marked(picture, spec_of(image).size, others, inputs), caption))
    return tiles if every_step else tiles[-1:]


def _plain_tiles(
    steps: Sequence[Transform], inputs: Inputs, index: int, seed: int, size: int, every_step: bool
) -> list[Tile]:
    viewer, tiles = Viewer(), []

    def look(number: int, results: Values) -> None:
        viewer.follow(steps[number], results)
        if every_step or number == len(steps) - 1:
            tiles.append(viewer.tile(size))

    tapped = [part for number, op in enumerate(steps) for part in (op, Tap(partial(look, number)))]
    Work(tapped, seed, inputs.schema).run_one(inputs, index)
    return tiles


def column_of(op: Transform) -> Column:
    decode, _, shown = repr(op).rpartition(") with ")
    title, _, arguments = shown.partition("(")
    return Column(title, ("with a draft Decode: " if decode else "") + arguments.removesuffix(")"))
