"""Changes of colour on RGB, with the pixels of OpenCV or Pillow."""
