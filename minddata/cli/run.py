"""`minddata run`."""

import functools
import re
from typing import Annotated, Any

import typer

from minddata.cli.job_display import JobDisplay
from minddata.cli.options import Given
from minddata.cli.pipeline import blamed_on, build_recipe, prepare_strict, with_pipeline_options
from minddata.cli.source import SourceArgument, with_source_options
from minddata.cli.terminal import EXIT_SKIPPED
from minddata.codecs import quiet_codecs
from minddata.core.config import Optimize
from minddata.core.random import MAX_SEED
from minddata.engine.run.skips import OnError
from minddata.formats.layouts import FORMATS, FormatName
from minddata.formats.layouts.encodings import DEFAULT_QUALITY
from minddata.jobs.api import MAX_WORKERS, default_recipe, held_job, make_job
from minddata.jobs.output import SHARD_SIZE, Output


def _option(help: str, panel: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, **settings)


@with_source_options
@with_pipeline_options()
def run(
    src: SourceArgument,
    out: Annotated[str, typer.Argument(metavar="OUT", help="The folder or URL to write to.")],
    *,
    pipeline: Given,
    seed: Annotated[
        int | None, typer.Option(min=0, max=MAX_SEED, metavar="N", help="For the random ops. Default: 0.")
    ] = None,
    format: Annotated[
        FormatName | None, _option(f"One of {', '.join(FORMATS)}. Default: npy.", "Output", "--format", metavar="NAME")
    ] = None,
    encode: Annotated[
        str | None, _option("jpg, png or webp, inside webdataset, parquet, yolo and coco.", "Output", metavar="NAME")
    ] = None,
    quality: Annotated[
        int | None, _option(f"For jpg and webp. Default: {DEFAULT_QUALITY}.", "Output", min=1, max=100, metavar="N")
    ] = None,
    tiles: Annotated[int | None, _option("A row for each tile of this side.", "Output", min=1, metavar="N")] = None,
    overlap: Annotated[int | None, _option("The pixels that tiles share.", "Output", min=0, metavar="N")] = None,
    shard_size: Annotated[
        int | None, _option(f"Input files in a shard. Default: {SHARD_SIZE}.", "Output", min=1, metavar="N")
    ] = None,
    on_error: Annotated[OnError, _option("Skip bad files, all that fail, or none.", "Output")] = "skip",
    overwrite: Annotated[bool, _option("Replace the job that OUT holds.", "Output", "--overwrite")] = False,
    update: Annotated[
        bool, _option("Follow SRC, by default with the ops that OUT holds.", "Output", "--update")
    ] = False,
    workers: Annotated[
        int | None, _option("Threads. Default: one a core.", "Running", min=1, max=MAX_WORKERS, metavar="N")
    ] = None,
    optimize: Annotated[Optimize, _option("When to use the compiled kernels.", "Running")] = "auto",
    part: Annotated[str | None, _option("Do part I of N, counted from 0.", "Running", metavar="I/N")] = None,
    ray: Annotated[str | None, _option("Run on this Ray cluster.", "Running", metavar="ADDRESS")] = None,
    profile: Annotated[bool, _option("Show where the time went.", "Running", "--profile")] = False,
    source: Given,
) -> None:
    """Turn every image under SRC into a tensor in OUT.

    The same command goes on where an earlier one stopped. The exit status is 3 if files were skipped.
    """
    held = held_job(out) if update else None
    with blamed_on(None):
        output = Output.checked(
            held, format=format, encode=encode, quality=quality, shard_size=shard_size, tiles=tiles, overlap=overlap
        )
    if update and overwrite:
        raise typer.BadParameter("it keeps what is still right, and --overwrite keeps nothing", param_hint="--update")
    if profile and ray:
        raise typer.BadParameter("it times this process, so it does not go with --ray", param_hint="--profile")
    share = _parsed_part(part)
    recipe = build_recipe(functools.partial(default_recipe, output, held, out), **pipeline)
    with quiet_codecs(), JobDisplay(profile) as display:
        display.job = job = make_job(
            src,
            out,
            recipe,
            output,
            seed=seed,
            on_error=on_error,
            overwrite=overwrite,
            update=update,
            workers=workers,
            optimize=optimize,
            part=share,
            ray=ray,
            source_options=source,
        )
        prepare_strict(recipe)
        summary = job.run(display)
    display.report(summary)
    if summary.skipped:
        raise typer.Exit(EXIT_SKIPPED)


def _parsed_part(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    found = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
    if not found or int(found[1]) >= int(found[2]):
        raise typer.BadParameter("must be I/N with I counted from 0: 0/3, 1/3 or 2/3, say", param_hint="--part")
    return int(found[1]), int(found[2])
