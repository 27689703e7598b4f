"""Which part of a split each row goes to.

Rows that must stay together form a group. The groups are sorted by their `ranks` (hashes, or row numbers), and the
parts are cut from that order. So the parts have the sizes that were asked for, and adding a row moves only the rows
next to a cut.
"""

from collections.abc import Sequence

import numpy as np

from minddata.core.types import Array


def deal(step: str, counts: Sequence[int], ranks: Array, strata: Array | None, together: Sequence[Array]) -> Array:
    """Each row's part. Rows that have the same value in any of the arrays `together` get the same part."""
    groups = _connected(together)
    sizes = np.bincount(groups)
    if len(sizes) < len(counts):
        raise ValueError(f"{step}: {len(sizes)} file(s) or group(s) cannot fill {len(counts)} parts")
    group_ranks = _least(groups, ranks)
    group_strata = np.zeros_like(sizes) if strata is None else _commonest(groups, _numbered(strata))
    left = np.lexsort((group_ranks, group_strata))
    parts = np.full(len(sizes), len(counts) - 1)
    for part, count in enumerate(counts[:-1]):
        share, later_parts = count / sum(counts[part:]), len(counts) - 1 - part
        queue = np.lexsort((group_ranks[left], -_claims(sizes[left], group_strata[left], share)))
        queued = sizes[left[queue]]
        fitting = np.count_nonzero(queued.cumsum() - queued / 2 <= share * queued.sum())
        taken = queue[: min(max(fitting, 1), len(left) - later_parts)]
        parts[left[taken]] = part
        left = np.delete(left, taken)
    return np.asarray(parts[groups])


def _claims(sizes: Array, strata: Array, share: float) -> Array:
    """Each group's claim to a part: the fraction of the group that fits into what is left of its stratum's share.

    The groups must be sorted by stratum. Taking them by falling claim gives each stratum the whole groups that it is
    owed, and the rest to the strata that are owed the most.
    """
    starts = sizes.cumsum() - sizes
    before = starts - starts[np.searchsorted(strata, strata)]
    claims = (share * np.bincount(strata, sizes)[strata] - before) / sizes
    return np.asarray(claims.clip(0, 1))


def _connected(together: Sequence[Array]) -> Array:
    """A group number for each row. Rows are in one group if equal values link them, directly or through other rows."""
    groups, *others = partitions = list(map(_numbered, together))
    while others:
        before = groups
        for partition in partitions:
            groups = _least(partition, groups)[partition]
        if np.array_equal(groups, before):
            return _numbered(groups)
    return groups


def _numbered(values: Array) -> Array:
    return np.asarray(np.unique(values, return_inverse=True)[1])


def _least(groups: Array, values: Array) -> Array:
    """For each group, the least value of its rows."""
    least = np.full(groups.max() + 1, values.max())
    np.minimum.at(least, groups, values)
    return least


def _commonest(groups: Array, strata: Array) -> Array:
    """For each group, the stratum that most of its rows are in."""
    width = strata.max() + 1
    pairs, frequency = np.unique(groups * width + strata, return_counts=True)
    group, stratum = np.divmod(pairs[np.lexsort((frequency, pairs // width))], width)
    is_last_of_group = np.append(group[1:] != group[:-1], True)
    return np.asarray(stratum[is_last_of_group])
