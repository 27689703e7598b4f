"""The table of `check --keep`."""

import csv
import io
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePath

import numpy as np

from minddata.core.types import Array
from minddata.datasets.listing.tables.class_numbers import CLASS_NUMBER, FORMULA_START, as_cell
from minddata.jobs.check.keeping import REASONS, reasons_to_drop
from minddata.jobs.check.report import Report
from minddata.jobs.check.saving import check_table_path, write_whole
from minddata.jobs.check.survey import Survey
from minddata.jobs.inputs import Inputs
from minddata.jobs.inputs.datasets import DatasetInputs

_LOST_IN_A_TABLE = re.compile(r"[\\\ud800-\udfff]|\s\Z")
"""What a path cannot keep in a table: the reader takes a backslash for a slash, trims spaces, and needs UTF-8."""


def check_can_keep(files: Inputs) -> None:
    """Raise unless each row is a local file with at most a class, which is all that the table can say."""
    way_out = 'The JSON report lists the others as "not_worth_keeping".'
    if files.schema.others:
        columns = ", ".join(files.schema.others)
        raise ValueError(
            f"a table of files to keep holds only paths and classes, so it would lose: {columns}. {way_out}"
        )
    if files.workers > 1 or not any(os.path.isfile(_full_path(files, index)) for index in range(len(files))):
        raise ValueError(
            f"a table of files to keep needs images that are files on this machine, and these are "
            f"not. Unpack or download them first. {way_out}"
        )


def save_keep_table(survey: Survey, path: Path, *, overwrite: bool) -> str:
    """Write the table, and return a phrase that says what it keeps and what it leaves out."""
    check_table_path(path, overwrite=overwrite)
    check_can_keep(survey.report.files)
    reasons = reasons_to_drop(survey)
    kept, *dropped = np.bincount(reasons, minlength=len(REASONS)).tolist()
    tally = ", ".join(f"{count:,} {reason}" for count, reason in zip(dropped, REASONS[1:], strict=True) if count)
    if not kept:
        raise ValueError(f"{path}: not written, as no file is worth keeping ({tally}).")
    rows = _rows(survey.report, np.flatnonzero(reasons == 0), _absolute(str(path.parent)))
    csv.writer(table := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    text = table.getvalue()
    # Excel recognises UTF-8 only by its BOM.
    write_whole(path, text.encode("ascii" if text.isascii() else "utf-8-sig"))
    return f"{kept:,} of {len(reasons):,}" + (f", and leaves out {tally}" if tally else "")


def _rows(report: Report, kept: Array, folder: str) -> Iterator[list[str | int]]:
    """The column of class numbers marks the table as ours, so a set without classes has it too."""
    files, names = report.files, report.files.class_names
    yield ["image", *(["label"] if names else []), CLASS_NUMBER, "width", "height", "blurry"]
    for index, label in zip(kept.tolist(), files.labels[kept].tolist(), strict=True):
        facts = [int(report.facts[key][index]) for key in ("width", "height", "blurry")]
        of_class: list[str | int] = [as_cell(names[label]), label] if names else [""]
        yield [_path_cell(_full_path(files, index), folder), *of_class, *facts]
    with_rows = {names.get(label) for label in np.unique(files.labels[kept]).tolist()}
    for name, label in files.classes.items():
        if names and name not in with_rows:
            yield ["", as_cell(name), label, "", "", ""]


def _path_cell(path: str, folder: str) -> str:
    """A file under the table's `folder` gets a relative path, so that both can move together. Others are absolute."""
    if not os.path.isfile(path):
        raise ValueError(f"{path}: this is no file on this machine, so a table of files to keep cannot name it.")
    cell = _absolute(path).removeprefix(f"{folder}/")
    if _LOST_IN_A_TABLE.search(cell):
        raise ValueError(
            f"{path}: a table cannot hold a name with a backslash, a last space or invalid UTF-8. Rename it."
        )
    return f"./{cell}" if FORMULA_START.match(cell) else cell


def _absolute(path: str) -> str:
    """The absolute path. Links are resolved only if it has "..", which after a link leads elsewhere than it reads."""
    return (os.path.realpath if ".." in PurePath(path).parts else os.path.abspath)(path).replace(os.sep, "/")


def _full_path(files: Inputs, index: int) -> str:
    if isinstance(files, DatasetInputs):
        return files.full_path(index)
    return os.path.join(files.location, files.path(index))
