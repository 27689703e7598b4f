"""The formats that a job can write, by name."""

from typing import Literal

from minddata.formats.layouts.base import Format
from minddata.formats.layouts.mirrored import JpegFiles, NpyFiles, PngFiles
from minddata.formats.layouts.stacked import Npy, Safetensors
from minddata.formats.layouts.webdataset import WebDataset
from minddata.formats.manifest import Manifest

FormatName = Literal["npy", "safetensors", "webdataset", "files", "png", "jpg"]

FORMATS: dict[str, type[Format]] = {
    "npy": Npy,
    "safetensors": Safetensors,
    "webdataset": WebDataset,
    "files": NpyFiles,
    "png": PngFiles,
    "jpg": JpegFiles,
}


def format_of(manifest: Manifest) -> Format:
    if manifest.format not in FORMATS:
        raise ValueError(f'the format "{manifest.format}" is not known. Upgrade minddata.')
    return FORMATS[manifest.format](manifest.image, manifest.quality, manifest.schema)
