"""The walk through a transform: what the image is at each step, and which steps cannot be converted."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from typing import Any, NamedTuple

from minddata.core.transform import Transform


class Form(Enum):
    """What torchvision holds between two steps. We hold both `PIL` and `BYTES` as HWC pixels, so their ops can fuse."""

    PIL = "a PIL image"
    BYTES = "a uint8 tensor"
    FLOATS = "a float32 tensor"
    OTHER = "what the step before it gives"


class Rule(NamedTuple):
    convert: Callable[[Any, "Conversion"], Transform | Sequence[Transform]]
    """Converts one op. Its second argument, `at`, is the conversion so far, whose `form` it updates for the next op."""
    exact: Sequence[Form] = (Form.PIL, Form.BYTES, Form.FLOATS)
    inexact: Sequence[Form] = ()
    """The forms of input on which our op means the same as torchvision's, but rounds differently."""
    needs_pillow: bool = False
    """Whether our ops give torchvision's pixels only to an image that is marked as Pillow's."""


OTHER_HOMES = {
    "torch.nn.modules.container.Sequential": "Sequential",
    "torch.nn.modules.linear.Identity": "Identity",
    "timm.data.transforms.MaybeToTensor": "ToTensor",
    "builtins.function": "function",
    "builtins.list": "list",
    "builtins.tuple": "list",
}
CHAINS = "Compose", "Sequential", "list"


class Conversion:
    def __init__(self, rules: Mapping[str, Rule]) -> None:
        self.rules = rules
        self.form = Form.PIL
        self.is_tv_image = False
        """Whether the tensor is a `tv_tensors.Image`, by which v2 looks up a fill or a dtype."""
        self.is_last = True
        self.needs_pillow = False
        self.refusals: list[str] = []
        self.inexact: list[str] = []
        self._place: list[int] = []

    def all_of(self, op: Any) -> list[Transform]:
        """Our ops for a transform. A refused step is noted and the walk goes on, so that one error names them all."""
        try:
            name = self._known_name(op)
            if name in CHAINS:
                return [step for steps in self._each(getattr(op, "transforms", op)) for step in steps]
            return self._by_rule(op, name)
        except (TypeError, ValueError) as error:
            place = f"step {'.'.join(map(str, self._place))}, " if self._place else ""
            self.refusals.append(f"{place}{type(op).__name__}: {error}")
            return []

    def branches(self, ops: Sequence[Any]) -> list[list[Transform]]:
        """Convert ops that may be skipped or run in any order. None of them may change the form, as to a tensor."""
        before = self.form
        converted = self._each(ops, may_be_last=False)
        if self.form is not before:
            raise ValueError(f"a step in it turns {before.value} into something else. Put that step after it")
        return converted

    def _each(self, ops: Sequence[Any], may_be_last: bool = True) -> list[list[Transform]]:
        converted, is_last = [], self.is_last
        for number, op in enumerate(ops, 1):
            self._place.append(number)
            self.is_last = may_be_last and is_last and number == len(ops)
            converted.append(self.all_of(op))
            self._place.pop()
        self.is_last = is_last
        return converted

    def _by_rule(self, op: Any, name: str) -> list[Transform]:
        rule = self.rules[name]
        if self.refusals and self.form is Form.PIL and Form.PIL not in rule.exact:
            self.form = rule.exact[0]  # The refused step may be the one that makes the tensor.
        if self.form in rule.inexact:
            self.inexact.append(name)
        elif self.form not in rule.exact:
            taken = " or ".join(form.value for form in (*rule.exact, *rule.inexact))
            raise ValueError(f"here it gets {self.form.value}, and it is converted only for {taken}. Move it")
        self.needs_pillow |= rule.needs_pillow and self.form is not Form.FLOATS
        self.is_tv_image &= is_v2(op)
        ops = rule.convert(op, self)
        return [ops] if isinstance(ops, Transform) else list(ops)

    def _known_name(self, op: Any) -> str:
        name = _name_of(type(op))
        if isinstance(op, type) or (isinstance(op, functools.partial) and _name_of(op.func)):
            raise ValueError("this only builds a transform. Call it, as in weights.transforms()")
        if not name:
            parent = next((base for base in type(op).__mro__[1:] if _name_of(base) in self.rules), None)
            if parent:
                raise ValueError(f"it is a subclass of {parent.__name__}, and may do something else")
            raise ValueError("it is not one of torchvision's ops")
        if name not in self.rules and name not in CHAINS:
            raise ValueError("minddata has no op with its meaning")
        if change := _change_to(op):
            raise ValueError(f"{change}, so it may do something else")
        return name


def is_v2(op: Any) -> bool:
    return type(op).__module__.startswith("torchvision.transforms.v2.")


def _name_of(kind: Any) -> str | None:
    """The name of the rule for exactly this class, or None if no known library defines it. v1 and v2 share names."""
    module, name = str(getattr(kind, "__module__", "")), str(getattr(kind, "__qualname__", ""))
    return name if module.startswith("torchvision.transforms.") else OTHER_HOMES.get(f"{module}.{name}")


def _change_to(op: Any) -> str | None:
    """What has been patched on the op, such as a hook or a method, or None.

    A parameter that was set later does not count, because the rules read the same attributes as the op does.
    """
    if inspect.isfunction(op):
        return None
    own, kind = getattr(op, "__dict__", {}), type(op)
    if own.get("_forward_hooks") or own.get("_forward_pre_hooks"):
        return "it has a hook"
    libraries = kind.__module__.partition(".")[0], "torch"
    replaced = [name for name in own if hasattr(kind, name)]
    for name, member in vars(kind).items():
        if inspect.isfunction(member) and not str(member.__module__).startswith(libraries):
            replaced.append(name)
    return f"its {replaced[0]} has been replaced" if replaced else None
