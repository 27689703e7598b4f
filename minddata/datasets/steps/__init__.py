"""One node for each method of `Dataset` that adds a step."""
