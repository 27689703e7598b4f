"""What a user's callable can reach: its closure, the globals that it names, its object's attributes, and so on.

The search is bounded, and goes by names alone, so it may find too much or too little.
"""

import gc
import itertools
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

MAX_OBJECTS, MAX_ITEMS = 20_000, 100
"""The most objects to visit in all, and in one list or dict. A source may hold millions of paths."""
OPAQUE_PACKAGES = {*sys.stdlib_module_names - {"__main__"}, "minddata", "numpy", "PIL", "cv2", "torch"}
"""The code of these packages is not searched, but what their objects hold is, such as the function in a `partial`."""
PLAIN_DATA = str, bytes, int, float, np.ndarray


def reachable(start: Any, is_end: Callable[[Any], bool]) -> Iterator[Any]:
    """The objects that `start` can reach, nearest first. The search does not go on from an object that `is_end`."""
    pending = deque([start])
    seen = {id(start): start}  # Holding the objects keeps their ids from being reused.
    for _ in range(MAX_OBJECTS):
        if not pending:
            return
        yield (thing := pending.popleft())
        if is_end(thing):
            continue
        for other in _referred_to(thing):
            if id(other) not in seen and type(other) not in PLAIN_DATA:
                seen[id(other)] = other
                pending.append(other)


def _referred_to(thing: Any) -> Iterable[Any]:
    kind = type(thing)
    if issubclass(kind, ModuleType):  # Only the members that a function names count.
        return ()
    if kind is FunctionType:
        held = thing.__closure__, thing.__defaults__, thing.__kwdefaults__
        return held if is_opaque(thing) else (*held, *named_by(thing))
    if issubclass(kind, type):
        return () if is_opaque(thing) else (*thing.__bases__, *vars(thing).values())
    if kind in (dict, list, tuple):
        return list(itertools.islice(thing.values() if kind is dict else thing, MAX_ITEMS))
    return kind, *gc.get_referents(thing)[:MAX_ITEMS]


def names_in(code: CodeType) -> set[str]:
    """The globals, imports and attributes that the code names, in nested functions and comprehensions too."""
    return set(code.co_names).union(*(names_in(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def named_by(function: FunctionType) -> list[Any]:
    """What a function's names may stand for: its closure's values, globals and imports, and members of such modules."""
    names = sorted(names_in(function.__code__))
    found = [value for cell in function.__closure__ or () for value in gc.get_referents(cell)]
    found += [function.__globals__.get(name, sys.modules.get(name)) for name in names]
    opened: set[ModuleType] = set()
    for module in found:  # The list grows during the loop, which resolves `package.module.name`.
        if isinstance(module, ModuleType) and module not in opened:
            opened.add(module)
            if module.__name__.partition(".")[0] not in OPAQUE_PACKAGES:
                found += [vars(module).get(name) for name in names]
    return found


def package_of(definition: Any) -> str:
    """The top-level package that defines a function or a class."""
    return str(getattr(definition, "__module__", "")).partition(".")[0]


def is_opaque(definition: Any) -> bool:
    return package_of(definition) in OPAQUE_PACKAGES
