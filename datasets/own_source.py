"""A source of your own, with an image and its mask, read by worker processes.

python datasets/own_source.py
"""

from pathlib import Path

import numpy as np
from PIL import Image

import minddata as md
from minddata import vision

SAMPLES = Path(__file__).parent.parent / "samples"


class BrightParts:
    """The mask marks the photo's bright pixels. Yours would come from a file."""

    def __init__(self, folder):
        self.paths = sorted(folder.glob("*/*.jpg"))

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        photo = Image.open(self.paths[index]).convert("RGB")
        return photo, (np.asarray(photo.convert("L")) > 128).astype(np.uint8)


same_crop = vision.Together([vision.RandomResizedCrop(128), vision.RandomHorizontalFlip()], ["image", "mask"])
data = (
    md.GeneratorDataset(BrightParts(SAMPLES), ["image", "mask"], num_parallel_workers=2)
    .map(same_crop, ["image", "mask"])
    .map(vision.ToTensor(), "image")
    .batch(4)
)

for images, masks in data:
    print(images.shape, masks.shape, f"{masks.mean():.0%} bright")
