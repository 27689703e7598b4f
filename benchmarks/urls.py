"""Time a table of URLs to WebDataset shards beside img2dataset, on a mock host that answers after a delay."""

import argparse
import asyncio
import csv
import multiprocessing
import os
import resource
import shutil
import socket
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

from benchmarks import photos

SIDE, QUALITY, SHARD_SIZE = 256, 95, 500
DECODE = "Decode(draft=True, to_srgb=True)"
RESIZE = f"ResizeToFit({SIDE}, interpolation=Inter.BICUBIC, antialias=True, enlarge=False)"
"""The preset `shrink`, at img2dataset's usual size."""
QUIET = {"no_proxy": "127.0.0.1", "NO_ALBUMENTATIONS_UPDATE": "1", "WANDB_MODE": "disabled"}


def serve(listener: socket.socket, files: list[Path], latency: float) -> None:
    """It does as little as a server can, since it shares the cores with what is timed."""
    bodies = [file.read_bytes() for file in files]
    answers = [b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body) for body in bodies]

    class Connection(asyncio.Protocol):
        def connection_made(self, transport):
            self.transport, self.request = transport, b""

        def data_received(self, data):
            self.request += data
            if self.request.endswith(b"\r\n\r\n"):
                asyncio.get_running_loop().call_later(latency, self.answer, self.request)
                self.request = b""

        def answer(self, request):
            self.transport.write(answers[int(request.split()[1].partition(b"=")[2]) % len(answers)])
            if b"connection: close" in request.lower():
                self.transport.close()

    async def run() -> None:
        server = await asyncio.get_running_loop().create_server(Connection, sock=listener, backlog=1024)
        await server.serve_forever()

    asyncio.run(run())


def commands(options: argparse.Namespace, table: Path, out: Path) -> dict[str, list[object]]:
    """Each shrinks the long side to 256 with antialiasing, never enlarges, and writes a JPEG and a caption."""
    ours = [sys.executable, "-m", "minddata", "run", table, out, "--image-column", "url", "--column", "caption"]
    ours += ["--op", DECODE, "--op", RESIZE, "--format", "webdataset", "--encode", "jpg", "--quality", QUALITY]
    ours += ["--shard-size", SHARD_SIZE, "--workers", options.workers, "--allow-private"]
    found = {"minddata": ours, "minddata, 128 requests to the host": [*ours, "--requests-per-host", 128]}
    for threads in options.threads if options.img2dataset else ():
        settings = {"url_list": table, "input_format": "csv", "caption_col": "caption", "output_folder": out}
        settings |= {"output_format": "webdataset", "number_sample_per_shard": SHARD_SIZE, "encode_quality": QUALITY}
        settings |= {"image_size": SIDE, "resize_mode": "keep_ratio_largest", "resize_only_if_bigger": True}
        settings |= {"processes_count": options.workers, "thread_count": threads}
        settings |= {"extract_exif": False, "compute_hash": None}
        flags = [f"--{name}={value}" for name, value in settings.items()]
        found[f"img2dataset, {threads} threads a process"] = [options.img2dataset, *flags]
    return found


def timed(command: list[object], out: Path, count: int) -> tuple[float, float]:
    """The whole command's seconds, and its processes' CPU seconds. It must have written every image and caption."""
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(list(map(str, command)), env=os.environ | QUIET, capture_output=True, text=True)
    seconds, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    endings = []
    for path in out.glob("*.tar"):
        with tarfile.open(path) as shard:
            endings += [name.rpartition(".")[2] for name in shard.getnames()]
    if done.returncode or not endings.count("jpg") == endings.count("txt") == count:
        sys.exit(f"{command[0]} wrote {endings.count('jpg')} of {count} images:\n{done.stderr[-2000:]}")
    shutil.rmtree(out)
    return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def race(options: argparse.Namespace, port: int, scratch: Path) -> None:
    table, out = scratch / "urls.csv", scratch / "out"
    with table.open("w", newline="") as file:
        rows = ((f"http://127.0.0.1:{port}/image?id={row}", f"photo {row}") for row in range(options.images))
        csv.writer(file).writerows([("url", "caption"), *rows])
    entrants = commands(options, table, out)
    times = {name: [] for name in entrants}
    for turn in range(options.rounds):
        for name in reversed(entrants) if turn % 2 else entrants:
            times[name].append(timed(entrants[name], out, options.images))
    print("| Program | Images/s | CPU ms an image |\n|---|---|---|")
    for name, rounds in times.items():
        seconds, cpu = map(statistics.median, zip(*rounds, strict=True))
        print(f"| {name} | {options.images / seconds:,.0f} | {1000 * cpu / options.images:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="JPEGs, of which the first 500 are served")
    parser.add_argument("--img2dataset", default=shutil.which("img2dataset"), metavar="PROGRAM")
    parser.add_argument("--threads", type=int, nargs="+", default=[16, 32, 64, 128], help="img2dataset's to try")
    parser.add_argument("--images", type=int, default=10_000)
    parser.add_argument("--latency", type=float, default=0.05, help="seconds before each answer")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with socket.create_server(("127.0.0.1", 0)) as listener, tempfile.TemporaryDirectory() as scratch:
        arguments = listener, photos.find(options.folder)[:500], options.latency
        server = multiprocessing.Process(target=serve, args=arguments, daemon=True)
        server.start()
        try:
            race(options, listener.getsockname()[1], Path(scratch))
        finally:
            server.kill()


if __name__ == "__main__":
    main()
