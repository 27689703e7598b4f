"""The workers that run a pipeline: threads, and processes to which those threads hand whole runs."""
