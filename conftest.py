"""Set-up shared by the tests and the docstring examples."""

import gc
import os
import platform
import signal
import tempfile

# The last bits of a least-squares fit follow the routines that OpenBLAS picks, and the stored digests are of these.
if platform.machine() == "x86_64":
    os.environ["OPENBLAS_CORETYPE"] = "Haswell"
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Or each program that a test starts has threads that spin for a while.

import numpy as np
import pytest

from minddata.core import config
from minddata.engine.backends import background, loading

os.environ.update(RAY_USAGE_STATS_ENABLED="0", AWS_EC2_METADATA_DISABLED="true", NO_ALBUMENTATIONS_UPDATE="1")
os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", YOLO_OFFLINE="1", YOLO_CONFIG_DIR=tempfile.gettempdir())
# Programs that tests start run this checkout too, and so share its compiled kernels.
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.path.dirname(__file__), os.environ.get("PYTHONPATH")]))
# Containers often set this, and each of those programs would then spend a second on compiling the package.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# A shell's background job ignores Ctrl-C, and so would the programs that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# They import their framework, and hold no examples.
collect_ignore = [
    f"minddata/datasets/adapters/{name}.py"
    for name in ("devices", "mindspore", "on_demand", "pytorch", "ranks", "torch_epochs")
]

gc.set_threshold(50_000)  # Collecting the tests and compiling the kernels make millions of objects that stay.


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since tests also wait: for the disk, signals and the programs that they start."""
    return min(config.get_num_parallel_workers() + 1, 4)


@pytest.hookimpl(optionalhook=True)
def pytest_testnodeready():
    """Compile the kernels once, while the parallel workers collect the tests. They get none until this returns."""
    loading.kernels()


def pytest_collection_modifyitems(items):
    """The fuzzer compiles a decoder of its own, which must not keep one worker busy when the others are done."""
    items.sort(key=lambda item: item.path.name != "test_jpeg_fuzz.py")


def pytest_collection_finish():
    gc.freeze()


def pytest_make_parametrize_id(val, argname):
    """Bytes may hold the time, as a colour profile's do, and the parallel workers must agree on every test's name."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(autouse=True)
def default_settings(monkeypatch, doctest_namespace):
    monkeypatch.setattr(config, "_settings", config._Settings())
    monkeypatch.setattr(background, "SECONDS_TO_LOAD", float("inf"))  # No thread outlives a test.
    doctest_namespace["np"] = np
