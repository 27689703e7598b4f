"""`minddata show`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from minddata.cli.pipeline import ImportOption, ModelOption, OpOption, blamed_on, build_recipe, import_modules
from minddata.cli.terminal import say
from minddata.core.transform import Specs
from minddata.engine.backends.loading import as_they_will_be
from minddata.engine.plan import explain
from minddata.recipes.recipe import Recipe, preset_or_file
from minddata.transforms.control.compose import flatten
from minddata.transforms.control.outcomes import limited_effort


def show(
    recipe: Annotated[str | None, typer.Argument(metavar="[RECIPE]", help="A recipe file or a preset's name.")] = None,
    ops: OpOption = None,
    model: ModelOption = None,
    imports: ImportOption = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the recipe to a new .yaml, .json or .onnx file.")
    ] = None,
) -> None:
    """Print a recipe's inputs, each step's shape and dtype, what gets fused, and its outputs."""
    if [bool(recipe), bool(ops), bool(model)].count(True) != 1:
        raise typer.BadParameter("give one of RECIPE, --op and --model.")
    if recipe:
        import_modules(imports)
        with blamed_on("RECIPE"):
            shown = preset_or_file(recipe)
    else:
        shown = build_recipe(ops=ops, model=model, imports=imports)
    if save:
        with blamed_on("--save"):
            if save.exists():
                raise ValueError(f"{save} exists. Choose another name, or delete it first")
            (shown.to_onnx if save.suffix.lower() == ".onnx" else shown.save)(save)
    for line in _lines(shown):
        say(line)


def _lines(recipe: Recipe) -> Iterator[str]:
    inputs = None if recipe.inputs is None else tuple(recipe.inputs)
    yield from _tensors("Inputs", inputs)
    yield "Steps"
    with limited_effort():
        yield from (f"  {line}" for line in explain.table(explain.plan([flatten([recipe])], inputs, as_they_will_be())))
    for name, ops in recipe.recipes:
        yield f"Sub-recipe {name}"
        yield from (f"  {op!r}" for op in ops)
    yield from _tensors("Outputs", recipe.outputs)


def _tensors(title: str, specs: Specs | None) -> Iterator[str]:
    yield title
    if specs is None:
        yield "  not known"
    for spec in specs or ():
        size = None if spec.nbytes is None else f"{spec.nbytes:,} bytes"
        yield f"  {spec.name}: " + ", ".join(str(fact) for fact in (spec, spec.layout, spec.quantization, size) if fact)
