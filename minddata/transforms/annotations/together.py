"""Masks, boxes and keypoints that follow their image."""

import functools
from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Annotated, Any, get_args

import numpy as np

from minddata.core.arguments import Probability, boolean, integer, number, one_of, optional, sequence
from minddata.core.composite import Composite, Ops
from minddata.core.errors import DataError, as_data_error
from minddata.core.ops import Runner
from minddata.core.random import RandomStream
from minddata.core.transform import Specs
from minddata.core.types import Values
from minddata.transforms.annotations.boxes import BoxFormat
from minddata.transforms.annotations.following import Followed, check_declared
from minddata.transforms.annotations.rules import AnnotationRules, Role
from minddata.transforms.annotations.targets import target_spec
from minddata.transforms.control.outcomes import Nesting
from minddata.transforms.geometry.flip import HorizontalFlip, RandomHorizontalFlip, RandomVerticalFlip, VerticalFlip
from minddata.transforms.specs import inferred_after

FLIPS = HorizontalFlip, VerticalFlip, RandomHorizontalFlip, RandomVerticalFlip


def checked_pairs(value: Any) -> tuple[tuple[int, int], ...]:
    pairs = tuple(map(sequence(integer(0), 2), value))
    if len({joint for pair in pairs for joint in pair}) < 2 * len(pairs):
        raise ValueError("must not name a keypoint twice")
    return pairs


def _one_fill(value: Any) -> float:
    """Check `mask_fill`. An int is not turned into a float, because saved states hash its text."""
    if isinstance(value, float | np.floating):
        return float(value)
    return int(integer()(value))


class Together(Nesting):
    """Run `transforms` on an image, and move its masks, boxes and keypoints with it. `roles` names each input.

    Boxes are clipped, and dropped with their labels when nothing is left. `box_format` says how they are written.
    Masks take the nearest pixel, and `mask_fill` where the image is filled. Colour ops touch only the image.
    To flip keypoints, give the `flip_pairs` to swap. docs/geometry.md describes every role and keyword.

    >>> from minddata.transforms import Crop
    >>> op = Together([Crop((0, 2), (2, 2))], ["image", "boxes", "labels"], box_format="xyxy")
    >>> image, boxes, labels = op(np.zeros((2, 4)), [[0, 0, 1, 1], [1, 0, 3, 2]], ["cat", "dog"])
    >>> boxes.tolist(), labels.tolist()
    ([[0.0, 0.0, 1.0, 2.0]], ['dog'])
    """

    _leads = True

    transforms: Ops
    roles: Annotated[Sequence[Role], sequence(one_of(get_args(Role)))]
    _: KW_ONLY
    box_format: Annotated[BoxFormat | None, optional(one_of(get_args(BoxFormat)))] = None
    mask_fill: Annotated[float, _one_fill] = 0
    min_visibility: Probability = 0.0
    min_size: Annotated[float, number(0)] = 0.0
    flip_pairs: Annotated[Sequence[Sequence[int]] | None, optional(checked_pairs)] = None
    frame_once: Annotated[bool | None, optional(boolean)] = None
    """None acts as True. They stay distinct because the fingerprint in saved states shows only an explicit True."""

    def _check(self) -> None:
        if "image" not in self.roles:
            raise ValueError('one of the roles must be "image"')
        if self.roles.count("boxes") > 1:
            raise ValueError('only one of the roles may be "boxes"')
        if "labels" in self.roles and "boxes" not in self.roles:
            raise ValueError('"labels" has a row for each box, but there are no "boxes". Leave that column out')
        if "boxes" in self.roles and not self.box_format:
            raise ValueError(f"say how the boxes are written: box_format is one of {', '.join(get_args(BoxFormat))}")
        for op in self.transforms:
            for part in op._walk():
                if not isinstance(part, Composite):
                    check_declared(part)

    def __repr__(self) -> str:
        return super()._fingerprint()

    def _fingerprint(self) -> str:
        """The repr without `flip_pairs=[]` and `frame_once=False`, because saved states hash the text without them."""
        hidden = {name: None for name in ("flip_pairs", "frame_once") if not getattr(self, name)}
        return repr(self._with(**hidden))

    @functools.cached_property
    def _rules(self) -> AnnotationRules:
        return AnnotationRules(
            roles=tuple(self.roles),
            box_format=self.box_format or "xyxy",
            mask_fill=self.mask_fill,
            min_visibility=self.min_visibility,
            min_size=self.min_size,
            flip_pairs=self.flip_pairs,
            frame_once=self.frame_once is not False,
            may_flip=any(isinstance(op, FLIPS) and getattr(op, "prob", 1) for op in self._walk()),
        )

    def one_to_one(self) -> bool:
        return len(self.roles) == 1

    def _infer(self, specs: Specs) -> Specs:
        columns = self._rules.with_roles(specs)
        images = {
            index: inferred_after(self.transforms, x) for index, (role, x) in enumerate(columns) if role == "image"
        }
        first = images[min(images)]
        size = (first.height, first.width) if first.shape else (None, None)
        images |= {
            index: target_spec(x, specs[min(images)], self.transforms, self.mask_fill)
            for index, (role, x) in enumerate(columns)
            if role == "target"
        }
        return tuple(
            images.get(index) or self._rules.result_spec(role, x, size) for index, (role, x) in enumerate(columns)
        )

    def _apply(self, values: Values, rng: RandomStream) -> Values:
        return self._led(Runner(values), rng)

    def _led(self, runner: Runner, rng: RandomStream) -> Values:
        try:
            followed = Followed(self._rules, list(map(runner.beside, runner.values)))
            followed.run(self.transforms, rng)
            return followed.finished(rng)
        except DataError:
            raise
        except Exception as error:
            raise as_data_error(error, type(self).__name__) from error
