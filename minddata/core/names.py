"""Names of files that are fit to show and to store."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

# A user name without a password is removed only from web URLs, where it may be a token. In abfs:// it is a container.
_CREDENTIALS = re.compile(r"(https?:/+)[^\s/?]*@|(://)[^\s/?:]*:[^\s/]*@", re.IGNORECASE)
_QUERY = re.compile(r"""(https?:/[^\s?'"]*)\?[^\s'"]*?(?=[:.,)]?(?:[\s'"]|\Z))""", re.IGNORECASE)
_NUMBER = re.compile(r"#[0-9]+\Z")


def without_secrets(text: str) -> str:
    """The text without the passwords and the queries of any URLs in it.

    >>> without_secrets("https://me:word@host/a.tar?signature=1f: 403 Forbidden")
    'https://host/a.tar: 403 Forbidden'
    """
    return _QUERY.sub(r"\1", _CREDENTIALS.sub(r"\1\2", text)) if ":/" in text else text


def distinct(names: Iterable[str]) -> Iterator[str]:
    """The names, with a number added to each repeated one, as in a.jpg#2."""
    seen = Counter[int]()
    for name in names:
        while seen[key := hash(name)]:
            seen[key] += 1
            name = f"{name}#{seen[key]}"
        seen[key] = 1
        yield name


def without_number(name: str) -> str:
    """The name as it was before `distinct`."""
    return _NUMBER.sub("", name) if "#" in name else name
