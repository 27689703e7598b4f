"""What `Dataset.preview` returns."""

import base64
import io
import os
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from minddata.core.display import FAINT, counted, element, notebook_html, table
from minddata.datasets.preview.saving import save_sheet
from minddata.datasets.preview.sheet import Heading, SheetRow, Tile, draw_sheet

_SMALL = f"{FAINT};font-size:90%;font-weight:normal;overflow-wrap:anywhere"


class Preview:
    """Pictures of a few rows after each step. A notebook shows them, and `save` writes them to a file."""

    def __init__(
        self, headings: Sequence[Heading], rows: Sequence[SheetRow], remarks: Sequence[str], size: int
    ) -> None:
        self._headings, self._rows, self._remarks, self._size = headings, rows, remarks, size

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one PNG. An existing file is replaced only if it is a preview that nobody has edited."""
        save_sheet(draw_sheet(self._headings, self._rows, self._size), Path(path))

    def __repr__(self) -> str:
        titles = ", ".join(heading.title for heading in self._headings)
        title = f"Preview of {counted(len(self._rows), 'row')}: {titles}"
        hint = 'To see the pictures outside a notebook, call save("preview.png").'
        return "\n".join([title, *(f"  {row.heading}" for row in self._rows), *self._remarks, hint])

    def _repr_html_(self) -> str:
        pictures = self._gallery() if len(self._headings) == 1 else self._table()
        return notebook_html(pictures, *(element("div", remark, style=FAINT) for remark in self._remarks))

    def _table(self) -> Element:
        lines = (cells for row in self._rows for cells in ([_name(row)], list(map(self._figure, row.tiles))))
        return table(list(map(self._heading, self._headings)), lines)

    def _gallery(self) -> Element:
        """Rows that have one picture each stand side by side."""
        style = f"width:{self._size}px;font-size:90%"
        cards = (element("div", self._figure(row.tiles[0]), _name(row, "column"), style=style) for row in self._rows)
        return element("div", *cards, style="display:flex;flex-wrap:wrap;gap:1em;margin:0.5em 0")

    def _heading(self, heading: Heading) -> Element:
        details = element("div", heading.details, style=f"{_SMALL};max-width:{self._size}px")
        return element("div", heading.title, details)

    def _figure(self, tile: Tile) -> Element:
        caption = [element("div", line, style=_SMALL) for line in tile.caption]
        if not tile.picture:
            return element("div", "not an image" * any(tile.caption), *caption)
        tile.picture.save(png := io.BytesIO(), "PNG")
        source = "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
        picture = element("img", src=source, alt=tile.caption[0], style="display:block;max-width:100%;margin:0 0 2px")
        return element("div", picture, *caption, style=f"min-width:{self._size * 2 // 3}px;max-width:{self._size}px")


def _name(row: SheetRow, direction: str = "row") -> Element:
    style = f"display:flex;flex-flow:{direction} wrap;gap:0 1.5em;overflow-wrap:anywhere"
    return element("div", element("strong", row.name), *(element("span", note) for note in row.notes), style=style)
