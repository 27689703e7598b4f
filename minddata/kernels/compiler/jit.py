"""Compiles a kernel to machine code that needs only the C library, and so loads five times faster than with Numba."""

import ctypes
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from minddata.core.forks import hold_during_forks
from minddata.kernels.compiler.arrays import array_at
from minddata.kernels.compiler.code import Code, Parameter
from minddata.kernels.compiler.parts import translate
from minddata.kernels.compiler.vectors import target_features

Function = TypeVar("Function", bound=Callable[..., int])
WORD = ir.IntType(64)

hold_during_forks(lambda: global_compiler_lock)


def kernel(**arrays: Any) -> Callable[[Function], Function]:
    """Mark a function that a `native.Kernel` may name, given the type of each array parameter. The others are `int`.

    The function must return an integer that is not negative, or raise an error with a constant message.
    """

    def mark(function: Function) -> Function:
        vars(function)["kinds"] = tuple(
            arrays.get(name, types.int64) for name in inspect.signature(function).parameters
        )
        return function

    return mark


def reads(dimensions: int) -> Any:
    """The type of a C-contiguous uint8 array that a kernel only reads. It takes writable arrays too."""
    return types.Array(types.uint8, dimensions, "C", readonly=True)


def writes(dimensions: int) -> Any:
    """The type of a C-contiguous uint8 array that a kernel writes."""
    return types.Array(types.uint8, dimensions, "C")


def integers(dimensions: int, *, readonly: bool = False) -> Any:
    """The type of a C-contiguous int64 array."""
    return types.Array(types.int64, dimensions, "C", readonly=readonly)


def compiled(function: Callable[..., int], symbol: str) -> Code:
    if numba.config.DISABLE_JIT:
        raise RuntimeError(
            "minddata's kernels cannot be compiled while NUMBA_DISABLE_JIT is set. "
            'Unset it, or do without them: set_optimize("off"), or --optimize off.'
        )
    kinds = vars(function)["kinds"]
    with global_compiler_lock:
        translation = translate(function, kinds, types.int64, raises=True)
        library = cpu_target.target_context.codegen().create_library(symbol)
        library.enable_object_caching()
        library.add_linking_library(translation.library)
        library.add_ir_module(_entry(library.create_ir_module(symbol), symbol, translation))
        library.finalize()
        machine_code = library._get_compiled_object()
        _check_needs(library)
    parameters = [
        Parameter(kind.dtype.name, kind.ndim, kind.mutable) if isinstance(kind, types.Array) else None for kind in kinds
    ]
    return Code(machine_code, parameters, target_features())


def _entry(module: Any, symbol: str, translation: Any) -> Any:
    """Add the kernel's C entry point to `module`. It takes a list of int64, with an address and a shape for each array.

    The entry point returns the kernel's result, or minus the address of Numba's record of the error.
    """
    context, signature = cpu_target.target_context.subtarget(enable_nrt=False), translation.signature
    function = ir.Function(module, ir.FunctionType(WORD, [WORD.as_pointer()]), symbol)
    builder = ir.IRBuilder(function.append_basic_block())
    words = (builder.load(builder.gep(function.args[0], [WORD(place)]), align=1) for place in range(1 << 10))
    values = [
        array_at(context, builder, kind, next(words), [next(words) for _ in range(kind.ndim)])
        if isinstance(kind, types.Array)
        else next(words)
        for kind in signature.args
    ]
    status, result = context.call_internal_no_propagate(builder, translation.fndesc, signature, values)
    builder.ret(
        builder.select(status.is_error, builder.neg(builder.ptrtoint(status.excinfoptr, cgutils.intp_t)), result)
    )
    return module


def _check_needs(library: Any) -> None:
    """Refuse code that needs more than the C library, because LLVM would end the process that loads such code."""
    needed = [function.name for function in library._final_module.functions if function.is_declaration]
    if missing := [name for name in needed if not name.startswith("llvm.") and not hasattr(ctypes.CDLL(None), name)]:
        raise RuntimeError(f"{library.name} calls {', '.join(missing)}, which the C library lacks")
