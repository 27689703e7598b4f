"""How many cores a pipeline can use: python -m benchmarks.workers PHOTOS [--jobs JOB ...] [--workers N ...]

With processes, only the parent's share of the work is not spread over the cores. So the workers' CPU time over the
parent's is about the most cores that they can keep busy. The settings of a job take turns, as loaders do in
`python -m benchmarks`. All figures are of later epochs.
"""

import operator
import statistics
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.jobs import JOBS, OURS, RELEASE
from benchmarks.options import BATCH_SIZE, count, our_task, shared_parser
from benchmarks.race import race

USUAL_JOBS = ["train", "skip", "png", "timm", "dino", "mosaic", "instances", "cifar"]
KINDS = ["threads", "processes", "auto"]


def main() -> None:
    parser = shared_parser("python -m benchmarks.workers", __doc__, USUAL_JOBS)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--workers", nargs="+", type=count, default=[2])
    options = parser.parse_args()
    kinds = {RELEASE: {"checkout": options.release}} if options.release else {}
    kinds |= {kind: {"worker_kind": kind} for kind in options.kinds}
    print("| Job | Workers | Images/s | Times the first | Workers' CPU over the parent's |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for job in options.jobs:
            task = our_task(job, JOBS[job].batch_size or BATCH_SIZE, max(options.workers), options, Path(scratch))
            tasks = {
                f"{workers}, {kind}": replace(task, workers=workers, **settings)
                for workers in options.workers
                for kind, settings in kinds.items()
            }
            results = race(tasks, {OURS: sys.executable}, options.rounds, options.seconds, Path(scratch))
            first = next(iter(results.values()))
            for name, result in results.items():
                if result.error:
                    sys.exit(f"{job} failed on {name}: {result.error}")
                ratio = statistics.median(map(operator.truediv, result.rates["later"], first.rates["later"]))
                share = result.children_seconds / result.parent_seconds
                print(f"| {job} | {name} | {result.rate('later'):,.0f} | {ratio:.2f} | {share:.0f} |", flush=True)


if __name__ == "__main__":
    main()
