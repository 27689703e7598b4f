"""Which part each row goes to, when a split keeps the classes' shares or keeps groups together."""

from collections.abc import Sequence

import numpy as np

from minddata.core.types import Array


def by_strata(strata: Array, order: Array, counts: Sequence[int]) -> Array:
    """Parts of exactly these sizes. Each stratum is cut in their proportions, with its rows in the given order."""
    rows = order[strata[order].argsort(kind="stable")]
    turns = np.concatenate([(np.arange(count) + 0.5) / count for count in counts])
    dealt = np.arange(len(counts)).repeat(counts)[turns.argsort(kind="stable")]
    parts = np.empty(len(rows), np.intp)
    parts[rows] = dealt[np.lexsort((dealt, strata[rows]))]
    return parts


def by_groups(groups: Array, strata: Array, order: Array, counts: Sequence[int]) -> Array:
    """Stratum by stratum, each group goes to the part that is furthest behind. `order` is one of the groups."""
    sizes, shares = np.bincount(groups).tolist(), [count / len(groups) for count in counts]
    pairs, frequency = np.unique(groups * (width := strata.max() + 1) + strata, return_counts=True)
    pairs = pairs[np.lexsort((frequency, pairs // width))]
    commonest = pairs[np.diff(pairs // width, append=len(sizes)) > 0] % width
    behind, parts = [0.0] * len(counts), np.empty(len(sizes), np.intp)
    for group in order[commonest[order].argsort(kind="stable")].tolist():
        behind = [rows + share * sizes[group] for rows, share in zip(behind, shares, strict=True)]
        parts[group] = part = behind.index(max(behind))
        behind[part] -= sizes[group]
    for part in set(range(len(counts))) - set(parts.tolist()):  # A small part may be owed less than any group.
        if len(spare := np.flatnonzero(np.bincount(parts)[parts] > 1)) == 0:
            raise ValueError(f"split: {len(sizes)} group(s) cannot fill {len(counts)} parts")
        parts[min(spare, key=sizes.__getitem__)] = part
    result: Array = parts[groups]
    return result
