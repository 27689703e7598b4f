"""The train job from a CSV, archives and Parquet, beside a plain folder: python -m benchmarks.sources PHOTOS

All hold the same photos and shuffle them. They take turns, and a share is the median of each round's. With `--opening`
it times making each source instead, for 20,000 and 200,000 rows.
"""

import argparse
import statistics
import tarfile
import tempfile
import time
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import minddata as md
from benchmarks import photos, report
from benchmarks.loaders import MEAN, SIZE, STD
from minddata import vision


def sources(root: Path) -> dict:
    """How to open each, after writing it from the files in root/images."""
    files = sorted((root / "images").iterdir())
    (root / "a.csv").write_text("image,label\n" + "".join(f"{file.stem},cat\n" for file in files))
    for name, method in ("stored", zipfile.ZIP_STORED), ("deflated", zipfile.ZIP_DEFLATED):
        with zipfile.ZipFile(root / f"{name}.zip", "w", method) as archive:
            for file in files:
                archive.write(file, file.name)
    with tarfile.open(root / "a.tar", "w") as archive:
        archive.add(root / "images", "images")
    images = [{"bytes": file.read_bytes(), "path": file.name} for file in files]
    pq.write_table(pa.table({"image": images, "label": [0] * len(files)}), root / "a.parquet", row_group_size=100)
    return {
        "folder": lambda: md.ImageFolderDataset(root / "images"),
        "CSV": lambda: md.TableDataset(root / "a.csv", root / "images"),
        "stored zip": lambda: md.ImageFolderDataset(root / "stored.zip"),
        "deflated zip": lambda: md.ImageFolderDataset(root / "deflated.zip"),
        "tar": lambda: md.ImageFolderDataset(root / "a.tar"),
        "Parquet": lambda: md.TableDataset(root / "a.parquet"),
    }


def seconds(function, *arguments) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def rates(folder: Path, root: Path, images: int, rounds: int) -> None:
    md.config.set_optimize("always")
    md.config.set_seek_index_size(0)
    photos.copy(photos.find(folder), images, root)
    ops = [vision.Decode(), vision.RandomResizedCrop(SIZE), vision.Normalize(MEAN, STD), vision.HWC2CHW()]
    openers = sources(root)
    times = {name: [] for name in openers}
    for number in range(rounds):
        for name in list(openers)[:: -1 if number % 2 else 1]:
            data = openers[name]().map(ops).batch(32)  # A new one, which holds no row group yet.
            times[name].append(seconds(sum, (1 for _ in data)))
    print("| Source | Images/s | Share of the folder's rate |\n|---|---|---|")
    for name, own in times.items():
        share = statistics.median(plain / each for plain, each in zip(times["folder"], own, strict=True))
        print(f"| {name} | {images / statistics.median(own):,.0f} | {share:.0%} |")


def opening(root: Path) -> None:
    for count in 20_000, 200_000:
        (folder := root / str(count) / "images").mkdir(parents=True)
        for number in range(count):
            (folder / f"{number}.jpg").write_bytes(number.to_bytes(4))
        times = {name: min(seconds(open_it) for _ in range(3)) for name, open_it in sources(folder.parent).items()}
        print(f"{count:,} rows:", ", ".join(f"{name} {taken:.2f} s" for name, taken in times.items()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--images", type=int, default=3000)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--opening", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.opening:
            opening(Path(scratch))
        else:
            rates(options.photos, Path(scratch), options.images, options.rounds)
    print(report.machine())
