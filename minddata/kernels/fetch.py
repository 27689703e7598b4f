"""Reads files one after another into one block of memory, and probes their headers."""

import os

from minddata.core.types import Array
from minddata.kernels.compiler.jit import integers, kernel, reads, writes
from minddata.kernels.compiler.system import close_file, file_size, open_file, read_at
from minddata.kernels.jpeg.decoder import probe_jpeg
from minddata.kernels.scratch import CACHE_LINE

# Without O_NONBLOCK, opening a FIFO waits for a writer.
OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_CLOEXEC", 0)


@kernel(names=reads(1), ranges=integers(2), memory=writes(1), found=integers(2))
def fetch(names: Array, ranges: Array, memory: Array, found: Array) -> int:
    """Read files until `memory` has no room for the next one. Returns how many were dealt with.

    `names` holds the paths, each ended by a zero byte. A file's row of `ranges` has the offset and the size to read,
    and a negative size means the whole file. Its row of `found` gets where its bytes start in `memory`, their count,
    and the four results of `probe_jpeg`. The count is 0 for a file that is empty or could not be read in one go.
    """
    name = used = 0
    for file in range(len(found)):
        descriptor = open_file(names, name, OPEN_FLAGS)
        offset, size = ranges[file, 0], ranges[file, 1]
        if descriptor < 0:
            size = 0
        else:
            size = max(file_size(descriptor), 0) if size < 0 else size
            has_room = size <= len(memory) - used
            if has_room and size and read_at(descriptor, offset, memory, used, size) != size:
                size = 0
            close_file(descriptor)
            if not has_room:
                return file
        height, width, exif_start, exif_end = probe_jpeg(memory[used : used + size])
        for column, value in enumerate((used, size, height, width, exif_start, exif_end)):
            found[file, column] = value
        used = min(used + size + CACHE_LINE - 1 & -CACHE_LINE, len(memory))
        while names[name]:
            name += 1
        name += 1
    return len(found)
