"""What a pipeline tells about itself: its rows' specs, its plan, and where its time goes."""

import copy
import itertools
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from minddata.core import config
from minddata.core.spec import merged
from minddata.core.tensor import spec_of
from minddata.core.transform import Specs
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.passes import Pass
from minddata.datasets.iteration.position import Seed
from minddata.datasets.iteration.spans import Span
from minddata.datasets.samplers.base import UsersSampler
from minddata.datasets.steps.indexed import Sampled
from minddata.datasets.steps.order import Take
from minddata.engine.profile import Profile, recording
from minddata.engine.runtime import Runtime
from minddata.engine.workers.pool import Pool


def first_specs(epoch: Pass, count: int) -> Specs:
    """The specs that the first `count` rows have in common."""
    with closing(_on_threads(epoch, "off").rows()) as rows:
        found = [list(map(spec_of, row.arrays())) for row, _, _ in itertools.islice(rows, count)]
    if not found:
        raise ValueError("the dataset is empty, so its shapes and types are not known")
    return tuple(itertools.starmap(merged, zip(*found, strict=True)))


def explained(epoch: Pass) -> str:
    lines = []
    for node in epoch.node.walk():
        if details := node.details():  # The details list the ops, so the fingerprint is cut before its own list.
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


def rebuilt(node: Node, change: Callable[[Node], Node]) -> Node:
    """The pipeline with `change` applied to each source, and to a copy of each step."""
    return change(node.with_inputs(*(rebuilt(each, change) for each in node.inputs)) if node.inputs else node)


def detached(node: Node) -> Node:
    """The same rows, from steps that leave no trace in the dataset's loops."""
    return rebuilt(node, _detached_step)


def _detached_step(step: Node) -> Node:
    if step.keeps_rows:  # A frozen cache would keep these draws for every epoch.
        return step.input
    # A user's sampler may count its own epochs, so work on a copy.
    if isinstance(step, Sampled) and isinstance(step.sampler, UsersSampler):
        step.sampler = copy.copy(step.sampler)
        step.sampler._own = copy.copy(step.sampler._own)
    return step


@contextmanager
def spans_to_look_at(node: Node, seed: int, epoch: int) -> Iterator[Iterator[Span]]:
    """One round of the rows, to be loaded on this thread by the plain ops."""
    runtime, on_error = Runtime(optimize="off", seeded=True), config.get_error_samples_mode()
    with Pool(1) as pool:
        yield node.spans(Context(runtime, pool, Seed(seed, True), epoch, on_error, True, one_round=node.endless), None)


def _on_threads(epoch: Pass, optimize: config.Optimize) -> Pass:
    """The pass on threads. A quick look is too short to pay for processes, and a profile would miss their timings."""
    return replace(epoch, optimize=optimize, worker_kind="threads")
