"""Small pipelines and files that tests of several folders use."""

import io
import threading
from pathlib import Path

import numpy as np
from PIL import Image

import minddata as md
from minddata.datasets.sources.base import IndexedDataset
from minddata.datasets.sources.source import Source
from minddata.datasets.steps.indexed import Indexed

SAMPLES = Path(__file__).parent.parent / "samples"


class Rows(Source):
    def __init__(self, fingerprint, column, spec, items, reads=None):
        self.fingerprint, self.columns, self.items, self.reads = fingerprint, {column: spec}, items, reads

    def __len__(self):
        return len(self.items)

    def row(self, index):
        if self.reads is not None:
            self.reads.append(index)
        item = self.items[index]
        return (np.array(item) if isinstance(item, int) else item.copy(),)


def numbers(count, *, column="x", reads=None, shuffle=False, **sampling):
    """Rows 0, 1, 2 ... that note in `reads` when they are read."""
    source = Rows("numbers", column, md.TensorSpec("int64", ()), range(count), reads)
    return IndexedDataset(Indexed(source), shuffle=shuffle, **sampling)


def arrays(items):
    return IndexedDataset(Indexed(Rows("arrays", "x", md.TensorSpec(), items)), shuffle=False)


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
