"""`minddata preview`: run a job's ops on a few of its inputs, and draw what each op makes of them."""

from collections.abc import Callable, Sequence
from functools import partial

from PIL import Image

from minddata.core.errors import DataError
from minddata.core.stages import Size
from minddata.core.tensor import spec_of
from minddata.core.transform import Transform
from minddata.core.types import Array, Values
from minddata.datasets.preview.choice import check_room, spread_over_classes
from minddata.datasets.preview.marks import with_marks
from minddata.datasets.preview.sheet import Heading, SheetRow, Tile, draw_sheet
from minddata.datasets.preview.taps import Tap, heading_of
from minddata.datasets.preview.tiles import Viewer
from minddata.engine.run.chain import Chain
from minddata.engine.run.skips import Skips
from minddata.jobs.inputs import Inputs
from minddata.jobs.rows.work import Work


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
    inputs.check_keeps_bands(ops)
    chain = Chain(ops)
    seeds = range(seed, seed + (draws if chain.draws else 1))
    columns = [*map(heading_of, chain.ops), *(Heading(f"Seed {other}", "the result", False) for other in seeds[1:])]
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
        rows.append((index, SheetRow(path, [tile for tiles in drawn for tile in tiles])))
        if len(rows) == images:
            break
    skips.end()
    return draw_sheet(columns, [row for _, row in sorted(rows)], size)


def _marked_tiles(
    steps: Sequence[Transform], inputs: Inputs, index: int, seed: int, size: int, every_step: bool
) -> list[Tile]:
    """Tiles for an image with masks, boxes or keypoints.

    Boxes get their final form only after the last op, so each tile runs the ops up to its own from the start.
    """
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


def marked(picture: Image.Image, size: Size, others: Sequence[Array], inputs: Inputs) -> Image.Image:
    """Draw the row's other columns, `others`, on `picture`, which shows an image of `size`."""
    return with_marks(picture, size, inputs.schema.by_role(others), inputs.schema.box_format, inputs.class_names)
