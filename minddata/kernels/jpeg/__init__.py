"""Decode a window of a baseline JPEG to the bytes that libjpeg-turbo gives.

The stages, in order: headers, unstuff, huffman (tables), locate (where each block starts, by walk and scout),
coefficients, idct (or reduced), color. `window` runs the last three strip by strip, and others call `entry`.
"""
