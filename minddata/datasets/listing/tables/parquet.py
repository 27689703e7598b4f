"""The table in a Parquet file. Its small columns are read at once, and those of images are left for later."""

import json
from typing import Any

import numpy as np

from minddata import codecs
from minddata.core.errors import DataError
from minddata.datasets.listing.tables.cells import CATEGORY_KEYS, RowGroup, Table, WantedColumns
from minddata.datasets.listing.tables.parquet_reader import ParquetReader, opened
from minddata.datasets.listing.tables.stored import files_in
from minddata.formats.storage import Folder


def parquet_table(folder: Folder, name: str, wanted: WantedColumns) -> Table:
    if not (status := folder.status(name)):
        raise FileNotFoundError(f"{folder.path(name)}: there is no such file.")
    with opened(folder, name, status.size) as file:
        metadata = file.metadata
        fields = {asked: file.schema.field(place) for asked, place in wanted.found_in(file.schema.names).items()}
        file.check_size(field.name for field in fields.values())
        parts = {asked: _parts(file, field, is_image=asked == wanted.image) for asked, field in fields.items()}
        batches = file.whole_columns(list(dict.fromkeys(small for _, small in parts.values() if small)))
        cells = {
            asked: _cells(batches, fields[asked].name, is_field=bool(stored)) if small else [""] * metadata.num_rows
            for asked, (stored, small) in parts.items()
        }
        features = _features(file.schema.metadata)
    types = {asked: _dtype(field.type) for asked, field in fields.items()}
    classes = {asked: found for asked, field in fields.items() if (found := _class_names(features.get(field.name)))}
    groups = {
        asked: [RowGroup(folder, name, status, metadata, number, stored) for number in range(metadata.num_row_groups)]
        for asked, (stored, _) in parts.items()
        if stored
    }
    return Table(folder.path(name), cells, range(1, metadata.num_rows + 1), "row", types, classes, groups)


def _parts(file: ParquetReader, field: Any, *, is_image: bool) -> tuple[str | None, str | None]:
    """The names of the field's column of image bytes and of its column of cells. Either may be None.

    Hugging Face's image struct has both, as `bytes` and `path`.
    """
    import pyarrow as pa

    kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
    if kind in (pa.binary(), pa.large_binary(), pa.binary_view()) and (is_image or _has_images(file, field.name)):
        return field.name, None
    if not pa.types.is_struct(kind):
        return None, field.name
    names = {each.name for each in kind}
    if "bytes" in names and (is_image or names <= {"bytes", "path"}):
        return f"{field.name}.bytes", f"{field.name}.path" if "path" in names else None
    if is_image:
        raise ValueError(f'the column "{field.name}" is {kind}, which has no "bytes"')
    return None, field.name


def _has_images(file: ParquetReader, column: str) -> bool:
    """Whether the column's first non-empty cell is an image. Some tools store text as bytes too."""
    batches = (batch for number in range(file.metadata.num_row_groups) for batch in file.row_group(number, column))
    first = next((content for batch in batches for content in files_in(batch) if len(content)), None)
    try:
        return first is not None and bool(codecs.probe(first))
    except DataError:
        return False


def _cells(batches: list[Any], name: str, *, is_field: bool) -> list[Any]:
    import pyarrow as pa

    cells: list[Any] = []
    for batch in batches:
        array = batch.column(name).flatten()[0] if is_field else batch.column(name)
        values = (array.dictionary_decode() if isinstance(array, pa.DictionaryArray) else array).to_pylist()
        cells += [dict(pairs or ()) for pairs in values] if isinstance(array, pa.MapArray) else values
    return cells


def _dtype(kind: Any) -> np.dtype[Any] | None:
    """The dtype of a column's numbers, however deep they lie in lists. None if it holds no numbers."""
    import pyarrow as pa

    while hasattr(kind := getattr(kind, "storage_type", kind), "value_type"):
        kind = kind.value_type
    is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)
    return np.dtype(kind.to_pandas_dtype()) if is_number else None


def _features(metadata: Any) -> dict[str, Any]:
    """What Hugging Face says of each column."""
    try:
        return dict(json.loads(metadata[b"huggingface"])["info"]["features"])
    except (LookupError, TypeError, ValueError, RecursionError):
        return {}


def _class_names(feature: Any) -> list[str]:
    """The class names in Hugging Face's description of a column of labels, of lists of labels, or of objects."""
    while feature and isinstance(feature, list | dict):
        if isinstance(feature, list):
            feature = feature[0]
        elif isinstance(feature.get("names"), list):
            return list(map(str, feature["names"]))
        else:
            feature = next((feature[key] for key in ("feature", *CATEGORY_KEYS) if key in feature), None)
    return []
