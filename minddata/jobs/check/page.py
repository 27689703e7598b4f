"""The report as HTML, without scripts or links. It is built as a tree of elements, so names can only be text."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from importlib import resources
from typing import NamedTuple
from xml.etree.ElementTree import Element, tostring

import numpy as np

from minddata.codecs.header import FORMAT_NAMES
from minddata.core.display import counted, element, fit_to_show, notebook_html
from minddata.jobs.check.report import Report
from minddata.jobs.check.survey import Copies, Survey
from minddata.jobs.check.thumbnails import thumbnails

# These keep the page under 20 MB for any set, even one of noise with long names.
SIDE, SIDE_WITH_LABELS = 128, 280
MAX_PICTURES, MAX_WITH_LABELS, MAX_IN_GROUP, MAX_FAULTS = 72, 36, 6, 5
MAX_BARS, MAX_TEXT = 1000, 240

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_WITHOUT_PICTURES = {
    "without_objects": "Images without objects",
    "without_label_file": "Images without a label file",
    "unlisted": "Images that no row lists",
    "without_image": "Label files without an image",
}


class _Card(NamedTuple):
    report: Report
    row: int
    notes: Sequence[str] = ()


class _Gallery(NamedTuple):
    title: str
    meaning: str
    total: int
    groups: Sequence[tuple[Sequence[_Card], int]]
    """The groups that are shown, each as its cards and the number of its members that are left out."""
    with_labels: bool = False


def page_of(survey: Survey) -> str:
    """A whole document, around the same HTML that a notebook shows."""
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        _tag("meta", name="viewport", content="width=device-width"),
        Element("meta", {"http-equiv": "Content-Security-Policy", "content": _POLICY}),
        _tag("title", _title(survey)),
    )
    return "<!doctype html>\n" + tostring(_tag("html", head, _tag("body", _body(survey)), lang="en"), "unicode", "html")


def fragment_of(survey: Survey) -> str:
    return notebook_html(_body(survey))


def _tag(tag: str, /, *contents: Element | str, **attributes: str) -> Element:
    """An element whose texts are cut to `MAX_TEXT`. The keyword `css` stands for the attribute `class`."""
    shown = (fit_to_show(part, MAX_TEXT) if isinstance(part, str) else part for part in contents)
    return element(tag, *shown, **{"class" if name == "css" else name: value for name, value in attributes.items()})


def _title(survey: Survey) -> str:
    return f"Check of {survey.report.files.location or 'a dataset'}"


def _body(survey: Survey) -> Element:
    style = element("style", resources.files(__package__).joinpath("page.css").read_text())
    galleries = list(_galleries(survey))
    return _tag(
        "div",
        style,
        _tag("h1", _title(survey)),
        _tag("p", survey.verdict(), css="sound" if survey.is_sound else "unsound"),
        _tag(
            "div",
            *(_tag("div", _tag("b", f"{each.total:,}"), _tag("span", each.title)) for each in galleries),
            css="counts",
        ),
        _tag("div", *_charts(survey), css="charts"),
        *(_gallery(survey, each) for each in galleries if each.total),
        *_lists(survey),
        css="minddata-check",
    )


def _charts(survey: Survey) -> Iterator[Element]:
    report, summary = survey.report, survey.summary
    if classes := summary["classes"]:
        unit = "objects" if report.audit and report.audit.counts_objects else "images"
        counts = sorted(classes.items(), key=lambda item: -item[1])
        if unlabelled := summary["counts"]["unlabelled"]:
            counts.append(("(no class)", unlabelled))
        yield _chart(f"Classes: {len(classes):,}, in {unit}", counts)
    if sizes := summary["sizes"]:
        powers = np.log2(report.shorter_sides()).astype(int)
        counts = [
            (f"{2**n:,} to {2 ** (n + 1) - 1:,}", int((powers == n).sum()))
            for n in range(powers.min(), powers.max() + 1)
        ]
        yield _chart("Shorter side, in pixels", counts)
        common = [("{width} x {height}".format(**size), size["count"]) for size in sizes["most_common"]]
        yield _chart(f"Most common of {counted(sizes['distinct'], 'size')}", common)
        yield _chart("Formats", [(FORMAT_NAMES[name], count) for name, count in summary["formats"].items()])


def _chart(title: str, counts: list[tuple[str, int]]) -> Element:
    """A bar chart. If there are too many bars, it shows the first ones and the last ones."""
    most, hidden = max(count for _, count in counts) or 1, len(counts) - MAX_BARS
    shown = [*counts[: MAX_BARS // 2], *counts[-MAX_BARS // 2 :]] if hidden > 0 else counts
    bars = _tag("div", css="bars")
    for name, count in shown:
        bars.extend([_tag("span", name), _tag("b", f"{count:,}"), _tag("i", style=f"width:{count / most:.1%}")])
    notes = [_tag("p", f"{hidden:,} of middling size are not shown.", css="note")] if hidden > 0 else []
    return _tag("section", _tag("h2", title), bars, *notes)


def _galleries(survey: Survey) -> Iterator[_Gallery]:
    report, against = survey.report, survey.against
    if against:
        yield _of_copies(survey, "Leaks", f"These pictures are also in {against.files.location}.", survey.leaks)
    bad = [(each, row, cause) for each in filter(None, (report, against)) for row, cause in each.bad_rows()]
    cards = [_Card(each, row, [cause]) for each, row, cause in bad[:MAX_PICTURES]]
    yield _of_cards("Bad files", "These are damaged, or cannot be read.", len(bad), cards)
    if report.audit and report.audit.counts_objects:
        faults = defaultdict(list)
        for row, cause in survey.faults:
            faults[row].append(cause)
        cards = [_Card(report, row, _first(faults[row], MAX_FAULTS)) for row in list(faults)[:MAX_WITH_LABELS]]
        gallery = _of_cards("Faulty labels", "A thick red frame marks each faulty box.", len(faults), cards)
        yield gallery._replace(with_labels=True)
    by_conflict: Mapping[bool, list[Copies]] = {True: [], False: []}
    for group in survey.copies:
        if not len(group.others):
            by_conflict[report.is_across_classes(group.own)].append(group)
    same = "show one picture" if survey.compares_looks else "have the same bytes"
    if report.files.class_names and report.files.schema.has_labels:
        meaning = f"The files of each group {same}, but their classes differ."
        yield _of_copies(survey, "Duplicates across classes", meaning, by_conflict[True])
    yield _of_copies(survey, "Duplicates", f"The files of each group {same}.", by_conflict[False])
    for trait, meaning in [
        ("tiny", f"These have a side under {report.min_side:,} pixels."),
        ("blank", "These have one colour, or nearly so."),
        ("blurry", "These have no sharp edge."),
    ]:
        rows = report.having(trait).tolist()
        yield _of_cards(trait.capitalize(), meaning, len(rows), [_Card(report, row) for row in rows[:MAX_PICTURES]])


def _of_cards(title: str, meaning: str, total: int, cards: Sequence[_Card]) -> _Gallery:
    return _Gallery(title, meaning, total, [([card], 0) for card in cards])


def _of_copies(survey: Survey, title: str, meaning: str, copies: Sequence[Copies]) -> _Gallery:
    """A large group shows its first and its last members, so that a leak shows both sets."""
    groups, room = [], MAX_PICTURES
    for group in copies:
        members = survey.members(group)
        shown = members if len(members) <= MAX_IN_GROUP else members[: MAX_IN_GROUP - 2] + members[-2:]
        if (room := room - len(shown)) < 0:
            break
        groups.append(([_Card(*member) for member in shown], len(members) - len(shown)))
    return _Gallery(title, meaning, len(copies), groups)


def _gallery(survey: Survey, gallery: _Gallery) -> Element:
    side, pictures = SIDE_WITH_LABELS if gallery.with_labels else SIDE, {}
    for report in filter(None, (survey.report, survey.against)):
        rows = [card.row for cards, _ in gallery.groups for card in cards if card.report is report]
        drawn = thumbnails(report, rows, side, survey.max_pixels, with_labels=gallery.with_labels)
        pictures[report] = dict(zip(rows, drawn, strict=True))
    groups = _tag("div", css="gallery")
    for cards, hidden in gallery.groups:
        figures = [_figure(survey, card, pictures[card.report][card.row], side) for card in cards]
        more = [_tag("p", f"and {hidden:,} more", css="note")] if hidden else []
        groups.append(_tag("div", *figures, *more, css="group"))
    note = gallery.meaning
    if len(gallery.groups) < gallery.total:
        note += f" The first {len(gallery.groups):,} are shown, and the JSON report lists all."
    return _tag("section", _tag("h2", f"{gallery.title}: {gallery.total:,}"), _tag("p", note, css="note"), groups)


def _figure(survey: Survey, card: _Card, picture: str | None, side: int) -> Element:
    report, row, notes = card
    if not report.causes[row]:
        name = report.files.class_names.get(int(report.files.labels[row]))
        size = f"{report.facts['width'][row]} x {report.facts['height'][row]}"
        notes = [f"{size}, class {name}" if name else size, *notes]
    frame = _tag("div", _tag("img", src=picture, alt="") if picture else "no picture", css="frame")
    path = _tag("div", survey.path_in(report, row), css="own" if report is survey.report else "other")
    caption = _tag("figcaption", path, *(_tag("div", note, css="note") for note in notes))
    return _tag("figure", frame, caption, style=f"width:{side}px")


def _lists(survey: Survey) -> Iterator[Element]:
    for key, title in _WITHOUT_PICTURES.items():
        if paths := survey.further_lists.get(key):
            lines = (_tag("div", path) for path in _first(paths, MAX_IN_GROUP))
            yield _tag("section", _tag("h2", f"{title}: {len(paths):,}"), *lines)


def _first(texts: Sequence[str], count: int) -> Sequence[str]:
    return texts if len(texts) <= count else [*texts[:count], f"and {len(texts) - count:,} more"]
