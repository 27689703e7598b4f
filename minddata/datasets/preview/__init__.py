"""Pictures of what each step makes of a few rows, for `Dataset.preview` and `minddata preview`."""
