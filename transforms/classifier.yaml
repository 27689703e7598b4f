# Evaluation for an image classifier: float16 (224, 224, 4), channels last.
#   minddata show transforms/classifier.yaml
#   minddata run samples out --recipe transforms/classifier.yaml
version: 2
steps:
  - Decode # A name alone takes the op's defaults.
  - Resize: {size: 256, antialias: true} # A mapping gives keywords.
  - CenterCrop: 224 # Any other value is the first argument.
  - NormalizePad: {mean: [121, 115, 100], std: [70, 68, 71], dtype: float16}
