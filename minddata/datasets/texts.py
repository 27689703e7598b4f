"""Millions of names without millions of Python objects."""

import os
import sys
from array import array
from collections.abc import Iterator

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

    def __iter__(self) -> Iterator[str]:
        return map(self.__getitem__, range(len(self)))
