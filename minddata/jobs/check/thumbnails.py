"""Small pictures of the rows that a page shows. Their files are read a second time."""

import base64
import io
from collections.abc import Iterable, Sequence
from contextlib import closing
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from minddata.codecs import probe, read_bytes
from minddata.codecs.orientation import upright_size
from minddata.core import config
from minddata.core.errors import DataError
from minddata.core.types import Array
from minddata.engine.run.rows import Outcome, Row
from minddata.engine.runtime import Runtime
from minddata.jobs.check.examine import as_seen, decoded
from minddata.jobs.check.report import Report
from minddata.jobs.inputs import Inputs
from minddata.jobs.inputs.datasets import DatasetInputs
from minddata.jobs.preview import marked
from minddata.jobs.rows.runs import results_of

QUALITY = 70
MARGIN, MARGIN_COLOUR, FAULT_COLOUR = 20, (236, 238, 241), (255, 0, 0)
"""An image with faulty labels gets a margin, so that a box outside it can be seen."""
END_OF_JPEG = np.frombuffer(b"\xff\xd9", np.uint8)
"""With this marker appended, a truncated JPEG decodes as far as it goes."""


def thumbnails(
    report: Report, indices: Sequence[int], side: int, max_pixels: int, *, with_labels: bool
) -> list[str | None]:
    """A `data:` URL for each index, or None if nothing of the file can be decoded."""

    def draw(own: Sequence[int], rows: Iterable[Outcome], _: Runtime) -> list[str | None]:
        return [_thumbnail(report, *each, side, max_pixels, with_labels) for each in zip(own, rows, strict=True)]

    workers = config.get_num_parallel_workers()
    results = results_of(draw, report.files, indices, workers=workers, optimize="off", can_move=False)
    with closing(results):
        return list(results) if indices else []


def _thumbnail(report: Report, index: int, row: Outcome, side: int, max_pixels: int, with_labels: bool) -> str | None:
    try:
        values: Any = row.painted().values if isinstance(row, Row) else [_image_alone(report.files, index, row)]
        data, *others = values
        header = probe(data)
        if header.format == "jpeg":
            data = np.concatenate([data, END_OF_JPEG])
        picture = Image.fromarray(np.asarray(as_seen(data, decoded(data, header, max_pixels, side), header)))
    except DataError:
        return None
    if with_labels and report.audit and others:
        size = upright_size(header.height, header.width, header.orientation)
        factor = (side - 2 * MARGIN) / max(size)
        picture = picture.resize((max(1, round(size[1] * factor)), max(1, round(size[0] * factor))))
        faulty = [corners * factor for corners in report.audit.findings(others, size).faulty_boxes]
        picture = _with_faults(marked(picture, size, others, report.files), faulty)
    picture.thumbnail((side, side))
    picture.save(content := io.BytesIO(), "JPEG", quality=QUALITY, optimize=True)
    return f"data:image/jpeg;base64,{base64.b64encode(content.getvalue()).decode()}"


def _image_alone(files: Inputs, index: int, error: DataError) -> Array:
    """The image file of a row whose labels or mask are bad. A path that the source would not follow is not read."""
    if isinstance(files, DatasetInputs) and files.workers == 1 and files.full_path(index) in files.files_of(index):
        return read_bytes(files.full_path(index))
    raise error


def _with_faults(picture: Image.Image, boxes: Sequence[Array]) -> Image.Image:
    """A box that lies beyond even the margin is drawn at its edge."""
    framed = ImageOps.expand(picture, MARGIN, MARGIN_COLOUR)
    pen = ImageDraw.Draw(framed)
    for corners in boxes:
        first, last = (np.sort(corners.reshape(2, 2), 0) + MARGIN).clip(3, np.subtract(framed.size, 4))
        pen.rectangle((*(first - 2), *(last + 2)), outline=FAULT_COLOUR, width=3)
    return framed
