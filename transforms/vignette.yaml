# A recipe with an op of your own. The file imports nothing, so name the module:
#   minddata run samples out --recipe transforms/vignette.yaml --import transforms/vignette.py
version: 2
steps:
  - Decode
  - Resize: 256
  - CenterCrop: 224
  - Vignette: {strength: 0.6}
  - ToTensor
