"""Parquet files as Hugging Face's `datasets` reads them, with the pictures inside and the names of the classes.

Parquet's compression is off, so each picture is a byte range of the file, and is read back as in any other format.
"""

import importlib.util
import io
import json
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from minddata import codecs
from minddata.core.types import Array
from minddata.formats.layouts.base import Format, SampleInfo, Writer
from minddata.formats.layouts.encodings import PICTURES, ByteChunks
from minddata.formats.layouts.hugging_face import Cells, with_objects
from minddata.formats.schema import unused
from minddata.formats.staging import GrowingFile, Staging

GROUP_ROWS, GROUP_BYTES = 100, 64 << 20
"""A row group ends when it reaches either limit. Readers load a whole group at once."""
MAX_CLASSES = 1 << 20
PICTURE = {"_type": "Image"}


class Parquet(Format):
    encodings = PICTURES
    numbers_classes = True

    def check(self) -> None:
        if not importlib.util.find_spec("pyarrow"):
            raise ImportError("the parquet format needs pyarrow: pip install 'minddata[parquet]'")
        if self.schema.column_with("instances"):
            raise ValueError("the parquet format holds no instance masks. Use the coco or yolo format.")

    def names(self, shard: int, samples: Iterable[SampleInfo]) -> list[str]:
        """`datasets` finds files by the word "train", which is also its name for a set's only split."""
        return [f"train-{shard:05d}.parquet", *super().names(shard, samples)]

    def writer(self, staging: Staging, shard: int, samples: Sequence[SampleInfo]) -> Writer:
        return ParquetWriter(self, staging, self.names(shard, ())[0])

    def class_feature(self, dtype: str) -> dict[str, Any]:
        """The feature of a class column. Its labels index a list of names, so unused labels get names too."""
        names = {label: name for name, label in self.classes.items() if isinstance(label, int) and label >= 0}
        if not 0 <= max(names, default=-1) < MAX_CLASSES:
            return {"dtype": dtype, "_type": "Value"}
        return {"names": [names.get(n, f"unused {n}") for n in range(max(names) + 1)], "_type": "ClassLabel"}


class ParquetWriter(Writer):
    """A shard without rows has no file, since only rows tell the types of the columns."""

    def __init__(self, layout: Parquet, staging: Staging, name: str) -> None:
        self._layout, self._staging, self._name = layout, staging, name
        self._rows: list[tuple[SampleInfo, bytes, Cells]] = []
        """The rows of the row group that is being filled."""
        self._size = 0
        self._places: list[list[Any]] = []
        self._sink = _Sink()
        self._parquet: Any = None

    def add(self, sample: SampleInfo, chunks: ByteChunks, entry: str | None) -> None:
        if len(self._rows) >= GROUP_ROWS or self._size >= GROUP_BYTES:
            self._write_group()
        self._rows.append((sample, picture := b"".join(chunks), {}))
        self._places.append(self._watch(self._layout.schema.image, picture))

    def add_cell(self, sample: SampleInfo, column: str, value: Array, chunks: ByteChunks) -> list[Any] | None:
        cells = self._rows[-1][2]
        cells[column] = b"".join(chunks) if column in self._layout.masks else value
        return self._watch(column, cells[column]) if column in self._layout.masks else None

    def finish(self) -> list[tuple[int, int]]:
        if self._rows:
            self._write_group()
            self._parquet.close()
            self._sink.finish()
        return [(offset, size) for _, offset, size in self._places]

    def _watch(self, column: str, picture: bytes) -> list[Any]:
        self._size += len(picture)
        self._sink.awaited[column].append((picture, place := [self._name, None, len(picture)]))
        return place

    def _write_group(self) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        rows = [self._cells(*row) for row in self._rows]
        if self._parquet is None:
            self._sink.file = self._staging.start(self._name)
            features = {name: self._feature(name, cell) for name, cell in rows[0].items()}
            metadata = {"huggingface": json.dumps({"info": {"features": features}})}
            schema = pa.schema([(name, _arrow_type(feature)) for name, feature in features.items()], metadata)
            as_they_are = {"compression": "none", "use_dictionary": False, "write_statistics": False}
            self._parquet = pq.ParquetWriter(self._sink, schema, **as_they_are)
        self._parquet.write_table(pa.Table.from_pylist(list(map(self._plain, rows)), self._parquet.schema))
        self._rows, self._size = [], 0

    def _cells(self, sample: SampleInfo, picture: bytes, cells: Cells) -> Cells:
        schema, path = self._layout.schema, sample.path.encode(errors="replace").decode()
        row: Cells = {"image": _Picture(bytes=picture, path=path)}
        if schema.has_labels:
            row["label"] = np.array(sample.label, np.int64)
        header = codecs.probe(np.frombuffer(picture, np.uint8))
        for name, cell in with_objects(schema, cells, (header.height, header.width)).items():
            row[unused(name, row)] = _Picture(bytes=cell, path=None) if isinstance(cell, bytes) else cell
        return row

    def _feature(self, name: str, cell: Any, *, is_of_object: bool = False) -> dict[str, Any]:
        if isinstance(cell, _Picture):
            return PICTURE
        if isinstance(cell, dict):
            return {key: self._feature(key, value, is_of_object=True) for key, value in cell.items()}
        if self._is_file(name, cell):
            return {"dtype": "binary", "_type": "Value"}
        dtype = "string" if cell.dtype.kind == "U" else cell.dtype.name.replace("float16", "float32")
        is_class = name == "category" if is_of_object else name == "label" and self._layout.schema.has_labels
        feature = self._layout.class_feature(dtype) if is_class else {"dtype": dtype, "_type": "Value"}
        for _ in range(cell.ndim):
            feature = {"feature": feature, "_type": "Sequence"}
        return feature

    def _plain(self, cells: Cells) -> Cells:
        """The cells in Python's own types, for `from_pylist`."""

        def plain(name: str, cell: Any) -> Any:
            if isinstance(cell, dict):
                return cell if isinstance(cell, _Picture) else self._plain(cell)
            return cell.tobytes() if self._is_file(name, cell) else cell.tolist()

        return {name: plain(name, cell) for name, cell in cells.items()}

    def _is_file(self, name: str, cell: Array) -> bool:
        return name in self._layout.schema.members and cell.dtype.kind != "U"


class _Picture(dict[str, Any]):
    pass


def _arrow_type(feature: dict[str, Any]) -> Any:
    import pyarrow as pa

    match feature.get("_type"):
        case "Image":
            return pa.struct({"bytes": pa.binary(), "path": pa.string()})
        case "ClassLabel":
            return pa.int64()
        case "Value":
            return pa.type_for_alias(feature["dtype"])
        case "Sequence":
            return pa.list_(_arrow_type(feature["feature"]))
    return pa.struct({name: _arrow_type(each) for name, each in feature.items()})


class _Sink(io.RawIOBase):
    """Passes pyarrow's writes on to the file, and searches them for each awaited picture to find its offset.

    pyarrow writes a page in one call, so no picture is split between two writes.
    """

    file: GrowingFile

    def __init__(self) -> None:
        self.awaited: dict[str, deque[tuple[bytes, list[Any]]]] = defaultdict(deque)
        """For each column, the pictures not yet found, in order, each with the [file, offset, size] to fill in."""

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        page = bytes(data)
        for pictures in self.awaited.values():
            start = 0
            while pictures and (start := page.find(pictures[0][0], start)) >= 0:
                picture, place = pictures.popleft()
                place[1], start = self.file.size + start, start + len(picture)
        if not self.file.is_closed:  # After a failure pyarrow still writes a footer, once its writer is collected.
            self.file.append(page)
        return len(page)

    def finish(self) -> None:
        if any(self.awaited.values()):
            raise OSError("this version of pyarrow does not store pictures as they are. Use the webdataset format.")
        self.file.finish()
