"""Random colour changes, erasing, mixing and policies."""
