"""The objects in one XML file of a PASCAL VOC set."""

import re
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from minddata.core.stages import Size
from minddata.core.text import decode_text
from minddata.datasets.listing.written import shortened
from minddata.datasets.sources.base import read_required

FLAGS = {"": 0, "0": 0, "false": 0, "unspecified": 0, "1": 1, "true": 1}
DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]*\sencoding\s*=\s*["']([\w.-]+)""")
MAX_NUMBER = 2**31 - 1

VocObject = tuple[str, tuple[float, ...], int, int]
"""An object's class, its box as (x, y, width, height), and whether it is difficult and truncated."""


class Annotation(NamedTuple):
    classes: frozenset[str]
    size: Size | None = None
    objects: tuple[VocObject, ...] = ()
    fault: str | None = None
    """What is wrong with its values, which is an error only when its row is read."""


def parse(path: str, encoding: str | None) -> Annotation:
    """One file's annotation. Invalid XML raises at once, since the file's classes decide the labels of all rows."""
    root = _xml(path, encoding)
    elements = root.findall("{*}object")
    classes = frozenset(_text(element, "name") for element in elements) - {""}
    try:
        height, width = (int(_number(root, f"size/{side}", default="0")) for side in ("height", "width"))
        return Annotation(classes, (height, width) if height and width else None, tuple(map(_object, elements)))
    except ValueError as error:
        return Annotation(classes, fault=shortened(error) if elements else None)


def _xml(path: str, encoding: str | None) -> ElementTree.Element:
    data = read_required(path).tobytes()
    if not encoding and (declared := DECLARED_ENCODING.match(data)):
        encoding = declared[1].decode()  # The parser itself knows no Chinese, Japanese or Korean encoding.
    try:
        return ElementTree.fromstring((decode_text(data, encoding) if encoding else data).lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        cause = str(error).partition(". ")[0]
        raise ValueError(
            f"{path}: this is not valid XML, or not in {shortened(encoding or 'UTF-8')}: {shortened(cause)}. For files "
            'in another encoding, pass its name, such as encoding="gbk"'
        ) from None


def _text(element: ElementTree.Element, tag: str) -> str:
    """The stripped text of that tag, in any namespace, or "" if it is missing."""
    return (element.findtext("{*}" + tag.replace("/", "/{*}")) or "").strip()


def _number(element: ElementTree.Element, tag: str, default: str = "") -> float:
    if not (written := _text(element, tag) or default):
        raise ValueError(f"an object has no <{tag}>")
    try:
        if abs(number := float(written)) <= MAX_NUMBER:
            return number
    except ValueError:
        pass
    raise ValueError(f"<{tag}> must be a number of at most {MAX_NUMBER:,}, but is {written!r}")


def _object(element: ElementTree.Element) -> VocObject:
    corners = (_number(element, f"bndbox/{side}") for side in ("xmin", "ymin", "xmax", "ymax"))
    left, top, right, bottom = map(np.float32, corners)
    if not (name := _text(element, "name")):
        raise ValueError("an object has no <name>")
    if not (left <= right and top <= bottom):
        raise ValueError(f'the box of a "{name}" ends before it starts: {left}, {top} to {right}, {bottom}')
    box = tuple(map(float, (left, top, right - left, bottom - top)))
    return name, box, _flag(element, "difficult"), _flag(element, "truncated")


def _flag(element: ElementTree.Element, tag: str) -> int:
    written = _text(element, tag).lower()
    return FLAGS[written] if written in FLAGS else abs(int(_number(element, tag)))
