"""The base class of every op, and the registry of ops by name."""

import dataclasses
import functools
import inspect
import math
import re
from collections.abc import Callable, Hashable, Iterator
from enum import Enum
from typing import Any, ClassVar, Self, dataclass_transform, get_type_hints

import numpy as np

from minddata.core.arguments import Check, check_for, checked
from minddata.core.errors import DataError
from minddata.core.evidence import EVIDENCE, Evidence
from minddata.core.exits import ends_before_exit
from minddata.core.misuse import MisuseError, op_failure
from minddata.core.random import RandomStream, current_stream, sample_stream
from minddata.core.slips import refusing_two_sides
from minddata.core.spec import UNKNOWN, TensorSpec
from minddata.core.stages import Picture, Stage
from minddata.core.tensor import from_user, keep_layout, mark, spec_of, states_range, to_user
from minddata.core.types import Array, Values
from minddata.core.users_ops import guard, is_guarded, is_ours
from minddata.core.value_range import ValueRange

Specs = tuple[TensorSpec, ...]

MAX_OUTPUT_VALUES = 1 << 30
"""No op may grow a tensor beyond this many values. It is the largest image that decodes, with four channels."""

registry: dict[str, type["Transform"]] = {}


def _abstract(op: "Transform", *inputs: Array) -> Any:
    raise NotImplementedError(f"{type(op).__name__} must define compute()")


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(dataclasses.field,))
class Transform:
    """An op: a small immutable value whose annotated fields are its parameters.

    A subclass defines `compute`, and `output_spec` if its result can be known without data. Equality, repr,
    pickling, recipes and the checks of its arguments follow from the fields.

    >>> class Add(Transform):
    ...     amount: int
    ...     def compute(self, x):
    ...         return x + self.amount
    >>> Add(2), Add(2).one_to_one(), Add(2)([1, 2])
    (Add(2), True, array([3, 4]))
    """

    pointwise: ClassVar[bool] = False
    """Whether each output value depends only on its input value and channel, so a lookup table can replace the op."""

    _chooses: ClassVar[bool] = False
    _leads: ClassVar[bool] = False
    """Whether the op has a `_led` method, which runs inner ops on each input apart, as `Together` and `Views` do."""
    _states_range: ClassVar[bool] = False
    """Whether the op exists to state the values' range. The result of a direct call then keeps that range."""
    _is_ours: ClassVar[bool] = True
    _inputs: ClassVar[range] = range(1, 2)
    _compute: ClassVar[Callable[..., Any]] = _abstract
    """The `compute` as the class wrote it. The public `compute` is wrapped to behave like calling the op."""
    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]

    def __init_subclass__(cls, *, register: bool = True) -> None:
        dataclasses.dataclass(frozen=True, eq=False, repr=False)(cls)
        if compute := cls.__dict__.get("compute"):
            cls._compute, cls._inputs = compute, _input_counts(compute)
            cls.compute = _as_call(compute)  # type: ignore[method-assign]
            for claim in "pointwise", "_stage":  # These describe one `compute`, so a new one resets them.
                setattr(cls, claim, cls.__dict__.get(claim, Transform.__dict__[claim]))
        cls._is_ours = is_ours(cls)
        if not cls._is_ours:
            guard(cls)
        elif "padding" in cls.__dataclass_fields__:
            cls.__init__ = refusing_two_sides(cls.__init__)  # type: ignore[method-assign]
        taken = registry.get(cls.__name__)
        if register and not cls.__name__.startswith("_") and not (taken and is_ours(taken)):
            registry[cls.__name__] = cls

    def compute(self, *inputs: Any, **_: Any) -> Any:
        """The op's result. The same as calling the op."""
        return self(*inputs)

    def output_spec(self, *specs: Any, **_: Any) -> Any:
        """The spec of the result, or a tuple for several results. Raises ValueError if the inputs do not fit."""
        return UNKNOWN

    def one_to_one(self) -> bool:
        """Whether one tensor goes in and one comes out."""
        return self._inputs == range(1, 2)

    def device(self, device_target: str = "CPU") -> Self:
        """Accepted for MindSpore's sake: ops run on the CPU only."""
        if device_target != "CPU":
            raise ValueError(f"minddata does not offer the device {device_target!r}: its ops run on the CPU")
        return self

    @ends_before_exit
    def __call__(self, *inputs: Any) -> Any:
        values = tuple(map(from_user, inputs))
        keep_range = self._states_range or any(map(states_range, values))
        return as_call_result(inputs, self._apply(values, current_stream()), keep_range=keep_range)

    def __post_init__(self) -> None:
        owner, values = type(self).__name__, self.__dict__
        for name, check in self._field_checks():
            try:
                values[name] = checked(f"{owner}: {name}", getattr(self, name), check)
            except TypeError as error:
                # Users often write Resize(224, 224) for Resize((224, 224)).
                sides = values.get("size"), values.get(name)
                if list(self._fields())[:2] == ["size", name] and all(type(side) is int for side in sides):
                    raise TypeError(f"{error}. For a height and a width, write {owner}({sides})") from None
                raise
        try:
            self._check()
        except ValueError as error:
            raise ValueError(f"{owner}: {error}") from None

    @classmethod
    @functools.cache
    def _field_checks(cls) -> list[tuple[str, Check]]:
        try:
            hints = get_type_hints(cls, include_extras=True)
        except NameError:  # An annotation names something that only a type checker imports.
            hints = {}
        return [(field.name, check_for(hints.get(field.name))) for field in dataclasses.fields(cls)]

    def _check(self) -> None:
        """Raise ValueError if the fields, each of them valid, do not go together."""

    @classmethod
    def _of(cls, **fields: Any) -> Self:
        """Build the op from already valid fields, without checks. `choose` uses this, since it runs for each sample."""
        op = object.__new__(cls)
        op.__dict__.update(fields)
        return op

    def _with(self, **changed: Any) -> Self:
        """A copy with some fields changed. Like `_of`, it checks nothing."""
        return self._of(**self._fields() | changed)

    def _stage(self, x: Picture) -> Stage | None:
        """What the op does to an image. An op that does not say is not fused, and is refused beside boxes."""
        return None

    def _objection(self, x: TensorSpec, given: ValueRange) -> str | None:
        """Why the op would ruin values in this range, and the way out. If `x` has no range, `given` is a guess."""
        return None

    def _may_object(self) -> bool:
        return type(self)._objection is not Transform._objection and not is_guarded(type(self))

    def _doubts(self, x: TensorSpec) -> list[tuple[Evidence, str]]:
        """For an image of unknown range, each range that the op would refuse, with its objection."""
        is_image = len(x.shape or ()) > 1 and x.dtype is not None and x.dtype.kind in "iuf"
        if not (self._may_object() and is_image) or x.known_range:
            return []
        return [(each, objection) for each in EVIDENCE if (objection := self._objection(x, each.value_range))]

    def _for_mask(self, x: TensorSpec, fill: float) -> "Transform":
        """The op that moves a mask as this op moves the image."""
        return self

    def _enlarged(self, x: TensorSpec, factor: int) -> "Transform":
        """The op that moves an image with `factor` times the sides of `x` as this op moves `x`."""
        raise MisuseError(f"it is not known what {self!r} does to a target that is larger than its image")

    def _apply(self, values: Values, rng: RandomStream) -> Values:
        """The plain path: arrays in, arrays out, each carrying the facts of its spec."""
        return self._run(type(self)._compute, values, rng)

    def _run(self, compute: Callable[..., Any], values: Values, rng: RandomStream) -> Values:
        """Check the inputs, compute, mark the results with their specs, and word any error."""
        token = sample_stream.set(rng)
        try:
            inputs = tuple(map(spec_of, values))
            outputs = self._infer(inputs)
            for spec in outputs or ():
                _check_size(spec, values)
            for evidence, objection in self._doubts(inputs[0]) if inputs else ():
                if values[0].size and evidence.is_in(np.asarray(values[0])):
                    raise MisuseError(objection)
            results = self._results(compute, values, inputs)
            if outputs is None:
                return keep_layout(results, values)
            return tuple(mark(result, spec) for result, spec in zip(results, outputs, strict=True))
        except DataError as error:
            error.op = error.op or type(self).__name__
            raise
        except Exception as error:
            raise op_failure(error, type(self).__name__, values) from error
        finally:
            sample_stream.reset(token)

    def _results(self, compute: Callable[..., Any], values: Values, specs: Specs) -> Values:
        result = compute(self, *values)
        return tuple(map(from_user, result)) if isinstance(result, tuple) else (from_user(result),)

    def _infer(self, specs: Specs) -> Specs | None:
        """`output_spec` as a tuple, or None if not even the number of results is known."""
        if len(specs) not in self._inputs:
            raise ValueError(f"takes {self._inputs.start} input(s), but got {len(specs)}")
        if any(spec.dtype is None or spec.shape is None for spec in specs):
            return None
        outputs = self.output_spec(*specs)
        if outputs is UNKNOWN:
            return None
        given = specs[0].known_range if specs and self._may_object() else None
        if given and (objection := self._objection(specs[0], given)):
            raise MisuseError(objection)
        results = (outputs,) if isinstance(outputs, TensorSpec) else tuple(outputs)
        # A user's `output_spec` may pass its input's range on by accident, so that range is not trusted.
        return results if self._is_ours else tuple(spec.with_range(None) for spec in results)

    def _walk(self) -> Iterator["Transform"]:
        """This op and every op inside its fields."""
        yield self
        pending = list(self._fields().values())
        while pending:
            value = pending.pop()
            if isinstance(value, Transform):
                yield from value._walk()
            elif isinstance(value, tuple):
                pending.extend(value)

    def _draws(self) -> bool:
        """Whether this op itself may use its random stream. A user's op might."""
        return not self._is_ours

    def _fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    @functools.cached_property
    def _identity(self) -> tuple[Any, ...]:
        return type(self), comparable(tuple(self._fields().values()))

    @functools.cached_property
    def _hash(self) -> int:
        return hash(self._identity)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Transform) and self._identity == other._identity

    def __hash__(self) -> int:
        return self._hash

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name not in ("_identity", "_hash")}

    def __repr__(self) -> str:
        return self._fingerprint()

    def _fingerprint(self) -> str:
        """The op's name and its non-default fields. Saved states hash this text, so its form must not change."""
        shown = []
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING:
                shown.append(f"{field.name}={literal(value)}" if field.kw_only else literal(value))
            elif comparable(value) != comparable(field.default):
                shown.append(f"{field.name}={literal(value)}")
        return f"{type(self).__name__}({', '.join(shown)})"


def as_call_result(inputs: tuple[Any, ...], results: Values, *, keep_range: bool = False) -> Any:
    """What a direct call returns. Results are copied as needed, so that none shares memory with another array."""
    held = [value for value in inputs if isinstance(value, np.ndarray)]
    given = len(held)
    for result in results:
        held.append(result.copy() if any(np.may_share_memory(result, other) for other in held) else result)
    outputs = tuple(to_user(result, keep_range=keep_range) for result in held[given:])
    return outputs[0] if len(outputs) == 1 else outputs


def _as_call(compute: Callable[..., Any]) -> Callable[..., Any]:
    """Make a class's `compute` behave like a call, also when a subclass reaches it through `super()`."""

    @functools.wraps(compute)
    def call(self: Transform, *inputs: Any) -> Any:
        return self(*inputs) if type(self)._compute is compute else compute(self, *inputs)

    return call


def _check_size(spec: TensorSpec, inputs: Values) -> None:
    count = math.prod(length or 1 for length in spec.shape or ())
    if count > MAX_OUTPUT_VALUES and all(count > 2 * x.size for x in inputs):
        raise ValueError(f"the result, {spec}, would be too large: the limit is {MAX_OUTPUT_VALUES:,} values")


def _input_counts(compute: Callable[..., Any]) -> range:
    parameters = list(inspect.signature(compute).parameters.values())[1:]
    positional = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    most = 1 << 30 if any(p.kind is p.VAR_POSITIONAL for p in parameters) else len(positional)
    return range(sum(p.default is p.empty for p in positional), most + 1)


def comparable(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    if isinstance(value, tuple):
        return tuple(map(comparable, value))
    if isinstance(value, dict):
        return frozenset((key, comparable(item)) for key, item in value.items())
    if isinstance(value, slice):
        return slice, value.start, value.stop, value.step
    if isinstance(value, float) and (math.isnan(value) or (value == 0 and math.copysign(1, value) < 0)):
        return repr(value)  # NaN must equal itself, and -0.0 gives other bytes than 0.0.
    return value if isinstance(value, Hashable) else id(value)


def without_addresses(text: str) -> str:
    """Remove memory addresses from the repr of a user's object, because they differ from run to run."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", text)


def literal(value: Any) -> str:
    if isinstance(value, Enum):
        return f"{type(value).__name__}.{value.name}"
    if isinstance(value, tuple) and not hasattr(value, "_fields"):
        return f"[{', '.join(map(literal, value))}]"
    return value._fingerprint() if isinstance(value, Transform) and value._is_ours else repr(value)
