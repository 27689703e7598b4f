"""`minddata check`."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

from minddata.cli.options import Given, WorkersOption
from minddata.cli.source import SourceArgument, with_flags, with_source_options
from minddata.cli.terminal import EXIT_SKIPPED, load_scan_check, progress_bar, say
from minddata.codecs import MAX_PIXELS, quiet_codecs
from minddata.codecs.header import FORMAT_NAMES
from minddata.core.display import counted
from minddata.datasets.listing.written import shortened
from minddata.jobs.check.api import lists_of, other_set, surveyed
from minddata.jobs.check.keep_table import check_can_keep, save_keep_table
from minddata.jobs.check.page import page_of
from minddata.jobs.check.report import TRAITS, Report
from minddata.jobs.check.saving import check_page_path, check_table_path, save_page
from minddata.jobs.check.survey import Survey
from minddata.jobs.inputs import Inputs, list_inputs
from minddata.jobs.rows.work import TO_KEEP_ALL

_EXAMPLES = 3
_SHOWN = 20
_AUDITED = {
    "without_objects": "No objects",
    "without_label_file": "No labels",
    "unlisted": "Not listed",
    "without_image": "No image",
}
_ADVICE = {
    "deep": f". Decode scales what is deeper than 8 bits to 8, or refuses it. To keep the depth, {TO_KEEP_ALL}.",
    "multiband": f". These have no colour image, so `run` stops at them unless you {TO_KEEP_ALL}.",
}
"""Advice for some traits. Such a trait gets a line in the report only if a file has it."""

OptionalLists = dict[str, list[Any]]
"""The parts of the report that only some sources or options have."""


@with_source_options
def check(
    src: SourceArgument,
    *,
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole report as JSON.")] = False,
    workers: WorkersOption = None,
    max_pixels: Annotated[int, typer.Option(min=1, help="An image with more pixels is bad.")] = MAX_PIXELS,
    near_duplicates: Annotated[
        bool, typer.Option("--near-duplicates", help="Find resized, mirrored, cropped and grey copies.")
    ] = False,
    against: Annotated[
        str | None, typer.Option(metavar="SRC", help="Also find such copies in this source, or split of a data.yaml.")
    ] = None,
    min_side: Annotated[
        int | None,
        typer.Option(
            min=0, help="An image with a shorter side is tiny. Default: 32, or less in a set of small images."
        ),
    ] = None,
    keep: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Write a table of the files worth keeping, for `run`.")
    ] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a page with thumbnails.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Let --keep and --html replace any file.")] = False,
    source: Given,
) -> None:
    """Read every image of SRC and report formats, sizes, classes, duplicates, bad files and faults in the labels.

    The exit status is 3 for a bad file in either set, a fault in a label, or a leak across the sets.
    """
    inputs = list_inputs(src, source)
    other_inputs = other_set(src, source, against) if against else None
    if keep:
        check_table_path(keep, overwrite=overwrite)
        check_can_keep(inputs)
    if html:
        check_page_path(html, overwrite=overwrite)
    survey = surveyed(
        inputs,
        other_inputs,
        near_duplicates=near_duplicates,
        min_side=min_side,
        max_pixels=max_pixels,
        workers=workers,
        watch=_progress_of,
    )
    if as_json:
        sys.stdout.writelines(_json_pieces(survey))
    else:
        for line in _lines(survey):
            say(line)
    notes = sys.stderr if as_json else sys.stdout
    if html:
        with quiet_codecs():
            save_page(page_of(survey), html, overwrite=overwrite)
        say(f"{html} shows the report.", notes)
    if keep:
        say(f"{keep} keeps {save_keep_table(survey, keep, overwrite=overwrite)}.", notes)
    if not survey.is_sound:
        raise typer.Exit(EXIT_SKIPPED)


@contextmanager
def _progress_of(files: Inputs) -> Iterator[Callable[[int], object]]:
    with quiet_codecs(), progress_bar() as progress:
        task = progress.add_task("Checking", total=len(files), note="")
        if any(path.lower().endswith((".jpg", ".jpeg")) for path in files.paths):
            load_scan_check()
        yield lambda done: progress.update(task, completed=done, note=f"{done:,}/{len(files):,}")


def _json_pieces(survey: Survey) -> Iterator[str]:
    """One JSON object, an entry at a time: each of its lists may name a million files."""
    yield json.dumps(survey.summary, indent=2).removesuffix("\n}")
    for key, entries in lists_of(survey).items():
        yield f',\n  "{key}": ['
        separator = ""
        for entry in entries:
            yield f"{separator}\n    {json.dumps(entry)}"
            separator = ","
        yield "\n  ]" if separator else "]"
    yield "\n}\n"


def _lines(survey: Survey) -> Iterator[str]:
    report, summary, lists = survey.report, survey.summary, survey.further_lists
    alike = lists.get("near_duplicates", [])
    yield from (f"{name:<13}{text}" for name, text in _table(report, summary, lists))
    yield from _group_lines("Duplicates across classes", report.duplicates(), "across_classes", True)
    yield from _group_lines("Other duplicates", report.duplicates(), "across_classes", False)
    yield from _group_lines("Near duplicates across the sets", alike, "across_sets", True, " ~ ")
    yield from _group_lines("Near duplicates", alike, "across_sets", False, " ~ ")
    yield from _cause_lines("Faults in labels", lists.get("label_faults", []))
    yield from _cause_lines("Bad files", list(report.bad()))
    yield from _cause_lines("Bad files in the other set", lists.get("bad_in_against", []))
    yield from ("", survey.verdict())


def _table(report: Report, summary: dict[str, Any], lists: OptionalLists) -> Iterator[tuple[str, str]]:
    counts, sizes, classes = summary["counts"], summary["sizes"], summary["classes"]
    yield "Formats", _tally({FORMAT_NAMES[name]: count for name, count in summary["formats"].items()})
    if sizes:
        for side in ("width", "height"):
            yield side.capitalize(), "{min:,} to {max:,}, median {median:,}".format(**sizes[side])
        common = ", ".join("{width} x {height} ({count:,})".format(**size) for size in sizes["most_common"])
        yield "Sizes", f"{sizes['distinct']:,} different, most often {common}"
    counts_objects = report.audit and report.audit.counts_objects
    unit = ", in objects" if counts_objects else ""
    yield "Classes", f"{len(classes):,}: {_tally(classes)}{unit}" if classes else "none"
    if not counts_objects:
        yield "No class", f"{counts['unlabelled']:,}"
    for key, name in _AUDITED.items():
        if paths := lists.get(key):
            yield name, _count_with_examples(len(paths), paths)
    for trait in TRAITS:
        count = report.count(trait)
        if count or trait not in _ADVICE:
            note = f" (a side under {report.min_side:,})" if count and trait == "tiny" else _ADVICE.get(trait, "")
            yield trait.capitalize(), _count_with_examples(count, report.paths(trait)) + note
    groups, across = counts["duplicate_groups"], counts["duplicate_groups_across_classes"]
    yield "Duplicates", f"{counts['extra_copies']:,} extra in {counted(groups, 'group')}, {across:,} across classes"
    if "near_duplicates" in lists:
        yield "Look alike", counted(len(lists["near_duplicates"]), "group")
    yield "Left out", counted(counts["left_out"], "other file")


def _cause_lines(title: str, entries: list[dict[str, str]]) -> Iterator[str]:
    if entries:
        yield from ("", title)
    yield from (f"  {entry['path']}: {with_flags(entry['cause'])}" for entry in entries)


def _group_lines(
    title: str, groups: Iterable[dict[str, Any]], key: str, value: bool, sign: str = " = "
) -> Iterator[str]:
    chosen = (group["paths"] for group in groups if group[key] == value)
    if shown := list(islice(chosen, _SHOWN)):
        yield from ("", title)
    yield from ("  " + sign.join(paths[:_SHOWN]) + _rest(len(paths)) for paths in shown)
    if more := sum(1 for _ in chosen):
        yield " " + _rest(_SHOWN + more)


def _tally(counts: dict[str, int]) -> str:
    """Names with their counts. A long list shows only the largest and the smallest, which are the ones to look at."""
    entries = [f"{shortened(name)} ({counts[name]:,})" for name in sorted(counts, key=counts.__getitem__, reverse=True)]
    if len(entries) > _SHOWN:
        entries[_SHOWN // 2 : -_SHOWN // 2] = [f"... {len(entries) - _SHOWN:,} more ..."]
    return ", ".join(entries) or "none"


def _rest(count: int) -> str:
    return f" and {count - _SHOWN:,} more (--json lists all)" if count > _SHOWN else ""


def _count_with_examples(count: int, paths: Iterable[str]) -> str:
    examples = ", ".join(islice(paths, _EXAMPLES)) + (", ..." if count > _EXAMPLES else "")
    return f"{count:,}: {examples}" if count else "0"
