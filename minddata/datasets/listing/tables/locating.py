"""The files of a table: one file, a pattern, Hugging Face's metadata in a folder, or a folder of partitions."""

import glob
import os
import re
from collections.abc import Iterator
from urllib.parse import unquote

from minddata.datasets.listing.patterns import files_named
from minddata.formats.locations import open_folder, split_query, store_of
from minddata.formats.remote import RemoteFolder
from minddata.formats.storage import Folder

PARQUET_ENDINGS = ".parquet", ".pq"
TABLE_ENDINGS = ".csv", ".tsv", ".jsonl", ".ndjson", *PARQUET_ENDINGS
METADATA_NAMES = "metadata.jsonl", "metadata.csv", "metadata.parquet"
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_PARTITION = re.compile(r"([^=/._][^=/]*)=([^/]*)")


def tables_named(location: str) -> tuple[Folder, list[str]]:
    """The folder that the images' paths start from, and the names of the table's files in it."""
    path = split_query(location.replace(os.sep, "/"))[0]
    if os.path.isdir(location) or (store_of(path) and path.endswith("/")):
        if names := tables_in(folder := open_folder(location)):
            return folder, names
    elif "*" in os.path.dirname(path) and not store_of(path) and not os.path.exists(path):
        start = path[: path.index("*")].rpartition("/")[0] or "."
        pattern = glob.escape(os.path.relpath(path, start)).replace("[*]", "*")
        if names := sorted(name.replace(os.sep, "/") for name in glob.glob(pattern, root_dir=start, recursive=True)):
            return open_folder(start), names
    return files_named(location)


def tables_in(folder: Folder) -> list[str]:
    """The files that make one table. Files that merely share a folder are not joined, as they may be splits."""
    names = sorted(folder.listing() if isinstance(folder, RemoteFolder) else _local_names(folder.location))
    if metadata := [name for name in METADATA_NAMES if name in names]:
        return metadata if len(metadata) == 1 else []
    if any(name.startswith("_delta_log") for name in names):
        raise ValueError(f"{folder.location}: the files of a Delta table hold deleted rows too. Export it to Parquet.")
    return [name for name in names if _is_part(name)]


def partition_of(name: str) -> dict[str, str]:
    """The cells that the folders around a file give each of its rows.

    >>> partition_of("year=2024/label=hot%20dog/part-0.parquet")
    {'year': '2024', 'label': 'hot dog'}
    """
    pairs = (found.groups() for found in map(_PARTITION.fullmatch, name.split("/")[:-1]) if found)
    return {unquote(key): "" if value == HIVE_NULL else unquote(value) for key, value in pairs}


def _is_part(name: str) -> bool:
    *folders, file = name.split("/")
    if file.startswith((".", "_")) or not file.lower().endswith(TABLE_ENDINGS):
        return False
    return all(map(_PARTITION.fullmatch, folders)) if folders else file.startswith(("part-", "part."))


def _local_names(location: str, prefix: str = "") -> Iterator[str]:
    """The names in a local folder and its partitions. Other subfolders are skipped, as they may hold many images."""
    with os.scandir(os.path.join(location, prefix)) as entries:
        for entry in entries:
            if _PARTITION.fullmatch(entry.name) and entry.is_dir():
                yield from _local_names(location, f"{prefix}{entry.name}/")
            else:
                yield prefix + entry.name
