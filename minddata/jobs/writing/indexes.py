"""Writing the files that describe all of a folder's shards together, such as `data.yaml`.

The manifest holds their checksums, and gets those of new ones before they are published. So whenever a job is killed,
every index in the folder is known to be the job's own.
"""

from dataclasses import replace

from minddata.formats.layouts import format_of
from minddata.formats.manifest import MANIFEST, Manifest, read_records
from minddata.formats.staging import Staging, StoredFile
from minddata.formats.storage import Folder
from minddata.jobs.writing.ownership import checksummed, in_the_way, own_indexes


def write_indexes(out: Folder, manifest: Manifest) -> list[StoredFile]:
    """Write the indexes once all shards are there. An index that the user edited stays until it needs to change."""
    layout = format_of(manifest)
    if not layout.indexes:
        return []
    staging = Staging(out, "indexes")
    try:
        layout.write_indexes(staging, lambda: filter(None, read_records(out, manifest, manifest.numbers)))
        staged = {file.name: file for file in staging.files}
        for present in checksummed(out, filter(out.status, staged)):
            new, is_own = staged[present.name], present in manifest.indexes
            if present == new or (new in manifest.indexes and not is_own):
                staging.leave_in_place(present.name)
            elif not is_own:
                raise in_the_way(out, present.name)
        if set(staging.files) != set(manifest.indexes):
            both = list(dict.fromkeys([*manifest.indexes, *staging.files]))
            out.write(MANIFEST, [replace(manifest, complete=False, indexes=both).to_bytes()])
            out.remove(name for name in own_indexes(out, manifest) if name not in staged)
        staging.publish()
        return staging.files
    finally:
        staging.discard()
