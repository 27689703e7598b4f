"""Measuring the images that a dataset's own steps give, also those of a stream or a filter."""

import functools
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from minddata.core import config
from minddata.core.dicts import boxed
from minddata.core.errors import DataError
from minddata.core.names import without_secrets
from minddata.core.ops import apply_all
from minddata.core.transform import Transform
from minddata.datasets.inspection import detached
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.passes import Pass
from minddata.datasets.iteration.position import Cursor, Position, Seed
from minddata.datasets.iteration.spans import Indices, Span, Visits
from minddata.datasets.names import Root
from minddata.datasets.steps.batch import Batch
from minddata.datasets.steps.edited_batch import MappedBatch
from minddata.datasets.steps.image_column import decoder_of, image_column
from minddata.datasets.steps.indexed import Indexed
from minddata.datasets.steps.map import Map
from minddata.datasets.steps.order import Repeated
from minddata.engine.plan.values import is_file, to_array
from minddata.engine.run.rows import Loading, Row, finished, named
from minddata.jobs.stats.measuring import Measured, Totals, measured, totalled


def measure_dataset(node: Node, seed: int, workers: int | None) -> Totals:
    """Measure the dataset in a pass of its own. Final steps that only stack, pad or repeat the images are left out."""
    while isinstance(node, Batch | Repeated) and not isinstance(node, MappedBatch):
        node = node.input
    root = Root([leaf.source for leaf in dict.fromkeys(node.walk()) if isinstance(leaf, Indexed)])
    maps = [step for step in node.walk() if isinstance(step, Map) and image_column(step) == step.wiring.outputs[0]]
    ops: list[Transform] = [op for step in maps for op in step.chain.ops]
    start, on_error = Position(Seed(seed, True)), config.get_error_samples_mode()
    epoch = Pass(_Measuring(detached(node)), start, on_error, worker_count=workers)

    def name(origin: str) -> str:
        return root.name_for(origin) if root.location and origin else without_secrets(origin)

    with closing(epoch.rows()) as rows:
        totals = totalled(((name(row.origin), row.arrays()[0].item()) for row, _, _ in rows), ops)
    dropped = {name(error.file or ""): error.cause for error in epoch.dropped.values()}
    return replace(totals, skipped=totals.skipped | dropped)


class _Measuring(Node):
    """Gives one column, which holds the measures of each image or else its error."""

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        for span in replace(context, one_round=self.endless).spans_of(self.input, cursor):
            yield span._replace(load=functools.partial(self._load, span), load_block=None, is_loaded=False)

    def _load(self, span: Span, indices: Indices, visits: Visits) -> Iterator[Loading]:
        for row in map(finished, span.load(indices, visits)):
            result = self._measured(row) if isinstance(row, Row) else row
            if isinstance(result, DataError) and self.batches:  # Skipping the batch would lose its good rows.
                yield result
            else:
                yield Row((boxed(result),), row.origin if isinstance(row, Row) else row.file or "")

    def _measured(self, row: Row) -> Measured | DataError:
        try:
            image = to_array(row.values[self.columns.index(image_column(self))])
            if self.batches and image.ndim < 4:
                raise DataError(f"a batch of {image.shape} has no axis for channels. Measure the rows before batch")
            result = measured(apply_all([decoder_of(self)], (image,)) if is_file(image) else (image,), 0)
        except DataError as error:
            return named(error, row.origin)
        return result._replace(images=len(image)) if self.batches and isinstance(result, Measured) else result

    def can_move(self, on_error: config.ErrorSamplesMode) -> bool:
        return False
