"""Image files to float32 or float16 tensors: exact pixels, fast, with MindSpore's dataset API."""

import importlib as _importlib
from typing import TYPE_CHECKING

from minddata import config, transforms, vision
from minddata.core import absent as _absent
from minddata.core.config import ErrorSamplesMode
from minddata.core.errors import DataError
from minddata.core.spec import Quantization, TensorSpec
from minddata.core.tensor import Tensor
from minddata.core.transform import Transform
from minddata.core.version import __version__ as __version__
from minddata.datasets.dataset import Dataset
from minddata.datasets.dataset import zip_datasets as zip
from minddata.datasets.options import DatasetCache
from minddata.datasets.samplers.base import Sampler
from minddata.datasets.samplers.builtin import (
    DistributedSampler,
    PKSampler,
    RandomSampler,
    SequentialSampler,
    Shuffle,
    SubsetRandomSampler,
    SubsetSampler,
    WeightedRandomSampler,
)
from minddata.datasets.sources.classics import Cifar10Dataset, Cifar100Dataset, FashionMnistDataset, MnistDataset
from minddata.datasets.sources.coco import CocoDataset
from minddata.datasets.sources.generator import GeneratorDataset
from minddata.datasets.sources.image_folder import ImageFolderDataset
from minddata.datasets.sources.manifest import ManifestDataset
from minddata.datasets.sources.mindrecord import MindDataset
from minddata.datasets.sources.paired import PairedDataset
from minddata.datasets.sources.prepared import PreparedDataset
from minddata.datasets.sources.segmentation import SegmentationDataset
from minddata.datasets.sources.slices import NumpySlicesDataset, PaddedDataset
from minddata.datasets.sources.table import TableDataset
from minddata.datasets.sources.tar import TarDataset
from minddata.datasets.sources.voc import VOCDataset
from minddata.datasets.sources.yolo import YoloDataset
from minddata.datasets.steps.batch import BatchInfo
from minddata.recipes import Recipe

if TYPE_CHECKING:
    from minddata.jobs import preprocess
    from minddata.jobs.check.api import check
    from minddata.jobs.stats.api import stats

__all__ = [
    "BatchInfo",
    "Cifar10Dataset",
    "Cifar100Dataset",
    "CocoDataset",
    "DataError",
    "Dataset",
    "DatasetCache",
    "DistributedSampler",
    "ErrorSamplesMode",
    "FashionMnistDataset",
    "GeneratorDataset",
    "ImageFolderDataset",
    "ManifestDataset",
    "MindDataset",
    "MnistDataset",
    "NumpySlicesDataset",
    "PKSampler",
    "PaddedDataset",
    "PairedDataset",
    "PreparedDataset",
    "Quantization",
    "RandomSampler",
    "Recipe",
    "Sampler",
    "SegmentationDataset",
    "SequentialSampler",
    "Shuffle",
    "SubsetRandomSampler",
    "SubsetSampler",
    "TableDataset",
    "TarDataset",
    "Tensor",
    "TensorSpec",
    "Transform",
    "VOCDataset",
    "WeightedRandomSampler",
    "YoloDataset",
    "check",
    "config",
    "preprocess",
    "stats",
    "transforms",
    "vision",
    "zip",
]

_absent.explain_imports()

if not TYPE_CHECKING:

    def __getattr__(name):
        # Training and serving need not wait for the folder job's modules.
        modules = {
            "preprocess": "minddata.jobs",
            "stats": "minddata.jobs.stats.api",
            "check": "minddata.jobs.check.api",
        }
        if name not in modules:
            _absent.no_attribute(__name__, name)
        return getattr(_importlib.import_module(modules[name]), name)

    def __dir__():
        return sorted({*globals(), *__all__})
