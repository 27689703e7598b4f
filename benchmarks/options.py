"""The options that `python -m benchmarks` and `python -m benchmarks.workers` share, and our task for a job."""

import argparse
import os
from pathlib import Path

from benchmarks import photos
from benchmarks.jobs import JOBS, OURS
from benchmarks.loaders import Task
from benchmarks.race import passes_in_an_epoch

BATCH_SIZE = 32


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def photos_in(folder: str) -> list[Path]:
    if not (found := photos.find(Path(folder))):
        raise argparse.ArgumentTypeError(f"there is no .jpg or .jpeg file under {folder}")
    return found


def shared_parser(program: str, description: str, jobs: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(program, description=description)
    add = parser.add_argument
    add("photos", type=photos_in, help="a folder, which is searched for JPEGs to any depth")
    add("--jobs", nargs="+", choices=JOBS, default=jobs, metavar="JOB", help=f"of {', '.join(JOBS)}")
    add("--release", type=os.path.abspath, metavar="FOLDER", help="a checkout of another version to compare with")
    add("--rounds", type=count, default=5, help="timed passes of each loader in each epoch; default: 5")
    add("--seconds", type=float, default=0.6, help="of a pass; default: 0.6")
    add("--images", type=count, default=2000, help="the most in a first-epoch pass of `train`; default: 2000")
    return parser


def our_task(name: str, batch_size: int, workers: int, options: argparse.Namespace, scratch: Path) -> Task:
    """Also makes the job's files."""
    job = JOBS[name]
    # Some loaders give each worker whole batches, so a pass has the same number for each.
    batches = max(round(options.images / (job.cost * batch_size * workers)), 1) * workers
    images = passes_in_an_epoch(options.rounds) * batches * batch_size
    folder = photos.data_set(job.files, images, options.photos[: options.images], scratch) if job.files else ""
    return Task(OURS, job.recipe, str(folder), images, batch_size, workers, cores=workers)
