"""Tensors, specs, the op base classes, random streams, errors and settings."""
