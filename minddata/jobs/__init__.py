"""Work on whole folders: the folder job, and looking at a folder before it."""

from minddata.jobs.api import preprocess

__all__ = ["preprocess"]
