"""An instance or more of each geometric, basic and general op, with inputs that fit, for the contract test."""

import numpy as np
from PIL import Image

from minddata import transforms as t
from tests.transforms.colour_images import SAMPLES, noise

IMAGE, GREY, DEEP, FLOATS = noise(), noise((23, 37)), noise((23, 37, 6), "uint16"), noise(dtype="float32")
PIL_IMAGE = Image.fromarray(IMAGE)
CHW = t.HWC2CHW()(FLOATS)
BATCH, ONE_HOT = noise((4, 9, 11, 3)), np.eye(4, 5, dtype=np.int32)
FILE = np.fromfile(SAMPLES / "everyday/coffee.jpg", np.uint8)
QUANTIZED = t.Quantize("int8", min=-1, max=3)(FLOATS)
BOXES = np.float32([[3, 4, 20, 11, 7], [30, 1, 5, 3, 8]])
TABLE = np.arange(12, dtype=np.int32).reshape(3, 4)
WORDS = np.array(["a", "bc", "a"])
MEAN, STD = [121, 115, 100], [70, 68, 71]
CORNERS = [(0, 0), (36, 0), (36, 22), (0, 22)]

FOR_ANY_IMAGE = [
    t.Crop((2, 5), (11, 13)),
    t.CenterCrop((10, 40)),
    t.CenterCrop(12, rounding="torchvision"),
    t.RandomCrop(16, padding=(1, 2)),
    t.RandomCrop(30, pad_if_needed=True, padding_mode="reflect"),
    t.RandomResizedCrop(12),
    t.RandomResizedCrop((9, 30), antialias=True),
    t.ResizedCrop(1, 2, 10, 20, 15),
    t.HorizontalFlip(),
    t.VerticalFlip(),
    t.RandomHorizontalFlip(),
    t.RandomVerticalFlip(),
    t.Resize(12),
    t.Resize((40, 50), "nearest"),
    t.Resize(12, antialias=True),
    t.RandomResize(12),
    t.Letterbox(32, 1),
    t.Pad((1, 2, 3, 4), 1),
    t.PadToSize(40),
    t.PadToMultiple(8),
    t.PadToWindow(5, 2),
    t.Affine(20, (0.1, -0.2), 1.2, (5, 10), fill_value=1),
    t.Rotate(30, "bilinear", expand=True),
    t.Perspective(CORNERS, [(2, 3), (30, 1), (35, 20), (4, 22)]),
    t.RandomAffine(20, (-0.1, 0.2), (0.8, 1.2), 10),
    t.RandomRotation(45, "bicubic", expand=True),
    t.RandomPerspective(prob=0.9),
    t.RandomAffine(20, resample="bilinear", fill_value=3),
    t.RandomRotation(45, "bilinear", padding_mode="reflect"),
    t.RandomRotate90(),
    t.RandomScale((0.5, 2)),
    t.PadIfNeeded(30, 1),
    t.ElasticTransform(20, 3),
    t.GridDistortion(),
    t.FiveCrop(10),
    t.TenCrop((8, 9)),
    t.SlicePatches(2, 3),
    t.SlicePatches(),
    t.Erase(2, 3, 30, 5, 1),
    t.RandomErasing(0.9),
    t.ZerosLike(),
    t.Duplicate(),
    t.Fill(1),
    t.Slice(slice(2, 9), None),
]
FOR_BOXES = [
    t.RandomCropWithBBox(16, 2),
    t.RandomHorizontalFlipWithBBox(),
    t.RandomVerticalFlipWithBBox(),
    t.ResizeWithBBox(12),
    t.RandomResizeWithBBox((9, 50)),
    t.RandomResizedCropWithBBox(16),
    t.BoundingBoxAugment(t.RandomRotation(30, expand=True), 0.9),
]
FOR_HWC = [
    t.Normalize(MEAN, STD),
    t.NormalizePad(MEAN, STD),
    t.NormalizePad([1], [2], "float16"),
    t.Rescale(1 / 255, -0.5),
    t.ReduceLabels(),
    t.ToTensor(),
    t.HWC2CHW(),
    t.TypeCast("float16"),
    t.Quantize("uint8", min=-10, max=300),
    t.Pad(2, (1, 2, 3)),
    t.Pad([(1, 0), (0, 2), (0, 1)], 5),
    t.CutOut(8, 2),
    t.RandomErasing(1.0, value="random"),
    t.Mask("GT", 0.5),
    t.Compose([t.Resize(16), t.CenterCrop(12), t.Normalize(MEAN, STD), t.HWC2CHW()]),
]
TOGETHER = t.Together(
    [t.RandomResizedCrop(16), t.RandomRotation(20), t.ToTensor()],
    ["image", "mask", "boxes", "labels", "keypoints"],
    box_format="xywh",
    mask_fill=255,
)
WITH_INSTANCES = t.Together(
    [t.RandomAffine(30, resample="bilinear"), t.RandomCrop(16), t.RandomHorizontalFlip()],
    ["image", "boxes", "instances", "keypoints"],
    box_format="xywh",
    min_visibility=0.2,
    flip_pairs=[(0, 1)],
    frame_once=True,
)

AS_TORCHVISION = [
    t.RandomAffine(20, (0.1, 0.2), (0.8, 1.2), 10, "bilinear", rules="torchvision", center=(3, 4)),
    t.RandomErasing(0.9, value="random_colour", rules="torchvision", max_count=3),
    t.RandomPerspective(prob=0.9, rules="torchvision", fill_value=7),
    t.RandomResizedCrop(16, antialias=True, rules="torchvision"),
    t.TorchvisionResize(16, max_size=20),
    t.TorchvisionResize((30, 12), "bicubic", as_tensor=True),
]

EXAMPLES = [
    *[(op, (image,)) for op in FOR_ANY_IMAGE for image in (IMAGE, DEEP, CHW, PIL_IMAGE)],
    *[(op, (image,)) for op in FOR_ANY_IMAGE[::3] for image in (GREY, QUANTIZED)],
    *[(op, (image, BOXES)) for op in FOR_BOXES for image in (IMAGE, CHW, PIL_IMAGE)],
    *[(op, (image,)) for op in FOR_HWC for image in (IMAGE, FLOATS * 255, PIL_IMAGE)],
    *[(t.Resize(size, mode), (IMAGE,)) for size in (30, (5, 35)) for mode in t.Inter],
    *[(t.Pad((1, 2, 3, 4), 1, mode), (IMAGE,)) for mode in t.Border],
    *[(op, (image,)) for op in AS_TORCHVISION for image in (IMAGE, FLOATS, PIL_IMAGE)],
    (t.Decode(), (FILE,)),
    (t.Decode(True), (FILE,)),
    (t.RandomCropDecodeResize(16), (FILE,)),
    (t.Normalize(MEAN, STD, is_hwc=False), (t.HWC2CHW()(IMAGE),)),
    (t.CutOut(8, is_hwc=False), (CHW,)),
    (t.Dequantize(), (QUANTIZED,)),
    (t.DynamicPad(), (TABLE, np.int32([[1, 0], [2, 3]]), np.array(7))),
    (t.PadEnd([4, None], 9), (TABLE,)),
    (t.PadEnd([4], "padding"), (WORDS,)),
    (TOGETHER, (IMAGE, GREY, BOXES, np.int32([1, 2]), np.float32([[5, 6, 2], [30, 20, 1]]))),
    (WITH_INSTANCES, (IMAGE, BOXES, noise((2, 23, 37)) % 2, np.arange(12.0).reshape(2, 2, 3))),
    (t.MixUp(4, 0.4), (BATCH, ONE_HOT)),
    (t.MixUp(4, 0.4, is_single=False), (BATCH, ONE_HOT)),
    (t.MixUpBatch(), (BATCH, ONE_HOT)),
    (t.CutMixBatch("NHWC"), (BATCH, ONE_HOT)),
    (t.Concatenate(0, [1], [2, 3]), (TABLE[0], TABLE[1])),
    (t.Concatenate(append=["the end"]), (WORDS,)),
    (t.Fill("word"), (WORDS,)),
    (t.Mask("EQ", "a", "int32"), (WORDS,)),
    (t.OneHot(12), (np.array(3, np.int32),)),
    (t.OneHot(12, 0.1), (TABLE[0],)),
    (t.Slice(-1, [0, 2]), (TABLE,)),
    (t.Unique(), (TABLE % 5,)),
]
