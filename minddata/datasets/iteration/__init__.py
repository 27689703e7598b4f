"""A pass over a pipeline: its nodes, their spans of rows, and the iterators that users hold."""
