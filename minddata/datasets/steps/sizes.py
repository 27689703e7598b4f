"""The size of each row's image, without decoding it."""

import os
from collections.abc import Iterator

import numpy as np

from minddata import codecs
from minddata.codecs.orientation import upright_size
from minddata.core.errors import DataError
from minddata.core.ops import parts
from minddata.core.stages import Size
from minddata.core.tensor import spec_of
from minddata.core.types import Array
from minddata.datasets.iteration.node import Node
from minddata.datasets.iteration.spans import Span
from minddata.datasets.sources.source import FileSource
from minddata.datasets.steps.indexed import Indexed
from minddata.datasets.steps.map import Map
from minddata.engine.plan.canvas import FileRange
from minddata.engine.plan.values import to_array
from minddata.engine.run.rows import finished, unwrapped
from minddata.transforms.control.movement import moves_pixels
from minddata.transforms.values.decode import Decode


def image_sizes(step: str, node: Node, rows: Span, column: str) -> Iterator[Size | None]:
    """The image size of each of `rows`, or None for a bad sample. Rows are loaded only if their source has no files."""
    (place,) = node.places(step, column)
    if len((x := node.specs[place]).shape or ()) > 1 and x.height and x.width:
        yield from [x.size] * rows.length
        return
    ops = [op for each in node.walk() if isinstance(each, Map) for op in each.chain.ops]
    if moving := next(filter(moves_pixels, ops), None):
        raise ValueError(f"{step} reads each image's size from its header, so it goes before {moving!r}")
    decode = next((op for op in parts(ops) if isinstance(op, Decode)), Decode())
    for row in range(rows.length):
        leaf, index = node.origin(rows.identity(row))
        try:
            if isinstance(leaf, Indexed) and isinstance(leaf.source, FileSource):
                yield _decoded_size(stored_header(leaf.source, index), decode)
            else:
                image = to_array(unwrapped(finished(next(rows.load([row], [0])))).values[place])
                yield spec_of(image).size if image.ndim > 1 else _decoded_size(codecs.probe(image), decode)
        except DataError:
            yield None


def stored_header(source: FileSource, index: int) -> codecs.Header:
    (file,) = source.files([index])
    mapped = None if file is None else mapped_file(file)
    header = codecs.probe(source.content(index) if mapped is None else mapped)
    # A source may remove the EXIF orientation of a photo that was annotated unrotated, so probe the row as it gives it.
    return header if header.orientation == 1 else codecs.probe(to_array(source.row(index)[0]))


def mapped_file(file: str | FileRange) -> Array | None:
    """The file's bytes as a memory map, or None if it cannot be mapped and must be read in the usual way."""
    path, offset, size = FileRange(file, 0, -1) if isinstance(file, str) else file
    try:
        whole = np.asarray(np.memmap(path, np.uint8, "r")) if os.path.isfile(path) else None
    except (OSError, ValueError):
        return None
    return whole if whole is None or size < 0 else whole[offset : offset + size]


def _decoded_size(header: codecs.Header, decode: Decode) -> Size | None:
    if header.height * header.width > decode.max_pixels:
        return None
    return upright_size(header.height, header.width, header.orientation if decode.apply_orientation else 1)
