"""Named sub-recipes, which may call one another and themselves."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY
from typing import Annotated

from minddata.core.arguments import integer
from minddata.core.composite import Composite, as_output_spec
from minddata.core.errors import DataError
from minddata.core.ops import fingerprint
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.transform import Specs, Transform
from minddata.transforms.control.outcomes import DeadEndError, OpList, after, limited_effort
from minddata.transforms.control.rewrite import rewritten
from minddata.transforms.control.rounds import rounds_in

MAX_DEPTH = 100
MAX_CACHED_OUTCOMES = 10_000


class Call(Composite):
    """Run the sub-recipe of this name, in a `Recipe` that has one. It fails if it is over `max_depth` calls deep.

    >>> from minddata.recipes import Recipe
    >>> Recipe([Call("square"), Call("square")], recipes={"square": [np.square]})([3]).tolist()
    [81]
    """

    name: str
    _: KW_ONLY
    max_depth: Annotated[int, integer(1, MAX_DEPTH)] = 32

    def choose(self, x: TensorSpec, rng: RandomStream) -> OpList:
        raise ValueError(f"{self.name!r} is not defined here. Use Recipe(ops, recipes={{{self.name!r}: [...]}})")


class Scope:
    """The sub-recipes of one recipe.

    To *link* ops is to replace each `Call` among them with a `_Linked` that knows this scope and its own depth. A
    sub-recipe is linked once for each depth, so nothing has to count calls while it runs. An op of the type `closed`
    has a scope of its own, and is not entered.
    """

    def __init__(self, recipes: Mapping[str, OpList], closed: type[Transform]) -> None:
        self.recipes = recipes
        self.closed = closed
        self._bodies: dict[tuple[str, int], OpList] = {}
        self._outcomes: dict[tuple[str, int, Specs], Specs | DeadEndError | None] = {}

    def linked(self, ops: OpList, depth: int = 1) -> tuple[Transform, ...]:
        def link(op: Transform) -> Transform:
            return _Linked(op, self, depth) if isinstance(op, Call) else op

        return rewritten(tuple(ops), link, self.closed)  # type: ignore[no-any-return]

    def body(self, name: str, depth: int) -> OpList:
        if (name, depth) not in self._bodies:
            self._bodies[name, depth] = self.linked(self.recipes[name], depth + 1)
        return self._bodies[name, depth]

    def outcome(self, name: str, depth: int, specs: Specs) -> Specs | None:
        """The specs after a call. They are cached, or a sub-recipe that calls itself twice takes 2 ** depth steps."""
        key = name, depth, specs
        if key in self._outcomes:
            outcome = self._outcomes[key]
        else:
            try:
                outcome = after(self.body(name, depth), specs)
            except DeadEndError:
                outcome = DeadEndError()
            if len(self._outcomes) > MAX_CACHED_OUTCOMES:
                self._outcomes = {}
            self._outcomes[key] = outcome
        if isinstance(outcome, DeadEndError):
            raise DeadEndError
        return outcome

    def names_called(self, ops: OpList) -> list[str]:
        names: list[str] = []

        def note(op: Transform) -> Transform:
            if isinstance(op, Call):
                names.append(op.name)
            return op

        rewritten(tuple(ops), note, self.closed)
        return names

    def rounds(self, ops: OpList) -> int:
        """Like `rounds_in`, plus a round for each call. A recursive call counts as one round."""
        known: dict[str, int] = {}

        def of_call(op: Transform) -> int | None:
            if isinstance(op, self.closed):
                return rounds_in(op)
            if not isinstance(op, Call):
                return None
            if op.name not in known:
                known[op.name] = 1
                known[op.name] += rounds_in(tuple(self.recipes[op.name]), of_call)
            return known[op.name]

        return rounds_in(tuple(ops), of_call)

    @functools.cached_property
    def reachable_ops(self) -> dict[str, OpList]:
        """For each sub-recipe, its own ops and those of every sub-recipe that it may call, directly or not."""
        calls = {name: set(self.names_called(ops)) for name, ops in self.recipes.items()}
        reach: dict[str, OpList] = {}
        for name in self.recipes:
            reached = [name]
            for caller in reached:
                reached.extend(sorted(calls[caller].difference(reached)))
            reach[name] = [op for called in reached for op in self.recipes[called]]
        return reach

    @functools.cached_property
    def one_to_one(self) -> dict[str, bool]:
        return {name: all(op.one_to_one() for op in ops) for name, ops in self.reachable_ops.items()}


class _Linked(Composite):
    """A `Call` that knows its recipe, and how many calls deep it is."""

    call: Call
    scope: Scope
    depth: int

    def choose(self, x: TensorSpec, rng: RandomStream) -> OpList:
        if self.depth > self.call.max_depth:
            raise DataError(self._too_deep(), op="Call")
        return self.scope.body(self.call.name, self.depth)

    def output_spec(self, *specs: TensorSpec) -> TensorSpec | Specs:
        try:
            return as_output_spec(self._infer(specs))
        except DeadEndError:
            raise ValueError(self._too_deep()) from None

    def one_to_one(self) -> bool:
        return self.scope.one_to_one[self.call.name]

    @limited_effort()
    def _infer(self, specs: Specs) -> Specs | None:
        if self.depth > self.call.max_depth:
            raise DeadEndError
        try:
            return self.scope.outcome(self.call.name, self.depth, specs)
        except (DeadEndError, RecursionError) as error:
            if self.depth > 1:  # Only the outermost call handles the error.
                raise
            if isinstance(error, RecursionError):
                return None
            raise ValueError(
                f"every way through {self.call.name!r} leads to more calls than max_depth allows"
            ) from None

    def _walk(self) -> Iterator[Transform]:
        yield self
        for op in self.scope.reachable_ops[self.call.name]:
            yield from op._walk()

    def _too_deep(self) -> str:
        return f"{self.call.name!r} is over {self.call.max_depth} calls deep. If it takes more, raise max_depth"

    def _fingerprint(self) -> str:
        return fingerprint(self.call)


_Linked.__name__ = "Call"  # Errors and profiles show this name.
