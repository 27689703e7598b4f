"""Image files to float32 or float16 tensors: exact pixels, fast, with MindSpore's dataset API."""

from minddata import config, transforms, vision
from minddata.core.config import ErrorSamplesMode
from minddata.core.errors import DataError
from minddata.core.spec import Quantization, TensorSpec
from minddata.core.tensor import Tensor
from minddata.core.transform import Transform
from minddata.datasets.dataset import Dataset
from minddata.datasets.dataset import zip_datasets as zip
from minddata.datasets.options import DatasetCache
from minddata.datasets.samplers import DistributedSampler, RandomSampler, Sampler, SequentialSampler
from minddata.datasets.sources.image_folder import ImageFolderDataset
from minddata.datasets.steps.batch import BatchInfo

__version__ = "0.1.0"

__all__ = [
    "BatchInfo",
    "DataError",
    "Dataset",
    "DatasetCache",
    "DistributedSampler",
    "ErrorSamplesMode",
    "ImageFolderDataset",
    "Quantization",
    "RandomSampler",
    "Sampler",
    "SequentialSampler",
    "Tensor",
    "TensorSpec",
    "Transform",
    "config",
    "transforms",
    "vision",
    "zip",
]
