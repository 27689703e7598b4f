"""What `check` found in a source, and between that source and the one it is checked against."""

import functools
import os
from typing import Any, NamedTuple

import numpy as np

from minddata.core.display import counted
from minddata.core.types import Array
from minddata.jobs.check.near_duplicates import groups_of
from minddata.jobs.check.report import Report


class Copies(NamedTuple):
    """The indices of images that show one picture. The group is a leak if it has any in the other set."""

    own: Array
    others: Array


class Survey:
    def __init__(self, report: Report, against: Report | None, max_pixels: int) -> None:
        self.report, self.against, self.max_pixels = report, against, max_pixels
        self.summary = report.summary()
        self.compares_looks = report.looks is not None
        self.copies = self._copies()
        self.leaks = [group for group in self.copies if len(group.others)]
        self.faults = report.audit.faults if report.audit else []
        if against:
            leaked, bad = sum(len(group.own) for group in self.leaks), len(against.files) - len(against.good)
            self.summary["counts"] |= {"leaked": leaked, "bad_in_against": bad}

    @property
    def is_sound(self) -> bool:
        counts = self.summary["counts"]
        return not (counts["bad"] or self.faults or self.leaks or counts.get("bad_in_against"))

    def verdict(self) -> str:
        counts = self.summary["counts"]
        parts = ["{good:,} good, {bad:,} bad".format(**counts)]
        if self.faults:
            parts.append(f"{counted(len(self.faults), 'fault')} in labels")
        if self.against:
            parts.append(f"{counts['leaked']:,} also in the other set")
        if bad := counts.get("bad_in_against"):
            parts.append(f"{counted(bad, 'bad file')} there")
        return f"{counted(counts['files'], 'image')} checked: {', '.join(parts)}."

    def path_in(self, report: Report, index: int) -> str:
        """A row's path for the report. Paths in the other set start with that set's folder."""
        path = report.files.path(index)
        return path if report is self.report else os.path.join(report.files.location, path)

    @functools.cached_property
    def further_lists(self) -> dict[str, list[Any]]:
        """The lists of the JSON report that only some sources or options have."""
        lists = self.report.audit.lists() if self.report.audit else {}
        if self.compares_looks:
            lists["near_duplicates"] = [
                {"paths": [self.path_in(*each) for each in self.members(group)], "across_sets": len(group.others) > 0}
                for group in self.copies
            ]
        if against := self.against:
            bad = against.bad_rows()
            lists["bad_in_against"] = [{"path": self.path_in(against, index), "cause": cause} for index, cause in bad]
        return lists

    def members(self, group: Copies) -> list[tuple[Report, int]]:
        others = [(self.against, index) for index in group.others.tolist()] if self.against else []
        return [*((self.report, index) for index in group.own.tolist()), *others]

    def _copies(self) -> list[Copies]:
        """The groups of copies that have an image of this set. This also frees the reports' large thumbnails."""
        report, other = self.report, self.against or self.report
        if report.looks is None:
            return [Copies(group, group[:0]) for group in report.duplicate_groups]
        count, looks, good = len(report.files), report.looks, report.good
        if other is not report and other.looks is not None:
            looks, good = np.concatenate([looks, other.looks]), np.concatenate([good, count + other.good])
        report.looks = other.looks = None
        groups = (group for group in groups_of(looks, good) if group[0] < count)
        return [Copies(group[group < count], group[group >= count] - count) for group in groups]
