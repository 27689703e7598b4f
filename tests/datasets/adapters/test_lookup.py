import numpy as np
import pytest

import minddata as md
from minddata.datasets.adapters.lookup import without_tables
from tests.datasets.adapters.lookups import PIPELINES


@pytest.mark.parametrize("name", PIPELINES)
def test_the_table_finishes_what_was_left_out(name):
    md.config.set_seed(0)
    build, columns = PIPELINES[name]
    node, tables = without_tables(build()._node)
    assert list(tables) == columns
    for row, expected in zip(md.Dataset(node).create_dict_iterator(), build().create_dict_iterator(), strict=True):
        for column, table in tables.items():
            assert row[column].dtype == np.uint8
            planes = [levels[row[column][..., min(channel, 2)]] for channel, levels in enumerate(table.levels)]
            looked_up = np.stack(planes, -3 if table.channels_first else -1)
            np.testing.assert_array_equal(looked_up, expected[column].asnumpy(), strict=True)
