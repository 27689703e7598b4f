"""A hash of the user's own code among a job's ops, so that a resumed job never mixes two versions of it.

It follows functions and classes through their bytecode, defaults, closures and the globals that they name. Comments
and line numbers do not count. An installed library counts by its version. Files that the code reads cannot be seen.
"""

import contextlib
import copyreg
import dis
import functools
import site
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import xxhash

from minddata.core.composite import Function
from minddata.core.ops import fields_of, parts
from minddata.core.transform import Transform
from minddata.core.users_ops import is_ours

_INSTALLED = (*(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")), site.getusersitepackages())
_PLAIN = (type(None), type(...), bool, int, float, complex, str, bytes, bytearray, range, slice)


def code_checksum(ops: Sequence[Transform]) -> str | None:
    """The hash, or None if every op is minddata's own. Hashes can be compared only within one release of minddata."""
    if all(is_ours(type(part)) and not isinstance(part, Function) for part in parts(ops)):
        return None
    return _checksum(list(ops), {})


def _checksum(root: Any, seen: dict[int, tuple[int, Any]]) -> str:
    """Hash `root` and all that it refers to.

    `seen` numbers the objects by their id, and keeps them alive so that no id is used again.
    """
    digest, pending = xxhash.xxh3_64(), [root]
    while pending:
        value = pending.pop()
        if type(value) in _PLAIN:
            digest.update(ascii(value).encode() + b"\0")
        # Whether two equal tuples or frozensets are one object is up to Python, so their identity must not count.
        elif id(value) in seen and not isinstance(value, tuple | frozenset):
            digest.update(b"again %d\0" % seen[id(value)][0])
        elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
            digest.update(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
            pending += value.dtype.str, value.shape
        elif isinstance(value, set | frozenset):  # A set's order differs from one process to the next.
            pending.append(sorted(_checksum(item, dict(seen)) for item in value))
        else:
            if not isinstance(value, tuple):
                seen[id(value)] = len(seen), value
            contents = list(_contents(value))
            digest.update(b"%d parts\0" % len(contents))
            pending += contents
    return digest.hexdigest()


def _contents(value: Any) -> Iterator[Any]:
    if type(value) in (list, tuple):
        yield from value
    elif type(value) is dict:
        yield from value.items()
    elif isinstance(value, CodeType):
        yield from (value.co_code, value.co_consts, value.co_names)
    elif isinstance(value, ModuleType):
        yield from (value.__name__, _version(value.__name__))
    elif isinstance(value, FunctionType | type) and _is_library(value.__module__):
        yield from (value.__module__, value.__qualname__, _version(value.__module__))
        yield from _closure(value)  # A library's wrapper may hold the user's function.
    elif isinstance(value, FunctionType):
        yield from (value.__code__, value.__defaults__, value.__kwdefaults__, *_closure(value), *_globals(value))
    elif isinstance(value, type):
        yield from (value.__qualname__, value.__bases__)
        yield from (item for item in sorted(vars(value).items()) if _is_behaviour(*item))
    else:
        yield from _state(value)


def _state(value: Any) -> Iterator[Any]:
    yield type(value)
    if isinstance(value, MethodType):
        yield from (value.__func__, value.__self__)
    elif isinstance(value, property | functools.cached_property):
        yield value.fget if isinstance(value, property) else value.func
    elif isinstance(value, Transform):
        yield fields_of(value)
    elif isinstance(value, classmethod) or (callable(value) and hasattr(value, "__wrapped__")):
        yield value.__wrapped__
    else:
        yield from _pickled_parts(value)


def _pickled_parts(value: Any) -> list[Any]:
    reducer = copyreg.dispatch_table.get(type(value))
    try:
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception:  # A lock, a file or a session cannot be pickled, so only its type counts.
        return []
    if isinstance(reduced, str):
        return [reduced]
    # After the callable, its arguments and the state come iterators over a list's items and a dict's.
    return [list(part) if place > 2 and isinstance(part, Iterator) else part for place, part in enumerate(reduced)]


def _closure(function: Any) -> Iterator[Any]:
    for cell in getattr(function, "__closure__", None) or ():
        try:
            yield cell.cell_contents
        except ValueError:  # The variable is not assigned yet.
            continue


def _globals(function: FunctionType) -> Iterator[Any]:
    """The globals that the function names, the modules that it imports, and what it names in the user's own modules."""
    codes = list(_codes(function.__code__))
    names = sorted({name for code in codes for name in code.co_names})
    pending = [function.__globals__[name] for name in names if name in function.__globals__]
    pending += (module for code in codes for module in _imports(code, function.__globals__))
    entered = set()
    while pending:
        yield (value := pending.pop())
        if isinstance(value, ModuleType) and not _is_library(value.__name__) and value not in entered:
            entered.add(value)
            pending += (vars(value)[name] for name in names if name in vars(value))


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _imports(code: CodeType, scope: dict[str, Any]) -> Iterator[ModuleType]:
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    # The two instructions before an import load its level and its names.
    for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            with contextlib.suppress(Exception):  # The function will report that itself, if it gets there.
                yield __import__(step.argval, scope, None, names.argval, level.argval)


def _is_behaviour(name: str, part: Any) -> bool:
    """Whether a class attribute counts for the hash.

    Python's own bookkeeping does not. Nor does the annotation function, which would bring in the class's line number.
    """
    return name != "__annotate_func__" and (isinstance(part, FunctionType) or not name.startswith(("__", "_abc_")))


def _is_library(module: str | None) -> bool:
    package = (module or "").partition(".")[0]
    if package == "minddata" or package in sys.stdlib_module_names:
        return True
    return package != "__main__" and (getattr(sys.modules.get(package), "__file__", None) or "").startswith(_INSTALLED)


def _version(module: str) -> str:
    return str(getattr(sys.modules.get(module.partition(".")[0]), "__version__", ""))
