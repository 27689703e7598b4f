"""Which splits of its source a job writes, in a format that has splits."""

import os
from collections.abc import Mapping
from typing import Any

from minddata.datasets.listing.splits import split_named_in
from minddata.datasets.sources.openers import opener_for
from minddata.jobs.inputs.opening import AnySource


def with_all_splits(src: AnySource, options: Mapping[str, Any]) -> Mapping[str, Any]:
    """The options that read a whole set, unless the user has named a split."""
    opener = opener_for(os.fspath(src), options) if isinstance(src, str | os.PathLike) else None
    return {**opener.for_all_splits, **options} if opener else options


def split_of(src: AnySource, options: Mapping[str, Any]) -> str:
    """The split that a source holds: as --split says, or else as its file's name does, or else "train"."""
    name = os.path.basename(src) if isinstance(src, str | os.PathLike) else ""
    return split_named_in(options.get("split") or name) or "train"
