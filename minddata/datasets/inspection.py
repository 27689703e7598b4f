"""What a pipeline tells about itself: its rows' specs, its plan, and where its time goes."""

import itertools
from contextlib import closing
from dataclasses import replace

from minddata.core import config
from minddata.core.spec import merged
from minddata.core.tensor import spec_of
from minddata.core.transform import Specs
from minddata.datasets.iteration.passes import Pass
from minddata.datasets.steps.order import Take
from minddata.engine.profile import Profile, recording


def first_specs(epoch: Pass, count: int) -> Specs:
    """What the first `count` rows have in common."""
    with closing(_on_threads(epoch, "off").rows()) as rows:
        found = [list(map(spec_of, row.arrays())) for row, _, _ in itertools.islice(rows, count)]
    if not found:
        raise ValueError("the dataset is empty, so its shapes and types are not known")
    return tuple(itertools.starmap(merged, zip(*found, strict=True)))


def explained(epoch: Pass) -> str:
    lines = []
    for node in epoch.node.walk():
        if details := node.details():  # They list the ops, which the fingerprint has after its colon.
            lines += [node.fingerprint().partition(": ")[0], *(f"    {line}" for line in details)]
        else:
            lines.append(node.fingerprint())
    columns = zip(epoch.node.columns, epoch.node.specs, strict=True)
    lines.append("yields " + "; ".join(f"{name}: {spec}" for name, spec in columns))
    lines.append(f"{epoch.workers()} worker(s), optimize: {config.get_optimize()}")
    return "\n".join(lines)


def profiled(epoch: Pass, samples: int) -> Profile:
    epoch = _on_threads(epoch, "off" if config.get_optimize() == "off" else "always")
    samples_per_row = next((span.samples for _, span, _ in epoch.rows()), 1)
    timed = replace(epoch, node=Take(epoch.node, -(-samples // samples_per_row)))
    with recording(timed.workers()) as profile:
        profile.samples = sum(span.samples for _, span, _ in timed.rows())
    return profile


def _on_threads(epoch: Pass, optimize: config.Optimize) -> Pass:
    """A look at a pipeline is too short for processes, and they would keep their timings to themselves."""
    return replace(epoch, optimize=optimize, worker_kind="threads")
