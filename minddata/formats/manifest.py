"""`manifest.json`, which describes the job, and the record that commits each shard."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from minddata.core.spec import Quantization, TensorSpec
from minddata.formats.schema import PLAIN, Schema
from minddata.formats.staging import StoredFile, checksum
from minddata.formats.storage import Folder

VERSION = 3
VERSIONS = 1, 2, VERSION
"""The versions that can be read.

Version 1 has only images and labels, and no updates. Version 2 has no encodings, tiles or indexes.
"""
MANIFEST = "manifest.json"
SKIPPED = "skipped.jsonl"
WRITTEN_BY = "minddata"
DAMAGE_NOTE = b'{"version": 1}\n'

OUR_MARK = re.compile(rb'"written_by":\s*"%b",\s*"version":\s*(\d{1,9})' % WRITTEN_BY.encode())
_MALFORMED = (ValueError, TypeError, KeyError, AttributeError, RecursionError)


@dataclass(frozen=True, kw_only=True)
class Manifest:
    complete: bool = False
    count: int | None = None
    skipped: int | None = None
    image: TensorSpec
    """The spec of one row's image. Until the job is complete, it describes only the first row."""
    format: str
    encode: str | None = None
    quality: int | None
    tiles: list[int] | None = None
    split: str = "train"
    """The split that all rows belong to, unless they have a column "split"."""
    shards: int
    shard_size: int
    seed: int
    ops: list[str]
    recipe: dict[str, Any] | None
    code: str | None
    """A hash of the user's own code among the ops."""
    inputs: dict[str, Any]
    libraries: dict[str, str]
    job: str
    """A hash of all that decided the output when the job began. Each record repeats it, and an update keeps it."""
    classes: dict[str, Any]
    schema: Schema = PLAIN
    revision: int = 0
    """How often the folder has been updated."""
    numbers: Sequence[int]
    """The numbers of the shards. An update gives new numbers to the shards that it writes."""
    retired: Sequence[int] = ()
    """The shards that an unfinished update replaces."""
    indexes: Sequence[StoredFile] = ()
    """The files that describe all shards together. While they are being replaced, both the old and the new."""

    def to_bytes(self) -> bytes:
        is_dense = list(self.classes.values()) == list(range(len(self.classes)))
        data = {"written_by": WRITTEN_BY, "version": VERSION, **vars(self), **self.schema.to_data()}
        del data["schema"]
        data |= {"image": _spec_data(self.image), "classes": list(self.classes) if is_dense else self.classes}
        data["indexes"] = [file._asdict() for file in self.indexes]
        return _sealed(data | {"numbers": list(self.numbers), "retired": list(self.retired)}, indent=2)


class DamagedManifestError(ValueError):
    pass


def read_manifest(folder: Folder) -> Manifest | None:
    """None if the folder has no manifest of ours."""
    try:
        content = folder.read_if_present(MANIFEST)
    except NotADirectoryError:
        raise NotADirectoryError(f"{folder.location}: this is a file, not a folder.") from None
    if content is None or not (found := OUR_MARK.search(content)):
        return None
    if (version := int(found[1])) not in VERSIONS:
        cause = f"its version is {version}, but this minddata reads up to version {VERSION}. Upgrade minddata."
        raise ValueError(f"{folder.path(MANIFEST)}: {cause}")
    try:
        data = _unsealed(content)
        del data["written_by"]
        data["image"] = _spec_from(data["image"])
        if isinstance(data["classes"], list):
            data["classes"] = {name: label for label, name in enumerate(data["classes"])}
        data["indexes"] = [StoredFile(**entry) for entry in data.get("indexes", ())]
        data.setdefault("encode", "npy" if data["format"] == "webdataset" else None)
        if version == 1:
            return Manifest(**data, numbers=range(data["shards"]))
        return Manifest(schema=Schema.taken_from(data), **data)
    except _MALFORMED:
        cause = "damaged or edited. Run the same job again to restore it, or use another folder."
        raise DamagedManifestError(f"{folder.path(MANIFEST)}: {cause}") from None


def require_manifest(folder: Folder) -> Manifest:
    if manifest := read_manifest(folder):
        return manifest
    raise FileNotFoundError(f"{folder.location}: not a folder that `minddata run` wrote: it lacks our {MANIFEST}.")


class Skipped(NamedTuple):
    path: str
    cause: str
    checksum: str | None
    """The source file's checksum, or None if the file could not be read."""

    def line(self) -> bytes:
        return json.dumps({"path": self.path, "cause": self.cause}).encode() + b"\n"


@dataclass(frozen=True, kw_only=True)
class Record:
    """A shard exists once its record does. `paths`, `labels` and `sources` have an entry for each row."""

    job: str
    shard: int
    image: TensorSpec
    paths: list[str]
    labels: list[int]
    sources: list[str]
    """Checksums of the source files."""
    skipped: list[Skipped]
    files: list[StoredFile]
    spans: list[tuple[int, int]]
    """Each row's offset and size within the shard's file, where they cannot be worked out."""
    cells: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    """For each other column, an entry for each row.

    An entry holds either the cell's "text", or its spec and its "place": the file's number, an offset and a size.
    """
    entries: list[str] = field(default_factory=list)
    """For each row, what the format's indexes say of it, if the format has any."""

    def to_bytes(self) -> bytes:
        lists = {key: [entry._asdict() for entry in getattr(self, key)] for key in ("skipped", "files")}
        return _sealed({"version": VERSION, **vars(self), "image": _spec_data(self.image), **lists})


def record_name(shard: int) -> str:
    return f"shard-{shard:05d}.json"


def damage_note_name(shard: int) -> str:
    """`minddata verify` leaves a file of this name for the next run to find."""
    return f"shard-{shard:05d}.damaged"


def read_record(folder: Folder, manifest: Manifest, shard: int) -> Record | None:
    """None if the record is missing, cut short, altered, or another job's."""
    content = folder.read_if_present(record_name(shard))
    try:
        data = _unsealed(content or b"")
        data["image"] = _spec_from(data["image"])
        data["skipped"] = [Skipped(**entry) for entry in data["skipped"]]
        data["files"] = [StoredFile(**entry) for entry in data["files"]]
        record = Record(**data)
    except _MALFORMED:
        return None
    return record if (record.job, record.shard) == (manifest.job, shard) else None


def read_records(folder: Folder, manifest: Manifest, shards: Iterable[int]) -> Iterator[Record | None]:
    return folder.each(lambda shard: read_record(folder, manifest, shard), shards)


def _sealed(data: dict[str, Any], indent: int | None = None) -> bytes:
    """The data as JSON with a checksum. Without one, a changed digit in a label or a shape would go unnoticed."""
    return json.dumps(data | {"checksum": checksum(json.dumps(data).encode())}, indent=indent).encode() + b"\n"


def _unsealed(content: bytes) -> dict[str, Any]:
    data: dict[str, Any] = json.loads(content)
    if data.pop("checksum") != checksum(json.dumps(data).encode()) or data.pop("version") not in VERSIONS:
        raise ValueError("altered")
    return data


def _spec_data(spec: TensorSpec) -> dict[str, Any]:
    return {
        "dtype": None if spec.dtype is None else spec.dtype.name,
        "shape": spec.shape,
        "layout": spec.layout,
        "quantization": spec.quantization and spec.quantization._asdict(),
    }


def _spec_from(data: dict[str, Any]) -> TensorSpec:
    quantization = data["quantization"] and Quantization(**data["quantization"])
    spec = TensorSpec(data["dtype"], data["shape"], layout=data["layout"], quantization=quantization)
    if spec.dtype is not None and spec.dtype.kind not in "biufc":
        raise ValueError(f"{spec.dtype} is not a type of number")
    return spec
