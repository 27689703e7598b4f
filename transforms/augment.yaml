# Training: every epoch draws anew, and the same seed gives the same draws.
version: 2
steps:
  - Decode
  - RandomResizedCrop: {size: 224, scale: [0.25, 1], interpolation: bicubic, antialias: true}
  - RandomHorizontalFlip
  - RandomApply: # An op that holds ops takes them as steps.
      prob: 0.8
      transforms:
        - RandomColorAdjust: {brightness: 0.4, contrast: 0.4, saturation: 0.4}
  - ToTensor # From here on the values are 0 to 1, channels first.
  - Normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225], is_hwc: false}
