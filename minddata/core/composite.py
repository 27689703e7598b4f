"""Ops that stand for other ops: chains, random choices, and users' functions among them."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np

from minddata.core.arguments import is_sequence
from minddata.core.errors import DataError
from minddata.core.frameworks import op_that_skips_arrays
from minddata.core.image_op import infer_each
from minddata.core.misuse import op_failure
from minddata.core.ops import Runner, apply_all
from minddata.core.random import RandomStream, sample_stream
from minddata.core.spec import UNKNOWN, TensorSpec
from minddata.core.tensor import as_column, keep_layout, spec_of, to_callable, without_range
from minddata.core.transform import Specs, Transform, registry
from minddata.core.types import Values


class Composite(Transform, register=False):
    """An op that computes nothing itself, and only chooses which other ops to run on an input of a given spec.

    Fusion, masks and boxes so need to know only the chosen plain ops. All images of one call get the same choice.
    """

    _chooses: ClassVar[bool] = True
    _chooses_for_runs: ClassVar[bool] = False
    """Whether `choose` can serve many rows at once, from arrays of sizes and `RandomStreams`.

    The fields of the chosen ops are then arrays too. A subclass does not inherit this flag.
    """

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        """The ops to run, in order. Every length in `x` is known."""
        raise NotImplementedError(f"{type(self).__name__} must define choose()")

    def _chosen(self, runner: Runner, rng: RandomStream) -> Sequence[Transform]:
        try:
            return self.choose(runner.spec(), rng)
        except DataError:
            raise
        except Exception as error:
            raise op_failure(error, type(self).__name__) from error

    def _apply(self, values: Values, rng: RandomStream) -> Values:
        start = rng.count
        chosen = self._chosen(Runner(values), rng)
        for other in values[1:] if self.one_to_one() else ():
            same_size = other.shape[:2] == values[0].shape[:2]
            if not same_size and list(self._chosen(Runner((other,)), RandomStream(rng.key, start))) != list(chosen):
                cause = f"its inputs differ in size: {spec_of(values[0])} and {spec_of(other)}"
                raise DataError(cause, op=type(self).__name__)
        return apply_all(chosen, values, rng)

    def _infer(self, specs: Specs) -> Specs | None:
        return infer_each(super()._infer, specs)


class RandomTransform(Composite, register=False):
    """A random op. Its `choose(x, rng)` draws from `rng` and returns plain ops.

    >>> from minddata.transforms import Rescale
    >>> class RandomGain(RandomTransform):
    ...     def choose(self, x, rng):
    ...         return [Rescale(rng.uniform(0.9, 1.1), 0)]
    >>> bool(90 <= RandomGain()(100) <= 110)
    True
    """

    def _draws(self) -> bool:
        return True


class Function(Transform, register=False):
    """A user's callable as an op. It gets real PIL images, text as `str`, and arrays that it may write to."""

    function: Annotated[Callable[..., Any], lambda function: function]

    def one_to_one(self) -> bool:
        return False

    def _apply(self, values: Values, rng: RandomStream) -> Values:
        token = sample_stream.set(rng)
        try:
            given = [to_callable(without_range(x)) for x in values]
            self._check_that_it_takes(given)
            result = self.function(*given)
            results = tuple(map(as_column, result if isinstance(result, tuple) else [result]))
            return keep_layout(_owned(results, given), values)
        except DataError:
            raise
        except Exception as error:
            name = repr(self)
            if name in registry and (module := getattr(self.function, "__module__", None)):
                name = f"{module}.{name}"  # The bare name would be mistaken for our op of that name.
            raise DataError(f"{type(error).__name__}: {error}", op=name) from error
        finally:
            sample_stream.reset(token)

    def _check_that_it_takes(self, given: Sequence[Any]) -> None:
        if (op := op_that_skips_arrays(self.function)) and all(isinstance(value, np.ndarray) for value in given):
            raise NotImplementedError(
                f"torchvision's v2.{type(op).__name__} would leave an array as it is. Put all its ops into one "
                "v2.Compose, after Decode(to_pil=True) or starting with v2.ToImage(), or use Recipe.from_torchvision"
            )

    def _infer(self, specs: Specs) -> None:
        return None

    def _draws(self) -> bool:
        return True

    def _fingerprint(self) -> str:
        return str(getattr(self.function, "__name__", type(self.function).__name__))


def _owned(results: Values, given: Sequence[Any]) -> Values:
    """Copy a callable's results, because it may return a buffer that it refills, or a row of its own table.

    A result that shares memory with one of the `given` arrays is already ours, and needs no copy.
    """
    arrays = [value for value in given if isinstance(value, np.ndarray)]
    owned = []
    for result in results:
        place = next((place for place, array in enumerate(arrays) if np.may_share_memory(result, array)), None)
        owned.append(result.copy() if place is None else result)
        if place is not None:
            del arrays[place]
    return tuple(owned)


def as_op(value: Any) -> Transform:
    if isinstance(value, type) and issubclass(value, Transform):
        raise TypeError(f"must hold ops, not classes (write {value.__name__}() with its arguments)")
    if not callable(value):
        raise TypeError("must hold only ops and callables")
    return value if isinstance(value, Transform) else Function(value)


def as_ops(value: Any) -> tuple[Transform, ...]:
    """One op or callable, or a list of them."""
    return tuple(map(as_op, value if is_sequence(value) else [value]))


Op = Annotated[Transform, as_op]
Ops = Annotated[Sequence[Transform], as_ops]


def infer_all(ops: Sequence[Transform], specs: Specs) -> Specs | None:
    """The specs after a chain of ops. Raises ValueError, naming the op, where one does not fit."""
    for op in ops:
        try:
            outputs = op._infer(specs)
        except ValueError as error:
            raise ValueError(f"{type(op).__name__}: {error}") from None
        if outputs is None and not op.one_to_one():
            return None
        specs = outputs or (UNKNOWN,)
    return specs


def as_output_spec(specs: Specs | None) -> TensorSpec | Specs:
    """What `output_spec` returns for the result of `infer_all`."""
    return UNKNOWN if specs is None else specs[0] if len(specs) == 1 else specs
