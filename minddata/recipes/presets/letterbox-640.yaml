# The input of YOLO detectors, with the aspect kept and values of 0 to 1: float32 (3, 640, 640).
version: 2
steps:
  - Decode
  - Letterbox: {size: 640, fill_value: 114}
  - ToTensor
