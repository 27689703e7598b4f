"""Several results from one input."""

import functools
from collections.abc import Sequence
from typing import Annotated, Any

from minddata.core.arguments import is_sequence
from minddata.core.composite import as_ops, infer_all
from minddata.core.ops import NO_DRAWS, Runner, draws
from minddata.core.random import RandomStream
from minddata.core.transform import Specs, Transform
from minddata.core.types import Values
from minddata.transforms.control.compose import flatten
from minddata.transforms.control.outcomes import Nesting, OpList


def _views(value: Any) -> tuple[tuple[Transform, ...], ...]:
    if not is_sequence(value):
        raise TypeError("must be a list that has a list of ops for each view")
    if len(value) < 2:
        raise ValueError("must have a list of ops for each of two or more views, such as [ops, ops]")
    return tuple(map(as_ops, value))


class Views(Nesting):
    """Run each list of ops on the same input, and give all their results. Each view has random draws of its own.

    `Decode` may come before it or begin each list: the file is read and parsed once either way.

    >>> from minddata.transforms import Crop, HorizontalFlip
    >>> Views([[Crop((0, 0), (1, 2))], [HorizontalFlip()]])([[1, 2, 3]])
    (array([[1, 2]]), array([[3, 2, 1]]))
    """

    _leads = True

    views: Annotated[Sequence[Sequence[Transform]], _views]

    def one_to_one(self) -> bool:
        return False

    def _parts(self) -> OpList:
        return [op for view in self.views for op in view]

    def _infer(self, specs: Specs) -> Specs | None:
        results = []
        for number, view in enumerate(self.views, 1):
            try:
                results.append(infer_all(view, specs))
            except ValueError as error:
                raise ValueError(f"view {number}: {error}") from None
        return None if None in results else tuple(spec for result in results for spec in result or ())

    def _apply(self, values: Values, rng: RandomStream) -> Values:
        return self._led(Runner(values), rng)

    def _led(self, runner: Runner, rng: RandomStream) -> Values:
        runner.run(self._common, NO_DRAWS)
        branches = []
        for steps in self._own:
            # Each view gets its own stream, so that a change to one view leaves the others' draws alone.
            keys = RandomStream(rng.bits())
            branches.append([(op, RandomStream(keys.bits()) if is_random else NO_DRAWS) for op, is_random in steps])
        return runner.fanned_out(branches)

    @functools.cached_property
    def _common(self) -> OpList:
        """The ops that begin every view and draw nothing, such as `Decode`. They run once."""
        common = []
        for first, *others in zip(*map(flatten, self.views), strict=False):
            if draws(first) or any(op != first for op in others):
                break
            common.append(first)
        return common

    @functools.cached_property
    def _own(self) -> list[list[tuple[Transform, bool]]]:
        """The rest of each view, and whether each op draws."""
        return [[(op, draws(op)) for op in flatten(view)[len(self._common) :]] for view in self.views]
