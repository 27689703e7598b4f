"""The loaders of SimCLR's and DINO's jobs: each file is decoded once, and each batch is a tuple of its views."""

JITTER = {"simclr": (0.8, 0.8, 0.8, 0.2), "dino": (0.4, 0.4, 0.2, 0.1)}
AREAS = {"simclr": [(0.08, 1.0)] * 2, "dino": [(0.4, 1.0)] * 2 + [(0.05, 0.4)] * 6}
"""The range of each view's share of the image."""
JITTER_PROB, GREY_PROB = 0.8, 0.2
BLUR_SIZE, SIGMAS, BLUR_PROB = 23, (0.1, 2.0), 0.5
