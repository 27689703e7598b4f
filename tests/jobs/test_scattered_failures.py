import numpy as np

import minddata as md
from tests.pipelines import encoded


def test_failures_between_good_files_never_add_up_to_a_mistake(tmp_path):
    files = [encoded(np.full((1, 1, 3), level, np.uint8), "PNG").tobytes() for level in (0, 1)]
    (tmp_path / "src").mkdir()
    for number in range(240):
        (tmp_path / "src" / f"{number:03}.png").write_bytes(files[number % 2])
    summary = md.preprocess(tmp_path / "src", tmp_path / "out", [lambda x: x.nothing if x.any() else x])
    assert (summary.count, len(summary.skipped)) == (120, 120)
