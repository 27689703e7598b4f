"""The orders in which rows are read."""
