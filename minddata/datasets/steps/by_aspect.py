"""Batches in which all images have one of several sizes: the one that is nearest to their own aspect.

The rows of one size are a bucket. Buckets never change, so the number of batches is known, and each epoch's batches
follow from its key alone.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from minddata.core.arguments import MAX_SIDE, integer, is_sequence, sequence
from minddata.core.config import ErrorSamplesMode
from minddata.core.random import derive, permutation
from minddata.core.spec import TensorSpec, is_encoded, merged
from minddata.core.stages import Size
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.datasets.iteration.bad_samples import error_mode
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.position import Cursor
from minddata.datasets.iteration.spans import Span, join, regroup
from minddata.datasets.samplers.base import checksum
from minddata.datasets.steps.batch import Batch, BatchInfo, batch_size_of, without_stand_ins
from minddata.datasets.steps.box_format import with_box_format
from minddata.datasets.steps.image_column import decoder_of
from minddata.datasets.steps.index_order import ShardChoice, check_fixed, unordered
from minddata.datasets.steps.map import Map
from minddata.datasets.steps.origins import SpansOf
from minddata.datasets.steps.sizes import image_sizes
from minddata.engine.workers.pace import Pace
from minddata.transforms import CenterCrop, Letterbox, RandomCrop, ResizeToFit
from minddata.transforms.annotations.rules import Role

STEP = "batch_by_aspect"
Fit = Literal["crop", "random_crop", "pad"]


class Fitting(NamedTuple):
    """What is done to a row for the size of its bucket."""

    fit: Fit | None
    fill_value: Any
    ops: Sequence[Transform]
    """The ops that run after the fit."""
    augment: Callable[[Node, list[Transform]], Node]
    """Adds the steps that run ops on a node's image and its annotations."""

    def steps(self, node: Node, size: Size) -> Node:
        roles = _roles(node)
        # A crop would cut objects off, so annotated images are padded.
        fit = self.fit or ("crop" if set(roles.values()) <= {"image", "target"} else "pad")
        ops: list[Transform] = [Letterbox(size, self.fill_value)]
        if fit != "pad":
            crop = CenterCrop if fit == "crop" else RandomCrop
            ops = [ResizeToFit(size, antialias=True, cover=True), crop(size)]
        if len(roles) > 1:
            return self.augment(node, [*ops, *self.ops])
        (image,) = roles
        is_file = is_encoded(node.specs[node.columns.index(image)])
        return Map(node, [*[decoder_of(node)] * is_file, *ops, *self.ops], image)


def batched_by_aspect(
    node: Node,
    size: int,
    sizes: Sequence[Size],
    drop_remainder: bool,
    fitting: Fitting,
    box_format: str | None,
    rows: SpansOf,
) -> Node:
    before = unordered(STEP, node)
    check_fixed(STEP, before.rows)
    image = next(name for name, role in _roles(node).items() if role == "image")
    spec = node.specs[node.columns.index(image)]
    if len(spec.shape or ()) > 1 and None not in (spec.height, spec.width):
        raise ValueError(f"{STEP}: the images have one size here already. Leave out the resize or crop, or use batch")
    fitted = [with_box_format(fitting.steps(before.rows, each), box_format) for each in sizes]
    found = image_sizes(STEP, before.rows, join(list(rows(before.rows))), image)
    # A bad sample counts as a square. It fails when its batch is loaded, as in any other pipeline.
    buckets = nearest(np.array([each or (1, 1) for each in found]), np.array(sizes))
    order = _InBuckets(before.rows, fitted, buckets, size, drop_remainder, before.was_shuffled, before.share)
    return ByAspect(order, size, drop_remainder, ragged=bool(order.roles))


def checked_sizes(value: Any) -> list[Size]:
    if not is_sequence(value) or not len(value) or not all(map(is_sequence, value)):
        raise TypeError("must be a list of (height, width) pairs")
    return list(map(sequence(integer(1, MAX_SIDE), 2), value))


def _roles(node: Node) -> dict[str, Role]:
    roles = node.moving_roles()
    if not roles and "image" in node.columns:
        return {"image": "image"}
    if "image" not in roles.values():
        raise ValueError(f'{STEP} needs to know which column is the image. Say so, as in with_roles(pixels="image")')
    return roles


def nearest(images: Array, sizes: Array) -> Array:
    """For each image, the size with the nearest aspect. Among sizes of one aspect, it takes the nearest area.

    >>> nearest(np.array([[30, 90], [20, 21], [90, 80]]), np.array([[16, 16], [64, 64], [16, 32]]))
    array([2, 0, 1])
    """
    distinct, places = np.unique(np.maximum(images, 1).reshape(-1, 2), axis=0, return_inverse=True)
    aspect_gaps = abs(np.log(distinct[:, :1] / distinct[:, 1:]) - np.log(sizes[:, 0] / sizes[:, 1]))
    area_gaps = abs(np.log(distinct.prod(1, keepdims=True)) - np.log(sizes.prod(1)))
    return np.asarray(np.lexsort((area_gaps, aspect_gaps.round(9)))[:, 0][places.ravel()])


class _Plan(NamedTuple):
    """One epoch's batches. Batch i has the rows `order[starts[i]:][:lengths[i]]`."""

    order: Array
    starts: Array
    lengths: Array


class _Given(NamedTuple):
    """Stands in for a node whose rows are at hand."""

    rows: Span

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        yield self.rows


class _InBuckets(Node):
    """This shard's rows, batch after batch. Each is fitted by the steps that `fitted` has for its bucket."""

    runs_ops = picks_rows = True

    def __init__(
        self,
        node: Node,
        fitted: Sequence[Node],
        buckets: Array,
        size: int,
        drop_remainder: bool,
        shuffles: bool,
        share: ShardChoice | None,
    ) -> None:
        super().__init__(node)
        self._rows, self._fitted, self._buckets, self._size, self.shuffles = node, fitted, buckets, size, shuffles
        self._least = size if drop_remainder else 1
        self.share, self.is_exact, self.has_own_shards = share or ShardChoice(), False, share is not None
        first, earlier = fitted[0], set(node.walk())
        self._fitting = [step for step in first.walk() if step not in earlier]
        self.columns, self.roles, self.streams = first.columns, first.roles, first.streams
        self.specs = tuple(map(merged, *(each.specs for each in fitted)))
        self.has_user_code = any(step.has_user_code for step in self._fitting)
        self.batch_count = int(((np.bincount(buckets) + size - self._least) // size).sum())
        """The number of batches in all shards together."""

    def plan(self, context: Context) -> _Plan:
        """This shard's batches for the epoch.

        All ranks must form the same batches. Under `to_torch` they agree on a seed. With a source's own shards their
        seeds may differ, so the epoch alone decides the batches.
        """
        shard, shards = self.share
        is_shared = self.has_own_shards and shards > 1
        key, count = derive(context.shared_key() if is_shared else context.order_key(), -1), len(self._buckets)
        order = permutation(key, count) if self.shuffles else np.arange(count)
        order = order[self._buckets[order].argsort(kind="stable")]
        counts = np.bincount(self._buckets)
        ends = counts.cumsum()[self._buckets[order]]
        starts = np.flatnonzero((np.arange(count) - ends + counts[self._buckets[order]]) % self._size == 0)
        starts = starts[ends[starts] - starts >= self._least]
        starts = starts[permutation(derive(key, 0), len(starts)) if self.shuffles else order[starts].argsort()]
        starts = starts[(np.arange(self.steps()) * shards + shard) % max(len(starts), 1)]
        if is_shared and self.shuffles:
            starts = starts[permutation(context.key_within_shard(), len(starts))]
        return _Plan(order, starts, np.minimum(ends[starts] - starts, self._size))

    def steps(self) -> int:
        """This shard's number of batches. Unless `is_exact`, the first batches are repeated to make shards equal."""
        return len(range(self.share.shard if self.is_exact else 0, self.batch_count, self.share.shards))

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        given = _Given(join(list(context.spans_of(self.input, None))))
        fitting = replace(context, exports={self._rows: given})
        fitted = functools.cache(lambda bucket: join(list(fitting.spans_of(self._fitted[bucket], None))))
        order, starts, lengths = self.plan(context)
        done, ends = cursor or 0, lengths.cumsum()
        for number in range(int(ends.searchsorted(done, "right")), len(starts)):
            members, before = order[starts[number] :][: lengths[number]], int(ends[number] - lengths[number])
            batch = fitted(self._buckets.item(members[0])).select(len(members), members.item)
            yield batch._replace(after=(before + 1).__add__).cut(max(done - before, 0))

    def can_move(self, on_error: ErrorSamplesMode) -> bool:
        return all(step.can_move(on_error) for step in self._fitting)

    def length(self) -> int | None:
        """The number of rows. It is unknown for a shard, which gets other short batches in each epoch."""
        counts = np.bincount(self._buckets)
        return int((counts - counts % self._least).sum()) if self.share.shards == 1 else None

    def fingerprint(self) -> str:
        fits = "; ".join(" ".join(each.fingerprints()[-len(self._fitting) :]) for each in self._fitted)
        share = f", num_shards={self.share.shards}, shard_id={self.share.shard}" * self.has_own_shards
        return f"by aspect (buckets {checksum(self._buckets)}, shuffle={self.shuffles}{share}): {fits}"

    def details(self) -> list[str]:
        """The plan for the first size."""
        return [line for step in self._fitting for line in step.details()]


class ByAspect(Batch):
    """The batch step of `batch_by_aspect`. Its cursor counts batches, which is the same number on every rank."""

    has_ordinary_groups = False

    @property
    def _buckets(self) -> _InBuckets:
        assert isinstance(self.input, _InBuckets)
        return self.input

    @property
    def has_own_shards(self) -> bool:
        return self._buckets.has_own_shards

    def repeats_batches(self) -> bool:
        return self._buckets.batch_count % self._buckets.share.shards > 0

    def dealt(self, rank: int, ranks: int, exact: bool) -> Self:
        """This step for one rank, which gets its share as whole batches."""
        buckets = self._buckets.with_inputs(*self._buckets.inputs)
        buckets.share, buckets.is_exact = ShardChoice(rank, ranks), exact
        return self.with_inputs(buckets)

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        """The batches from `cursor` on.

        A bad row is replaced by a row of its own batch, because other batches may have another image size. Only a batch
        in which every row is bad takes a row from elsewhere.
        """
        first, lengths, pace = cursor or 0, self._buckets.plan(context).lengths.tolist(), Pace(context.pool)
        mode = error_mode(self.input, context)
        # A batch of only bad rows can be left out only if no other rank must give as many batches.
        is_alone = (self._buckets.share.shards == 1 or self._buckets.is_exact) and not context.is_dealt
        if mode == ErrorSamplesMode.RETURN:
            spans = self._rows(context, mode, sum(lengths[:first]))
        else:  # The batch before the cursor is read again, for the stand-in that it may have to give.
            start = [sum(lengths[: first - 1]), lengths[first - 1]] if first else None
            spans = self._rows(context, ErrorSamplesMode.REPLACE, start)
        for number, (rows, _) in enumerate(regroup(spans, iter(lengths[first:])), first):
            kept = rows if mode == ErrorSamplesMode.RETURN else without_stand_ins(rows, context)
            if mode == ErrorSamplesMode.SKIP and is_alone and kept.keys([0])[0] in context.dropped:
                continue
            if mode == ErrorSamplesMode.REPLACE:
                kept = kept.select(rows.length, kept.length.__rmod__)
            batch = self._span(kept, context, BatchInfo(context.epoch, number), pace)
            yield batch._replace(after=(number + 1).__add__)

    def _batched(self, specs: Sequence[TensorSpec]) -> tuple[TensorSpec, ...]:
        return self._with_length(specs, batch_size_of(self) if self.drop_remainder else None)

    def is_even(self) -> bool:
        return self.drop_remainder

    def length(self) -> int:
        return self._buckets.steps()

    def fingerprint(self) -> str:
        return f"{super().fingerprint()} by aspect"
