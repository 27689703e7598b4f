import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.exhaustive
def test_altered_files_under_bounds_checking():
    command = [sys.executable, "-m", "tests.fuzz_jpeg", "14000", "--progressive", "0.3"]
    environment = os.environ | {"NUMBA_OPT": "1"}  # At this level, compiling and running together take the least time.
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    outcomes = json.loads(result.stdout)
    assert sorted(outcomes) == ["equal", "handed over", "not opened"]
    assert min(outcomes.values()) > 1000
