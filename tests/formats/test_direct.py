import numpy as np
import pytest

from minddata.formats.direct import CHUNK_BYTES, DirectWriter

DATA = np.random.default_rng(0).bytes(3 * CHUNK_BYTES + 12_345)


@pytest.mark.parametrize("piece", [300_001, 2 * CHUNK_BYTES + 1])
@pytest.mark.parametrize("before", [0, 5000])
def test_the_file_holds_the_bytes(tmp_path, before, piece):
    with open(tmp_path / "file", "w+b") as file:
        file.write(DATA[:before])
        writer = DirectWriter(file)
        for start in range(before, len(DATA), piece):
            writer.write(DATA[start : start + piece])
        writer.finish()
    assert (tmp_path / "file").read_bytes() == DATA
