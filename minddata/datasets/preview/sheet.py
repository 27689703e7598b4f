"""Drawing a preview: labelled columns of tiles."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

PAPER, INK, FAINT, RULE, ACCENT = "#ffffff", "#1f2328", "#59636e", "#d1d9e0", "#0969da"
MARGIN, GAP, LINE = 16, 10, 14
TITLE_POINTS, TEXT_POINTS, SMALLEST_POINTS = 14, 11, 9
DETAIL_LINES = 4
OVERSAMPLING = 4
"""Text is drawn larger and then reduced: at its own size, hinting spaces the letters unevenly."""


class Heading(NamedTuple):
    title: str
    details: str
    is_step: bool = True


class Tile(NamedTuple):
    picture: Image.Image | None
    caption: tuple[str, str]


BLANK = Tile(None, ("", ""))
"""The tile for a step that a row does not pass through."""


class SheetRow(NamedTuple):
    name: str
    tiles: Sequence[Tile]
    notes: Sequence[str] = ()
    """The row's label and captions."""

    @property
    def heading(self) -> str:
        return "   ".join([self.name, *self.notes])


def draw_sheet(headings: Sequence[Heading], rows: Sequence[SheetRow], size: int) -> Image.Image:
    """No picture is wider or higher than `size`."""
    details = [_wrapped(heading.details, size) for heading in headings]
    rule = MARGIN + TITLE_POINTS + GAP + LINE * max(map(len, details))
    heights = [max((tile.picture.height for tile in row.tiles if tile.picture), default=LINE) for row in rows]
    above, below = GAP + LINE + GAP // 2, GAP // 2 + 2 * LINE
    width = 2 * MARGIN + len(headings) * (size + GAP) - GAP
    sheet = Image.new("RGB", (width, rule + sum(heights) + len(rows) * (above + below) + MARGIN), PAPER)
    pen = ImageDraw.Draw(sheet)
    lefts = range(MARGIN, width - MARGIN, size + GAP)

    title_points = min(_fitting(_drawable(heading.title), size, TITLE_POINTS) for heading in headings)
    for left, heading, lines in zip(lefts, headings, details, strict=True):
        _write(pen, left, MARGIN, heading.title, size, max(title_points, TEXT_POINTS + 1), INK)
        for number, line in enumerate(lines):
            _write(pen, left, MARGIN + TITLE_POINTS + GAP // 2 + number * LINE, line, size, TEXT_POINTS, FAINT)
        pen.rectangle((left, rule, left + size - 1, rule + 1), ACCENT if heading.is_step else RULE)

    top = rule
    for row, height in zip(rows, heights, strict=True):
        _write(pen, MARGIN, top + GAP, row.heading, width - 2 * MARGIN, TEXT_POINTS + 1, INK)
        top += above
        for left, (picture, caption) in zip(lefts, row.tiles, strict=True):
            if picture:
                x, y = left + (size - picture.width) // 2, top + (height - picture.height) // 2
                # A frame sets a white picture off from the paper.
                pen.rectangle((x - 1, y - 1, x + picture.width, y + picture.height), RULE)
                sheet.paste(picture, (x, y))
            elif any(caption):
                _write(pen, left, top + (height - LINE) // 2, "not an image", size, TEXT_POINTS, INK)
            for number, line in enumerate(caption):
                _write(pen, left, top + height + GAP // 2 + number * LINE, line, size, TEXT_POINTS, FAINT)
        top += height + below
    return sheet


@functools.cache
def _font(points: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(points * OVERSAMPLING)


def _width(text: str, points: int) -> float:
    return _font(points).getlength(text) / OVERSAMPLING


def _fitting(text: str, room: int, points: int) -> int:
    while points > SMALLEST_POINTS and _width(text, points) > room:
        points -= 1
    return points


def _drawable(text: str) -> str:
    """The text with all but ASCII escaped. Pillow's own font, the only one on every machine, covers little more."""
    return "".join(char if " " <= char <= "~" else ascii(char)[1:-1] for char in text)


def _write(pen: ImageDraw.ImageDraw, left: int, top: int, text: str, room: int, points: int, colour: str) -> None:
    """One line, made smaller and then cut short until it fits."""
    text, baseline = _drawable(text[:room]), points
    points = _fitting(text, room, points)
    while _width(text, points) > room:
        text = text[:-4] + "..."
    mask = Image.new("L", (room * OVERSAMPLING, 2 * baseline * OVERSAMPLING))
    ImageDraw.Draw(mask).text((0, baseline * OVERSAMPLING), text, 255, _font(points), anchor="ls", stroke_width=0.5)
    pen.bitmap((left, top - 2), mask.reduce(OVERSAMPLING), colour)


def _wrapped(text: str, room: int) -> list[str]:
    """The text wrapped into at most `DETAIL_LINES` lines. The last line takes all that is left."""
    lines: list[str] = []
    for word in text[: DETAIL_LINES * room].split():
        if lines and (len(lines) == DETAIL_LINES or _width(f"{lines[-1]} {word}", TEXT_POINTS) <= room):
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines
