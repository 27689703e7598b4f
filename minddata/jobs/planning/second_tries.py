"""Retrying the URLs that a job has skipped, without downloading the rest of their shards again."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np

from minddata.core.errors import DataError
from minddata.engine.run.rows import Outcome
from minddata.engine.runtime import Runtime
from minddata.jobs.planning.comparison import Comparison
from minddata.jobs.planning.division import NO_SHARD, Backlog
from minddata.jobs.planning.plan import Plan
from minddata.jobs.rows.runs import results_of


def with_second_tries(plan: Plan, backlog: Backlog, found: Comparison, shards: Sequence[int], workers: int) -> Backlog:
    """A shard in which a skipped row now works is written again, and its other rows are copied from the old one."""

    def are_working(_: Sequence[int], rows: Iterable[Outcome], runtime: Runtime) -> list[bool]:
        return [not isinstance(result, DataError) for result in plan.work.run(rows, runtime)]

    manifest, division, pending = backlog
    skipped = np.array([index for shard in shards for index in found.intact[shard]], np.intp)
    if len(skipped):
        with closing(results_of(are_working, plan.inputs, skipped, workers=workers, optimize="off")) as results:
            pending = [*pending, *np.unique(division.shards[skipped[list(results)]]).tolist()]
    is_in_place = (found.holders == division.shards) & np.isin(division.shards, pending)
    carried_from = np.where(is_in_place, division.shards, division.carried_from)
    carried_from[skipped] = NO_SHARD
    return Backlog(manifest, replace(division, carried_from=carried_from), pending)
