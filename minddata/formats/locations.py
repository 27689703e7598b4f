"""From a path or URL to the kind of folder that serves it."""

import os
import re

from minddata.formats.remote import RemoteFolder
from minddata.formats.storage import Folder, LocalFolder, Location

_URL = re.compile(r"[a-z][a-z0-9+.-]+(://|::)")


def open_folder(location: Location) -> Folder:
    location = os.fspath(location).removeprefix("file://")
    if not location:
        raise ValueError("a folder's name must not be empty")
    return RemoteFolder(location) if _URL.match(location) else LocalFolder(location)
