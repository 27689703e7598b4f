"""A YOLO folder to training batches, with mosaics.

python datasets/yolo_batches.py
"""

from pathlib import Path

import minddata as md
from minddata import vision

md.config.set_seed(0)
source = md.YoloDataset(Path(__file__).parent / "tiny" / "data.yaml")
ops = [
    vision.RandomColorAdjust(brightness=0.4, saturation=0.7, hue=0.015),
    vision.RandomHorizontalFlip(),
    vision.ToTensor(),
]
mosaics = source.mosaic(320, scale=(0.5, 1.5), translate=0.1, until_epoch=90)
data = mosaics.augment(ops, min_visibility=0.1, min_size=2).batch(4, ragged=True)

print(source.get_class_indexing())
for images, boxes, labels in data:  # Boxes and labels are lists, with an array for each image.
    print(images.shape, [each.shape for each in boxes], [each.tolist() for each in labels])
