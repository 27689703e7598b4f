"""Results as Markdown and as JSON."""

import itertools
import json
import operator
import os
import platform
import re
import statistics
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks.jobs import OURS, RELEASE
from benchmarks.race import EPOCHS, Result

JSON_VERSION = 3


@dataclass
class Race:
    job: str
    batch_size: int
    workers: int
    images_in_an_epoch: int
    results: dict[str, Result]

    def ratios(self, epoch: str) -> dict[str, float]:
        """How many times as fast minddata is as each other loader that finished: the median over the rounds."""
        rates = {name: result.rates[epoch] for name, result in self.results.items() if not result.error}
        ours = rates.pop(OURS, None)
        return {name: statistics.median(map(operator.truediv, ours, rates[name])) for name in rates} if ours else {}


def markdown(races: list[Race]) -> str:
    details = [["Job", "Batch", "Epoch", "Loader", "Images/s", "Range", "Our ratio", "Peak MB"]]
    summary = [["Job", "Batch", "Epoch", "Our images/s", "Our peak MB", "Fastest other", "Its images/s", "Our ratio"]]
    for race, epoch in itertools.product(races, EPOCHS):
        start, ratios = [race.job, str(race.batch_size), epoch], race.ratios(epoch)
        for name, result in race.results.items():
            if result.error:
                details.append([*start, name, "failed", "", "", ""])
                continue
            spread = f"{min(result.rates[epoch]):.0f} to {max(result.rates[epoch]):.0f}"
            ratio = f"{ratios[name]:.2f}" if name in ratios else ""
            details.append([*start, name, f"{result.rate(epoch):.0f}", spread, ratio, _megabytes(result)])
        if others := ratios.keys() - {RELEASE}:
            ours, fastest = race.results[OURS], min(others, key=ratios.__getitem__)
            theirs = [fastest, f"{race.results[fastest].rate(epoch):.0f}", f"{ratios[fastest]:.2f}"]
            summary.append([*start, f"{ours.rate(epoch):.0f}", _megabytes(ours), *theirs])
    versions = {f"{name} {r.version}": None for race in races for name, r in race.results.items() if r.version}
    return "\n\n".join([_table(details), _table(summary), ", ".join(versions), machine()])


def as_json(races: list[Race]) -> str:
    entries = [asdict(race) | {"ratios": {epoch: race.ratios(epoch) for epoch in EPOCHS}} for race in races]
    return json.dumps({"version": JSON_VERSION, "machine": machine(), "races": entries}, indent=1)


def _megabytes(result: Result) -> str:
    return f"{result.peak_bytes / 1e6:.0f}"


def _table(rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]])


def machine() -> str:
    """A virtual machine often hides the processor's full name, so its family and model come too."""
    cpu_info = Path("/proc/cpuinfo")
    facts = dict(re.findall(r"^(.*?)\s*: (.*)", cpu_info.read_text(), re.MULTILINE)) if cpu_info.exists() else {}
    processor = facts.get("model name", platform.processor())
    if "cpu family" in facts:
        processor += f" (family {facts['cpu family']}, model {facts['model']})"
    return f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, {processor}"
