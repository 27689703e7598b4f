"""Making the program's exit wait for daemon threads that are inside our calls.

A daemon thread that returns from OpenCV while Python shuts down would abort the process.
"""

import atexit
import functools
import threading
import time
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from minddata.core.forks import at_fork

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

SECONDS_FOR_CALLS_IN_HAND = 2.0
"""The exit waits no longer than this, because a call may be stuck for ever."""

_calls: set[object] = set()
_is_exiting = threading.Event()


def ends_before_exit(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Guard a function that users may call on a daemon thread. A call that starts during the exit ends the thread."""

    @functools.wraps(function)
    def guarded(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        if not threading.current_thread().daemon:
            return function(*arguments, **keywords)
        _calls.add(call := object())
        try:
            if _is_exiting.is_set():
                raise SystemExit
            return function(*arguments, **keywords)
        finally:
            _calls.discard(call)

    return guarded


def _wait_for_calls() -> None:
    _is_exiting.set()
    deadline = time.monotonic() + SECONDS_FOR_CALLS_IN_HAND
    while _calls and time.monotonic() < deadline:
        time.sleep(0.002)


atexit.register(_wait_for_calls)
at_fork(after_in_child=_calls.clear)
