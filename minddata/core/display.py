"""Text and HTML for people to read. Names and captions are always text there, never markup or control codes."""

from collections.abc import Iterable, Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from minddata.core.names import without_secrets

Content = Element | str

FAINT = "opacity:0.7"
CODE = "font-family:monospace;white-space:pre-wrap;overflow-wrap:anywhere"
_CELL = "text-align:left;vertical-align:top;padding:0.25em 0.8em 0.25em 0.4em"
_NOT_FORMULAS = "tex2jax_ignore mathjax_ignore"
"""Without these classes, a notebook typesets whatever stands between two dollar signs."""


def printable(text: str) -> str:
    """The text with its control codes as escapes."""
    return text if text.isprintable() else "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def fit_to_show(text: str, most: int = 200) -> str:
    r"""One line of about `most` characters or fewer, without the passwords and queries of URLs.

    >>> fit_to_show("see\nhttps://host/a.jpg?key=1 and so on", 30)
    'see\\nhttps://host/a.jpg and ...'
    """
    text = without_secrets(text)
    return printable(text if len(text) <= most else text[: most - 3] + "...")


def element(tag: str, *contents: Content, **attributes: str) -> Element:
    made = Element(tag, attributes)
    for content in contents:
        if not isinstance(content, str):
            made.append(content)
        elif len(made):
            made[-1].tail = (made[-1].tail or "") + content
        else:
            made.text = (made.text or "") + content
    return made


def table(header: Sequence[Content], rows: Iterable[Sequence[Content]]) -> Element:
    """An HTML table. A row that has only one cell spans all columns."""

    def line(tag: str, cells: Sequence[Content]) -> Element:
        span = {"colspan": str(len(header))} if len(cells) < len(header) else {}
        return element("tr", *(element(tag, cell, style=_CELL, **span) for cell in cells))

    head, body = element("thead", line("th", header)), element("tbody", *(line("td", row) for row in rows))
    return element("table", head, body, style="margin:0.5em 0;border-collapse:collapse;table-layout:auto")


def notebook_html(*contents: Content) -> str:
    """What a `_repr_html_` returns. It takes the notebook's colours, so it suits light and dark themes."""
    whole = element("div", *contents, style="overflow-x:auto", **{"class": _NOT_FORMULAS})
    return ElementTree.tostring(whole, "unicode", method="html")
