"""Kernels: the compiled functions that Python calls. Numba is imported only to compile one that is not on disk."""

import ctypes
import functools
import hashlib
import importlib
import os
import pickle
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any

from minddata.core.forks import Lock, hold_during_forks
from minddata.core.types import Array
from minddata.kernels.compiler import cache
from minddata.kernels.compiler.code import Code, Parameter

NUMBA_SETTINGS = "CPU_NAME", "CPU_FEATURES", "ENABLE_AVX", "BOUNDSCHECK", "OPT"
"""The NUMBA_* environment variables that change the compiled code."""

_linking = Lock()
hold_during_forks(lambda: _linking)  # A fork in the middle of linking would leave LLVM's own locks held in the child.


class Kernel:
    """Names a `jit.kernel` by its module and function. It is compiled on first use, and kept on disk.

    With `keeps_lock`, a call holds on to the interpreter lock. That suits calls shorter than the wait to regain it.
    """

    def __init__(self, name: str, *, keeps_lock: bool = False) -> None:
        self.name = name
        self.keeps_lock = keeps_lock
        self.code: Code | None = None
        self._call: Callable[[bytes], int] | None = None
        self._finding = Lock()

    def __call__(self, *arguments: Any) -> int:
        words: list[int] = []
        for argument, parameter in zip(arguments, self.load().parameters, strict=True):
            if parameter:
                words += _checked_address(argument, parameter), *argument.shape
            else:
                words.append(argument)
        assert self._call
        if (result := self._call(struct.pack(f"{len(words)}q", *words))) < 0:
            raise _error_at(-result)
        return result

    def load(self) -> Code:
        """Make the kernel callable, by reading its code from disk or else compiling it."""
        if self._call is None:
            with self._finding:
                if self._call is None:
                    self.code = self.stored() or self.keep(self.compile())
                    kind = ctypes.PYFUNCTYPE if self.keeps_lock else ctypes.CFUNCTYPE
                    self._call = kind(ctypes.c_int64, ctypes.c_char_p)(_linked(self.code.machine_code, self._symbol))
        assert self.code
        return self.code

    def stored(self) -> Code | None:
        if self.code is None and (content := cache.read(cache_folder() / self.name)):
            self.code = pickle.loads(content)
        return self.code

    def compile(self) -> Code:
        from minddata.kernels.compiler import jit

        module, _, function = self.name.rpartition(".")
        return jit.compiled(getattr(importlib.import_module(module), function), self._symbol)

    def keep(self, code: Code) -> Code:
        cache.write(cache_folder() / self.name, pickle.dumps(code))
        self.code = code
        return code

    @property
    def _symbol(self) -> str:
        return self.name.replace(".", "_")


def address(array: Array) -> int:
    return array.ctypes.data


def cache_folder() -> Path:
    """Where the kernels for this processor are kept."""
    return cache.directory() / _processor()


@functools.cache
def _processor() -> str:
    import llvmlite.binding as llvm

    with _linking:
        host = llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    settings = [os.environ.get(f"NUMBA_{name}") for name in NUMBA_SETTINGS]
    return hashlib.sha256(repr((host, settings)).encode()).hexdigest()[:16]


def _linked(machine_code: bytes, symbol: str) -> int:
    import llvmlite.binding as llvm

    with _linking:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine()
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
        engine.add_object_file(llvm.ObjectFileRef.from_data(machine_code))
        engine.finalize_object()
        start: int = engine.get_function_address(symbol)
        engine.detach()  # Never freed, since a thread may still run the code while Python shuts down.
        return start


def _checked_address(array: Array, parameter: Parameter) -> int:
    flags = array.flags
    fits = array.dtype == parameter.dtype and array.ndim == parameter.dimensions
    if not (fits and flags.c_contiguous and flags.writeable >= parameter.is_written):
        raise TypeError(f"a kernel wants a contiguous array of {parameter}, but got {array.dtype} {array.shape}")
    return address(array)


def _error_at(record: int) -> Exception:
    """The exception that compiled code raised, from the address of Numba's record of it."""
    kind, arguments, _ = pickle.loads(ctypes.string_at(*struct.unpack("Pi", ctypes.string_at(record, 12))))
    error: Exception = kind(*arguments or ())
    return error
