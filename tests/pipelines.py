"""Small pipelines and files that tests of several folders use."""

import io
import threading
from pathlib import Path

import numpy as np
from PIL import Image

import minddata as md
from minddata.datasets.indexed import Indexed
from minddata.datasets.sources.base import IndexedDataset
from minddata.datasets.spans import Row

SAMPLES = Path(__file__).parent.parent / "samples"


def numbers(count, *, column="x", reads=None, shuffle=False, **sampling):
    """Rows 0, 1, 2 ... that note in `reads` when they are read."""

    def read(index):
        if reads is not None:
            reads.append(index)
        return Row((np.array(index),), f"row {index}")

    rows = Indexed("numbers", {column: md.TensorSpec("int64", ())}, count, read)
    return IndexedDataset(rows, shuffle=shuffle, **sampling)


def arrays(items):
    rows = Indexed("arrays", {"x": md.TensorSpec()}, len(items), lambda i: Row((items[i].copy(),), f"row {i}"))
    return IndexedDataset(rows, shuffle=False)


def values(rows):
    """The first column as Python values."""
    return [row[0].tolist() for row in rows]


def as_bytes(rows):
    return [[(column.dtype, column.shape, column.tobytes()) for column in row] for row in rows]


def picture(rng, height, width, channels=3):
    """Smooth, with some noise, like a photo."""
    coarse = rng.integers(0, 256, (height // 6 + 2, width // 6 + 2, channels), dtype=np.uint8)
    planes = [np.asarray(Image.fromarray(coarse[..., c]).resize((width, height), 3)) for c in range(channels)]
    return (np.dstack(planes) + rng.normal(0, 6, (height, width, channels))).clip(0, 255).astype(np.uint8)


def encoded(pixels, kind="JPEG", orientation=1, **options):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    Image.fromarray(pixels).save(file, kind, exif=exif, **options)
    return np.frombuffer(file.getvalue(), np.uint8)


def our_threads():
    return [thread.name for thread in threading.enumerate() if thread.name.startswith("minddata")]
