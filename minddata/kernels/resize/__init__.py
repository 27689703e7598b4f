"""Computes one window of a resized uint8 image, with the pixels of OpenCV or Pillow."""
