"""Millions of names without millions of Python objects."""

import os
import sys
from array import array
from collections.abc import Iterator

import numpy as np

from minddata.core.types import Array

_ENCODING, _ENCODING_ERRORS = sys.getfilesystemencoding(), sys.getfilesystemencodeerrors()


class Texts:
    def __init__(self) -> None:
        self.data = bytearray()
        self._ends = array("q", [0])

    def append(self, text: str | bytes) -> None:
        self.data += os.fsencode(text)
        self._ends.append(len(self.data))

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, index: int) -> str:
        return self.data[self._ends[index] : self._ends[index + 1]].decode(_ENCODING, _ENCODING_ERRORS)

    def at(self, indices: Array, prefix: str) -> list[str]:
        """The paths at these indices, each with the prefix. This is faster than indexing them one by one."""
        ends, data, start = np.frombuffer(self._ends, np.int64), self.data, os.fsencode(prefix)
        paths = [start + data[a:b] for a, b in zip(ends[indices].tolist(), ends[indices + 1].tolist(), strict=True)]
        return os.fsdecode(b"\0".join(paths)).split("\0")[: len(paths)]

    def __iter__(self) -> Iterator[str]:
        return map(self.__getitem__, range(len(self)))
