"""What an op does to an image of any size.

The op's own code runs on sizes that are `GraphNumber`s. Wherever it branches on one, it is run again for each
answer. That gives a tree whose leaves are stages, and the graph picks each of their numbers by the same conditions.
"""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

from minddata.core.each import Each
from minddata.core.errors import DataError
from minddata.core.ops import NO_DRAWS, Runner, user_id
from minddata.core.random import RandomStream
from minddata.core.stages import ChannelOrder, Decoding, Flip, Margins, Marking, Resampling, Stage, Window
from minddata.core.transform import Transform
from minddata.engine.plan.table import LookupTable, extended, identity
from minddata.recipes.export.numbers import GraphNumber, Undecided, Untraceable, decisions, is_same

MAX_DECISIONS = 12
EXPORTED = Decoding, Window, Flip, Margins, Resampling, ChannelOrder, Marking


@dataclass(frozen=True)
class Image:
    """Stands in for the spec of the image in the graph. All but its size comes from the lookup table's spec."""

    height: Each
    width: Each
    table: LookupTable

    @property
    def size(self) -> tuple[Each, Each]:
        return self.height, self.width

    def __getattr__(self, name: str) -> Any:
        if name in ("shape", "with_size"):
            raise Untraceable("it needs more of the image than its size")
        return getattr(self.table.spec, name)


class TracedOp(NamedTuple):
    op: Transform
    stage: Stage | None
    """None for a pointwise op."""

    @property
    def kind(self) -> tuple[Any, ...]:
        """What identifies the step, apart from the numbers that depend on the image's size."""
        match self.stage:
            case Window():
                return (Window,)
            case Margins():
                return type(self.stage), self.stage.fill, self.stage.border
            case Resampling():
                return Resampling, self.stage.method
        return (self.op,)

    @property
    def numbers(self) -> tuple[Each, ...]:
        match stage := self.stage:
            case Window():
                return stage.top, stage.left, stage.height, stage.width
            case Margins():
                return stage.top, stage.left, stage.bottom, stage.right
            case Resampling():
                return stage.height, stage.width
        return ()

    def idle_numbers(self, image: Image) -> tuple[Each, ...]:
        """The numbers with which a step of this kind leaves the image unchanged."""
        idle: dict[type, tuple[Each, ...]] = {Window: (0, 0, *image.size), Margins: (0,) * 4, Resampling: image.size}
        return idle[type(self.stage)]


class _Fork(NamedTuple):
    condition: GraphNumber
    if_true: "Branches"
    if_false: "Branches"


Branches = _Fork | list[TracedOp] | Exception
"""The tree of paths through an op's code. A leaf is that path's steps, or the error with which it refuses the image."""


class Traced:
    """An op, traced along every path through its code.

    `steps` are those of the longest path. Every other path must take some of the same steps, in the same order.
    """

    def __init__(self, op: Transform, image: Image) -> None:
        self._tree = _explored(op, image, {})
        leaves = list(_leaves(self._tree))
        self.refusal = next((str(getattr(each, "cause", each)) for each in leaves if isinstance(each, Exception)), "")
        if not (ways := [leaf for leaf in leaves if isinstance(leaf, list)]):
            raise Untraceable(self.refusal)
        self.steps = max(ways, key=len)
        for way in ways:
            self._aligned(way)

    def is_refused(self) -> Each:
        return _merged(self._tree, lambda leaf: float(isinstance(leaf, Exception)))

    def numbers(self, place: int, image: Image) -> list[Each]:
        """The numbers of `steps[place]`, given the image that reaches it. They are idle on a path that omits it."""

        def number(index: int, way: list[TracedOp] | Exception) -> Each:
            if isinstance(way, Exception):
                return None
            own = self._aligned(way).get(place)
            return (own.numbers if own else self.steps[place].idle_numbers(image))[index]

        count = len(self.steps[place].numbers)
        return [_merged(self._tree, functools.partial(number, index)) for index in range(count)]

    def _aligned(self, way: list[TracedOp]) -> dict[int, TracedOp]:
        """One path's steps, keyed by their indices in `steps`."""
        places = iter(range(len(self.steps)))
        aligned = {next((place for place in places if self.steps[place].kind == step.kind), -1): step for step in way}
        left_out = (step for place, step in enumerate(self.steps) if place not in aligned)
        if -1 in aligned or any(type(step.stage) not in (Window, Margins, Resampling) for step in left_out):
            raise Untraceable("which ops it stands for depends on the image's size")
        return aligned


def _explored(op: Transform, image: Image, decided: dict[str, bool]) -> Branches:
    token = decisions.set(decided)
    try:
        (trial := _Trial(image)).run([op], NO_DRAWS)
        return trial.steps
    except Undecided as question:
        if len(decided) == MAX_DECISIONS:
            raise Untraceable(f"it asks over {MAX_DECISIONS} questions about the image's size") from None
        ways = (_explored(op, image, decided | {question.condition.name: answer}) for answer in (True, False))
        return _Fork(question.condition, *ways)
    except (DataError, ValueError) as error:
        if not isinstance(cause := error.__cause__ or error, DataError | ValueError):
            raise Untraceable(f"its code cannot run on a size that is not known yet ({cause})") from None
        return error
    finally:
        decisions.reset(token)


def _leaves(tree: Branches) -> Iterator[list[TracedOp] | Exception]:
    if isinstance(tree, _Fork):
        yield from _leaves(tree.if_true)
        yield from _leaves(tree.if_false)
    else:
        yield tree


def _merged(tree: Branches, value_of: Callable[[list[TracedOp] | Exception], Each]) -> Each:
    """A number that takes the value of the leaf whose conditions hold. A leaf's None means that any value will do."""
    if not isinstance(tree, _Fork):
        return value_of(tree)
    one, other = _merged(tree.if_true, value_of), _merged(tree.if_false, value_of)
    if one is None or other is None or is_same(one, other):
        return other if one is None else one
    return tree.condition.pick(one, other)


class _Trial(Runner):
    """Notes each plain op with its stage, and follows the image's size and spec."""

    def __init__(self, image: Image) -> None:
        super().__init__((image,))
        self.steps: list[TracedOp] = []

    def spec(self) -> Any:
        return self.values[0]

    def file(self) -> None:
        return None

    def array(self) -> NoReturn:
        raise Untraceable("it looks at the image's values")

    def fanned_out(self, branches: Any) -> NoReturn:
        raise Untraceable("it gives several images")

    def take(self, op: Transform, rng: RandomStream) -> None:
        image: Any = self.values[0]
        step = TracedOp(op, None if op.pointwise else op._stage(image))
        if not (op.pointwise or isinstance(step.stage, EXPORTED)):
            raise Untraceable("the graph has only crops, flips, pads, resizes and ops that change each value by itself")
        self.steps.append(step)
        self.values = (Image(*size_after(step.stage, step.numbers, image), table_after(step, image.table)),)


def size_after(stage: Stage | None, numbers: Any, image: Image) -> tuple[Each, Each]:
    if isinstance(stage, Margins):
        top, left, bottom, right = numbers
        return top + image.height + bottom, left + image.width + right
    return (numbers[-2], numbers[-1]) if numbers else image.size


def table_after(step: TracedOp, table: LookupTable) -> LookupTable:
    """A margin of one colour is one more entry in the table."""
    if isinstance(stage := step.stage, Decoding):
        if stage.mode not in ("rgb", "bgr"):
            raise Untraceable(f'the graph takes RGB pixels, and cannot make mode="{stage.mode}" of them')
        return identity((3,), None, stage.pil)
    if isinstance(stage, Margins) and stage.fill:
        longer = extended(table, stage.fill, None, 1)
    elif stage is None or isinstance(stage, ChannelOrder | Marking):
        longer = extended(table, step.op, user_id(step.op))
    else:
        return table
    if longer is None:
        raise Untraceable("no lookup table can stand in for it")
    return longer
