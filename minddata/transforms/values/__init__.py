"""Ops that decode, scale, cast or rearrange values."""
