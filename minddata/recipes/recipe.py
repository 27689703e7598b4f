"""A pipeline as one value that knows its inputs and outputs, and that a file can hold."""

import functools
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar

from minddata.core.arguments import boolean, checked
from minddata.core.composite import Ops, as_ops, infer_all
from minddata.core.spec import TensorSpec, fits
from minddata.core.tensor import from_user
from minddata.core.transform import Specs, Transform
from minddata.recipes import files
from minddata.recipes.limits import check_limits
from minddata.recipes.migration import as_they_ran, is_migrating, reading_version
from minddata.recipes.names import check_keys, errors_at, shown, unknown
from minddata.recipes.predict import Predictor
from minddata.recipes.specs import FILE_BYTES, as_specs, is_file, spec_from_data, spec_to_data, with_names
from minddata.recipes.steps import steps_from_data, steps_to_data
from minddata.recipes.way_back import WayBack
from minddata.transforms.control.calls import Scope
from minddata.transforms.control.compose import Compose, decodes, flatten
from minddata.transforms.control.outcomes import limited_effort
from minddata.transforms.control.rounds import check_rounds
from minddata.transforms.control.views import Views
from minddata.transforms.values.decode import Decode

VERSION = 2
PRESETS = Path(__file__).with_name("presets")
KEYS = ("version", "inputs", "recipes", "steps")
MAX_SUB_RECIPES = 100


def _sub_recipes(value: Any) -> tuple[tuple[str, tuple[Transform, ...]], ...]:
    try:
        recipes = dict(value)
    except (TypeError, ValueError):
        raise TypeError("must map names to lists of ops") from None
    if not all(isinstance(name, str) for name in recipes):
        raise TypeError("must map names to lists of ops")
    if len(recipes) > MAX_SUB_RECIPES:
        raise ValueError(f"must have at most {MAX_SUB_RECIPES} names")
    return tuple((name, as_ops(recipes[name])) for name in sorted(recipes))


class Recipe(Compose):
    """Ops with declared inputs, which can be saved, loaded, mapped over a dataset and asked to predict.

    Without `inputs`, a recipe that starts with `Decode` takes an image file. `recipes` names lists of ops for `Call`.

    >>> from minddata.transforms import Pad
    >>> recipe = Recipe([Pad([(1, 0)])], inputs=[TensorSpec("int32", (2,), name="x")])
    >>> recipe.outputs[0].nbytes, recipe.predict([5, 6])
    (12, array([0, 5, 6], dtype=int32))
    """

    ops: Ops
    inputs: Annotated[Sequence[TensorSpec], as_specs] | None = None
    _: KW_ONLY
    recipes: Annotated[Any, _sub_recipes] = ()
    transforms: ClassVar[Any] = property(lambda self: self._linked_ops)  # type: ignore[misc]

    def __init__(
        self,
        ops: Sequence[Callable[..., Any]],
        inputs: Sequence[TensorSpec] | None = None,
        *,
        recipes: Mapping[str, Sequence[Callable[..., Any]]] | tuple[Any, ...] = (),
    ) -> None:
        self.__dict__.update(ops=ops, inputs=inputs, recipes=recipes)
        self.__post_init__()

    def _check(self) -> None:
        if self.inputs is None:
            self.__dict__["inputs"] = self._implied_inputs()
        _ = self.transforms, self.outputs  # Computing these raises for a bad `Call`, or steps that do not fit.
        check_rounds(self._rounds(0))

    def _rounds(self, inner: int) -> int:
        """The loop rounds that one run may take. A sub-recipe counts as often as it is called."""
        return Scope(dict(self.recipes), Recipe).rounds(self.ops)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Recipe":
        """Read a YAML file, or a JSON one if its name ends in .json."""
        with errors_at(os.fspath(path)):
            return from_data(files.read(path))

    @classmethod
    def preset(cls, name: str) -> "Recipe":
        """One of the recipes that come with the package: see `preset_names`."""
        if name not in preset_names():
            raise unknown("preset", name, preset_names())
        return cls.load(PRESETS / f"{name}.yaml")

    @classmethod
    def from_pretrained(
        cls,
        id_or_folder: str | os.PathLike[str],
        *,
        revision: str | None = None,
        pad_size: int | Sequence[int] | None = None,
        mask: bool = True,
        train: bool = False,
        **training: Any,
    ) -> "Recipe":
        """The preprocessing of a Hugging Face or timm model, read from its configuration.

        `pad_size` stands in for the processor's field of that name. `mask=False` leaves out a detector's `pixel_mask`.
        `train=True` gives timm's training recipe, which takes a `size`, and timm's keywords, such as `auto_augment`.
        """
        from minddata.recipes.pretrained import pretrained_ops

        if not checked("train", train, boolean) and training:
            raise TypeError(
                f"from_pretrained got {', '.join(training)}, but takes further keywords only with train=True"
            )
        with errors_at(os.fspath(id_or_folder)):
            return cls(pretrained_ops(id_or_folder, revision, pad_size, mask, training if train else None))

    @classmethod
    def from_torchvision(cls, transform: Any, *, decode: bool = True) -> "Recipe":
        """What a torchvision transform does to a PIL image: a `Compose`, an op, a list or `weights.transforms()`.

        It reads a file as `ImageFolder` does or, with `decode=False`, takes uint8 pixels with their channels last.
        A ValueError names every step that cannot be converted.
        """
        from minddata.recipes.torchvision import torchvision_ops

        ops = torchvision_ops(transform, checked("decode", decode, boolean))
        return cls(ops, None if decode else [TensorSpec("uint8", name="image")])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file whose name ends in .yaml, .yml or .json."""
        files.write(path, to_data(self))

    def to_onnx(self, path: str | os.PathLike[str], model: Any = None) -> None:
        """Write an ONNX model that takes one upright uint8 image of (height, width, 3), and gives a batch of one.

        With `model`, an ONNX file's path or a `ModelProto`, the recipe stands in front of that, in one file.
        A ValueError names an op that cannot be exported.
        """
        try:
            from minddata.recipes import export
        except ImportError:
            raise ImportError("exporting to ONNX needs the onnx package: pip install 'minddata[onnx]'") from None

        if isinstance(model, str | os.PathLike) and os.path.exists(path) and os.path.samefile(path, model):
            raise ValueError(f"{os.fspath(path)} is the model itself, which would be lost. Name another file")
        own = export.lowered(flatten([self]), self.inputs, self.outputs)
        files.replace_with(path, export.serialized(own if model is None else export.in_front_of(own, model)))

    def predict(self, *inputs: Any) -> Any:
        """Check the inputs and run, on the fast path and from any thread. Several outputs come as a tuple.

        An image may be a path, a file's bytes, an array or a PIL image. An input that does not fit is a `DataError`.
        A recipe that takes an image file also takes a list of images, and gives their results as a batch.
        """
        return self._predictor(*inputs)

    def to_source(self, image: Any, *, boxes: Any = None, keypoints: Any = None, mask: Any = None) -> Any:
        """Map predictions on this recipe's result back to `image`. Several kinds are returned as a tuple.

        Boxes are (n, 4 or more) xyxy pixels, and keypoints (..., 2 or more). A mask is (height, width) or has further
        axes before those, at the result's size or at any other that covers the same picture.
        """
        way_back = WayBack(self.transforms, image)
        given = (way_back.boxes, boxes), (way_back.keypoints, keypoints), (way_back.mask, mask)
        results = tuple(move(from_user(value)) for move, value in given if value is not None)
        if not results:
            raise TypeError("to_source needs boxes=, keypoints= or mask=")
        return results if len(results) > 1 else results[0]

    @functools.cached_property
    @limited_effort()
    def outputs(self) -> Specs | None:
        """The name, dtype and shape of each result, or None if not even their number is known."""
        specs = None if self.inputs is None else tuple(self.inputs)
        for number, op in enumerate(self.transforms, 1):
            if specs is None:
                return None
            with errors_at(f"step {number}"):
                specs = infer_all([op], specs)
        return specs and with_names(tuple(replace(spec, pil=None) for spec in specs), "output")

    @functools.cached_property
    def _linked_ops(self) -> tuple[Transform, ...]:
        scope = Scope(dict(self.recipes), Recipe)
        _check_calls(self.ops, scope)
        for name, ops in self.recipes:
            with errors_at(f"recipes: {shown(name)}"):
                _check_calls(ops, scope)
        return scope.linked(self.ops)

    @functools.cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self.transforms, self.inputs)

    def _implied_inputs(self) -> Specs | None:
        first = self._steps[:1]
        if decodes(first) and _takes_one_input(first[0]):
            return (FILE_BYTES,)
        return (TensorSpec(name="input"),) if self.one_to_one() else None

    def __getstate__(self) -> dict[str, Any]:
        return self._fields()

    def _to_data(self) -> dict[str, Any]:
        data: dict[str, Any] = {}
        if self.inputs and self.inputs != self._implied_inputs():
            data["inputs"] = [spec_to_data(spec) for spec in self.inputs]
        for name, ops in self.recipes:
            with errors_at(f"recipes: {shown(name)}"):
                data.setdefault("recipes", {})[name] = steps_to_data(ops)
        return {**data, "steps": steps_to_data(self.ops)}

    @classmethod
    def _from_data(cls, data: Any) -> "Recipe":
        if not isinstance(data, dict):
            raise ValueError(f"expected a mapping with `steps`, but got {shown(data)}")
        check_keys("key", data, KEYS)
        if "steps" not in data:
            raise ValueError("`steps` is missing")
        inputs, named_steps = data.get("inputs"), data.get("recipes") or {}
        if inputs is not None:
            with errors_at("inputs"):
                inputs = [spec_from_data(item) for item in (inputs if isinstance(inputs, list) else [inputs])]
        if not isinstance(named_steps, dict):
            raise ValueError(f"`recipes` must map names to lists of steps, but is {shown(named_steps)}")
        recipes = {}
        for name, steps in named_steps.items():
            with errors_at(f"recipes: {shown(name)}"):
                recipes[name] = steps_from_data(steps)
        ops = steps_from_data(data["steps"])
        try:
            if is_migrating.get():
                ops = list(as_they_ran(ops, tuple(inputs or [FILE_BYTES] * decodes(ops)), Recipe))
                recipes = {name: list(as_they_ran(steps, (), Recipe)) for name, steps in recipes.items()}
            return cls(ops, inputs, recipes=recipes)
        except (TypeError, ValueError) as error:
            raise ValueError(str(error).removeprefix("Recipe: ")) from None


def _check_calls(ops: Sequence[Transform], scope: Scope) -> None:
    for number, op in enumerate(ops, 1):
        for name in scope.names_called([op]):
            if name not in scope.recipes:
                raise ValueError(f"step {number}: Call: {unknown('sub-recipe', name, scope.recipes)}")


def _takes_one_input(op: Transform) -> bool:
    """Whether the op is sure to take just one input. `Views` has several results, but takes what its views take."""
    if not isinstance(op, Views):
        return op.one_to_one()
    return all(_takes_one_input(steps[0]) for steps in map(flatten, op.views) if steps)


def to_data(recipe: Recipe) -> dict[str, Any]:
    """What the recipe's file holds, as JSON data. Raises ValueError for what could not be loaded again."""
    data = {"version": VERSION, **recipe._to_data()}
    check_limits(data)
    return data


@limited_effort()
def from_data(data: Any) -> Recipe:
    """The recipe for what `to_data` gave."""
    check_limits(data)
    if not isinstance(data, dict):
        raise ValueError(f"a recipe is a mapping with `version: {VERSION}` and `steps`, but this is {shown(data)}")
    if "version" not in data:
        check_keys("key", data, KEYS)
        raise ValueError(f"`version: {VERSION}` is missing")
    if (version := data["version"]) not in (1, "1", VERSION, str(VERSION)) or version is True:
        raise ValueError(f"its version is {shown(version)}, but this minddata reads versions 1 and {VERSION}")
    with reading_version(int(version)):
        return Recipe._from_data(data)


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.yaml"))


def preset_or_file(name: str | os.PathLike[str]) -> Recipe:
    """A bare word that names no file is taken for a preset."""
    is_word = isinstance(name, str) and re.fullmatch(r"[\w-]*", name)
    if is_word and (name in preset_names() or not Path(name).is_file()):
        return Recipe.preset(str(name))
    return Recipe.load(name)


def as_recipe(source: Any) -> Recipe:
    """A recipe that takes a file's bytes, from a `Recipe`, ops, a preset's name or a recipe file's path."""
    if isinstance(source, str | os.PathLike):
        source = preset_or_file(source)
    recipe = source if isinstance(source, Recipe) else Recipe(source)
    if decodes([recipe]) or (recipe.inputs and is_file(recipe.inputs[0])):
        return recipe
    decoded = Decode().output_spec(FILE_BYTES)
    if recipe.inputs and (len(recipe.inputs) > 1 or not fits(decoded, recipe.inputs[0])):
        raise ValueError(f"the recipe takes {' and '.join(map(str, recipe.inputs))}, but an image file gives {decoded}")
    try:
        return Recipe([Decode(), *recipe.ops], recipes=recipe.recipes)
    except ValueError as error:
        raise ValueError(f"with Decode as step 1, {str(error).removeprefix('Recipe: ')}") from None
