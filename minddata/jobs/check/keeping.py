"""Which files are worth keeping."""

from collections.abc import Iterator

import numpy as np

from minddata.core.types import Array
from minddata.jobs.check.report import Report
from minddata.jobs.check.survey import Survey

REASONS = (
    "",
    "bad",
    "with faulty labels",
    "leaked",
    "blank",
    "tiny",
    "without a class",
    "with conflicting labels",
    "repeated",
)
"""Why a file is left out. Of several reasons, the first counts."""


def reasons_to_drop(survey: Survey) -> Array:
    """For each file, an index into `REASONS`, which is 0 if the file is kept."""
    report = survey.report
    reasons = np.zeros(len(report.files), np.uint8)

    def drop(indices: Array, reason: str) -> None:
        reasons[indices[reasons[indices] == 0]] = REASONS.index(reason)

    drop(np.setdiff1d(np.arange(len(reasons)), report.good), "bad")
    drop(np.array([index for index, _ in survey.faults], int), "with faulty labels")
    for group in survey.leaks:
        drop(group.own, "leaked")
    drop(report.having("blank"), "blank")
    drop(report.having("tiny"), "tiny")
    if names := report.files.class_names:
        drop(np.flatnonzero(~np.isin(report.files.labels, list(names))), "without a class")
    for own, _ in survey.copies:
        if report.is_across_classes(own):  # Nothing tells which of the labels is right.
            drop(own, "with conflicting labels")
        drop(_best_first(report, own[reasons[own] == 0])[1:], "repeated")
    return reasons


def not_worth_keeping(survey: Survey) -> Iterator[dict[str, str]]:
    reasons = reasons_to_drop(survey)
    for index in np.flatnonzero(reasons).tolist():
        yield {"path": survey.report.files.path(index), "cause": REASONS[reasons[index]]}


def _best_first(report: Report, copies: Array) -> Array:
    """Sharp before blurry, colour before grey, and then by the number of pixels. Equals stay in their order."""
    facts = report.facts[copies]
    return copies[np.lexsort((-facts["width"].astype(int) * facts["height"], facts["grey"], facts["blurry"]))]
