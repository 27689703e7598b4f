"""Ops that change colours, and move no pixel."""
