"""The train job through `to_torch`, beside the plain iterator: python -m benchmarks.to_torch PHOTOS

They take turns on one dataset, in later epochs, where the hand-over weighs most. A share is the median of each round's.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

import minddata as md
from benchmarks import photos, report
from benchmarks.jobs import TRAIN
from benchmarks.loaders.minddata import ops_of
from benchmarks.sources import seconds


def rates(folder: Path, images: int, rounds: int) -> None:
    md.config.set_optimize("always")
    data = md.ImageFolderDataset(folder).map(ops_of(TRAIN)).batch(32)
    loaders = {"plain iterator": data, "to_torch()": data.to_torch()}
    times = {name: [] for name in loaders}
    sum(1 for _ in data)
    for number in range(rounds):
        for name in list(loaders)[:: -1 if number % 2 else 1]:
            times[name].append(seconds(sum, (1 for _ in loaders[name])))
    for name, own in times.items():
        shares = [plain / each for plain, each in zip(times["plain iterator"], own, strict=True)]
        low, middle, high = statistics.quantiles(shares)
        rate = images / statistics.median(own)
        print(f"{name}: {rate:,.0f} images/s, {middle:.1%} (the middle half: {low:.1%} to {high:.1%})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--images", type=int, default=1024)
    parser.add_argument("--rounds", type=int, default=201)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        photos.copy(photos.find(options.photos), options.images, Path(scratch))
        rates(Path(scratch), options.images, options.rounds)
    print(report.machine())
