"""CIFAR and MNIST: small images in a few binary files, which are read whole."""

import bisect
import gzip
import io
import itertools
import math
import os
import re
import struct
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import cv2
import numpy as np

from minddata.codecs.reading import MAX_FILE_BYTES
from minddata.core.arguments import checked, one_of
from minddata.core.spec import TensorSpec
from minddata.core.tensor import read_only
from minddata.core.types import Array, Values
from minddata.datasets.listing.files import existing_folder
from minddata.datasets.options import DatasetCache
from minddata.datasets.samplers.base import checksum
from minddata.datasets.samplers.builtin import Shuffle
from minddata.datasets.sources.base import IndexedDataset, Path, by_label, read_required
from minddata.datasets.sources.source import Source, picked_rows
from minddata.datasets.steps.indexed import Indexed
from minddata.engine.runtime import Runtime

CIFAR_SHAPE = 32, 32, 3
UINT_LABEL = TensorSpec("uint32", ())
IDX_BYTES = b"\0\0\x08"


class _Classic(IndexedDataset):
    _labels: ClassVar[tuple[str, ...]] = ("label",)
    _patterns: ClassVar[Mapping[str, str]]
    """The names of the files for each usage."""
    _subfolder: ClassVar[str]
    """Where the files are if the user names the folder above them."""
    _expected: ClassVar[str]

    def __init__(
        self,
        dataset_dir: Path,
        usage: str | None = None,
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | Shuffle | None = None,
        sampler: Any = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: DatasetCache | None = None,
    ) -> None:
        usage = checked("usage", "all" if usage is None else usage, one_of(("train", "test", "all")))
        paths = self._paths(existing_folder(dataset_dir), usage)
        images, parts = zip(*map(self._load, paths), strict=True)
        if len({part.shape[1:] for part in images}) > 1:
            raise ValueError(f"{dataset_dir}: the files hold images of different sizes")
        labels = dict(zip(self._labels, np.concatenate(parts).astype(np.uint32).T, strict=True))
        rows = Indexed(_Pictures(type(self).__name__, usage, paths, images, labels))
        super().__init__(rows, num_samples, num_parallel_workers, shuffle, sampler, num_shards, shard_id, cache)

    def _paths(self, root: str, usage: str) -> list[str]:
        pattern = "|".join(self._patterns.values()) if usage == "all" else self._patterns[usage]
        for folder in filter(os.path.isdir, (root, os.path.join(root, self._subfolder))):
            names = {name for name in os.listdir(folder) if re.fullmatch(pattern, name)}
            # A file may lie there both packed and unpacked, and under both of its spellings.
            once = {name.removesuffix(".gz").replace(".idx", "-idx"): name for name in sorted(names, reverse=True)}
            if paths := [os.path.join(folder, once[name]) for name in sorted(once)]:
                return paths
        raise FileNotFoundError(f'{root}: no files for usage "{usage}". {self._expected}')

    def _load(self, path: str) -> tuple[Array, Array]:
        """A file's (n, height, width, channels) images and (n, kinds) labels."""
        raise NotImplementedError


class _Pictures(Source):
    def __init__(
        self, name: str, usage: str, paths: list[str], images: Sequence[Array], labels: Mapping[str, Array]
    ) -> None:
        self._paths, self._starts = paths, [0, *itertools.accumulate(map(len, images))]
        self._values = [read_only(column) for column in (np.concatenate(images), *labels.values())]
        self.columns = {"image": TensorSpec("uint8", images[0].shape[1:])} | dict.fromkeys(labels, UINT_LABEL)
        self.catalog = by_label(self._values[-1])
        self.fingerprint = f"{name}({usage}, labels {checksum(np.column_stack(self._values[1:]))})"

    def __len__(self) -> int:
        return self._starts[-1]

    def path(self, index: int) -> str:
        file = bisect.bisect(self._starts, index) - 1
        return f"{self._paths[file]}, image {index - self._starts[file]}"

    def row(self, index: int) -> Values:
        return tuple([column[index, ...] for column in self._values])

    def stacked_columns(self, indices: Sequence[int], runtime: Runtime) -> tuple[Array, ...]:
        return picked_rows(self._values, indices)


class Cifar10Dataset(_Classic):
    """The binary version of CIFAR-10. Columns `image` (32, 32, 3) and `label` (uint32)."""

    _patterns: ClassVar = {"train": r"data_batch_\d+\.bin", "test": r"test_batch\.bin"}
    _subfolder = "cifar-10-batches-bin"
    _expected = (
        "Unpack the binary version, with files that end in .bin. The Python version is pickled, so it is not read."
    )

    def _load(self, path: str) -> tuple[Array, Array]:
        data, kinds = read_required(path), len(self._labels)
        size = kinds + math.prod(CIFAR_SHAPE)
        if not data.size or data.size % size:
            raise ValueError(f"{path}: {data.size:,} bytes are not whole records of {size:,}. Is the file cut short?")
        records = data.reshape(-1, size)
        pixels = cv2.merge(np.split(records[:, kinds:], CIFAR_SHAPE[2], axis=1))  # A record holds plane after plane.
        return read_only(pixels.reshape(-1, *CIFAR_SHAPE)), records[:, :kinds].copy()


class Cifar100Dataset(Cifar10Dataset):
    """The binary version of CIFAR-100. Columns `image` (32, 32, 3), `coarse_label` and `fine_label` (uint32)."""

    _labels = ("coarse_label", "fine_label")
    _patterns: ClassVar = {"train": r"train\.bin", "test": r"test\.bin"}
    _subfolder = "cifar-100-binary"


class MnistDataset(_Classic):
    """MNIST's IDX files, unpacked or as .gz. Columns `image` (28, 28, 1) and `label` (uint32)."""

    _patterns: ClassVar = {
        "train": r"train-images[-.]idx3-ubyte(\.gz)?",
        "test": r"t10k-images[-.]idx3-ubyte(\.gz)?",
    }
    _subfolder = "raw"
    _expected = "Expected train-images-idx3-ubyte or t10k-images-idx3-ubyte, with its file of labels."

    def _load(self, path: str) -> tuple[Array, Array]:
        folder, name = os.path.split(path)
        stem = os.path.join(folder, name.removesuffix(".gz").replace("images", "labels").replace("idx3", "idx1"))
        labels_path = f"{stem}.gz" if os.path.exists(f"{stem}.gz") and not os.path.exists(stem) else stem
        images, labels = _read_idx(path, 3), _read_idx(labels_path, 1)
        if len(images) != len(labels):
            raise ValueError(f"{path}: it holds {len(images):,} images, but {labels_path} holds {len(labels):,} labels")
        return images[..., None], labels[:, None]


class FashionMnistDataset(MnistDataset):
    """Fashion-MNIST, which has MNIST's files and columns."""


def _read_idx(path: str, rank: int) -> Array:
    data, start = read_required(path).tobytes(), 4 + 4 * rank
    try:
        # Detect gzip by the content, since browsers unpack these files but leave the name.
        stream = gzip.GzipFile(fileobj=io.BytesIO(data)) if data.startswith(b"\x1f\x8b") else io.BytesIO(data)
        header = stream.read(start)
        if len(header) < start or header[:4] != IDX_BYTES + bytes([rank]):
            raise ValueError(f"{path}: this is not an IDX file of {'images' if rank > 1 else 'labels'}")
        shape = struct.unpack(f">{rank}I", header[4:])
        if (size := math.prod(shape)) > MAX_FILE_BYTES:
            raise ValueError(f"{path}: its header promises {size:,} bytes, and the limit is {MAX_FILE_BYTES:,}")
        values = stream.read(size + 1)
    except (EOFError, OSError, zlib.error) as error:
        raise ValueError(f"{path}: the archive is damaged ({error})") from None
    if len(values) != size:
        raise ValueError(f"{path}: its size does not match its header, which says {shape}. Is the file cut short?")
    return np.frombuffer(values, np.uint8).reshape(shape)
