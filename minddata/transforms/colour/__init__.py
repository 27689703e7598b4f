"""Ops that change colours, and move no pixel."""

# Pickles of the first release look for these here.
from minddata.transforms.colour.adjust import AdjustBrightness, AdjustContrast, AdjustGamma, AdjustHue, AdjustSaturation

__all__ = ["AdjustBrightness", "AdjustContrast", "AdjustGamma", "AdjustHue", "AdjustSaturation"]
