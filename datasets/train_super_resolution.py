"""Small photos and their originals, through a network that doubles the size.

python datasets/train_super_resolution.py
"""

from pathlib import Path

import torch
from torch import nn

import minddata as md
from minddata import vision

PAIRS = Path(__file__).parent / "tiny" / "pairs"

md.config.set_seed(0)
torch.manual_seed(0)
geometry = [vision.RandomCrop(32), vision.RandomHorizontalFlip(), vision.RandomRotate90()]  # The target's crop is 64.
data = (
    md.PairedDataset(PAIRS, PAIRS, image_suffix="_half")
    .augment(
        [*geometry, vision.ToTensor(), vision.GaussianNoise((0, 10)), vision.Clip(0, 1)]
    )  # The target stays clean.
    .batch(5)
)

model = nn.Sequential(nn.Conv2d(3, 16, 3, padding=1), nn.ReLU(), nn.Conv2d(16, 12, 3, padding=1), nn.PixelShuffle(2))
optimizer = torch.optim.Adam(model.parameters(), 1e-2)
for step, (images, targets) in enumerate(data.repeat(10).to_torch()):
    loss = nn.functional.l1_loss(model(images), targets)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(f"step {step}: loss {loss.item():.3f}")
