"""COCO boxes through transformers' DETR. The model is tiny and untrained, so nothing is downloaded.

python datasets/train_detr.py
"""

from pathlib import Path

import torch
from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

import minddata as md
from minddata import vision

TINY = Path(__file__).parent / "tiny"

md.config.set_seed(0)
torch.manual_seed(0)
coco = md.CocoDataset(TINY / "images" / "train", TINY / "instances.json", "Instances", crowds=False, first_label=0)
to_floats = [vision.Normalize([124, 116, 104], [58, 57, 57]), vision.HWC2CHW()]
data = (
    coco.project(["image", "boxes", "labels"])
    .augment([vision.RandomHorizontalFlip(), vision.ResizeCapped(96, 160), *to_floats])
    .rename(["image", "labels"], ["pixel_values", "class_labels"])
    .padded_batch(2, pixel_mask=True, box_format="yolo", targets="labels")
)

backbone = ResNetConfig(hidden_sizes=[16, 32], depths=[1, 1], out_features=["stage2"])
sizes = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1, "num_queries": 10}
model = DetrForObjectDetection(DetrConfig(backbone_config=backbone, num_labels=coco.num_classes(), **sizes))
optimizer = torch.optim.AdamW(model.parameters(), 1e-4)
for step, batch in enumerate(data.to_torch(as_dict=True)):
    result = model(**batch)
    optimizer.zero_grad()
    result.loss.backward()
    optimizer.step()
    print(f"step {step}:", ", ".join(f"{name} {loss:.3f}" for name, loss in result.loss_dict.items()))
