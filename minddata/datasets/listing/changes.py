"""A dataset remembers where its samples lie in a file, so it must notice when that file is written again."""

from minddata.formats.storage import NO_STAMP, Folder, Status


def check_unchanged(folder: Folder, name: str, was: Status) -> None:
    """Raise if the file's status differs from `was`. A file without a stamp passes, as no change would show."""
    if was.stamp != NO_STAMP and folder.status(name) != was:
        raise changed(folder.path(name))


def changed(path: str) -> OSError:
    return OSError(f"{path}: changed since this dataset was made. Make a new one.")
