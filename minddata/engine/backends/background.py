"""`auto`: the kernels get ready while the plain ops serve, once there is enough work to pay for that.

A thread loads them. If they are not on disk, it waits for a process that compiles them, since a compiler in this one
would hold the interpreter lock, and could not be stopped.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import Future

from minddata.core.forks import Lock, at_fork
from minddata.engine.backends import loading
from minddata.kernels.calls import KERNELS

SECONDS_TO_LOAD = 0.5
SECONDS_TO_COMPILE = 30.0
"""Loading, or compiling, pays once the plain work done and foreseen exceeds this. Both slow the workers meanwhile."""


class _Preparation:
    def __init__(self) -> None:
        self._lock = Lock()
        self._thread: threading.Thread | None = None
        self._attempt: Future[bool] | None = None
        self._compiler: subprocess.Popen[bytes] | None = None
        self._has_stopped = False

    def are_ready(self, plain_seconds: float) -> bool:
        with self._lock:
            if self._attempt is None:
                is_due = plain_seconds > SECONDS_TO_LOAD
            else:  # Try again if the kernels were not on disk. If the attempt failed, `result` raises its error.
                is_due = self._attempt.done() and not self._attempt.result() and plain_seconds > SECONDS_TO_COMPILE
            if is_due and not self._has_stopped:
                self._attempt = Future()
                arguments = self._attempt, plain_seconds > SECONDS_TO_COMPILE
                self._thread = threading.Thread(target=self._prepare, args=arguments, name="kernels", daemon=True)
                self._thread.start()
        return loading.are_loaded()

    def stop(self) -> None:
        """Kill the compiler. Wait for a load that is under way, since the process must not end inside LLVM."""
        with self._lock:
            self._has_stopped = True
            if self._compiler:
                self._compiler.kill()
        if self._thread:
            self._thread.join()

    def _prepare(self, attempt: Future[bool], may_compile: bool) -> None:
        try:
            are_compiled = all(kernel.stored() for kernel in KERNELS) or (may_compile and self._compile())
            attempt.set_result(are_compiled and not self._has_stopped and bool(loading.kernels()))
        except Exception as error:
            attempt.set_exception(error)

    def _compile(self) -> bool:
        with self._lock:
            if self._has_stopped:
                return False
            self._compiler = compiler = subprocess.Popen(
                [sys.executable, "-P", "-m", "minddata.kernels.compiler", *(kernel.name for kernel in KERNELS)],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # Shield the compiler from Ctrl-C, which the user's loop may catch.
            )
        with compiler:
            assert compiler.stdout
            answer = compiler.stdout.read()
            compiler.wait()  # Wait before `with` closes the compiler's input, which would tell it to quit.
        if compiler.returncode:
            raise RuntimeError(
                answer.decode(errors="replace") or f"the compiler ended with status {compiler.returncode}"
            )
        for kernel, code in zip(KERNELS, pickle.loads(answer), strict=True):
            kernel.keep(code)
        return True


_preparation = _Preparation()


def are_ready(plain_seconds: float) -> bool:
    """Whether the kernels are loaded. If not, start preparing them once `plain_seconds` of work justify it.

    This never waits. It raises any error that has kept the kernels from loading.
    """
    return loading.are_loaded() or _preparation.are_ready(plain_seconds)


def _begin_anew() -> None:
    global _preparation
    _preparation = _Preparation()


at_fork(after_in_child=_begin_anew)
atexit.register(lambda: _preparation.stop())
