"""Which keypoints are each other's mirror images, going by their names."""

import re
from collections.abc import Iterator, Sequence

from minddata.transforms.annotations.objects import FlipPairs

MAX_LETTERS = 100
"""Only this many letters of a name count, since the search is quadratic in its length."""
OTHER_SIDE = {"left": "right", "right": "left", "l": "r", "r": "l", "左": "右", "右": "左"}
_SIDE = re.compile("left|right|左|右")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]")
"""Splits left_eye, leftEye, LEye and "L eye 2" alike."""


def pairs_by_name(names: Sequence[str]) -> FlipPairs:
    """The (left, right) pairs of indices, or None if the names leave doubt.

    The names are clear if some have a twin, none has two, and every name with a side has a twin.

    >>> pairs_by_name(["nose", "LEye", "REye", "ear.R", "ear.L", "tl", "tr"])
    ((1, 2), (4, 3), (5, 6))
    """
    words = [[word.lower() for word in _WORD.findall(name[:MAX_LETTERS])] for name in names]
    places = {"".join(own): place for place, own in enumerate(words)}
    pairs = [(place, places[twin]) for place, own in enumerate(words) for twin in _right_twins(own) if twin in places]
    paired = {place for pair in pairs for place in pair}
    has_lone_side = any(place not in paired and OTHER_SIDE.keys() & own for place, own in enumerate(words))
    is_clear = len(paired) == 2 * len(pairs) and not has_lone_side
    return tuple(pairs) if pairs and is_clear else None


def _right_twins(words: list[str]) -> Iterator[str]:
    """What the right twin may be called, if this name is a left one. The first side in the name decides that."""
    name = "".join(words)
    if sides := [word for word in words if _SIDE.fullmatch(word)] or _SIDE.findall(name):
        if sides[0] in ("left", "左"):
            yield _SIDE.sub(lambda side: OTHER_SIDE[side[0]], name)
        return
    start = 0
    for word in words:  # A lone letter stands at either end of a word, as in lhip and tl.
        ends = dict.fromkeys([start, start + len(word) - 1])
        yield from (f"{name[:end]}r{name[end + 1 :]}" for end in ends if name[end] == "l")
        start += len(word)
