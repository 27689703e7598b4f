"""Canvases that begin alike, such as the views of one file. What they have in common is computed once."""

from collections.abc import Hashable, Iterable, Sequence

from minddata.engine.backends.writer import ProgramWriter
from minddata.engine.plan.canvas import Canvas, CanvasInput, Decoded, Derived, Painting
from minddata.kernels.program import Rectangle

APART_COST = 1.5
"""The cost of a pixel in a window that is decoded on its own, relative to a pixel in one window around all views."""


def write_paintings(writer: ProgramWriter, paintings: Sequence[Painting], has_index: bool) -> list[list[int]]:
    """Write the paintings into the program. Returns, for each of its images, the indices of the paintings that need it.

    `has_index` says whether a seek index will remember each file that is decoded.
    """
    needed_by: list[list[int]] = []
    for numbers in _groups(paintings):
        if len(numbers) > 1 and (sources := _last_common_source([paintings[number][0] for number in numbers])):
            if _write_shared(writer, [paintings[number] for number in numbers], sources, has_index):
                needed_by.append(numbers)
        else:
            for number in numbers:
                writer.painting(*paintings[number])
        needed_by += [[number] for number in numbers]
    return needed_by


def _groups(paintings: Sequence[Painting]) -> Iterable[list[int]]:
    """The paintings' indices, grouped by the file or pixels that they begin with."""
    if len(paintings) == 1:  # A block's canvas always comes alone, and its arrays cannot be hashed.
        return [[0]]
    by_beginning: dict[Hashable, list[int]] = {}
    for number, (canvas, _, _) in enumerate(paintings):
        by_beginning.setdefault(_identity(canvas.innermost().source), []).append(number)
    return by_beginning.values()


def _last_common_source(canvases: Sequence[Canvas]) -> list[Decoded | Derived]:
    """The last source that all canvases have in common, as each canvas's own object for it.

    The list is empty if they share only ready pixels, since there is then no work to save.
    """
    common: list[Decoded | Derived] = []
    for sources in zip(*map(_sources, canvases), strict=False):
        if len(set(map(_identity, sources))) > 1:
            break
        common = [source for source in sources if isinstance(source, Decoded | Derived)]
    return common


def _write_shared(
    writer: ProgramWriter, paintings: Sequence[Painting], sources: Sequence[Decoded | Derived], has_index: bool
) -> bool:
    """Write paintings that share a source. Returns whether that source became an extra image, ahead of theirs."""
    rests = [ProgramWriter(start=source) for source in sources]
    for rest, painting in zip(rests, paintings, strict=True):
        rest.painting(*painting)
    source, windows = sources[-1], [rest.wanted for rest in rests]
    whole = _around(windows)
    if has_index and isinstance(source, Decoded) and not source.png and _are_cheaper_apart(windows, whole):
        for rest in rests:
            writer.source(source, rest.wanted)
            writer.program.extend(rest.program)
        return False
    pixels = writer.stored(source, whole)
    for rest, (top, left, height, width) in zip(rests, windows, strict=True):
        writer.program.pixels(pixels, (top - whole[0], left - whole[1], height, width))
        writer.program.extend(rest.program)
    return True


def _around(windows: Sequence[Rectangle]) -> Rectangle:
    top, left = min(window[0] for window in windows), min(window[1] for window in windows)
    bottom, right = max(y + height for y, _, height, _ in windows), max(x + width for _, x, _, width in windows)
    return top, left, bottom - top, right - left


def _are_cheaper_apart(windows: Sequence[Rectangle], whole: Rectangle) -> bool:
    """Whether to decode a JPEG's windows one by one. This assumes that the first puts the file in the seek index."""
    return APART_COST * sum(height * width for _, _, height, width in windows) < whole[2] * whole[3]


def _sources(canvas: Canvas) -> list[CanvasInput]:
    """The sources of the canvas and of those nested in it, innermost first."""
    source = canvas.source
    return [*_sources(source.canvas), source] if isinstance(source, Derived) else [source]


def _identity(source: CanvasInput) -> Hashable:
    if isinstance(source, Decoded):
        return source.file.address, source.file.size, source.reduction, source.orientation, source.png
    return id(source)
