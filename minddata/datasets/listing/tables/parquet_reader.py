"""Reading columns of a Parquet file, with no more bytes fetched than they take and no more memory than is plausible.

Parquet compresses pages, counts runs of equal values, and stores a repeated value once. So a few kB can hold gigabytes.
The footer tells the size of the first two, and the last is measured batch by batch.
"""

import bisect
import contextlib
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from minddata.formats.storage import Folder, RangeFile

FREE_BYTES, MAX_RATIO = 256 << 20, 100
"""What is read of a file may take this much memory, and this many times the file's size on top of that."""
ROW_BYTES, VALUE_BYTES = 100, 32
"""The memory that Python needs for a row and for a value, beyond their content."""
GAP_BYTES = 8 << 10
"""Remote columns that lie this close together are fetched in one request."""
_TOO_LARGE = (
    f"it unpacks to more than {MAX_RATIO} times its size, beyond the first {FREE_BYTES >> 20} MiB. If you trust it, "
    'write it again with compression="none" and use_dictionary=False'
)
_PREFIXED, _DELTAS = "DELTA_BYTE_ARRAY", {"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"}
_DICTIONARIES = {"RLE_DICTIONARY", "PLAIN_DICTIONARY"}


@contextlib.contextmanager
def opened(folder: Folder, name: str, size: int, metadata: Any = None) -> Iterator["ParquetReader"]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise ImportError("reading Parquet needs pyarrow: pip install 'minddata[parquet]'") from None
    with folder.open(name) if folder.is_local else _RemoteFile(folder, name, size) as stream:
        try:
            yield ParquetReader(stream, size, metadata)
        except pyarrow.ArrowException as error:
            raise ValueError(f"this is not a whole Parquet file ({error})") from None


class ParquetReader:
    """Reads columns within a memory budget. They have pyarrow's names: "image.path" is a field of struct "image"."""

    def __init__(self, stream: Any, size: int, metadata: Any) -> None:
        self._stream, self._budget = stream, FREE_BYTES + MAX_RATIO * size
        self._file = self._open(metadata)
        self.metadata, self.schema = self._file.metadata, self._file.schema_arrow
        self._leaves = [self._file.schema.column(place) for place in range(self.metadata.num_columns)]
        self._places = defaultdict(list)
        for place, leaf in enumerate(self._leaves):
            for column in itertools.accumulate(leaf.path.split("."), "{}.{}".format):
                self._places[column].append(place)

    def check_size(self, columns: Iterable[str]) -> None:
        """Refuse these columns if the sizes in the footer exceed the memory budget."""
        places, size = self._places_of(columns), ROW_BYTES * self.metadata.num_rows
        for number in range(self.metadata.num_row_groups):
            for place, chunk in zip(places, self._chunks(number, places), strict=True):
                value_bytes = VALUE_BYTES + max(self._leaves[place].length, 0)
                size += chunk.total_uncompressed_size + chunk.num_values * value_bytes
        if size > self._budget:
            raise ValueError(_TOO_LARGE)

    def whole_columns(self, columns: Sequence[str]) -> list[Any]:
        """Batches of all rows. Repeated text stays in dictionaries, so that it is measured before it is copied."""
        places = self._places_of(columns)
        groups = [self._chunks(number, places) for number in range(self.metadata.num_row_groups)]
        if isinstance(self._stream, _RemoteFile):
            self._stream.fetch(_span(chunk) for chunks in groups for chunk in chunks)
        # pyarrow cannot put the delta encodings into a dictionary.
        in_deltas = {chunk.path_in_schema for chunks in groups for chunk in chunks if _DELTAS & {*chunk.encodings}}
        paths = {self._leaves[place].path for place in places} - in_deltas
        file = self._open(self.metadata, list(paths))
        batches = (
            self._batches(file, number, columns, [c for c in chunks if c.path_in_schema in in_deltas], self._budget)
            for number, chunks in enumerate(groups)
        )
        return _within(self._budget, itertools.chain.from_iterable(batches))

    def row_group(self, number: int, column: str) -> list[Any]:
        """One column of a row group, as batches. A group gets only a share of the budget, as many are held at once."""
        rows = self.metadata.row_group(number).num_rows
        stored = sum(chunk.total_compressed_size for chunk in self._chunks(number, range(len(self._leaves))))
        budget = FREE_BYTES * rows // max(self.metadata.num_rows, 1) + MAX_RATIO * stored
        chunks = self._chunks(number, self._places[column])
        return _within(budget, self._batches(self._file, number, [column], chunks, budget))

    def _batches(self, file: Any, number: int, columns: Sequence[str], chunks: list[Any], budget: int) -> Iterator[Any]:
        """A row group's batches, kept small: where a chunk repeats bytes, each value may be as long as the chunk."""
        repeating = (chunk for chunk in chunks if {_PREFIXED, *_DICTIONARIES} & {*chunk.encodings})
        longest = sum(chunk.total_uncompressed_size for chunk in repeating)
        count = min(budget // 4 // max(longest, 1), self.metadata.row_group(number).num_rows)
        yield from file.iter_batches(max(count, 1), [number], columns, use_threads=False)

    def _open(self, metadata: Any, in_dictionaries: list[str] | None = None) -> Any:
        from pyarrow.parquet import ParquetFile

        return ParquetFile(self._stream, metadata=metadata, read_dictionary=in_dictionaries, pre_buffer=False)

    def _places_of(self, columns: Iterable[str]) -> list[int]:
        return sorted({place for column in columns for place in self._places[column]})

    def _chunks(self, number: int, places: Iterable[int]) -> list[Any]:
        return list(map(self.metadata.row_group(number).column, places))


def _within(budget: int, batches: Iterable[Any]) -> list[Any]:
    found: list[Any] = []
    size = 0
    for batch in batches:
        size += sum(map(_unpacked_bytes, batch.columns))
        if size > budget:
            found.clear()  # The error's traceback would otherwise keep these batches alive, in every worker.
            raise ValueError(_TOO_LARGE)
        found.append(batch)
    return found


def _unpacked_bytes(array: Any) -> int:
    import pyarrow as pa
    import pyarrow.compute as pc

    if isinstance(array, pa.ExtensionArray):
        return _unpacked_bytes(array.storage)
    if isinstance(array, pa.DictionaryArray) and array.type.value_type.num_buffers == 3:  # Text or bytes.
        return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices), min_count=0).as_py())
    if isinstance(array, pa.StructArray):
        return sum(map(_unpacked_bytes, array.flatten()))
    return _unpacked_bytes(array.values) if pa.types.is_nested(array.type) else int(array.nbytes)


def _span(chunk: Any) -> tuple[int, int]:
    start = min(filter(None, (chunk.dictionary_page_offset, chunk.data_page_offset)), default=0)
    return start, start + chunk.total_compressed_size


class _RemoteFile(RangeFile):
    """A remote file that reads nothing ahead, because the small columns of a table lie between its images."""

    def __init__(self, folder: Folder, name: str, size: int) -> None:
        super().__init__(folder, name, size)
        self._starts, self._blocks = [0], [b""]

    def fetch(self, spans: Iterable[tuple[int, int]]) -> None:
        """Get these parts now, in requests that overlap in time."""
        joined: list[list[int]] = []
        for start, end in sorted(spans):
            if joined and start <= joined[-1][1] + GAP_BYTES:
                joined[-1][1] = max(joined[-1][1], end)
            else:
                joined.append([start, end])
        self._starts += [start for start, _ in joined]
        self._blocks += self._folder.each(
            lambda span: self._folder.read(self._name, span[0], span[1] - span[0]), joined
        )

    def readinto(self, buffer: Any, /) -> int:
        number = bisect.bisect(self._starts, self._position) - 1
        data = memoryview(self._blocks[number])[self._position - self._starts[number] :][: len(buffer)]
        if len(data) < len(buffer):
            return super().readinto(buffer)
        buffer[:] = data
        self._position += len(data)
        return len(data)
