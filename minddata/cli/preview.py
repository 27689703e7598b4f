"""`minddata preview`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from minddata.cli.pipeline import (
    DraftOption,
    DTypeOption,
    ImportOption,
    ModelOption,
    OpOption,
    PresetOption,
    RecipeOption,
    SrgbOption,
    StrictOption,
    build_recipe,
    prepare_strict,
)
from minddata.cli.terminal import say
from minddata.codecs import quiet_codecs
from minddata.formats.storage import LocalFolder
from minddata.jobs.api import MAX_SEED
from minddata.jobs.inputs import is_within, list_inputs
from minddata.jobs.preview import make_preview
from minddata.jobs.preview_sheet import check_destination, save_sheet


def preview(
    src: Annotated[str, typer.Argument(metavar="SRC", help="A folder of images, WebDataset shards, or a URL.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE", help="The PNG to write.")] = Path("preview.png"),
    preset: PresetOption = None,
    ops: OpOption = None,
    recipe: RecipeOption = None,
    model: ModelOption = None,
    imports: ImportOption = None,
    dtype: DTypeOption = None,
    draft: DraftOption = False,
    strict: StrictOption = False,
    to_srgb: SrgbOption = False,
    images: Annotated[int, typer.Option(min=1, max=256, help="Rows, spread over the classes.")] = 4,
    draws: Annotated[int, typer.Option(min=1, max=64, help="Results for each image, if an op is random.")] = 4,
    seed: Annotated[int, typer.Option(min=0, max=MAX_SEED, help="Picks the images, and draws as in `run`.")] = 0,
    size: Annotated[int, typer.Option(min=64, max=2048, help="The side of a tile, in pixels.")] = 160,
) -> None:
    """Draw what each step of a pipeline makes of a few images under SRC, as one PNG."""
    pipeline = build_recipe(
        preset=preset,
        ops=ops,
        recipe=recipe,
        model=model,
        imports=imports,
        dtype=dtype,
        draft=draft,
        strict=strict,
        to_srgb=to_srgb,
    )
    check_destination(out)
    inputs = list_inputs(src)
    if not inputs.shards and is_within(LocalFolder(str(out.resolve().parent)), "", inputs.folder):
        raise ValueError(f"{out} would be among the images, and be read as one. Give an --out that is outside SRC.")
    prepare_strict(pipeline)
    with quiet_codecs():
        sheet = make_preview(
            inputs,
            pipeline.transforms,
            images=images,
            draws=draws,
            seed=seed,
            size=size,
            on_skip=lambda message: say(f"Passed over {message}", sys.stderr),
        )
    save_sheet(sheet, out)
    say(f"Wrote {out} ({sheet.width} x {sheet.height}).")
