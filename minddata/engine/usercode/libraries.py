"""The random generators of PyTorch and albumentations, for users' code that draws from them.

A model's dropout draws from PyTorch's generator too, on another thread, so that generator is lent only to code that
needs it. Each albumentations op has its own generators. Both uses are found by following what the code refers to.
"""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import BuiltinFunctionType, FunctionType
from typing import Any

import numpy as np

from minddata.engine.usercode.reach import is_opaque, named_by, names_in, package_of, reachable

TORCH_DRAWS = {
    *("rand", "randn", "randint", "randperm", "rand_like", "randn_like", "randint_like", "normal", "bernoulli"),
    *("multinomial", "poisson", "dropout", "distributions", "uniform_", "normal_", "bernoulli_", "random_"),
    *("exponential_", "geometric_", "cauchy_", "log_normal_"),
}
TORCH_MODULES_THAT_DRAW = "torch.distributions", "torch.utils.data.sampler", "torch.nn.modules.dropout"


class Libraries:
    """The PyTorch and albumentations generators that `code` can reach.

    A worker process has no model to disturb, so it passes `always_lends_torch`.
    """

    def __init__(self, code: Any = None, *, always_lends_torch: bool = False) -> None:
        self.torch: Any = None
        """PyTorch's generator for the CPU."""
        self._albumentations_ops: list[Any] = []
        torch = sys.modules.get("torch")
        if not torch and "albumentations" not in sys.modules:
            return
        for thing in reachable(code, is_end=_is_albumentations_op):
            if _is_albumentations_op(thing):
                self._albumentations_ops.append(thing)
            elif torch and (always_lends_torch or _draws_from_torch(thing)):
                self.torch = torch.default_generator

    def __bool__(self) -> bool:
        return bool(self._albumentations_ops) or self.torch is not None

    @contextmanager
    def lent(self, key: int) -> Iterator[None]:
        """Seed PyTorch's generator, and point albumentations' ops at `random` and `numpy.random`.

        The caller seeds those two. All is restored afterwards.
        """
        op_generators = [(op, op.random_generator, op.py_random) for op in self._albumentations_ops]
        torch_state = self.torch and self.torch.get_state()
        try:
            for op in self._albumentations_ops:
                op.set_random_state(np.random.Generator(np.random.get_bit_generator()), random)  # type: ignore[attr-defined,no-untyped-call,unused-ignore]
            if self.torch:
                self.torch.manual_seed(key)
            yield
        finally:
            if self.torch:
                self.torch.set_state(torch_state)
            for op, *generators in op_generators:
                op.set_random_state(*generators)


def may_draw(code: Any) -> bool:
    """Whether the code refers to anything random, in any library.

    This guesses from names, and often errs towards yes.
    """
    for thing in reachable(code, is_end=_is_albumentations_op):
        names = names_in(thing.__code__) if type(thing) is FunctionType else {repr(type(thing))}
        if _is_albumentations_op(thing) or any("rand" in name.lower() or name in TORCH_DRAWS for name in names):
            return True
    return False


def _is_albumentations_op(thing: Any) -> bool:
    kind = type(thing)
    return hasattr(kind, "set_random_state") and any(package_of(base) == "albumentations" for base in kind.__mro__)


def _draws_from_torch(thing: Any) -> bool:
    """Whether it is one of PyTorch's random functions or classes, or a function that names both PyTorch and a draw."""
    if type(thing) is BuiltinFunctionType:
        return package_of(thing) == "torch" and thing.__name__ in TORCH_DRAWS
    if type(thing) is FunctionType and not is_opaque(thing):
        names_a_draw = bool(names_in(thing.__code__) & TORCH_DRAWS)
        return names_a_draw and any(value is sys.modules["torch"] for value in named_by(thing))
    return isinstance(thing, type) and str(thing.__module__).startswith(TORCH_MODULES_THAT_DRAW)
