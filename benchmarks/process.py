"""A loader in a process of its own, which is frozen whenever it is not being timed."""

import contextlib
import math
import os
import pickle
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.loaders import REQUIREMENTS, Task

ROOT = Path(__file__).parent.parent
SAMPLE_SECONDS = 0.02
LEAST_BATCHES_FOR_A_WORKER = 6
"""A pass is at least three times what a DataLoader prefetches."""
OFFLINE = {"NO_ALBUMENTATIONS_UPDATE": "1", "YOLO_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}


class LoaderError(Exception):
    """A loader's process ended. The message is the end of its output."""


def is_installed(loader: str, python: str) -> bool:
    probe = "import sys, importlib.util as u; sys.exit(not all(map(u.find_spec, sys.argv[1:])))"
    return subprocess.run([python, "-c", probe, *REQUIREMENTS[loader]], capture_output=True).returncode == 0


class LoaderProcess:
    """Starts at once, and stops itself after its first batch and then after each pass.

    So every pass is in the loader's steady state, and no loader prefetches off the clock or on another's.
    """

    def __init__(self, task: Task, python: str, scratch: Path) -> None:
        self.task = task
        self.peak_bytes = 0
        self._folder = Path(tempfile.mkdtemp(dir=scratch))
        (self._folder / "task").write_bytes(pickle.dumps(task))
        if task.checkout:  # The process starts in this folder, which comes first on its path.
            (self._folder / "minddata").symlink_to(Path(task.checkout, "minddata"))
        with (self._folder / "log").open("w") as log:
            self._process = subprocess.Popen(
                [python, "-m", "benchmarks.worker", "task"],
                cwd=self._folder,
                env=os.environ | OFFLINE | {"PYTHONPATH": str(ROOT), "YOLO_CONFIG_DIR": str(self._folder)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=0,
            )

    def wait_until_ready(self) -> str:
        """Return the loader's version."""
        self._has_stopped(wait=True)
        return (self._folder / "version").read_text()

    def warm_up(self, seconds: float, least: int, most: float = math.inf) -> None:
        """Run a pass of so many batches off the clock, and watch its memory, which would slow a timed one."""
        self._start_pass(seconds, least, most)
        while not self._has_stopped(wait=False):
            self._note_memory()
            time.sleep(SAMPLE_SECONDS)

    def time_pass(self, seconds: float, most: float = math.inf) -> float:
        """Return images per second."""
        start = self._start_pass(seconds, LEAST_BATCHES_FOR_A_WORKER * self.task.workers, most)
        self._has_stopped(wait=True)
        seconds = time.perf_counter() - start
        self._note_memory()
        return self.passes()[-1] * self.task.batch_size / seconds

    def passes(self) -> list[int]:
        """The batches of each pass so far."""
        return list(map(int, (self._folder / "batches").read_text().split()))

    def cpu_seconds(self) -> tuple[float, float]:
        """Of the main process, and of its children."""
        parent = psutil.Process(self._process.pid)
        own, *children = (sum(each.cpu_times()[:2]) for each in [parent, *parent.children(recursive=True)])
        return own, sum(children)

    def close(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        shutil.rmtree(self._folder)

    def _start_pass(self, seconds: float, least: int, most: float) -> float:
        (self._folder / "pass").write_bytes(pickle.dumps((seconds, least, most)))
        start = time.perf_counter()
        os.killpg(self._process.pid, signal.SIGCONT)
        return start

    def _has_stopped(self, *, wait: bool) -> bool:
        pid, status = os.waitpid(self._process.pid, os.WUNTRACED | (0 if wait else os.WNOHANG))
        if pid and not os.WIFSTOPPED(status):
            last_lines = (self._folder / "log").read_text(errors="replace").splitlines()[-10:]
            raise LoaderError("\n".join([f"exit status {os.waitstatus_to_exitcode(status)}", *last_lines]))
        if pid:  # Its children stop last, since a process cannot stop while it waits for one of them to start.
            os.killpg(pid, signal.SIGSTOP)
        return bool(pid)

    def _note_memory(self) -> None:
        """Count the pages that child processes share with their parent once."""
        with contextlib.suppress(psutil.Error):
            parent = psutil.Process(self._process.pid)
            children = sum(child.memory_full_info().uss for child in parent.children(recursive=True))
            self.peak_bytes = max(self.peak_bytes, parent.memory_info().rss + children)
