"""Cross-validation with balanced classes: a new model for each fold, trained for one epoch.

python datasets/train_folds.py
"""

from pathlib import Path

import torch

import minddata as md
from minddata import vision

SAMPLES = Path(__file__).parent.parent / "samples"

md.config.set_seed(0)
torch.manual_seed(0)
photos = md.ImageFolderDataset(SAMPLES)
augmenting = [vision.Decode(), vision.RandomResizedCrop(32), vision.RandomHorizontalFlip(), vision.ToTensor()]
plain = [vision.Decode(), vision.Resize(36), vision.CenterCrop(32), vision.ToTensor()]

for fold, (train, validation) in enumerate(photos.folds(3, stratify="label")):
    model = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(3 * 32 * 32, photos.num_classes()))
    optimizer = torch.optim.Adam(model.parameters(), 3e-4)
    for images, labels in train.balanced().map(augmenting).batch(4).to_torch():
        loss = torch.nn.functional.cross_entropy(model(images), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    batches = validation.map(plain).batch(4).to_torch(exact=True)
    right = sum((model(images).argmax(1) == labels).sum() for images, labels in batches)
    print(f"fold {fold}: loss {loss.item():.3f}, {right} of {len(validation)} right")
