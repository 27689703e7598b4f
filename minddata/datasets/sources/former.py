"""Loading old saved states, for a source whose list of rows differs between versions."""

from minddata.datasets.sources.source import Source
from minddata.datasets.steps.indexed import Indexed


class Relisted(Indexed):
    """A source's node that also knows its `former` fingerprint and length, in states older than its `changed_in`."""

    def __init__(self, source: Source, former: tuple[str, int]) -> None:
        super().__init__(source)
        self._former = former

    def former_fingerprint(self, version: int) -> str:
        fingerprint, count = self._former
        return f"{fingerprint}, {count} rows" if version < self.changed_in else self.fingerprint()
