"""Refusing a source and an output that overlap, so that a job never deletes, hides or adds to its own input."""

import os
from collections.abc import Hashable, Iterable

from minddata.datasets.listing.tar_index import find_shards, names_shards
from minddata.formats.locations import open_folder
from minddata.formats.manifest import DamagedManifestError, read_manifest, record_name
from minddata.formats.storage import Folder, Location, folders_of
from minddata.jobs.inputs import Inputs, is_within, list_inputs, real_location
from minddata.jobs.ownership import is_bookkeeping


def list_apart(src: Location, out: Folder, *, mirrors_source: bool) -> Inputs:
    """The inputs of a job that writes to `out`."""
    source = find_shards(src)[0] if names_shards(src) else open_folder(src)
    if is_within(source, "", out):
        if is_within(out, "", source):
            raise ValueError(f"{out.location} is both the source and the output. Name another output folder.")
        if mirrors_source:
            raise ValueError(f"this format mirrors the source, so {source.location} must not lie in the output.")
    inputs = list_inputs(src, out if _holds_job(out) else None)
    names = folders_of(inputs.shards or inputs.paths)
    read = {real_location(inputs.folder, name) for name in names}
    if real_location(out, "") in read:
        raise ValueError(
            f"{out.location} holds some of the source's images, and listings leave out a folder that a job wrote. "
            "Name another output folder."
        )
    for name in sorted(folders_of(inputs.paths)) if mirrors_source else ():
        if real_location(out, name) in read:
            raise ValueError(
                f"{out.path(name)} is also a folder of the source, through a link, so the results would lie among "
                "the inputs. Name another output folder."
            )
    return inputs


def check_not_inputs(inputs: Inputs, out: Folder, doomed: Iterable[str]) -> None:
    """Raise if one of the `doomed` files of `out` is an input, under whatever name."""
    identities = {_identity(out, name) for name in doomed}
    for name in inputs.shards or inputs.paths:
        if _identity(inputs.folder, name) in identities:
            raise ValueError(
                f"{inputs.folder.path(name)}: this input belongs to the job in {out.location}, so --overwrite would "
                "delete it. Name another output folder."
            )


def _holds_job(out: Folder) -> bool:
    try:
        return bool(read_manifest(out)) or is_bookkeeping(out, record_name(0))
    except DamagedManifestError:
        return True


def _identity(folder: Folder, name: str) -> Hashable:
    """The same through a link, a second mount or another letter case, but not for a hard link in another folder."""
    location = real_location(folder, name)
    try:
        file, parent = os.stat(location), os.stat(os.path.dirname(location))
    except OSError:  # A URL, or a dead link.
        return location
    return file.st_dev, file.st_ino, parent.st_ino
