# Smaller pictures, in sRGB: uint8, with the aspect kept and a long side of at most 1024.
version: 2
steps:
  - Decode: {draft: true, to_srgb: true}
  - ResizeToFit: {size: 1024, interpolation: BICUBIC, antialias: true, enlarge: false}
