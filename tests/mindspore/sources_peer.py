"""Building one pipeline under both libraries, and comparing what comes out."""

import numpy as np

import minddata


def rows_of(data):
    return list(data.create_dict_iterator(num_epochs=1, output_numpy=True))


def facts(row):
    """Text has no fixed width to compare."""
    return [(name, "text" if x.dtype.kind == "U" else x.dtype, x.shape, x.tolist()) for name, x in row.items()]


def both(build):
    import mindspore.dataset

    return build(minddata), build(mindspore.dataset)


def assert_same(build, *, any_order=False):
    ours, theirs = both(build)
    mine, expected = ([facts(row) for row in rows_of(data)] for data in (ours, theirs))
    assert expected
    assert sorted(mine, key=str) == sorted(expected, key=str) if any_order else mine == expected
    assert ours.get_col_names() == theirs.get_col_names()
    assert ours.get_dataset_size() == theirs.get_dataset_size()
    return ours, theirs


def numbered(ds, count=10, names=("a",), **options):
    """Arrays only: with NumPy 2, MindSpore fails on plain Python values."""
    rows = [tuple(np.array(10 * place + i) for place in range(len(names))) for i in range(count)]
    if "sampler" not in options and "batch_sampler" not in options:
        options.setdefault("shuffle", False)
    return ds.GeneratorDataset(rows, list(names), **options)
