version: 2
steps:
  - Decode
  - Crop: {coordinates: [1, 1], size: 2}
  - Pad: {padding: [2, 0], fill_value: 9}
  - AssumeRange: {black: 0.0, white: 255.0}
  - NormalizePad: {mean: [1.0, 2.0, 3.0], std: [2.0, 2.0, 2.0], dtype: float16}
