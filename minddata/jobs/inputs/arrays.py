"""A folder of `.npy` files, each of which holds one image."""

from minddata.datasets.listing.files import FileList, NoImagesError, list_images
from minddata.datasets.listing.picked import ARRAY_EXTENSIONS
from minddata.datasets.listing.trees import tree_of
from minddata.formats.locations import is_within
from minddata.formats.manifest import MANIFEST, OUR_MARK
from minddata.formats.remote import RemoteFolder
from minddata.formats.storage import Folder, LocalFolder, input_status
from minddata.jobs.inputs.base import Statuses
from minddata.jobs.inputs.files import FileInputs


def arrays_in(folder: Folder, out: Folder | None) -> FileInputs | None:
    """The folder's `.npy` files outside `out`, or None if it has none.

    A folder that a job wrote gives None too, because its files may be whole shards.
    """
    tree = tree_of(folder)
    if OUR_MARK.search(tree.start(MANIFEST)):
        return None
    try:
        if isinstance(folder, RemoteFolder):
            listing = folder.listing()
            names = (name for name in listing if not (out and is_within(folder, name, out)))
            files = FileList.from_paths(folder.location, names, ARRAY_EXTENSIONS, read_start=tree.start)
            statuses = Statuses.of(map(listing.__getitem__, files))
        else:
            excluded = out.root if isinstance(out, LocalFolder) else None
            files = list_images(folder.location, ARRAY_EXTENSIONS, exclude=excluded)
            statuses = Statuses.of(input_status(folder.path(name)) for name in files)
    except NoImagesError:
        return None
    return FileInputs(folder, files, files.labels, statuses, {}, files.left_out)
