"""Loading the saved states of a source that used to list other rows."""

from minddata.datasets.sources.source import Source
from minddata.datasets.steps.indexed import Indexed


class Relisted(Indexed):
    """`former` is the source's fingerprint and its length in states from before its `changed_in`."""

    def __init__(self, source: Source, former: tuple[str, int]) -> None:
        super().__init__(source)
        self._former = former

    def former_fingerprint(self, version: int) -> str:
        fingerprint, count = self._former
        return f"{fingerprint}, {count} rows" if version < self.changed_in else self.fingerprint()
