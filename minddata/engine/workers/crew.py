"""Whether a pass or a job hands its runs to processes, and the handing over.

The threads stay in charge either way: a thread that has a run to do may pass it to a process, and wait for the result.
So order, prefetching and errors are the same for both kinds of worker, and a pass can change kinds between two runs.
"""

import contextlib
import functools
import multiprocessing
import os
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

from minddata.core import config
from minddata.core.config import Optimize
from minddata.core.forks import Lock
from minddata.engine import profile
from minddata.engine.backends import loading
from minddata.engine.backends.compiled import Compiled
from minddata.engine.runtime import Runtime
from minddata.engine.workers.budget import affordable
from minddata.engine.workers.process import Worker
from minddata.engine.workers.team import Team, size_for_user_code
from minddata.engine.workers.waiting import Waiting
from minddata.engine.workers.wire import CannotSendError, Parcel
from minddata.kernels.calls import KERNELS
from minddata.kernels.seek_index import SeekIndex

Result = TypeVar("Result")

SECONDS_TO_START = 2.0
"""The loading time that is lost while processes start and first touch their memory."""
SECONDS_TO_JUDGE = 0.5
MAX_BYTES_FOR_EACH = 128 << 20
"""`auto` copies no pipeline to the processes that is larger than this."""


class History:
    """How long all passes over one source have worked, and whether they chose processes. A copy starts anew."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self.team: Team | None = None
        """Set once processes have been chosen."""

    def __reduce__(self) -> tuple[Any, ...]:
        return History, ()


class Errand:
    """The handle of a value that is sent to the processes once. They keep it for as long as this object lives."""

    def __init__(self, *, has_user_code: bool = False) -> None:
        self.has_user_code = has_user_code
        self.is_refused = False
        self._parcel: Parcel | None = None
        self._lock = Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Errand, ()

    def parcel(self, value: Callable[[], Any], max_bytes: float) -> Parcel:
        with self._lock:
            self._parcel = self._parcel or Parcel(value(), max_bytes)
            return self._parcel


class _Settings(NamedTuple):
    optimize: Optimize
    seeded: bool
    seek_index_size: int
    folder: str
    """The working directory, from which a source's paths may start."""


class Crew:
    def __init__(self, runtime: Runtime, history: History, kind: config.WorkerKind) -> None:
        self._runtime, self._history = runtime, history
        self._is_forced = self._must_warn = kind == "processes" and not profile.is_recording()
        # A DataLoader's worker is a daemon, and has a core's worth of work already.
        may_choose = kind == "auto" and not multiprocessing.current_process().daemon
        self._may_choose = may_choose and not profile.is_recording()
        if self._is_forced:
            history.team = Team.shared()
        self._waiting = Waiting()
        self._judged, self._share_lost = time.monotonic(), 0.0
        self._next_look_at_index = 0.0

    @functools.cached_property
    def _folder(self) -> str:
        return os.getcwd()

    @functools.cached_property
    def _size(self) -> int:
        return self._runtime.workers if self._is_forced else affordable(self._runtime.workers)

    def start_at_once(self) -> None:
        """Use processes now, because users' code asks for them. Sending whole runs is cheaper than each call."""
        if self._may_choose:
            self._is_forced, self._history.team = True, Team.shared()

    def note(self, seconds: float, cpu_seconds: float, rows: int) -> None:
        """Record a run that a thread has done."""
        if self._may_choose and not self._history.team:
            self._waiting.note(seconds, cpu_seconds, rows)

    def reconsider(self, rows_left: int) -> None:
        """Under `auto`, turn to processes if the interpreter lock costs more time than starting them does."""
        if not (laps := self._waiting.laps) or time.monotonic() - self._judged < SECONDS_TO_JUDGE:
            return
        before, self._share_lost, self._judged = self._share_lost, self._waiting.share_lost(), time.monotonic()
        seconds, rows = sum(lap.seconds for lap in laps), sum(lap.rows for lap in laps)
        self._history.seconds += seconds / self._runtime.workers
        # Past work counts as future work too, because epochs tend to repeat.
        work = self._history.seconds + rows_left * seconds / rows / self._runtime.workers
        lost = work * min(before, self._share_lost)  # A single high share may be noise.
        # The kernels change all of these figures, so the choice waits for them.
        if lost > SECONDS_TO_START and not self._runtime.on_plain:
            self._history.team = Team.shared()

    def is_ready_for(self, errand: Errand, value: Callable[[], Any]) -> bool:
        """Whether processes take this errand's runs.

        Under `auto` this also starts the chosen processes, and the threads go on alone until all are ready.
        """
        team = self._history.team
        if errand.is_refused or not team or not (self._is_forced or self._may_choose):
            return False
        if self._is_forced or team.is_ready(self._size):
            return True
        with self._refusing(errand):
            team.grow(self._size, functools.partial(_prepare, errand, self._given(errand, value)))
        return False

    def hand_over(
        self, errand: Errand, value: Callable[[], Any], function: Callable[..., Result], *arguments: Any
    ) -> Result | None:
        """`function(value(), runtime, *arguments)` in a process. None if the errand cannot be sent."""
        assert self._history.team
        size = size_for_user_code(self._runtime.workers) if errand.has_user_code else self._size
        with self._refusing(errand):
            given = self._given(errand, value)
            with self._history.team.worker(size, self._runtime, alone=errand.has_user_code) as worker:
                result: Result = self._called(worker, errand, *given, function, *arguments)
                return result
        return None

    @contextlib.contextmanager
    def _refusing(self, errand: Errand) -> Iterator[None]:
        """If the errand cannot be sent, leave it to the threads from now on."""
        try:
            yield
        except CannotSendError as error:
            was_refused, errand.is_refused = errand.is_refused, True
            if self._must_warn and not was_refused:
                warnings.warn(f"this pipeline cannot be sent to a process ({error}), so threads run it.", stacklevel=1)

    def _given(self, errand: Errand, value: Callable[[], Any]) -> tuple[Parcel, Parcel | None, _Settings]:
        """The first arguments of `_run`: the errand's value, the kernels and the settings."""
        runtime = self._runtime
        parcel = errand.parcel(value, float("inf") if self._is_forced else MAX_BYTES_FOR_EACH)
        if runtime.seek_index and time.monotonic() > self._next_look_at_index:
            self._next_look_at_index = time.monotonic() + SECONDS_TO_JUDGE
            runtime.seek_index.memory(config.get_seek_index_size())  # This brings its share of the limit up to date.
        has_kernels = isinstance(runtime.backend, Compiled)
        optimize: Optimize = "always" if has_kernels else "auto" if runtime.backend else "off"
        settings = _Settings(optimize, runtime.seeded, config.get_seek_index_size(), self._folder)
        return parcel, _kernel_code() if has_kernels else None, settings

    def _called(self, worker: Worker, errand: Errand, *arguments: Any) -> Any:
        # Our own runs end soon, but a user's code may be stuck for ever.
        with self._runtime.on_abort(worker.kill if errand.has_user_code else _nothing):
            result, plain_seconds = worker.call(_run, *arguments)
        if plain_seconds and (on_plain := self._runtime.on_plain):
            on_plain(plain_seconds)
        return result


def _prepare(errand: Errand, given: tuple[Any, ...], worker: Worker) -> None:
    """Send a new process its value. If that fails, as where Python is embedded in a server, threads go on."""
    try:
        worker.call(_run, *given, _nothing)
    except Exception:
        errand.is_refused = True


_kernels = Errand()


def _kernel_code() -> Parcel:
    """The kernels' machine code. It is sent along, or each process would compile it if the cache is unwritable."""
    return _kernels.parcel(lambda: [kernel.code for kernel in KERNELS], float("inf"))


class Sent:
    """The base of values that are sent to processes. There, each keeps a `Runtime` for every `_Settings`."""

    seek_index: SeekIndex | None = None

    def __init__(self) -> None:
        self.runtimes: dict[_Settings, Runtime] = {}


def _run(value: Sent, code: Any, settings: _Settings, function: Callable[..., Any], *arguments: Any) -> Any:
    """Call `function` in a worker. It also returns the plain ops' time, by which the parent decides to compile."""
    if code and not loading.are_loaded():
        for kernel, own in zip(KERNELS, code, strict=True):
            kernel.code = own
    config.set_seek_index_size(settings.seek_index_size)
    os.chdir(settings.folder)
    if settings not in value.runtimes:
        optimize, seeded = settings.optimize, settings.seeded
        value.runtimes[settings] = Runtime(optimize=optimize, seeded=seeded, seek_index=value.seek_index)
    before = Runtime.earlier_plain_seconds
    return function(value, value.runtimes[settings], *arguments), Runtime.earlier_plain_seconds - before


def _nothing(*_: object) -> None:
    pass
