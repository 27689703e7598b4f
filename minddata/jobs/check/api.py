"""`minddata.check`, and the steps that the command shares with it."""

import copy
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from minddata.codecs import MAX_PIXELS
from minddata.core import config
from minddata.core.arguments import checked, integer, optional
from minddata.datasets.sources.openers import opener_for
from minddata.datasets.sources.yolo import YAML_ENDINGS
from minddata.formats.storage import Location
from minddata.jobs.check.examine import check_files
from minddata.jobs.check.keep_table import save_keep_table
from minddata.jobs.check.keeping import not_worth_keeping
from minddata.jobs.check.page import fragment_of, page_of
from minddata.jobs.check.report import TRAITS, Report
from minddata.jobs.check.saving import save_page
from minddata.jobs.check.survey import Survey
from minddata.jobs.inputs import Inputs, list_inputs
from minddata.jobs.inputs.opening import AnySource

Watch = Callable[[Inputs], AbstractContextManager[Callable[[int], object]]]
"""Makes a context that is open while a source is read. The context gives a callback for the number of files done."""


class CheckResult:
    """What `check` found. A notebook shows it as the page that `save_html` writes."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey

    @property
    def ok(self) -> bool:
        """Whether there is no bad file in either set, no fault in a label, and no leak."""
        return self._survey.is_sound

    def to_dict(self) -> dict[str, Any]:
        """What `minddata check --json` prints."""
        return copy.deepcopy(self._survey.summary) | {key: list(each) for key, each in lists_of(self._survey).items()}

    def save_keep(self, path: Location, *, overwrite: bool = False) -> None:
        """Write a CSV file of the images worth keeping, which `TableDataset` and `preprocess` take as it is."""
        save_keep_table(self._survey, Path(path), overwrite=overwrite)

    def save_html(self, path: Location, *, overwrite: bool = False) -> None:
        """Write one self-contained page."""
        save_page(page_of(self._survey), Path(path), overwrite=overwrite)

    def __repr__(self) -> str:
        return self._survey.verdict()

    def _repr_html_(self) -> str:
        return fragment_of(self._survey)


def check(
    src: AnySource,
    *,
    against: AnySource | None = None,
    near_duplicates: bool = False,
    min_side: int | None = None,
    max_pixels: int = MAX_PIXELS,
    workers: int | None = None,
) -> CheckResult:
    """Read every image, and find bad files, duplicates, faults in labels, and tiny, blank or blurry images.

    `src` and `against` are what `preprocess` takes. `near_duplicates` also finds resized, mirrored, slightly cropped
    and grey copies, and `against` finds those across the two sets as well.
    """
    min_side = checked("min_side", min_side, optional(integer(0)))
    max_pixels = checked("max_pixels", max_pixels, integer(1))
    workers = checked("workers", workers, optional(integer(1)))
    inputs, others = list_inputs(src), None if against is None else other_set(src, {}, against)
    return CheckResult(
        surveyed(
            inputs, others, near_duplicates=near_duplicates, min_side=min_side, max_pixels=max_pixels, workers=workers
        )
    )


def lists_of(survey: Survey) -> dict[str, Iterable[Any]]:
    """The lists of the JSON report, which is everything in it but the summary."""
    report = survey.report
    lists: dict[str, Iterable[Any]] = {trait: report.paths(trait) for trait in TRAITS}
    lists |= {"duplicates": report.duplicates(), "bad": report.bad(), **survey.further_lists}
    return lists | {"not_worth_keeping": not_worth_keeping(survey), "files": report.good_files()}


def other_set(src: AnySource, flags: Mapping[str, Any], against: AnySource) -> Inputs:
    """The inputs of `against`.

    If `src` is a data.yaml, a bare word names one of its splits. A file with the same extension as `src` is read with
    the same `flags`. Of a folder, only the pictures matter.
    """
    if not isinstance(against, str | os.PathLike):
        return list_inputs(against)
    against = os.fspath(against)
    kind = os.path.splitext(src)[1].lower() if isinstance(src, str | os.PathLike) and os.path.isfile(src) else None
    if kind in YAML_ENDINGS and against.isidentifier():
        return list_inputs(src, {**flags, "split": against})
    flags = flags if os.path.splitext(against)[1].lower() == kind else {}
    return list_inputs(against, flags if opener_for(against, flags) else {"as_pictures": True})


def surveyed(
    inputs: Inputs,
    others: Inputs | None,
    *,
    near_duplicates: bool,
    min_side: int | None,
    max_pixels: int,
    workers: int | None,
    watch: Watch = lambda _: nullcontext(lambda done: None),
) -> Survey:
    def report_on(files: Inputs) -> Report:
        with watch(files) as on_progress:
            return check_files(
                files,
                workers=workers or config.get_num_parallel_workers(),
                max_pixels=max_pixels,
                with_looks=near_duplicates or others is not None,
                min_side=min_side,
                on_progress=on_progress,
            )

    return Survey(report_on(inputs), None if others is None else report_on(others), max_pixels)
