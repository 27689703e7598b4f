import os
import subprocess
import sys

import numpy as np
import pytest

from minddata.kernels.calls import PROBE


def test_a_kernel_refuses_arrays_that_it_was_not_compiled_for():
    data, found = np.zeros(8, np.uint8), np.ones(4, np.int64)
    PROBE(np.frombuffer(bytes(8), np.uint8), found)
    assert not found.any()
    for wrong in (data[::2], found), (data.view(np.uint16), found), (data, np.frombuffer(bytes(32), np.int64)):
        with pytest.raises(TypeError, match="a kernel wants"):
            PROBE(*wrong)


def test_a_disabled_jit_gives_one_clear_error(tmp_path):
    command = [sys.executable, "-c", "from minddata.engine.backends.loading import kernels; kernels()"]
    result = subprocess.run(
        command,
        env=os.environ | {"NUMBA_DISABLE_JIT": "1", "NUMBA_CACHE_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert result.stderr.count("Traceback") == 1
    assert "RuntimeError: minddata's kernels cannot be compiled while NUMBA_DISABLE_JIT is set" in result.stderr
