"""Lowering ops into stages, without computing a pixel."""
