"""A dataset remembers where its samples lie in a file, so it must notice when that file is written again."""

from minddata.formats.storage import NO_STAMP, Folder, Status


def check_unchanged(folder: Folder, name: str, was: Status) -> None:
    """A file without a stamp passes, since nothing tells."""
    if was.stamp != NO_STAMP and folder.status(name) != was:
        raise changed(folder.path(name))


def changed(path: str) -> OSError:
    return OSError(f"{path}: changed since this dataset was made. Make a new one.")
