"""Taking runs of rows through a plan, and putting them into batches."""
