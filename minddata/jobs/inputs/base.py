"""The frozen list of a job's inputs."""

import functools
import itertools
from array import array
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import xxhash

from minddata.core.ops import parts
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.datasets.listing.files import FileList
from minddata.datasets.listing.texts import Texts
from minddata.datasets.sources.source import Source
from minddata.engine.plan.values import bytes_of, is_file, to_array
from minddata.engine.run.rows import Outcome, Row
from minddata.engine.runtime import Runtime
from minddata.formats.schema import PLAIN, Schema
from minddata.formats.staging import checksum
from minddata.formats.storage import Status
from minddata.transforms.annotations.instances import Instances
from minddata.transforms.values.decode import Decode


class Statuses(NamedTuple):
    """For each row a size, and a stamp that changes when the row may have."""

    sizes: "array[int]"
    stamps: "array[int]"

    @classmethod
    def of(cls, statuses: Iterable[Status]) -> "Statuses":
        pairs = array("q", itertools.chain.from_iterable(statuses))
        return cls(pairs[::2], pairs[1::2])

    def at(self, index: int) -> Status:
        return Status(self.sizes[index], self.stamps[index])


class Inputs(Source):
    """The source that a job reads. A row is the image and then the schema's other columns.

    A row's origin is its path, which no other row has. A fault in a row is a `DataError`, and a fault in the storage is
    an `OSError`.
    """

    location: str
    paths: FileList | Texts | list[str]
    labels: Array
    """Each row's class label, or -1 for a row that has none."""
    statuses: Statuses
    classes: dict[str, Any]
    schema: Schema = PLAIN
    channels = 3
    """How many channels the source says that its images have."""
    keeps_corners = False
    """The value for `keeps_corners` in the rows' `Instances`. A format that stores polygons sets it."""
    split = "train"
    """The rows' split, in a format that has splits. A column named "split" overrides it."""
    left_out = 0
    """How many files were passed over, as they are no images."""

    @property
    def class_names(self) -> dict[int, str]:
        return {label: name for name, label in self.classes.items() if isinstance(label, int)}

    def check_keeps_bands(self, ops: Sequence[Transform]) -> None:
        """Raise if the ops decode multiband images to colours, which would silently keep only the first page."""
        if self.channels not in (1, 3) and any(isinstance(op, Decode) and op.mode != "unchanged" for op in parts(ops)):
            raise ValueError(
                f"{self.location}: its images have {self.channels} channels, which decoding to colours would drop. "
                """Begin the ops with Decode(mode="unchanged", all_pages=True)"""
            )

    def files_read(self) -> Iterable[str]:
        """The path or URL of every file that the rows are read from."""
        raise NotImplementedError

    def folders_read(self) -> set[str]:
        """The folders that hold the inputs, with links resolved."""
        raise NotImplementedError

    def would_list(self, folder: str) -> bool:
        """Whether an image that is put into this local folder, whose links are resolved, might become an input."""
        raise NotImplementedError

    @functools.cached_property
    def fingerprint(self) -> str:  # type: ignore[override]
        return self._digest().hexdigest()

    def _digest(self) -> xxhash.xxh3_64:
        digest = xxhash.xxh3_64()
        for path in self.paths:
            digest.update(path.encode("utf-8", "surrogateescape") + b"\0")
        digest.update(self.labels.astype("<i4").tobytes())
        digest.update(np.array(self.statuses.sizes, "<i8").tobytes())
        return digest

    def __len__(self) -> int:
        return len(self.labels)

    def path(self, index: int) -> str:
        return self.paths[index]

    def checksum_at(self, index: int) -> str | None:
        return row_checksum(next(self.read([index], Runtime(optimize="off", seeded=True))))


def changed_meanwhile(path: str) -> OSError:
    """This is no `DataError`, because skipping such files would turn a lost mount into a finished job."""
    return OSError(f"{path}: changed or vanished while the job was running.")


def row_checksum(row: Outcome) -> str | None:
    """The checksum of a row's values, or None if it could not be read. A lone file gets the checksum of its bytes."""
    if not isinstance(row, Row):
        return None
    values: Sequence[Any] = [part for x in row.values for part in (x.edges if isinstance(x, Instances) else [x])]
    arrays = [bytes_of(value) if is_file(value) else to_array(value) for value in values]
    if len(arrays) == 1 and is_file(values[0]):
        return checksum(np.ascontiguousarray(arrays[0]))
    return checksum(" ".join(f"{x.dtype.str} {x.shape} {checksum(x.tobytes())}" for x in arrays).encode())
