"""`minddata check`."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Annotated, Any

import typer

from minddata.cli.options import Given, WorkersOption
from minddata.cli.source import SourceArgument, with_flags, with_source_options
from minddata.cli.terminal import EXIT_SKIPPED, counted, load_scan_check, progress_bar, say
from minddata.codecs import MAX_PIXELS, quiet_codecs
from minddata.codecs.header import FORMAT_NAMES
from minddata.core import config
from minddata.datasets.listing.written import shortened
from minddata.datasets.sources.openers import opener_for
from minddata.datasets.sources.yolo import YAML_ENDINGS
from minddata.jobs.check.examine import check_files
from minddata.jobs.check.report import TRAITS, Report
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
"""These traits have a line only if some file has them."""

Lists = dict[str, list[Any]]
"""The parts of the report that only some sources or options have."""


@with_source_options
def check(
    src: SourceArgument,
    *,
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole report as JSON.")] = False,
    workers: WorkersOption = None,
    max_pixels: Annotated[int, typer.Option(min=1, help="An image with more pixels is bad.")] = MAX_PIXELS,
    near_duplicates: Annotated[
        bool, typer.Option("--near-duplicates", help="Find resized and recompressed copies.")
    ] = False,
    against: Annotated[
        str | None, typer.Option(metavar="SRC", help="Also find such copies in this source, or split of a data.yaml.")
    ] = None,
    source: Given,
) -> None:
    """Read every image of SRC and report formats, sizes, classes, duplicates, bad files and faults in the labels.

    The exit status is 3 if any file is bad, or any label has a fault.
    """
    inputs = list_inputs(src, source)
    other_inputs = _other_set(src, source, against) if against else None
    with_looks, workers = near_duplicates or bool(against), workers or config.get_num_parallel_workers()
    report = _checked(inputs, workers, max_pixels, with_looks)
    other_report = None if other_inputs is None else _checked(other_inputs, workers, max_pixels, with_looks)
    summary, lists = report.summary(), report.audit.lists() if report.audit else {}
    if with_looks:
        lists["near_duplicates"] = list(report.near_duplicates(other_report))
    if as_json:
        sys.stdout.writelines(_json_pieces(report, summary, lists))
    else:
        for line in _lines(report, summary, lists):
            say(line)
    if summary["counts"]["bad"] or lists.get("label_faults"):
        raise typer.Exit(EXIT_SKIPPED)


def _other_set(src: str, source: Given, against: str) -> Inputs:
    """A file of SRC's kind is read as SRC is. Of a folder only the pictures matter."""
    kind = os.path.splitext(src)[1].lower() if os.path.isfile(src) else None
    if kind in YAML_ENDINGS and against.isidentifier():
        return list_inputs(src, {**source, "split": against})
    if not opener_for(against, flags := source if os.path.splitext(against)[1].lower() == kind else {}):
        flags = {"as_pictures": True}
    return list_inputs(against, flags)


def _checked(files: Inputs, workers: int, max_pixels: int, with_looks: bool) -> Report:
    with quiet_codecs(), progress_bar() as progress:
        task = progress.add_task("Checking", total=len(files), note="")
        if any(path.lower().endswith((".jpg", ".jpeg")) for path in files.paths):
            load_scan_check()
        return check_files(
            files,
            workers=workers,
            max_pixels=max_pixels,
            with_looks=with_looks,
            on_progress=lambda done: progress.update(task, completed=done, note=f"{done:,}/{len(files):,}"),
        )


def _json_pieces(report: Report, summary: dict[str, Any], more: Lists) -> Iterator[str]:
    """One JSON object, an entry at a time: each of its lists may name a million files."""
    lists: dict[str, Iterable[object]] = {trait: report.paths(trait) for trait in TRAITS}
    lists |= {"duplicates": report.duplicates(), "bad": report.bad(), **more}
    yield json.dumps(summary, indent=2).removesuffix("\n}")
    for key, entries in lists.items():
        yield f',\n  "{key}": ['
        separator = ""
        for entry in entries:
            yield f"{separator}\n    {json.dumps(entry)}"
            separator = ","
        yield "\n  ]" if separator else "]"
    yield "\n}\n"


def _lines(report: Report, summary: dict[str, Any], more: Lists) -> Iterator[str]:
    counts, alike, faults = summary["counts"], more.get("near_duplicates", []), more.get("label_faults", [])
    yield from (f"{name:<13}{text}" for name, text in _table(report, summary, more))
    yield from _group_lines("Duplicates across classes", report.duplicates(), "across_classes", True)
    yield from _group_lines("Other duplicates", report.duplicates(), "across_classes", False)
    yield from _group_lines("Near duplicates across the sets", alike, "across_sets", True, " ~ ")
    yield from _group_lines("Near duplicates", alike, "across_sets", False, " ~ ")
    verdict = "{good:,} good, {bad:,} bad".format(**counts)
    if faults:
        yield from _cause_lines("Faults in labels", faults)
        verdict += f", {counted(len(faults), 'fault')} in labels"
    if counts["bad"]:
        yield from _cause_lines("Bad files", report.bad())
    yield from ("", f"{counted(counts['files'], 'image')} checked: {verdict}.")


def _table(report: Report, summary: dict[str, Any], more: Lists) -> Iterator[tuple[str, str]]:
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
        if paths := more.get(key):
            yield name, _count_with_examples(len(paths), paths)
    for trait in TRAITS:
        count = report.count(trait)
        if count or trait not in _ADVICE:
            yield trait.capitalize(), _count_with_examples(count, report.paths(trait)) + _ADVICE.get(trait, "")
    groups, across = counts["duplicate_groups"], counts["duplicate_groups_across_classes"]
    yield "Duplicates", f"{counts['extra_copies']:,} extra in {counted(groups, 'group')}, {across:,} across classes"
    if "near_duplicates" in more:
        yield "Look alike", counted(len(more["near_duplicates"]), "group")
    yield "Left out", counted(counts["left_out"], "other file")


def _cause_lines(title: str, entries: Iterable[dict[str, str]]) -> Iterator[str]:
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
    """Names with counts. Of many, the largest and the smallest: those are the ones to look at."""
    entries = [f"{shortened(name)} ({counts[name]:,})" for name in sorted(counts, key=counts.__getitem__, reverse=True)]
    if len(entries) > _SHOWN:
        entries[_SHOWN // 2 : -_SHOWN // 2] = [f"... {len(entries) - _SHOWN:,} more ..."]
    return ", ".join(entries) or "none"


def _rest(count: int) -> str:
    return f" and {count - _SHOWN:,} more (--json lists all)" if count > _SHOWN else ""


def _count_with_examples(count: int, paths: Iterable[str]) -> str:
    examples = ", ".join(islice(paths, _EXAMPLES)) + (", ..." if count > _EXAMPLES else "")
    return f"{count:,}: {examples}" if count else "0"
