"""`minddata.stats`."""

from typing import Any

from minddata.core import config
from minddata.core.arguments import checked, integer, optional
from minddata.core.random import MAX_SEED
from minddata.datasets.dataset import Dataset
from minddata.jobs.api import MAX_WORKERS
from minddata.jobs.inputs import list_inputs
from minddata.jobs.inputs.opening import AnySource
from minddata.jobs.stats.datasets import measure_dataset
from minddata.jobs.stats.measuring import measure
from minddata.jobs.stats.result import Stats
from minddata.recipes import as_recipe
from minddata.transforms import Decode


def stats(src: AnySource, recipe: Any = None, *, seed: int = 0, workers: int | None = None) -> Stats:
    """Each channel's mean and std over all the pixels of `src`, as `minddata stats` finds them. Bad files are skipped.

    `src` and `recipe` are as for `preprocess`. Without a recipe the images are only decoded, and `src` may be any
    dataset: that is measured after its own steps, and its loops are not affected.
    """
    seed = checked("seed", seed, integer(0, MAX_SEED))
    workers = checked("workers", workers, optional(integer(1, MAX_WORKERS)))
    if isinstance(src, Dataset) and recipe is None:
        return Stats._of(measure_dataset(src._node, seed, workers))
    ops = as_recipe([Decode()] if recipe is None else recipe).transforms
    inputs = list_inputs(src, seed=seed)
    return Stats._of(measure(inputs, ops, workers=workers or config.get_num_parallel_workers(), seed=seed))
