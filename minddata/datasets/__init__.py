"""Sources, samplers, the steps of a pipeline, and iterators."""
