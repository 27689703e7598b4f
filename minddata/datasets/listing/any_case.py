"""Finding paths as Windows and macOS would, since sets that were made there spell one folder in several ways."""

import os
import unicodedata


def folded(name: str) -> str:
    """The name in a form that ignores letter case and Unicode normalisation, as those systems do."""
    return unicodedata.normalize("NFC", name).casefold()


class AnyCase:
    """Finds paths whatever their letter case, and lists each folder at most once."""

    def __init__(self) -> None:
        self._spellings: dict[str, dict[str, list[str]]] = {}

    def find(self, path: str) -> str | None:
        """The path itself if it exists, or else the only one that differs from it in letter case."""
        if os.path.exists(path):
            return path
        missing = []
        while not os.path.exists(path or "."):
            path, name = os.path.split(path)
            if not name:
                return None
            missing.append(name)
        for name in reversed(missing):
            spellings = self._names_in(path).get(folded(name), [])
            if name not in spellings and len(spellings) != 1:
                return None
            path = os.path.join(path, name if name in spellings else spellings[0])
        return path

    def find_folder(self, path: str) -> str | None:
        found = self.find(path)
        return found if found and os.path.isdir(found) else None

    def _names_in(self, folder: str) -> dict[str, list[str]]:
        if folder not in self._spellings:
            spellings: dict[str, list[str]] = {}
            is_listable = os.path.isdir(folder or ".") and os.access(folder or ".", os.R_OK)
            for name in os.listdir(folder or ".") if is_listable else ():
                spellings.setdefault(folded(name), []).append(name)
            self._spellings[folder] = spellings  # Stored only when complete, since other threads read it.
        return self._spellings[folder]
