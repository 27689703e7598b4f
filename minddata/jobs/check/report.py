"""What `check` found, as counts and lists."""

import functools
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from minddata.codecs.header import FORMAT_NAMES
from minddata.core.types import Array
from minddata.jobs.check.audit import Audit
from minddata.jobs.check.near_duplicates import groups_by
from minddata.jobs.inputs import Inputs

REPORT_VERSION = 1
TRAITS = ("rotated", "transparent", "deep", "multiband", "tiny", "blank", "blurry")
USUAL_MIN_SIDE = 32

FILE_FORMATS = tuple(FORMAT_NAMES)
FACTS = np.dtype(
    [("format", "u1"), ("width", "i4"), ("height", "i4"), ("bytes", "i8"), ("digest", "V16"), ("grey", "?")]
    + [(trait, "?") for trait in TRAITS]
)
"""What is kept of each file. "format" is an index into `FILE_FORMATS`."""
_COMMON_SIZES = 5


class Report:
    """What `check_files` found in one source: a few bytes a file, with names looked up only as they are asked for."""

    def __init__(
        self,
        files: Inputs,
        facts: Array,
        causes: list[str | None],
        looks: Array | None,
        audit: Audit | None,
        min_side: int | None,
    ) -> None:
        self.files, self.facts, self.causes, self.looks, self.audit = files, facts, causes, looks, audit
        self.good = np.flatnonzero([cause is None for cause in causes])
        sides = self.shorter_sides()
        if min_side is None:  # In a set of small images, such as digits, small is normal.
            min_side = min(USUAL_MIN_SIDE, int(np.median(sides)) // 2) if len(sides) else 0
        self.min_side = min_side
        facts["tiny"][self.good] = sides < min_side

    def summary(self) -> dict[str, Any]:
        """Counts and sizes. All but "files", "bad" and "left_out" are of the good files alone."""
        facts, files = self.facts[self.good], self.files
        formats = np.bincount(facts["format"], minlength=len(FILE_FORMATS)).tolist()
        labels = Counter(files.labels[self.good].tolist())
        if files.schema.has_labels:
            classes, unlabelled = {name: labels[label] for name, label in files.classes.items()}, labels[-1]
        else:
            classes, unlabelled = self.audit.classes() if self.audit else {}, 0
        copies = groups = across = 0
        for group in self.duplicate_groups:
            copies += len(group) - 1
            groups += 1
            across += self.is_across_classes(group)
        return {
            "version": REPORT_VERSION,
            "root": files.location,
            "counts": {
                "files": len(files),
                "good": len(facts),
                "bad": len(files) - len(facts),
                "left_out": files.left_out,
                "unlabelled": unlabelled,
                **{trait: self.count(trait) for trait in ("rotated", "transparent", "tiny", "blank", "blurry")},
                "extra_copies": copies,
                "duplicate_groups": groups,
                "duplicate_groups_across_classes": across,
            },
            "formats": {name: count for name, count in zip(FILE_FORMATS, formats, strict=True) if count},
            "classes": classes,
            "sizes": self._sizes() if len(facts) else None,
            "min_side": self.min_side,
        }

    def shorter_sides(self) -> Array:
        """The shorter side of each good file."""
        return np.asarray(np.minimum(self.facts["width"], self.facts["height"])[self.good])

    def having(self, trait: str) -> Array:
        return np.flatnonzero(self.facts[trait])

    def paths(self, trait: str) -> Iterator[str]:
        return map(self.files.path, self.having(trait))

    def count(self, trait: str) -> int:
        return len(self.having(trait))

    @functools.cached_property
    def duplicate_groups(self) -> list[Array]:
        """The indices of each group of files with the same bytes, in the order of their first files."""
        return [self.good[group] for group in groups_by(self.facts["digest"][self.good])]

    def duplicates(self) -> Iterator[dict[str, Any]]:
        for group in self.duplicate_groups:
            yield {"paths": list(map(self.files.path, group)), "across_classes": self.is_across_classes(group)}

    def is_across_classes(self, group: Array) -> bool:
        return len(set(self.files.labels[group].tolist()) - {-1}) > 1

    def bad_rows(self) -> Iterator[tuple[int, str]]:
        """The index and the cause of each bad file."""
        return ((index, cause) for index, cause in enumerate(self.causes) if cause)

    def bad(self) -> Iterator[dict[str, str]]:
        return ({"path": self.files.path(index), "cause": cause} for index, cause in self.bad_rows())

    def good_files(self) -> Iterator[dict[str, Any]]:
        for index in self.good.tolist():
            sizes = {key: int(self.facts[key][index]) for key in ("width", "height", "bytes")}
            yield {"path": self.files.path(index), "format": FILE_FORMATS[self.facts["format"][index]], **sizes}

    def _sizes(self) -> dict[str, Any]:
        widths, heights = self.facts["width"][self.good], self.facts["height"][self.good]
        sizes, counts = np.unique(widths.astype(np.int64) << 32 | heights, return_counts=True)
        common = [
            {"width": int(sizes[index] >> 32), "height": int(sizes[index] % 2**32), "count": int(counts[index])}
            for index in np.argsort(-counts, kind="stable")[:_COMMON_SIZES]
        ]
        return {"width": _spread(widths), "height": _spread(heights), "distinct": len(sizes), "most_common": common}


def _spread(values: Array) -> dict[str, int]:
    return {"min": int(values.min()), "median": int(np.median(values)), "max": int(values.max())}
