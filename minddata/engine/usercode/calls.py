"""Calling users' own code, which may not be thread-safe."""

import warnings
from collections import Counter
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from minddata.core import config
from minddata.core.forks import Lock
from minddata.core.ops import apply_all, parts
from minddata.core.transform import Transform
from minddata.core.users_ops import computed, is_guarded
from minddata.engine.runtime import Runtime
from minddata.engine.usercode.libraries import Libraries
from minddata.engine.usercode.remote import RemoteFunction, Seeded
from minddata.engine.usercode.seeding import global_generators_seeded, pickled_states
from minddata.engine.workers.team import Team
from minddata.engine.workers.wire import CannotSendError

Built = TypeVar("Built")

TRIAL_CALLS = 16


class UserCode:
    """Calls a user's function, one call at a time. With several `workers`, calls overlap in threads or `processes`."""

    def __init__(self, function: Callable[..., Any], workers: int | None = None, processes: bool = False) -> None:
        self.function = function
        self.workers = workers or 1
        self.processes = processes and self.workers > 1
        self._lock = Lock()  # The runtime's lock is for one pass, and two passes may share this code.
        self._making, self._cannot_be_sent = Lock(), False
        self._begin()

    def _begin(self) -> None:
        self._built: WeakKeyDictionary[Runtime, dict[str, Any]] = WeakKeyDictionary()
        """Objects built from the function. Each pass builds its own, since programs swap transforms between epochs."""
        self._team: Team | None = None
        """This reference keeps the worker processes alive between passes."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_built", "_team")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._begin()

    @property
    def can_move(self) -> bool:
        """Whether the function may run in every worker process, along with the steps around it."""
        return self.processes and self.workers >= config.get_num_parallel_workers()

    def is_needed(self, runtime: Runtime) -> bool:
        return True

    def call(self, runtime: Runtime, key: int, *arguments: Any) -> Any:
        """Call the function. The sample's `key` seeds the global generators, except where calls overlap in threads."""
        if self.workers > 1 and not self.processes:
            return self.function(*arguments)
        if self.processes and runtime.lender:
            return self._for_this_pass(runtime, Seeded)(key, arguments)
        if self.processes and not self._cannot_be_sent:
            try:
                return self._for_this_pass(runtime, self._remote).call(runtime, key, arguments)
            except CannotSendError as error:
                self._stay_here(runtime, error)
        with runtime.user_code_lock, self._lock:
            if runtime.stopped:  # Every worker may be queued here, and Ctrl-C should not wait for them in turn.
                raise CancelledError
            if not runtime.seeded:
                return self.function(*arguments)
            with global_generators_seeded(key, runtime, self._libraries_in(runtime)):
                return self.function(*arguments)

    def _libraries_in(self, runtime: Runtime) -> Libraries:
        return self._for_this_pass(runtime, Libraries)

    def _for_this_pass(self, runtime: Runtime, make: Callable[[Callable[..., Any]], Built]) -> Built:
        with self._making:
            built = self._built.setdefault(runtime, {})
            result: Built = built[make.__name__] if make.__name__ in built else make(self.function)
            built[make.__name__] = result
            return result

    def _remote(self, function: Callable[..., Any]) -> RemoteFunction:
        remote = RemoteFunction(function, self.workers)
        self._team = remote.team
        return remote

    def _stay_here(self, runtime: Runtime, error: CannotSendError) -> None:
        with runtime.user_code_lock:
            has_warned, self._cannot_be_sent = self._cannot_be_sent, True
        if not has_warned:
            warnings.warn(
                f"python_multiprocessing: your code cannot be sent to a worker process ({error}), so it runs here, one "
                "call at a time. Open files and connections on first use, or pass python_multiprocessing=False.",
                stacklevel=1,
            )


class OpOnTrial(UserCode):
    """An op that is or contains a user's op, which may draw from the global generators.

    With a seed, it is called like a user's function until `TRIAL_CALLS` calls have drawn nothing. An inner op in a
    branch or a random choice may run seldom, so its own calls are counted as well as the outer op's.
    """

    def __init__(self, op: Transform) -> None:
        super().__init__(self._watched)
        self._op = op
        inner = [type(part) for part in parts([op]) if is_guarded(type(part))]
        self._calls_left = Counter(dict.fromkeys([type(op), *inner], TRIAL_CALLS))
        self._has_drawn = False

    def is_needed(self, runtime: Runtime) -> bool:
        return runtime.seeded and bool(self._has_drawn or self._calls_left or self._libraries_in(runtime))

    def _watched(self, *arguments: Any) -> Any:
        if self._has_drawn:
            return apply_all([self._op], *arguments)
        before, classes = pickled_states(), [type(self._op)]
        token = computed.set(classes)
        try:
            results = apply_all([self._op], *arguments)
        finally:
            computed.reset(token)
            self._has_drawn = pickled_states() != before
        self._calls_left = self._calls_left - Counter(set(classes))
        return results
