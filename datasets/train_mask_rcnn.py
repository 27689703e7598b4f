"""COCO instances through torchvision's Mask R-CNN.

python datasets/train_mask_rcnn.py
"""

from pathlib import Path

import torch
from torchvision.models.detection import maskrcnn_resnet50_fpn

import minddata as md
from minddata import vision

TINY = Path(__file__).parent / "tiny"

md.config.set_seed(0)
torch.manual_seed(0)
data = (
    md.CocoDataset(TINY / "images" / "train", TINY / "instances.json", task="Instances", crowds=False)
    .augment([vision.RandomResizedCrop(128, (0.5, 1)), vision.RandomHorizontalFlip(), vision.ToTensor()], min_size=2)
    .project(["image", "boxes", "labels", "instances"])
    .batch(2, ragged=True)
)

model = maskrcnn_resnet50_fpn(weights_backbone=None, num_classes=5, min_size=128, box_batch_size_per_image=32)
optimizer = torch.optim.SGD(model.parameters(), 1e-3)
for step, (images, *columns) in enumerate(data.to_torch()):
    targets = [
        {"boxes": boxes, "labels": labels, "masks": masks} for boxes, labels, masks in zip(*columns, strict=True)
    ]
    losses = model(images, targets)
    optimizer.zero_grad()
    sum(losses.values()).backward()
    optimizer.step()
    print(f"step {step}:", ", ".join(f"{name} {loss:.3f}" for name, loss in losses.items()))
