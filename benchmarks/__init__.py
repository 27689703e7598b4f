"""Times minddata beside other loaders. See README.md in this folder."""
