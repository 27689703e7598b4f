"""`minddata preview`."""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from minddata.cli.options import Given
from minddata.cli.pipeline import build_recipe, prepare_strict, with_pipeline_options
from minddata.cli.source import SourceArgument, with_source_options
from minddata.cli.terminal import say
from minddata.codecs import quiet_codecs
from minddata.core.random import MAX_SEED
from minddata.datasets.preview.choice import MAX_DRAWS, MAX_ROWS, MAX_SIZE, MIN_SIZE
from minddata.datasets.preview.saving import check_destination, save_sheet
from minddata.jobs.inputs import list_inputs
from minddata.jobs.preview import make_preview

ROWS = 4


@with_source_options
@with_pipeline_options()
def preview(
    src: SourceArgument,
    *,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE", help="The PNG to write.")] = Path("preview.png"),
    pipeline: Given,
    images: Annotated[
        str, typer.Option(metavar="N|FOLDER", help="As --rows, or the folder of a table's or a COCO file's images.")
    ] = ROWS,  # type: ignore[assignment]
    rows: Annotated[int | None, typer.Option(min=1, max=MAX_ROWS, help="Images, spread over the classes.")] = None,
    draws: Annotated[int, typer.Option(min=1, max=MAX_DRAWS, help="Results for each image, if an op is random.")] = 4,
    seed: Annotated[int, typer.Option(min=0, max=MAX_SEED, help="Picks the images, and draws as in `run`.")] = 0,
    size: Annotated[int, typer.Option(min=MIN_SIZE, max=MAX_SIZE, help="The side of a tile, in pixels.")] = 160,
    source: Given,
) -> None:
    """Draw what each step of a pipeline makes of a few images under SRC, as one PNG."""
    recipe = build_recipe(**pipeline)
    check_destination(out)
    if re.fullmatch(r" *[+-]?\d+ *", images):
        rows = rows or int(images)
    else:
        rows, source = rows or ROWS, {**source, "images": images}
    if not 1 <= rows <= MAX_ROWS:
        raise typer.BadParameter(f"{rows} is not in the range 1<=x<={MAX_ROWS}.", param_hint="--images")
    inputs = list_inputs(src, source, seed=seed)
    if inputs.would_list(str(out.resolve().parent)):
        raise ValueError(f"{out} would be among the images, and be read as one. Give an --out that is outside SRC.")
    prepare_strict(recipe)
    with quiet_codecs():
        sheet = make_preview(
            inputs,
            recipe.transforms,
            images=rows,
            draws=draws,
            seed=seed,
            size=size,
            on_skip=lambda message: say(f"Passed over {message}", sys.stderr),
        )
    save_sheet(sheet, out)
    say(f"Wrote {out} ({sheet.width} x {sheet.height}).")
