"""`minddata stats`."""

import json
import sys
from typing import Annotated

import typer

from minddata.cli.options import Given, WorkersOption
from minddata.cli.pipeline import build_recipe, names_ops, prepare_strict, with_pipeline_options
from minddata.cli.source import SourceArgument, with_source_options
from minddata.cli.terminal import EXIT_SKIPPED, progress_bar, say
from minddata.codecs import quiet_codecs
from minddata.core import config
from minddata.core.random import MAX_SEED
from minddata.jobs.inputs import list_inputs
from minddata.jobs.stats.measuring import measure
from minddata.jobs.stats.result import summary_lines


@with_source_options
@with_pipeline_options(without=("preset", "model", "dtype"))
def stats(
    src: SourceArgument,
    *,
    pipeline: Given,
    seed: Annotated[int, typer.Option(min=0, max=MAX_SEED, help="For random ops, as in `run`.")] = 0,
    workers: WorkersOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with every digit.")] = False,
    source: Given,
) -> None:
    """Print each channel's mean and std over all images under SRC, as decoded or after some ops.

    Bad files are skipped, and the exit status is then 3.
    """
    recipe = build_recipe(**pipeline) if names_ops(pipeline) else build_recipe(**pipeline, ops=["Decode"])
    inputs = list_inputs(src, source, seed=seed)
    prepare_strict(recipe)
    with quiet_codecs(), progress_bar() as progress:
        task = progress.add_task("Measuring", total=len(inputs), note="")
        totals = measure(
            inputs,
            recipe.transforms,
            workers=workers or config.get_num_parallel_workers(),
            seed=seed,
            on_skip=lambda message: say(f"Skipped {message}", sys.stderr),
            on_progress=lambda done: progress.update(task, completed=done, note=f"{done:,} of {len(inputs):,}"),
        )
    typer.echo(json.dumps(totals.summary(), indent=2) if as_json else "\n".join(summary_lines(totals.summary())))
    if totals.skipped:
        raise typer.Exit(EXIT_SKIPPED)
