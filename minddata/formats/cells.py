"""Writing a shard's other columns, which are all but its images and labels.

A cell is one row's value in such a column. Text goes into the shard's record, and numbers go into files.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from minddata.core.errors import DataError
from minddata.core.spec import Quantization, TensorSpec
from minddata.core.tensor import spec_of
from minddata.core.types import Array
from minddata.formats.layouts.base import Format, SampleInfo, Writer
from minddata.formats.layouts.encodings import ByteChunks
from minddata.formats.staging import GrowingFile, Staging

HEADER_BYTES = 1024
"""A column's shape is known only after its last row, so its file starts with room for the header of any shape."""

Cell = tuple[Array, ByteChunks]


def encoded_cells(layout: Format, values: Sequence[Array]) -> list[Cell]:
    columns = layout.schema.others
    if extra := len(values) - len(columns):
        difference = f"{abs(extra)} {'more' if extra > 0 else 'fewer'}"
        raise DataError(f"the ops give {difference} tensor(s) than for the first image")
    pairs = zip(layout.cell_columns, values, strict=False)
    return [(value, () if value.dtype.kind == "U" else layout.encode_cell(column, value)) for column, value in pairs]


def cell_spec(cell: dict[str, Any]) -> TensorSpec:
    """The spec of a cell that holds numbers, from its entry in the record."""
    quantization = Quantization(**cell["quantization"]) if "quantization" in cell else None
    return TensorSpec(cell["dtype"], cell["shape"], layout=cell.get("layout"), quantization=quantization)


def _spec_data(value: Array) -> dict[str, Any]:
    """What the record stores of a cell's spec, for `cell_spec` to read back."""
    spec = spec_of(value)
    marks = {"layout": spec.layout, "quantization": spec.quantization and spec.quantization._asdict()}
    return {"dtype": value.dtype.name, "shape": value.shape} | {key: mark for key, mark in marks.items() if mark}


class CellWriter:
    def __init__(self, layout: Format, writer: Writer, staging: Staging, shard: int) -> None:
        self._layout, self._writer, self._staging, self._shard = layout, writer, staging, shard
        self._cells: dict[str, list[dict[str, Any]]] = {column: [] for column in layout.cell_columns}
        self._files: dict[str, GrowingFile] = {}

    def add(self, sample: SampleInfo, cells: Sequence[Cell]) -> None:
        for column, (value, chunks) in zip(self._cells, cells, strict=True):
            beside_row = self._writer.add_cell(sample, column, value, chunks)
            if value.dtype.kind == "U":
                self._cells[column].append({"text": value.tolist()})
            else:
                self._cells[column].append({**_spec_data(value), "place": beside_row or self._append(column, chunks)})

    def finish(self) -> dict[str, list[dict[str, Any]]]:
        """Returns the record's `cells`."""
        for column, file in self._files.items():
            cells = [cell for cell in self._cells[column] if "place" in cell]
            is_ragged = self._layout.schema.roles[column] not in (None, "mask")
            file.finish(self._layout.column_header(column, *_as_one_array(cells, is_ragged), HEADER_BYTES))
        numbers = {file.name: number for number, file in enumerate(self._staging.files)}
        for place in (cell["place"] for cells in self._cells.values() for cell in cells if "place" in cell):
            place[0] = numbers[place[0]]  # A file has its number in the record only once it is finished.
        return self._cells

    def _append(self, column: str, chunks: ByteChunks) -> list[Any]:
        if (file := self._files.get(column)) is None:
            file = self._files[column] = self._staging.start(self._layout.column_file(self._shard, column))
            file.append(bytes(HEADER_BYTES))
        offset = file.size
        file.append(*chunks)
        return [file.name, offset, file.size - offset]


def _as_one_array(cells: list[dict[str, Any]], is_ragged: bool) -> tuple[np.dtype[Any], tuple[int, ...]]:
    """The dtype and shape for the header of a column's file, which presents all cells as one array.

    The cells are stacked if they can be, or else joined along the first axis, or else flattened. Mixed dtypes are
    declared as bytes.
    """
    dtype, shapes = np.dtype(cells[0]["dtype"]), [cell["shape"] for cell in cells]
    if any(cell["dtype"] != dtype.name for cell in cells):
        return np.dtype(np.uint8), (sum(cell["place"][2] for cell in cells),)
    if len(set(shapes)) == 1 and not is_ragged:
        return dtype, (len(shapes), *shapes[0])
    if all(shapes) and len({shape[1:] for shape in shapes}) == 1:
        return dtype, (sum(shape[0] for shape in shapes), *shapes[0][1:])
    return dtype, (sum(map(math.prod, shapes)),)
