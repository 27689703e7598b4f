"""Kernels on disk, tried with one that compiles in a moment."""

import errno
import io
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from minddata.kernels.compiler import cache, jit
from minddata.kernels.compiler.native import Kernel, cache_folder


@jit.kernel()
def successor(x: int) -> int:
    if x < 0:
        raise ValueError("too small")
    return x + 1


def compiles():
    """Use the kernel as a new process would, and tell whether it had to be compiled."""
    kernel = Kernel(f"{__name__}.successor")
    was_stored = kernel.stored()
    assert kernel(41) == 42
    with pytest.raises(ValueError, match="too small"):
        kernel(-1)
    return not was_stored


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


@pytest.fixture
def folder(monkeypatch, tmp_path):
    monkeypatch.setattr(cache, "directory", lambda: tmp_path / "kernels")
    return tmp_path / "kernels"


@pytest.fixture
def forbid_writing(monkeypatch):
    """Permissions would not stop a test that runs as root."""

    def refuse(*_, **__):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    def forbid():
        opened = io.open
        monkeypatch.setattr(
            io, "open", lambda p, mode="r", *a, **k: (refuse if "w" in mode else opened)(p, mode, *a, **k)
        )
        monkeypatch.setattr(tempfile, "TemporaryFile", refuse)
        monkeypatch.setattr(Path, "touch", refuse)

    return forbid


DAMAGES = {
    "empty": lambda data: b"",
    "cut": lambda data: data[: len(data) // 2],
    "code that LLVM aborts on": lambda data: data.replace(b"\x7fELF", bytes(4)),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_file_heals(folder, damage):
    assert compiles()
    for path in files_in(folder):
        path.write_bytes(DAMAGES[damage](path.read_bytes()))
    assert [compiles(), compiles()] == [True, False]


def test_a_file_in_anothers_place_is_not_used(tmp_path):
    cache.write(tmp_path / "decode", b"code")
    shutil.copy(tmp_path / "decode", tmp_path / "paint")
    assert [cache.read(tmp_path / name) for name in ("decode", "paint")] == [b"code", None]


def test_without_a_writable_cache_kernels_run_and_one_warning_says_why(folder, forbid_writing):
    forbid_writing()
    with pytest.warns(UserWarning, match="Read-only file system.*Set NUMBA_CACHE_DIR") as warned:
        assert [compiles(), compiles()] == [True, True]
    assert len(warned) == 1


@pytest.mark.filterwarnings("error")
def test_a_read_only_cache_serves_any_user(folder, forbid_writing, request):
    request.addfinalizer(lambda before=os.umask(0o022): os.umask(before))  # noqa: B008
    assert compiles()
    assert {path.stat().st_mode & 0o044 for path in folder.rglob("*")} == {0o044}
    forbid_writing()
    assert not compiles()


@pytest.mark.filterwarnings("ignore:.*cannot keep")
def test_a_lost_write_leaves_nothing(tmp_path):
    (tmp_path / "paint").mkdir()
    cache.write(tmp_path / "paint", b"code")
    assert not files_in(tmp_path)


def test_kernels_for_another_processor_lie_apart():
    command = [sys.executable, "-c", "from minddata.kernels.compiler import native; print(native.cache_folder())"]
    here, there = (
        subprocess.check_output(command, env=os.environ | more, text=True)
        for more in ({}, {"NUMBA_CPU_FEATURES": "-aes"})
    )
    assert here == f"{cache_folder()}\n" != there


def test_numba_is_capped_and_cloudpickle_declared():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    allowed = {needed.name: needed.specifier for needed in map(Requirement, project["dependencies"])}
    assert version("cloudpickle") in allowed["cloudpickle"]
    assert version("numba") in allowed["numba"]
    assert version("llvmlite") in allowed["llvmlite"]
    assert "0.99" not in allowed["numba"]
