# torchvision's evaluation recipe for ImageNet models: float32 (3, 224, 224).
version: 2
steps:
  - Decode
  - Resize: {size: 256, antialias: true}
  - CenterCrop: {size: 224, rounding: torchvision}
  - ToTensor
  - Normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225], is_hwc: false}
