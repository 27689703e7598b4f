"""Computes one window of a resized uint8 image, with the pixels of OpenCV or Pillow."""

NOT_COVERED = "resize: the source does not cover the pixels that source_span names."

Geometry = tuple[int, int, int, int, int, int, int, int, int, int]
"""The `corner`, `old` size, `new` size and `window` of `Program.resize`, flattened."""
