"""The formats that a job can write, by name."""

from typing import Literal

from minddata.formats.layouts.base import Format
from minddata.formats.layouts.coco import Coco
from minddata.formats.layouts.mirrored import NpyFiles
from minddata.formats.layouts.parquet import Parquet
from minddata.formats.layouts.pictures import JpegFiles, PngFiles, WebpFiles
from minddata.formats.layouts.stacked import Npy, Safetensors
from minddata.formats.layouts.webdataset import WebDataset
from minddata.formats.layouts.yolo import Yolo
from minddata.formats.manifest import Manifest

FormatName = Literal[
    "npy", "safetensors", "webdataset", "parquet", "files", "png", "jpg", "jpeg", "webp", "yolo", "coco"
]

FORMATS: dict[str, type[Format]] = {
    "npy": Npy,
    "safetensors": Safetensors,
    "webdataset": WebDataset,
    "parquet": Parquet,
    "files": NpyFiles,
    "png": PngFiles,
    "jpg": JpegFiles,
    "webp": WebpFiles,
    "yolo": Yolo,
    "coco": Coco,
}


def format_of(manifest: Manifest) -> Format:
    if manifest.format not in FORMATS:
        raise ValueError(f'the format "{manifest.format}" is not known. Upgrade minddata.')
    return FORMATS[manifest.format](manifest)
