"""A pipeline as one value that knows its inputs and outputs, and that a file can hold."""

import functools
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ClassVar

from minddata.core.composite import Ops
from minddata.core.spec import UNKNOWN, TensorSpec
from minddata.core.transform import Specs, Transform
from minddata.recipes import files
from minddata.recipes.limits import check_limits
from minddata.recipes.names import check_keys, place, shown, unknown
from minddata.recipes.specs import FILE_BYTES, as_specs, fits, is_file, named, spec_from_data, spec_to_data
from minddata.recipes.steps import steps_from_data, steps_to_data
from minddata.transforms.compose import Compose
from minddata.transforms.crop import RandomCropDecodeResize
from minddata.transforms.decode import Decode

VERSION = 1
PRESETS = Path(__file__).with_name("presets")


class Recipe(Compose):
    """Ops with declared inputs, which can be saved, loaded, mapped over a dataset and asked to predict."""

    ops: Ops
    inputs: Annotated[Sequence[TensorSpec], as_specs] | None = None
    transforms: ClassVar[Any] = property(lambda self: self.ops)  # type: ignore[misc]

    def _check(self) -> None:
        if self.inputs is None:
            self.__dict__["inputs"] = self._implied_inputs()
        _ = self.outputs

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Recipe":
        """Read a YAML file, or a JSON one if its name ends in .json."""
        with place(os.fspath(path)):
            return from_data(files.read(path))

    @classmethod
    def preset(cls, name: str) -> "Recipe":
        if name not in preset_names():
            raise unknown("preset", name, preset_names())
        return cls.load(PRESETS / f"{name}.yaml")

    def save(self, path: str | os.PathLike[str]) -> None:
        files.write(path, to_data(self))

    @functools.cached_property
    def outputs(self) -> Specs | None:
        specs = None if self.inputs is None else tuple(self.inputs)
        for number, op in enumerate(self.transforms, 1):
            if specs is None:
                return None
            with place(f"step {number}: {type(op).__name__}"):
                specs = op._infer(specs) or ((UNKNOWN,) if op.one_to_one() else None)
        return specs and named(tuple(replace(spec, pil=None) for spec in specs), "output")

    def _implied_inputs(self) -> Specs | None:
        first = self._steps[:1]
        if decodes(first) and first[0].one_to_one():
            return (FILE_BYTES,)
        return (TensorSpec(name="input"),) if self.one_to_one() else None

    def _to_data(self) -> dict[str, Any]:
        data: dict[str, Any] = {}
        if self.inputs and self.inputs != self._implied_inputs():
            data["inputs"] = [spec_to_data(spec) for spec in self.inputs]
        return {**data, "steps": steps_to_data(self.ops)}

    @classmethod
    def _from_data(cls, data: Any) -> "Recipe":
        if not isinstance(data, dict):
            raise ValueError(f"expected a mapping with `steps`, but got {shown(data)}")
        check_keys("key", data, ("version", "inputs", "steps"))
        if "steps" not in data:
            raise ValueError("`steps` is missing")
        inputs = data.get("inputs")
        if inputs is not None:
            with place("inputs"):
                inputs = [spec_from_data(item) for item in (inputs if isinstance(inputs, list) else [inputs])]
        return cls(steps_from_data(data["steps"]), inputs)


def to_data(recipe: Recipe) -> dict[str, Any]:
    """What the recipe's file holds, as JSON data. Raises ValueError for what could not be loaded again."""
    data = {"version": VERSION, **recipe._to_data()}
    check_limits(data)
    return data


def from_data(data: Any) -> Recipe:
    """The recipe for what `to_data` gave."""
    check_limits(data)
    if not isinstance(data, dict):
        raise ValueError(f"a recipe is a mapping with `version: {VERSION}` and `steps`, but this is {shown(data)}")
    if "version" not in data:
        check_keys("key", data, ("version", "inputs", "steps"))
        raise ValueError(f"`version: {VERSION}` is missing")
    if data["version"] not in (VERSION, str(VERSION)) or data["version"] is True:
        raise ValueError(f"its version is {shown(data['version'])}, but this minddata reads version {VERSION}")
    return Recipe._from_data(data)


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.yaml"))


def decodes(ops: Sequence[Transform]) -> bool:
    return any(isinstance(part, Decode | RandomCropDecodeResize) for op in ops for part in op._walk())


def as_recipe(source: Any) -> Recipe:
    """A recipe that takes a file's bytes, from a `Recipe`, ops, a preset's name or a recipe file's path."""
    if isinstance(source, str) and (source in preset_names() or not (Path(source).suffix or Path(source).exists())):
        return Recipe.preset(source)
    if isinstance(source, str | os.PathLike):
        source = Recipe.load(source)
    recipe = source if isinstance(source, Recipe) else Recipe(source)
    if decodes([recipe]) or (recipe.inputs and is_file(recipe.inputs[0])):
        return recipe
    decoded = Decode().output_spec(FILE_BYTES)
    if recipe.inputs and (len(recipe.inputs) > 1 or not fits(decoded, recipe.inputs[0])):
        raise ValueError(f"the recipe takes {' and '.join(map(str, recipe.inputs))}, but an image file gives {decoded}")
    return replace(recipe, ops=(Decode(), *recipe.ops), inputs=None)
