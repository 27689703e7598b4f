"""Time minddata beside the other loaders that are installed, on the JPEGs in a folder."""

import argparse
import os
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks import report
from benchmarks.jobs import GENERAL_PEERS, JOBS, OURS, PEERS, RELEASE
from benchmarks.options import BATCH_SIZE, count, our_task, shared_parser
from benchmarks.process import is_installed
from benchmarks.race import EPOCHS, race

ALSO_IN_PROCESSES = "torchvision", "albumentations", "timm", "ultralytics"


def environment(text: str) -> dict[str, str]:
    names, _, python = text.partition("=")
    path = shutil.which(os.path.expanduser(python))
    if not path or not set(names.split(",")) <= {OURS, *PEERS}:
        raise argparse.ArgumentTypeError(f"expected one of {', '.join(PEERS)}, then =, then a Python executable")
    return dict.fromkeys(names.split(","), os.path.abspath(path))


def parse_arguments() -> argparse.Namespace:
    parser = shared_parser("python -m benchmarks", __doc__, list(JOBS))
    add = parser.add_argument
    add("--peers", nargs="*", choices=PEERS, default=PEERS, metavar="PEER", help=f"of {', '.join(PEERS)}")
    add("--python", action="append", type=environment, default=[], metavar="PEER[,PEER]=PATH", help="where a peer is")
    add("--batch-sizes", nargs="+", type=count, default=[BATCH_SIZE], metavar="N", help=f"default: {BATCH_SIZE}")
    add("--workers", type=count, default=2, help="and cores for each loader; default: 2")
    add("--json", type=Path, help="also write the results to this file")
    options = parser.parse_args()

    named = {loader: python for given in options.python for loader, python in given.items()}
    options.pythons = {}
    for loader in (OURS, *options.peers):
        python = named.get(loader, sys.executable)
        if is_installed(loader, python):
            options.pythons[loader] = python
        elif loader in named or loader == OURS:
            parser.error(f"{loader} is not installed for {python}")
        else:
            print(f"{loader} is not installed, so it is left out. See --python.", file=sys.stderr)
    return options


def run(name: str, batch_size: int, options: argparse.Namespace, scratch: Path) -> report.Race:
    job, ours = JOBS[name], our_task(name, batch_size, options.workers, options, scratch)
    peers = {peer: replace(ours, loader=peer) for peer in job.peers if peer in options.pythons}
    for peer in ALSO_IN_PROCESSES:
        if peer in peers and job.peers != GENERAL_PEERS:  # Where it is the one to beat, it runs both ways.
            peers[f"{peer} in processes"] = replace(peers[peer], in_processes=True)
    if job.recipe.views:
        on_pil = {f"{way} on PIL": replace(task, on_pil=True) for way, task in peers.items()}
        peers = on_pil if job.recipe.views == "dino" else peers | on_pil  # DINO's blur is Pillow's.
    tasks = {OURS: ours} | peers | ({RELEASE: replace(ours, checkout=options.release)} if options.release else {})
    results = race(tasks, options.pythons, options.rounds, options.seconds, scratch)
    return report.Race(name, batch_size, options.workers, ours.images, results)


def main() -> int:
    options, races = parse_arguments(), []
    with tempfile.TemporaryDirectory() as scratch:
        for name in dict.fromkeys(options.jobs):
            for batch_size in [own] if (own := JOBS[name].batch_size) else dict.fromkeys(options.batch_sizes):
                races.append(run(name, batch_size, options, Path(scratch)))
                outcomes = [
                    f"{loader} failed: {result.error}\n"
                    if result.error
                    else f"{loader} {' then '.join(f'{result.rate(epoch):.0f}/s' for epoch in EPOCHS)}"
                    for loader, result in races[-1].results.items()
                ]
                print(f"{name}, batch {batch_size}: {', '.join(outcomes)}", file=sys.stderr)
    print(report.markdown(races))
    if options.json:
        options.json.write_text(report.as_json(races))
    return any(result.error for race in races for result in race.results.values())


if __name__ == "__main__":
    sys.exit(main())
