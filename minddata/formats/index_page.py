"""The links of a web server's index page."""

import contextlib
from html.parser import HTMLParser
from urllib.parse import urljoin

MAX_PAGE_BYTES = 32 << 20
"""Room for over 100,000 files at the 250 bytes or so that a server spends on each."""
MAX_TAGS = 2_000_000
MAX_TAG_LENGTH = 2 << 20
"""The parser takes up to 200 bytes of memory for each character of a tag."""


def links_of(page: str, address: str) -> list[str]:
    """The absolute URL of each link on the page. `address` is the page's own URL."""
    if page.count("<") > MAX_TAGS:
        raise OSError(f"too large: the limit for an index page is {MAX_TAGS:,} tags.")
    parser = _Links()
    for start in range(0, len(page), MAX_TAG_LENGTH):
        parser.feed(page[start : start + MAX_TAG_LENGTH])
        if len(parser.rawdata) >= MAX_TAG_LENGTH:
            raise OSError(f"too large: the limit for a tag of an index page is {MAX_TAG_LENGTH:,} characters.")
    # Closing the parser would only scan an unfinished tag, which takes quadratic time, so it is left open.
    base = urljoin(address, parser.targets["base"][0]) if parser.targets["base"] else address
    links = []
    for target in parser.targets["a"]:
        with contextlib.suppress(ValueError):  # A link with a malformed host leads to no file of this folder.
            links.append(urljoin(base, target))
    return links


class _Links(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.targets: dict[str, list[str]] = {"a": [], "base": []}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in self.targets and (target := dict(attrs).get("href")):
            self.targets[tag].append(target.strip())
