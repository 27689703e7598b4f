"""WebDataset shards: tar files in which a sample is the members that share a name up to its first dot."""

import json
import tarfile
from collections.abc import Iterable, Sequence

from minddata.core.types import Array
from minddata.formats.layouts.base import Format, Pieces, Place, Sample, Writer, to_npy
from minddata.formats.manifest import Record
from minddata.formats.staging import GrowingFile, Stage

BLOCK = tarfile.BLOCKSIZE


class WebDataset(Format):
    """Keys are numbers, since a dot in a source file's name would split its key. The `.json` member has the path."""

    bytes_around_row = 6 * BLOCK

    def names(self, shard: int, samples: Iterable[Sample]) -> tuple[str]:
        return (f"shard-{shard:05d}.tar",)

    def encode(self, sample: Sample, row: Array) -> Pieces:
        key = f"{sample.place:09d}"
        header, data = to_npy(row)
        size = len(header) + len(data)
        label = _member(f"{key}.cls", str(sample.label).encode())
        facts = _member(f"{key}.json", json.dumps({"path": sample.path}).encode())
        return _member_header(f"{key}.npy", size), header, data, bytes(-size % BLOCK) + label + facts

    def writer(self, stage: Stage, shard: int, samples: Sequence[Sample]) -> Writer:
        return TarWriter(stage.start(*self.names(shard, samples)))

    def places(self, record: Record) -> Iterable[Place]:
        return (Place(0, offset, size) for offset, size in record.spans)


class TarWriter(Writer):
    def __init__(self, file: GrowingFile) -> None:
        self._file = file
        self._spans: list[tuple[int, int]] = []

    def add(self, sample: Sample, pieces: Pieces) -> None:
        member_header, header, data, _ = pieces
        self._spans.append((self._file.size + len(member_header), len(header) + len(data)))
        self._file.append(*pieces)

    def finish(self) -> list[tuple[int, int]]:
        self._file.append(bytes(2 * BLOCK))
        self._file.finish()
        return self._spans


def _member_header(name: str, size: int) -> bytes:
    member = tarfile.TarInfo(name)
    member.size = size
    return member.tobuf(tarfile.GNU_FORMAT)


def _member(name: str, content: bytes) -> bytes:
    return _member_header(name, len(content)) + content + bytes(-len(content) % BLOCK)
