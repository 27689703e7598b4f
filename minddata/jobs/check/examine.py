"""Reading every image of a source to find out what is there, and what is wrong with it."""

import hashlib
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from typing import Any, NamedTuple

import cv2
import numpy as np

from minddata.codecs import MAX_PIXELS, Header, decode, probe
from minddata.codecs.conversion import WHITE, to_picture
from minddata.codecs.jpeg_damage import cut_or_zeroed, scan_damage
from minddata.codecs.orientation import upright_size
from minddata.core.errors import BadFileError, DataError
from minddata.core.types import Array
from minddata.engine.plan.values import is_file
from minddata.engine.run.rows import Outcome, unwrapped
from minddata.engine.run.skips import raise_if_machine_trouble
from minddata.engine.runtime import Runtime
from minddata.jobs.check.audit import Audit, Findings
from minddata.jobs.check.likeness import LOOKS, looks_of
from minddata.jobs.check.quality import JUDGED_SIDE, MIN_SHARPNESS, is_blank, is_grey, sharpness, shrunk
from minddata.jobs.check.report import FACTS, FILE_FORMATS, Report
from minddata.jobs.inputs import Inputs
from minddata.jobs.inputs.datasets import DatasetInputs
from minddata.jobs.rows.runs import results_of

MAX_UNSCALED_LEVEL = 63
"""A deep image that is no brighter than this at 8 bits uses only its low bits, as a 12-bit sensor does."""


def check_files(
    inputs: Inputs,
    *,
    workers: int,
    max_pixels: int = MAX_PIXELS,
    with_looks: bool = False,
    min_side: int | None = None,
    on_progress: Callable[[int], object] = lambda done: None,
) -> Report:
    """Decode every file. `on_progress` is called on this thread with the number done."""
    count = len(inputs)
    facts = np.zeros(count, FACTS)
    looks = np.zeros(count, LOOKS) if with_looks else None
    causes: list[str | None] = [None] * count
    audit = Audit(inputs) if isinstance(inputs, DatasetInputs) else None

    def examine(indices: Sequence[int], rows: Iterable[Outcome], _: Runtime) -> list[_Examined | str]:
        pairs = zip(map(inputs.path, indices), rows, strict=True)
        return [_examined(path, row, audit, max_pixels, with_looks=with_looks) for path, row in pairs]

    with closing(results_of(examine, inputs, range(count), workers=workers, optimize="off")) as results:
        for index, result in enumerate(results):
            if isinstance(result, str):
                causes[index] = sys.intern(result)
            else:
                facts[index] = result.facts
                if looks is not None:
                    looks[index] = result.looks
                if audit and result.findings:
                    audit.add(index, result.findings)
            on_progress(index + 1)
    return Report(inputs, facts, causes, looks, audit, min_side)


class _Examined(NamedTuple):
    facts: tuple[object, ...]
    looks: Any
    findings: Findings | None


def _examined(path: str, row: Outcome, audit: Audit | None, max_pixels: int, *, with_looks: bool) -> _Examined | str:
    """What one row's file and labels show or, for a bad file, the cause."""
    try:
        values: Any = unwrapped(row).painted().values
        data, *others = values
        if path.endswith(".npy"):
            raise ValueError(f"{path} is an array, not an image file. For a job's output, use verify.")
        if not is_file(data):
            raise ValueError(f"{path} holds pixels, but check reads image files. Pass the source, before any decoding.")
        header = probe(data)
        pixels = _decoded_fully(data, header, max_pixels)
        picture = shrunk(as_seen(data, pixels, header))
        facts, looks = _facts(data, header, pixels, picture), looks_of(picture) if with_looks else None
    except DataError as error:
        raise_if_machine_trouble(path, error)
        return str(error.cause)
    size = upright_size(header.height, header.width, header.orientation)
    return _Examined(facts, looks, audit.findings(others, size) if audit else None)


def _facts(data: Array, header: Header, pixels: Array, picture: Array) -> tuple[object, ...]:
    """One row of `FACTS`."""
    is_transparent = header.colors and pixels.shape[2] == 4 and pixels[..., 3].min() < 255
    height, width = upright_size(header.height, header.width, header.orientation)
    digest = hashlib.sha256(data.data).digest()[:16]
    traits = header.orientation != 1, is_transparent, _is_deep(header), not header.colors
    blank = is_blank(picture)
    flaws = False, blank, not blank and sharpness(picture) < MIN_SHARPNESS  # `Report` fills in "tiny" later.
    return FILE_FORMATS.index(header.format), width, height, len(data), digest, is_grey(picture), *traits, *flaws


def _is_deep(header: Header) -> bool:
    return header.bits > 8 or (header.white or 0) > 255


def _decoded_fully(data: Array, header: Header, max_pixels: int) -> Array:
    """Decode, and raise `BadFileError` for damage anywhere. A JPEG is read in full even when it is decoded smaller."""
    pixels = decoded(data, header, max_pixels, JUDGED_SIDE)
    if header.format == "jpeg" and (damage := cut_or_zeroed(data, pixels, is_strict=True) or scan_damage(data)):
        decode(
            data, max_pixels=max_pixels, reduction=_reduction(header, JUDGED_SIDE)
        )  # If the default decoding fails too, its error is the one to report.
        raise BadFileError(f"{damage} (it still decodes, so `run` skips it only with --strict)")
    return pixels


def decoded(data: Array, header: Header, max_pixels: int, least_side: int) -> Array:
    """Decode as leniently as possible. A JPEG is reduced as far as `least_side` allows."""
    if not header.colors:
        return decode(data, mode="unchanged", max_pixels=max_pixels)
    if header.format != "jpeg":  # A file of measurements is sound, though `Decode` refuses to cut it to 8 bits.
        return decode(data, mode="rgba" if header.has_alpha else "rgb", max_pixels=max_pixels, force_8_bits=True)
    return decode(data, max_pixels=max_pixels, reduction=_reduction(header, least_side), strict=False)


def _reduction(header: Header, least_side: int) -> int:
    return next((each for each in (8, 4, 2) if min(header.height, header.width) >= each * least_side), 1)


def as_seen(data: Array, pixels: Array, header: Header) -> Array:
    """The result of `decoded` as RGB. Measurements, such as depths, are stretched to fill 0..255."""
    if header.colors:
        picture = to_picture(pixels, header._replace(colors=3, white=None), "rgb", WHITE)
        if not _is_deep(header) or picture.max() > MAX_UNSCALED_LEVEL:
            return picture
        pixels = decode(data, mode="unchanged", max_pixels=header.height * header.width)[..., : header.colors]
    grey = to_picture(pixels.mean(2, np.float32, keepdims=True), header._replace(colors=1), "rgb", None)
    return cv2.normalize(grey, grey, 0, 255, cv2.NORM_MINMAX)
