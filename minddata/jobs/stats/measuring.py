"""The mean and std of each channel over all the pixels of a folder, in one pass."""

import functools
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np

from minddata.core.errors import DataError, without_file
from minddata.core.spec import TensorSpec
from minddata.core.tensor import spec_of
from minddata.core.transform import Transform
from minddata.core.types import Array, Values
from minddata.engine.run.rows import Outcome
from minddata.engine.run.skips import Skips
from minddata.engine.runtime import Runtime
from minddata.jobs.inputs import Inputs
from minddata.jobs.rows.runs import results_of
from minddata.jobs.rows.work import Work
from minddata.transforms.control.compose import flatten
from minddata.transforms.values.decode import Decode
from minddata.transforms.values.quantize import Dequantize

REPORT_VERSION = 1
VALUES_AT_ONCE = 1 << 20
"""Measure this many values at a time. That bounds the float64 copy, and keeps OpenCV's float32 histogram exact."""

_LEVELS = np.arange(256.0)


class Moments(NamedTuple):
    """For each channel, the mean of `pixels` values and the sum of their squared distances from it."""

    pixels: int | Array
    """The count may differ between channels, since NaN and infinity are left out."""
    mean: Array
    squares: Array

    def merged(self, other: "Moments") -> "Moments":
        """Combine the two by the rule of Chan, Golub and LeVeque, which never subtracts one large sum from another."""
        pixels, shift = self.pixels + other.pixels, other.mean - self.mean
        share = other.pixels / np.maximum(pixels, 1)
        return Moments(pixels, self.mean + shift * share, self.squares + other.squares + shift**2 * self.pixels * share)


class Measured(NamedTuple):
    """The measurements of one image, or of a batch."""

    spec: TensorSpec
    values: int
    moments: Moments
    images: int = 1


@dataclass(frozen=True)
class Totals:
    """`white` is the value of a white pixel, where black is known to be 0."""

    images: int
    skipped: dict[str, str]
    """Why each skipped file failed, by its name."""
    values: int
    """How many values there are in all channels, finite or not."""
    moments: Moments
    spec: TensorSpec
    white: float | None

    def summary(self) -> dict[str, Any]:
        pixels, mean, squares = self.moments
        std, counts = np.sqrt(squares / pixels), np.broadcast_to(pixels, mean.shape)
        layout = self.spec.layout or "HWC"

        def times(factor: float) -> dict[str, list[float]]:
            return {"mean": (mean * factor).tolist(), "std": (std * factor).tolist()}

        return {
            "version": REPORT_VERSION,
            "images": self.images,
            "skipped": len(self.skipped),
            "pixels": int(counts.max()),
            "not_finite": self.values - int(counts.sum()),
            "dtype": str(self.spec.dtype),
            "layout": layout,
            "white": self.white,
            "measured": times(1),
            "0..255": self.white and times(255 / self.white),
            "0..1": self.white and times(1 / self.white),
            "after_to_tensor": times(1 / 255) if layout == "HWC" and self.white == 255 else None,
        }


def measure(
    inputs: Inputs,
    ops: Sequence[Transform],
    *,
    workers: int,
    seed: int = 0,
    on_skip: Callable[[str], object] = lambda message: None,
    on_progress: Callable[[int], object] = lambda done: None,
) -> Totals:
    """`ops` take a file's bytes. Images are merged in file order, so no bit of the result depends on `workers`."""
    inputs.check_keeps_bands(ops)
    work = Work(ops, seed, inputs.schema)
    others = len(inputs.schema.others)

    def examine(indices: Sequence[int], rows: Iterable[Outcome], runtime: Runtime) -> list[Measured | DataError]:
        # Run one row at a time, so that each image is measured while it is in the CPU cache.
        return [measured(next(work.run([row], runtime)), others) for row in rows]

    with closing(results_of(examine, inputs, range(len(inputs)), workers=workers, can_move=work.can_move)) as results:
        return totalled(((inputs.path(index), x) for index, x in enumerate(results)), ops, on_skip, on_progress)


def totalled(
    results: Iterable[tuple[str, Measured | DataError]],
    ops: Sequence[Transform],
    on_skip: Callable[[str], object] = lambda message: None,
    on_progress: Callable[[int], object] = lambda done: None,
) -> Totals:
    """Add up the `results`, each a name with its measurements or its error. `ops` are what made the images."""
    skips, skipped = Skips(on_skip, "skip"), dict[str, str]()
    total, first, images, values = None, None, 0, 0
    for done, (name, result) in enumerate(results, 1):
        if isinstance(result, DataError):
            skips.failed(name, result)
            skipped[name] = without_file(result)
        else:
            skips.worked()
            first = first or (name, result.spec)
            _check_alike(*first, name, result.spec)
            total = total.merged(result.moments) if total else result.moments
            images, values = images + result.images, values + result.values
        on_progress(done)
    skips.end()
    if total is None or first is None:
        raise ValueError("the dataset is empty")
    if not np.all(total.pixels):
        raise DataError(f"channel {np.argmin(total.pixels)} is NaN or infinite in every image, so it has no mean.")
    _, spec = first
    return Totals(images, skipped, values, total, spec, _white(flatten(ops), spec))


def measured(row: Values | DataError, other_columns: int) -> Measured | DataError:
    if isinstance(row, DataError):
        return row
    if (count := len(row) - other_columns) > 1:
        return DataError(f"the ops give {count} tensors, but stats measures one for each image")
    image = row[0]
    try:
        real = Dequantize()(image) if spec_of(image).quantization else image
        return Measured(spec_of(real), real.size, moments_of(real))
    except DataError as error:
        return error


def moments_of(image: Array) -> Moments:
    spec = spec_of(image)
    if image.dtype.kind not in "biuf" or image.ndim < 2 or not image.size:
        raise DataError(f"the ops give {spec}, which is not an image")
    try:
        channels = spec.channels or 1
    except ValueError as error:
        raise DataError(str(error)) from None
    plain = np.asarray(image)
    if spec.layout == "CHW" and plain.ndim > 2:
        plain = np.moveaxis(plain, -3, -1)
    pixels, step = plain.reshape(-1, channels), max(1, VALUES_AT_ONCE // channels)
    of_part = _of_bytes if image.dtype == np.uint8 and channels <= 4 else _of_numbers
    with np.errstate(all="ignore"):
        parts = (of_part(pixels[start : start + step]) for start in range(0, len(pixels), step))
        moments = functools.reduce(Moments.merged, parts)
    if not np.isfinite(moments.squares).all():
        raise DataError("its values are too large to be squared")
    return moments


def _of_bytes(pixels: Array) -> Moments:
    row = np.ascontiguousarray(pixels)[None]
    counts = np.array([cv2.calcHist([row], [c], None, [256], [0, 256]).ravel() for c in range(row.shape[2])], float)
    mean = (counts * _LEVELS).sum(axis=1) / len(pixels)
    return Moments(len(pixels), mean, (counts * (_LEVELS - mean[:, None]) ** 2).sum(axis=1))


def _of_numbers(pixels: Array) -> Moments:
    values = np.array(pixels.T, np.float64, order="C")  # NumPy sums pairwise only along the last axis.
    missing = ~np.isfinite(values)
    counts = len(pixels) - missing.sum(axis=1)
    values[missing] = 0
    mean = values.sum(axis=1) / np.maximum(counts, 1)
    values -= mean[:, None]
    values[missing] = 0
    return Moments(counts, mean, np.square(values, out=values).sum(axis=1))


def _check_alike(first_name: str, first: TensorSpec, name: str, spec: TensorSpec) -> None:
    if (first.dtype, first.channels) != (spec.dtype, spec.channels):
        raise DataError(
            f"it gives {spec}, but {first_name} gives {first}. One mean cannot cover different channels or depths: "
            'decode with a mode such as "rgb", or measure each kind of file on its own.',
            file=name,
        )


def _white(steps: Sequence[Transform], result: TensorSpec) -> float | None:
    scale = result.known_range
    if not scale or any(isinstance(op, Decode) and op.mode == "index" for op in steps):
        return None
    return scale.high if len(scale.white) == 1 and scale.low == 0 else None
