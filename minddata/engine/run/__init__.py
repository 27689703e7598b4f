"""Taking runs of rows through a plan, on worker threads."""
