version: 1
recipes:
  widen:
    - While:
        condition: {HasWidth: {below: 5}}
        transforms: {Pad: {padding: [1, 0], fill_value: 9}}
steps:
  - Decode
  - Crop: {coordinates: [1, 1], size: [2, 2]}
  - Call: widen
  - NormalizePad: {mean: [1, 2, 3], std: [2, 2, 2], dtype: float16}
