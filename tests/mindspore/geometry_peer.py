"""One op built twice, from minddata and from the real MindSpore, and ways to compare the two."""

import random

import numpy as np
import pytest
from PIL import Image

import minddata.transforms
from minddata.core import config

DRAWS = 1000
MAX_DISTANCE = 0.1
"""Between the two cumulative distributions. Equal ones are further apart in about 1 of 10,000 samples of this size."""


@pytest.fixture(autouse=True)
def mindspore_ops(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)  # MindSpore leaves files in the working directory.
    from mindspore import dataset

    config.set_seed(1)
    dataset.config.set_seed(1)
    random.seed(1)


def both(source):
    """Our op and MindSpore's for one expression."""
    from mindspore.dataset import transforms, vision

    theirs = {**vars(transforms), **vars(vision)}
    return [eval(source, {**names, "np": np}) for names in (vars(minddata.transforms), theirs)]


def run(op, *inputs, count=DRAWS):
    """Many results of a random op. Once seeded, MindSpore's C++ ops draw anew only inside a pipeline."""
    from mindspore import dataset

    if isinstance(op, minddata.transforms.Transform) or isinstance(inputs[0], Image.Image):
        return [op(*inputs) for _ in range(count)]
    columns = {f"column{index}": np.stack([x] * count) for index, x in enumerate(inputs)}
    rows = dataset.NumpySlicesDataset(columns, shuffle=False).map(op, list(columns), num_parallel_workers=1)
    return [row[0] if len(row) == 1 else row for row in rows.create_tuple_iterator(num_epochs=1, output_numpy=True)]


def places(height, width):
    """An image whose pixels say where they are: (row, column, 100)."""
    return np.dstack([*np.mgrid[:height, :width], np.full((height, width), 100)]).astype(np.uint8)


def assert_same(ours, theirs, message=""):
    assert isinstance(ours, tuple) == isinstance(theirs, tuple)
    for first, second in zip(ours, theirs, strict=True) if isinstance(ours, tuple) else [(ours, theirs)]:
        np.testing.assert_array_equal(np.asarray(first), np.asarray(second), message, strict=True)


def assert_alike(ours, theirs):
    """Kolmogorov and Smirnov's test, for each column of two tables of measures."""
    for column, (first, second) in enumerate(zip(np.sort(ours, 0).T, np.sort(theirs, 0).T, strict=True)):
        values = np.concatenate([first, second])
        shares = [side.searchsorted(values, "right") / len(side) for side in (first, second)]
        assert abs(shares[0] - shares[1]).max() < MAX_DISTANCE, f"measure {column}"
