import os
import subprocess
import sys

import numpy as np
import pytest

from minddata.kernels.jpeg import entry


def test_a_kernel_converts_arguments_to_its_one_signature_or_refuses_them():
    data = np.zeros(8, np.uint8)
    assert entry.probe(data) == entry.probe(np.frombuffer(bytes(8), np.uint8)) == (0, 0, 0, 0)
    for wrong in (data[::2], data.view(np.uint16)):
        with pytest.raises(TypeError):
            entry.probe(wrong)
    assert len(entry.probe.signatures) == 1


def test_a_disabled_jit_gives_one_clear_error():
    command = [sys.executable, "-c", "from minddata.engine.backends.loading import kernels; kernels()"]
    result = subprocess.run(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, capture_output=True, text=True)
    assert result.stderr.count("Traceback") == 1
    assert "RuntimeError: minddata's kernels cannot run while NUMBA_DISABLE_JIT is set" in result.stderr
