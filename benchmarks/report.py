"""Results as Markdown and as JSON."""

import json
import os
import platform
import re
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks.jobs import OURS
from benchmarks.race import Result

JSON_VERSION = 1


@dataclass
class Race:
    job: str
    batch_size: int
    workers: int
    images_per_pass: int
    results: dict[str, Result]

    def ratios(self) -> dict[str, float]:
        """How many times as fast minddata is as each other loader that finished."""
        rates = {name: result.rate for name, result in self.results.items() if not result.error}
        ours = rates.pop(OURS, None)
        return {name: ours / rate for name, rate in rates.items()} if ours else {}


def markdown(races: list[Race]) -> str:
    details = [["Job", "Batch", "Loader", "Images/s", "Range", "Our ratio", "Peak MB"]]
    summary = [["Job", "Batch", "Our images/s", "Our peak MB", "Fastest other", "Its images/s", "Our ratio"]]
    for race in races:
        start, ratios = [race.job, str(race.batch_size)], race.ratios()
        for name, result in race.results.items():
            if result.error:
                details.append([*start, name, "failed", "", "", ""])
                continue
            spread = f"{min(result.rates):.0f} to {max(result.rates):.0f}"
            ratio = f"{ratios[name]:.2f}" if name in ratios else ""
            details.append([*start, name, f"{result.rate:.0f}", spread, ratio, _megabytes(result)])
        if ratios:
            ours, fastest = race.results[OURS], min(ratios, key=ratios.__getitem__)
            theirs = [fastest, f"{race.results[fastest].rate:.0f}", f"{ratios[fastest]:.2f}"]
            summary.append([*start, f"{ours.rate:.0f}", _megabytes(ours), *theirs])
    versions = {f"{name} {r.version}": None for race in races for name, r in race.results.items() if r.version}
    return "\n\n".join([_table(details), _table(summary), ", ".join(versions), _machine()])


def as_json(races: list[Race]) -> str:
    entries = [asdict(race) | {"ratios": race.ratios()} for race in races]
    return json.dumps({"version": JSON_VERSION, "machine": _machine(), "races": entries}, indent=1)


def _megabytes(result: Result) -> str:
    return f"{result.peak_bytes / 1e6:.0f}"


def _table(rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]])


def _machine() -> str:
    cpu_info = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", cpu_info.read_text()) if cpu_info.exists() else [platform.processor()]
    return f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, {''.join(names[:1])}"
