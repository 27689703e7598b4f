"""The hand-over to PyTorch and MindSpore. Neither is imported until a dataset is handed to it."""
