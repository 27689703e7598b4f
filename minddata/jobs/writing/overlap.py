"""Refusing a source and an output that overlap, so that a job never deletes, hides or adds to its own input."""

import os
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from minddata.datasets.listing.tar_index import find_shards, names_shards
from minddata.formats.locations import is_within, open_folder, real_location, real_path
from minddata.formats.manifest import DamagedManifestError, read_manifest, record_name
from minddata.formats.storage import Folder, folders_of
from minddata.jobs.inputs import Inputs, list_inputs
from minddata.jobs.inputs.opening import AnySource
from minddata.jobs.writing.ownership import is_bookkeeping


def list_apart(src: AnySource, options: Mapping[str, Any], out: Folder, seed: int, *, mirrors_source: bool) -> Inputs:
    """The inputs of a job that writes to `out`."""
    if isinstance(src, str | os.PathLike):
        source = find_shards(src)[0] if names_shards(src) else open_folder(src)
        if is_within(source, "", out):
            if is_within(out, "", source):
                raise ValueError(f"{out.location} is both the source and the output. Name another output folder.")
            if mirrors_source:
                raise ValueError(f"this format mirrors the source, so {source.location} must not lie in the output.")
    return list_inputs(src, options, seed=seed, out=out, out_holds_job=_holds_job(out))


def check_apart(inputs: Inputs, out: Folder, results: Iterable[str]) -> None:
    """Raise if `out`, or a folder of one of the `results` in it, holds inputs."""
    read = inputs.folders_read()
    if real_location(out, "") in read:
        raise ValueError(
            f"{out.location} holds some of the source's images, and listings leave out a folder that a job wrote. "
            "Name another output folder."
        )
    for name in sorted(folders_of(results)):
        if real_location(out, name) in read:
            raise ValueError(
                f"{out.path(name)} is also a folder of the source, perhaps through a link, so the results would lie "
                "among the inputs. Name another output folder."
            )


def check_not_inputs(inputs: Inputs, out: Folder, doomed: Iterable[str], flag: str) -> None:
    """Raise if one of the `doomed` files of `out` is an input, under whatever name."""
    identities = {_identity(real_location(out, name)) for name in doomed}
    for location in inputs.files_read() if identities else ():
        if _identity(real_path(location)) in identities:
            raise ValueError(
                f"{location}: this input belongs to the job in {out.location}, so {flag} would delete it. "
                "Name another output folder."
            )


def _holds_job(out: Folder) -> bool:
    try:
        return bool(read_manifest(out)) or is_bookkeeping(out, record_name(0))
    except DamagedManifestError:
        return True


def _identity(location: str) -> Hashable:
    """A file's identity, which is the same through a symbolic link, a second mount or another letter case.

    A hard link in another folder has its own identity.
    """
    try:
        file, parent = os.stat(location), os.stat(os.path.dirname(location))
    except OSError:  # A URL, or a dead link.
        return location
    return file.st_dev, file.st_ino, parent.st_ino
