"""Pipelines, and the columns of each that a device can finish with a lookup table."""

import minddata as md
from minddata import vision
from tests.pipelines import SAMPLES

MEAN, STD = [120, 110, 100], [60, 61, 62]
CROP = vision.Decode(), vision.RandomResizedCrop((10, 12))
FLOATS = vision.Normalize(MEAN, STD), vision.HWC2CHW()


def folder(*ops):
    return md.ImageFolderDataset(SAMPLES, num_samples=4).map(ops)


PIPELINES = {
    "one map": (lambda: folder(*CROP, *FLOATS).batch(3), ["image"]),
    "padded float16": (lambda: folder(*CROP, vision.NormalizePad(MEAN, STD, "float16")).batch(3), ["image"]),
    "preset": (lambda: folder(md.Recipe.preset("imagenet-train")).batch(2).repeat(2), ["image"]),
    "unbatched PIL": (lambda: folder(vision.Decode(True), vision.Resize(9), vision.ToTensor()), ["image"]),
    "several steps": (
        lambda: (
            folder(*CROP, vision.Invert())
            .map(vision.TypeCast("int64"), "label")
            .map(vision.Rescale(0.5, 1))
            .rename("image", "pixels")
            .with_path()
            .map(vision.HWC2CHW(), "pixels")
            .batch(2)
            .project(["label", "path", "pixels"])
        ),
        ["pixels"],
    ),
    "uint8": (lambda: folder(*CROP, vision.HWC2CHW()).batch(2), []),
    "erased": (lambda: folder(*CROP, *FLOATS, vision.RandomErasing(1)).batch(2), []),
    "callable": (lambda: folder(*CROP, *FLOATS).map(lambda x: x + 1).batch(2), []),
    "filtered": (lambda: folder(*CROP, *FLOATS).filter(lambda x, _: bool(x.min() < 0)).batch(2), []),
    "padded batch": (lambda: folder(vision.Decode(), vision.Resize(8), *FLOATS).padded_batch(4, pad_info={}), []),
    "ragged": (lambda: folder(*CROP, *FLOATS).batch(2, ragged="image"), []),
}
