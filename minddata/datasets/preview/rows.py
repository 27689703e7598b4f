"""`Dataset.preview`: picking a few rows, and laying out the tiles that their steps give."""

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from minddata.core.arguments import checked, integer
from minddata.core.display import fit_to_show
from minddata.core.errors import DataError
from minddata.core.random import MAX_SEED, derive, permutation
from minddata.core.types import Array
from minddata.datasets.description import step_title
from minddata.datasets.inspection import detached, spans_to_look_at
from minddata.datasets.iteration.node import Node
from minddata.datasets.iteration.spans import Span, join
from minddata.datasets.names import Root
from minddata.datasets.preview.choice import MAX_DRAWS, MAX_ROWS, MAX_SIZE, MIN_SIZE, check_room, spread_over_classes
from minddata.datasets.preview.result import Preview
from minddata.datasets.preview.sheet import BLANK, Heading, SheetRow, Tile
from minddata.datasets.preview.tiles import Viewer
from minddata.datasets.preview.watching import TileRecorder, Trail
from minddata.datasets.roles import LABEL
from minddata.datasets.steps.classes import CLASS_COLUMNS, class_indexing_of, labels_by_name
from minddata.datasets.steps.image_column import decoder_of, image_column
from minddata.datasets.steps.indexed import Indexed
from minddata.engine.plan.values import is_file
from minddata.engine.run import rows as loaded
from minddata.engine.run.skips import Skips

SPANS_TO_PICK_FROM = 64
"""Pick from this many spans at a time. A `concat` has one for each input, but a `repeat` may have millions."""
ROWS_TO_PICK_FROM = 10_000
MOST_NOTES, MOST_REMARKS = 8, 5
STEPS, OTHER_PICTURES, FURTHER_DRAWS = range(3)


class _Slot(NamedTuple):
    """A tile's column in the sheet. The inputs of a `concat` share the columns in which their steps agree."""

    section: int
    number: int
    heading: Heading


def preview_of(node: Node, epoch: int, *, rows: int, draws: int, seed: int, size: int) -> Preview:
    rows, draws = checked("rows", rows, integer(1, MAX_ROWS)), checked("draws", draws, integer(1, MAX_DRAWS))
    seed, size = checked("seed", seed, integer(0, MAX_SEED)), checked("size", size, integer(MIN_SIZE, MAX_SIZE))
    later_steps: list[str] = []
    while node.batches:
        later_steps, node = [step_title(node), *later_steps], node.input
    names, passed_over = _class_names(node), list[str]()
    root = Root([leaf.source for leaf in dict.fromkeys(node.walk()) if isinstance(leaf, Indexed)]).location
    found, skips = [], Skips(passed_over.append, "skip-all")
    with spans_to_look_at(TileRecorder(size, names).watched(detached(node)), seed, epoch) as spans:
        for span, place in _picks(node, spans, seed):
            visits = (derive(seed, visit) if visit else 0 for visit in range(draws))
            try:
                first, *further = (_row(span, place, visit) for visit in visits)
                tiles = _tiles(node, first, further, size)
            except DataError as error:
                skips.failed(error.file or "", error)
                continue
            skips.worked()
            check_room(rows, len(tiles), size)
            name = fit_to_show(first.origin.removeprefix(root.rstrip("/") + "/") if root else first.origin)
            found.append((name, tiles, _notes(node, first.arrays(), names)))
            if len(found) == rows:
                break
    skips.end()
    if not found:
        raise ValueError("preview: the dataset is empty")
    slots = sorted({slot for _, tiles, _ in found for slot in tiles})
    if all(_draws_are_alike(tiles) for _, tiles, _ in found):
        slots = [slot for slot in slots if slot.section != FURTHER_DRAWS]
    sheet = [SheetRow(name, [tiles.get(slot, BLANK) for slot in slots], notes) for name, tiles, notes in found]
    return Preview([slot.heading for slot in slots], sheet, _remarks(later_steps, passed_over), size)


def _picks(node: Node, spans: Iterator[Span], seed: int) -> Iterator[tuple[Span, int]]:
    """Rows at random, with one of each class before a second of any. A stream gives its first rows."""
    if not node.indexed:
        yield from ((span, place) for span in spans for place in range(span.length))
        return
    labels_of = functools.cache(_source_labels)
    while some := list(itertools.islice(spans, SPANS_TO_PICK_FROM)):
        span = join(some)
        shuffled = permutation(derive(seed, 0), span.length)
        for start in range(0, span.length, ROWS_TO_PICK_FROM):
            places = shuffled[start : start + ROWS_TO_PICK_FROM]
            origins = (node.origin(span.identity(place)) for place in places.tolist())
            labels = np.array([labels_of(leaf)[index] for leaf, index in origins])
            yield from ((span, place) for place in places[spread_over_classes(labels, seed)].tolist())


def _source_labels(leaf: Node) -> Array:
    """The label of each of a source's rows, or all zeros if finding them would mean reading the rows."""
    if leaf.catalog.labels and dict(zip(leaf.columns, leaf.specs, strict=True)).get("label") == LABEL:
        return leaf.catalog.labels("label")
    return np.zeros(leaf.length() or 0, np.int8)


def _row(span: Span, place: int, visit: int) -> loaded.Row:
    (row,) = loaded.computed(span.load([place], [visit]))
    return loaded.unwrapped(row)


def _tiles(node: Node, first: loaded.Row, further: Sequence[loaded.Row], size: int) -> dict[_Slot, Tile]:
    tiles = {_Slot(STEPS, number, heading): tile for number, (heading, tile) in enumerate(Trail.of(first).tiles)}
    roles = node.column_roles()
    for number, (name, x) in enumerate(zip(node.columns, first.arrays(), strict=True)):
        is_picture = roles.get(name) == "target" or (name not in roles and x.ndim == 3)
        if is_picture and name != image_column(node):
            (viewer := Viewer()).follow(None, (decoder_of(node)(x) if is_file(x) else x,))
            tiles[_Slot(OTHER_PICTURES, number, Heading(fit_to_show(name, 40), "a column", False))] = viewer.tile(size)
    for number, row in enumerate(further, 2):
        tiles[_Slot(FURTHER_DRAWS, number, Heading(f"Draw {number}", "the result", False))] = Trail.of(row).tiles[-1][1]
    return tiles


def _draws_are_alike(tiles: Mapping[_Slot, Tile]) -> bool:
    result = tiles[max(slot for slot in tiles if slot.section == STEPS)]
    return all(tile == result for slot, tile in tiles.items() if slot.section == FURTHER_DRAWS)


def _notes(node: Node, values: Sequence[Array], names: Mapping[int, str]) -> list[str]:
    """The row's classes, and the columns that hold one number or one text."""
    roles = node.moving_roles()
    columns = ((column, x) for column, x in zip(node.columns, values, strict=True) if column not in roles)
    texts = ((column, _as_text(x, names if column in CLASS_COLUMNS else {})) for column, x in columns)
    return [fit_to_show(f"{column}: {text}") for column, text in texts if text][:MOST_NOTES]


def _as_text(x: Array, names: Mapping[int, str]) -> str:
    def named(label: int) -> str:
        return f"{label} ({names[label]})" if label in names else str(label)

    if x.size == 1 and x.dtype.kind in "biufU":
        return named(x.item()) if x.dtype.kind in "iu" else f"{x.item():.6g}" if x.dtype.kind == "f" else str(x.item())
    is_for_each_class = bool(names) and x.shape == (max(names) + 1,) and x.dtype.kind in "biuf"
    if is_for_each_class and x.min() >= 0 and x.max() <= 1:  # One-hot, or with several labels.
        return ", ".join(map(named, np.flatnonzero(x > 0.5).tolist()))
    return ""


def _class_names(node: Node) -> dict[int, str]:
    return {label: fit_to_show(name, 60) for name, label in labels_by_name(class_indexing_of(node)).items()}


def _remarks(later_steps: Sequence[str], passed_over: Sequence[str]) -> list[str]:
    remarks = [f"These are the rows before {', '.join(later_steps)}."] if later_steps else []
    remarks += [f"Passed over {fit_to_show(message, 400)}" for message in passed_over[:MOST_REMARKS]]
    if (more := len(passed_over) - MOST_REMARKS) > 0:
        remarks.append(f"Passed over {more:,} more.")
    return remarks
