"""The ops of detection and restoration recipes, for the contract test."""

import numpy as np

from minddata import transforms as T
from tests.transforms.colour_images import noise

IMAGE = noise()
HEIGHT, WIDTH, _ = IMAGE.shape
TARGET = IMAGE.repeat(2, 0).repeat(2, 1)
MOVES = [T.RandomCrop(5, 2), T.RandomRotate90(), T.ToTensor()]

EXAMPLES = [
    (T.RandomZoomOut((1, 2, 3), prob=0.8), (IMAGE,)),
    (T.ScaleJitter((30, 20)), (IMAGE,)),
    (T.RandomShortestSize([8, 20], 24), (IMAGE,)),
    (T.RandomPhotometricDistort(prob=0.8), (IMAGE,)),
    (T.Clip(20, 200), (IMAGE,)),
    (T.Compose([T.ToTensor(), T.GaussianNoise(50), T.Clip()]), (IMAGE,)),
    (
        T.Together([T.RandomIoUCrop()], ["image", "boxes"], box_format="xyxy"),
        (IMAGE, np.float32([[1, 1, WIDTH - 1, HEIGHT - 1], [0, 0, 2, 2]])),
    ),
    (T.Together([T.RandomCrop(5, 2, cat_max_ratio=0.6)], ["image", "mask"]), (IMAGE, IMAGE[..., 0] // 128)),
    (T.Together(MOVES, ["image", "target"]), (IMAGE, TARGET)),
    (T.Together(MOVES, ["image", "target"], mask_fill=np.nan), (IMAGE, TARGET[..., 0].astype(np.uint16))),
]
