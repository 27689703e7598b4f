"""One module per file format: its header, whether a file is cut short, and any reading of its own."""
