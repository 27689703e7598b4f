# MindSpore's ResNet-50 input, channels last with a fourth channel of zeros: float32 (224, 224, 4).
version: 2
steps:
  - Decode
  - Resize: 256
  - CenterCrop: 224
  - NormalizePad: {mean: [121, 115, 100], std: [70, 68, 71]}
