"""An instance of every colour op, policy and choosing op, each with inputs that fit it."""

import numpy as np
from PIL import Image

from minddata import transforms as T
from tests.transforms.colour_images import noise, photo

RGB = photo(size=(24, 18))
GREY = RGB[..., 1].copy()
PIL = Image.fromarray(RGB)
RGBA = Image.fromarray(noise((9, 11, 4)))
DEEP = noise((9, 11, 3), "uint16")
FLOAT = noise((9, 11, 3), "float32")
BANDS = noise((9, 11, 6))

ANY_DTYPE = [
    T.AdjustBrightness(1.3),
    T.AdjustContrast(0.6),
    T.AdjustGamma(2.2, 0.9),
    T.AdjustHue(-0.2),
    T.AdjustSaturation(1.5),
    T.AdjustSharpness(1.8),
    T.GaussianBlur((3, 5), 1.2),
    T.GaussianNoise(),
    T.MotionBlur(),
    T.RandomGaussianBlur(),
    T.RandomGaussianBlur(kernel_size=(3, 7)),
    T.RandomAdjustSharpness(2, 0.9, rules="torchvision"),
    T.RandomColorAdjust(0.4, 0.4, 0.4, rules="torchvision"),
    T.Grayscale(),
    T.Grayscale(3),
    T.Invert(),
    T.RandomAdjustSharpness(2, 0.9),
    T.RandomColor(),
    T.RandomColorAdjust(0.4, 0.4, 0.4, 0.1),
    T.RandomGrayscale(0.9),
    T.RandomInvert(0.9),
    T.RandomSharpness(),
    T.RandomSolarize((40, 200)),
    T.Solarize((60, 180)),
]
INTEGERS_ONLY = [
    T.AutoAugment("svhn"),
    T.AutoContrast(2, [0, 255]),
    T.Equalize(),
    T.Posterize(3),
    T.RandAugment(3, 20, fill_value=128),
    T.RandomAutoContrast(1, prob=0.9),
    T.RandomEqualize(0.9),
    T.RandomLighting(0.5),
    T.RandomPosterize((2, 6)),
    T.RandAugment(4, 20, fill_value=128, rules="torchvision"),
    T.TimmRandAugment("rand-m9-n4-mstd0.5-inc1"),
    T.TrivialAugmentWide(interpolation=T.Inter.BILINEAR),
]
THREE_OPS = [T.Invert(), T.Resize((8, 10)), T.RandomColor()]

EXAMPLES = [
    *[(op, (image,)) for op in ANY_DTYPE + INTEGERS_ONLY for image in (RGB, GREY, PIL, RGBA, DEEP)],
    *[(op, (T.AssumeRange(0, 1)(FLOAT),)) for op in ANY_DTYPE],
    (T.AssumeRange(0, 4095), (DEEP,)),
    (T.IgnoreRange(), (RGB,)),
    *[(op, (BANDS,)) for op in (T.AdjustBrightness(1.3), T.Equalize(), T.GaussianBlur(3), T.Solarize(100))],
    (T.ConvertColor(T.ConvertMode.COLOR_RGB2GRAY), (RGB,)),
    (T.ConvertColor(T.ConvertMode.COLOR_RGB2BGRA), (PIL,)),
    (T.ConvertColor(T.ConvertMode.COLOR_GRAY2RGB), (GREY,)),
    (T.RgbToHsv(is_hwc=True), (RGB,)),
    (T.RgbToHsv(), (noise((3, 9, 11), "float32"),)),
    (T.HsvToRgb(is_hwc=True), (FLOAT,)),
    (T.LinearTransformation(noise((12, 12), "float32"), np.ones(12, np.float32)), (noise((2, 2, 3)),)),
    *[(T.PILToTensor(), (image,)) for image in (RGB, GREY, PIL)],
    (T.ToNumpy(), (PIL,)),
    (T.ToPIL(), (RGB,)),
    (T.ToPIL(), (FLOAT[..., :1],)),
    (T.ToType("float16"), (RGB,)),
    (T.RandomApply(THREE_OPS, 0.7), (RGB,)),
    (T.RandomChoice(THREE_OPS), (RGB,)),
    (T.RandomChoice(THREE_OPS, weights=[0, 1, 3]), (RGB,)),
    *[(T.CLAHE(2, (2, 3)), (image,)) for image in (RGB, GREY, PIL, RGBA, DEEP)],
    *[(T.JpegCompression(), (image,)) for image in (RGB, GREY, PIL, RGBA)],
    (T.RandomOrder(THREE_OPS), (PIL,)),
    (T.UniformAugment(THREE_OPS), (RGB,)),
    (T.RandomSelectSubpolicy([[(T.Invert(), 0.5), (T.Rotate(20), 1)], [(T.Equalize(), 0.8)]]), (RGB,)),
]
