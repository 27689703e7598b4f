"""Time the folder job: against the same pipeline in memory, and from few files to many."""

import argparse
import itertools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image

import minddata as md
from benchmarks import photos
from minddata.formats.direct import DirectWriter
from minddata.jobs import preprocess
from minddata.jobs.inputs import list_inputs
from minddata.recipes import Recipe

BATCH_SIZE = 32
FILES_A_CLASS = 1000
PEAK_MEMORY = """
import atexit, re, minddata.cli
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
minddata.cli.main()
"""


def seconds(function, *arguments, **options) -> float:
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def in_memory(source: Path, recipe: Recipe) -> None:
    for _ in md.ImageFolderDataset(source, shuffle=False).map(recipe).batch(BATCH_SIZE):
        pass


def disk_alone(file: Path, row: bytes, rows: int) -> None:
    """Past the page cache, as the job writes, which is the faster way."""
    with file.open("w+b") as stream:
        writer = DirectWriter(stream)
        for _ in range(rows):
            writer.write(row)
        writer.finish()
        os.fsync(stream.fileno())


def rate(options: argparse.Namespace, scratch: Path) -> None:
    source, out = scratch / "source", scratch / "out"
    photos.copy(photos.find(options.folder), options.images, source)
    recipe = Recipe([*Recipe.preset(options.preset).ops, md.transforms.TypeCast("float16")])
    row = os.urandom(recipe.outputs[0].nbytes)
    md.config.set_num_parallel_workers(options.workers)
    md.config.set_optimize("always")
    in_memory(source, recipe)

    times = {"in memory": [], "float16 npy": [], "the disk alone": []}
    for _ in range(options.rounds):
        times["in memory"].append(seconds(in_memory, source, recipe))
        times["float16 npy"].append(seconds(preprocess, source, out, recipe))
        shutil.rmtree(out)
        os.sync()
        times["the disk alone"].append(seconds(disk_alone, scratch / "file", row, options.images))
        (scratch / "file").unlink()
        os.sync()
    print(f"{options.preset}, {options.images:,} images, {options.workers} workers, median of {options.rounds} rounds")
    for name, laps in times.items():
        print(f"{name:<15} {options.images / statistics.median(laps):8,.0f} images/s")
    shares = [max(memory, disk) / job for memory, job, disk in zip(*times.values(), strict=True)]
    print(f"The job reaches {statistics.median(shares):.0%} of the slower of the other two.")


def scale(options: argparse.Namespace, scratch: Path) -> None:
    """Each run is the whole command in a new process. Peak memory comes from /proc, so this needs Linux."""
    Image.effect_noise((32, 32), 50).convert("RGB").save(scratch / "small.jpg")
    content, made = (scratch / "small.jpg").read_bytes(), 0
    for count in sorted(options.files):
        for number in range(made, count):
            folder = scratch / "source" / f"class-{number // FILES_A_CLASS:04}"
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"image-{number:07}.jpg").write_bytes(content)
        made = count
        os.sync()
        command = [sys.executable, "-c", PEAK_MEMORY, "run", scratch / "source", scratch / f"out-{count}"]
        command += ["--op", "Resize([16, 16])", "--op", "ToTensor", "--dtype", "float16", "--optimize", "off"]
        command += ["--format", options.format, "--workers", str(options.workers)]
        for kind in ("first run", "run again"):
            start = time.perf_counter()
            kilobytes = int(subprocess.run(command, check=True, capture_output=True).stdout.split()[-1])
            lap = time.perf_counter() - start
            print(
                f"{count:9,} files, {kind}: {lap:6.1f} s, {lap / count * 1e6:4.0f} µs a file, {kilobytes / 1e3:.0f} MB"
            )


def update(options: argparse.Namespace, scratch: Path) -> None:
    """In this process, so that starting Python does not hide the difference."""
    source, ops = scratch / "source", [md.transforms.Resize([16, 16])]
    source.mkdir()
    Image.effect_noise((32, 32), 50).convert("RGB").save(source / "0.jpg")
    times = {"listing": [], "npy": [], "jpg": []}
    for start, stop in itertools.pairwise([1, *range(options.files, options.files + 160, 20)]):
        for number in range(start, stop):
            shutil.copyfile(source / "0.jpg", source / f"{number * 7919 % 1_000_003}.jpg")
        os.sync()
        times["listing"].append(seconds(list_inputs, source))
        for kind in "npy", "jpg":
            times[kind].append(seconds(preprocess, source, scratch / kind, ops, format=kind, update=True))
    for name, (first, *laps) in times.items():
        print(f"{name:<8} {options.files:,} files: {first:.2f} s. With 20 more: {statistics.median(laps):.2f} s")


def shrink(options: argparse.Namespace, scratch: Path) -> None:
    """CPU time from camera photos to JPEG files of quality 85, in sRGB. libvips is cheapest on one thread."""
    os.environ["VIPS_CONCURRENCY"] = "1"
    import pyvips

    pyvips.cache_set_max(0)
    source, out = scratch / "source", scratch / "out"
    photos.copy(photos.make("camera", photos.find(options.folder), scratch), options.images, source)
    md.config.set_worker_kind("threads")  # The CPU time of worker processes would not be counted.

    def ours() -> None:
        preprocess(source, out, "shrink", format="jpg", quality=85, workers=options.workers, optimize="always")

    def theirs() -> None:
        out.mkdir()
        for file in source.rglob("*.jpg"):
            small = pyvips.Image.thumbnail(str(file), 1024, size="down")
            small.jpegsave(str(out / file.name), Q=85, keep="none")

    times = {ours: [], theirs: []}
    for _ in range(1 + options.rounds):
        for run, laps in times.items():
            start = time.process_time()
            run()
            laps.append((time.process_time() - start) / options.images * 1000)
            shutil.rmtree(out)
    own, peer = (laps[1:] for laps in times.values())
    ratio = statistics.median(one / other for one, other in zip(own, peer, strict=True))
    print(f"ms of CPU a photo: {statistics.median(own):.1f}, pyvips {statistics.median(peer):.1f}; ratio {ratio:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.folder_job", description=__doc__)
    parser.add_argument("--workers", type=int, default=2, help="default: 2")
    parser.add_argument("--scratch", type=Path, help="a folder on the disk to write to")
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("rate", help="writing float16 npy, beside the rates in memory and of the disk")
    command.set_defaults(run=rate)
    command.add_argument("folder", type=Path, help="searched for JPEGs to any depth")
    command.add_argument("--preset", default="imagenet")
    command.add_argument("--images", type=int, default=5000)
    command.add_argument("--rounds", type=int, default=5)
    command = commands.add_parser("scale", help="time and peak memory for growing numbers of small files")
    command.set_defaults(run=scale)
    command.add_argument("--files", type=int, nargs="+", default=[20_000, 200_000])
    command.add_argument("--format", default="npy")
    command = commands.add_parser("update", help="adding 20 files, beside listing all with their sizes and times")
    command.set_defaults(run=update)
    command.add_argument("--files", type=int, default=20_000)
    command = commands.add_parser("shrink", help="the preset shrink, beside pyvips' thumbnail")
    command.set_defaults(run=shrink)
    command.add_argument("folder", type=Path, help="searched for JPEGs to any depth")
    command.add_argument("--images", type=int, default=48)
    command.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
        options.run(options, Path(scratch))


if __name__ == "__main__":
    main()
