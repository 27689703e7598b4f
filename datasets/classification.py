"""Training and validation batches from class folders.

python datasets/classification.py
"""

from pathlib import Path

import minddata as md
from minddata import vision

SAMPLES = Path(__file__).parent.parent / "samples"

md.config.set_seed(0)
train, valid = md.ImageFolderDataset(SAMPLES).split([0.75, 0.25])

finish = [vision.Normalize([124, 116, 104], [58, 57, 57]), vision.HWC2CHW()]
train = train.map([vision.RandomCropDecodeResize(224), vision.RandomHorizontalFlip(), *finish], "image").batch(4)
valid = valid.map([vision.Decode(), vision.Resize(256), vision.CenterCrop(224), *finish], "image").batch(4)

for epoch in range(2):
    print(f"epoch {epoch}: labels", [labels.tolist() for _, labels in train])
for images, labels in valid:
    print("validation:", images.shape, images.dtype, labels)
