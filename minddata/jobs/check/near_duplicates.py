"""Finding the copies among many images, without comparing every pair.

In each of a few rounds, a random tree sorts the images into leaves of roughly similar ones. Within its leaf, each image
picks the one whose outline is nearest to its own, apart from those already in its group. `likeness` judges that pair.
"""

from collections.abc import Iterator

import numpy as np
import xxhash

from minddata.core.types import Array
from minddata.jobs.check.likeness import are_alike, part_of, standardised, tints_agree

ROUNDS, LEAF_SIZE = 24, 256
GRID = 8
"""The side of an outline, which is a thumbnail so coarse that a slight crop changes it little."""
VIEWS = np.array(
    [
        (0, 0, 0, 0),
        (0.08, 0.08, 0.08, 0.08),
        (0.15, 0, 0.15, 0),
        (0.15, 0, 0, 0.15),
        (0, 0.15, 0.15, 0),
        (0, 0.15, 0, 0.15),
    ],
    np.float32,
)
"""The crops of an image that are compared with the whole of others, as cuts from its top, bottom, left and right."""
MIN_CORRELATION = 0.8
AT_ONCE = 256
"""How many images or pairs are handled together, so that the arrays stay in the CPU cache."""


def groups_of(looks: Array, among: Array) -> list[Array]:
    """Group the indices `among` by images that look alike. Groups have two or more, and are sorted by their first."""
    if not len(among):
        return []
    digests = np.fromiter((xxhash.xxh3_64_intdigest(looks[index].tobytes()) for index in among), np.uint64)
    _, firsts, kinds = np.unique(digests, return_index=True, return_inverse=True)
    return [among[group] for group in groups_by(_leaders(looks, among[firsts])[kinds])]


def groups_by(keys: Array) -> list[Array]:
    """Group the indices of `keys` by equal keys. Groups have two or more indices, and are sorted by their first."""
    _, kinds, counts = np.unique(keys, return_inverse=True, return_counts=True)
    shared = np.flatnonzero(counts[kinds] > 1)
    shared = shared[kinds[shared].argsort(kind="stable")]
    groups = np.split(shared, np.flatnonzero(np.diff(kinds[shared])) + 1)
    return sorted(filter(len, groups), key=lambda group: int(group[0]))


def _leaders(looks: Array, chosen: Array) -> Array:
    """For each of the chosen images, a number that all in its group share."""
    grey, tints, count = looks["grey"], looks["tints"], len(chosen)
    described = [(_outlines(grey[some]), _landmarks(grey[some])) for some in _chunks(chosen)]
    outlines, landmarks = map(np.concatenate, zip(*described, strict=True))
    del described
    leaders, tried, rng = np.arange(count), np.empty(0, np.int64), np.random.default_rng(0)
    for _ in range(ROUNDS):
        leaves = _leaves(landmarks, np.arange(count), rng)
        pairs = np.concatenate([leaf[_nearest(outlines[leaf], leaders[leaf])] for leaf in leaves])
        pairs = np.sort(pairs[tints_agree(*tints[chosen[pairs.T]])])
        fresh = np.setdiff1d(pairs @ (count, 1), tried)
        tried = np.concatenate([tried, fresh])
        for some in _chunks(np.stack(np.divmod(fresh, count), 1)):
            one, other = grey[chosen[some.T]]
            _join(leaders, some[are_alike(one, other) | are_alike(one, other[..., ::-1])])
        while not np.array_equal(leaders, above := leaders[leaders]):
            leaders = above
    return leaders


def _chunks(items: Array) -> Iterator[Array]:
    return (items[start : start + AT_ONCE] for start in range(0, len(items), AT_ONCE))


def _outlines(grey: Array) -> Array:
    """Each image's outline for each of `VIEWS`.

    Half of each row's mean is taken out so that shapes count, since many photos are bright at the top.
    """
    views = np.stack([part_of(grey.astype(np.float32), cuts[None], GRID) for cuts in VIEWS], 1).reshape(-1, GRID, GRID)
    views -= 0.5 * views.mean(2, keepdims=True)
    return standardised(views).reshape(len(grey), len(VIEWS), GRID, GRID).astype(np.float16)


def _landmarks(grey: Array) -> Array:
    """What the trees sort by: a few numbers that a mirror leaves alone, and a crop nearly so."""
    coarse = part_of(grey.astype(np.float32), np.zeros((1, 4), np.float32), 4)
    levels = np.sort(grey[:, ::2, ::2].reshape(len(grey), -1))[:, 16::32]
    return np.concatenate([(coarse + coarse[..., ::-1])[..., :2].reshape(len(grey), -1) / 2, levels], 1)


def _leaves(landmarks: Array, members: Array, rng: np.random.Generator) -> Iterator[Array]:
    """The leaves of one random tree. Each node splits its members along the line through two of them."""
    if len(members) <= LEAF_SIZE:
        yield members
        return
    one, other = landmarks[rng.choice(members, 2, replace=False)]
    cut = int(len(members) * rng.uniform(0.35, 0.65))
    for half in np.split(members[(landmarks[members] @ (one - other)).argpartition(cut)], [cut]):
        yield from _leaves(landmarks, half, rng)


def _nearest(outlines: Array, leaders: Array) -> Array:
    """Pairs of places in a leaf: each image, and the most similar one of another group."""
    count, outlines = len(outlines), outlines.astype(np.float32)
    wholes = np.concatenate([outlines[:, 0], outlines[:, 0, :, ::-1]]).reshape(2 * count, -1)
    scores = (outlines.reshape(-1, GRID * GRID) @ wholes.T).reshape(count, -1, count).max(1)
    scores = np.where(leaders[:, None] == leaders, 0, np.maximum(scores, scores.T))
    places = np.flatnonzero(scores.max(1) >= MIN_CORRELATION)
    return np.stack([places, scores[places].argmax(1)], 1)


def _join(leaders: Array, pairs: Array) -> None:
    """Merge the groups of each pair, by union-find."""

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    for one, other in pairs.tolist():
        leaders[leader(one)] = leader(other)
