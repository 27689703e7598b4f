"""Decorators for the functions that kernels are made of.

Numba optimizes and assembles each compiled function anew as part of every function that calls it, directly or not. With
this many layers, that more than doubles the time to compile. A *part* is only translated to LLVM's IR, and is optimized
once, within the kernel that uses it.

Python cannot call a part. A part cannot allocate arrays, and so counts no references: its memory comes from
`kernels.scratch`.

Numba makes a float of a variable that holds both signed and unsigned values. So arguments annotated `int` become int64,
and elsewhere the kernels write `x

0` to convert an unsigned value to int64.
"""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

from numba import types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])


class LinkOnly(JITCodeLibrary):  # type: ignore[misc]
    """A code library that skips Numba's optimizing and assembling, and only waits to be linked into a kernel.

    Should Numba rename the hooks that are overridden here, parts still work and only compile more slowly.
    """

    attributes: tuple[str, ...] = ()

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if not function.is_declaration:
                function.attributes.update(self.attributes)
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def as_intrinsic(function: Function, typer: Callable[..., Any]) -> Function:
    """Let compiled code call `function`, through a `typer` from argument types to a signature and a code generator."""

    def definition(_: Any, *kinds: Any) -> Any:
        return typer(*map(types.unliteral, kinds))

    # Numba binds arguments by the signature, whose first parameter it takes for its typing context.
    names = ["typing_context", *inspect.signature(function).parameters]
    parameters = [inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in names]
    definition.__dict__["__signature__"] = inspect.Signature(parameters)
    definition.__name__ = function.__name__
    return cast(Function, intrinsic(definition))


def translate(
    function: Callable[..., Any], kinds: Any, returns: Any = None, *, raises: bool, attributes: tuple[str, ...] = ()
) -> Any:
    flags = compiler.Flags()  # No fastmath: it breaks bit equality with the plain path.
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.nrt, flags.no_rewrites = False, not raises
    flags.error_model = "numpy"  # No test for a zero before each division.
    target = cpu_target.target_context
    library = LinkOnly(target.codegen(), function.__name__)
    library.attributes = attributes
    result = compiler.compile_extra(cpu_target.typing_context, target, function, kinds, returns, flags, {}, library)
    variables = {**result.type_annotation.typemap, "the result": result.signature.return_type}
    floats = [name for name, kind in variables.items() if kind == types.float64]
    if floats and types.uint64 in variables.values():
        raise TypeError(f"{function.__name__} mixes signed and unsigned integers, which makes floats of {floats}")
    return result


def _part(function: Function, *attributes: str, raises: bool = False) -> Function:
    annotations = [parameter.annotation for parameter in inspect.signature(function).parameters.values()]

    @cache
    def translated(*kinds: Any) -> Any:
        result = translate(function, kinds, raises=raises, attributes=attributes)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            context.add_linking_libs([result.library])
            return context.call_internal(builder, result.fndesc, signature, values)

        return result.signature, emit

    def typer(*kinds: Any) -> Any:
        return translated(
            *(types.int64 if name is int else kind for name, kind in zip(annotations, kinds, strict=True))
        )

    return as_intrinsic(function, typer)


def part(function: Function) -> Function:
    """For hot code. It is not merged into its callers, so its loops have the registers to themselves."""
    return _part(function, "noinline")


def inlined(function: Function) -> Function:
    """For a piece of a hot loop. It is always merged into its caller, so that its tuples live in registers."""
    return _part(function, "alwaysinline")


def compact(function: Function) -> Function:
    """For code that gains nothing from unrolled loops. It compiles faster, as unrolling is most of LLVM's work."""
    return _part(function, "noinline", "optsize")


def raising(function: Function) -> Function:
    """Like `compact`, for code with a `raise`, which takes Numba longer to compile."""
    return _part(function, "noinline", "optsize", raises=True)
