"""`minddata stats`."""

import json
import math
import sys
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from minddata.cli.options import Given, WorkersOption
from minddata.cli.pipeline import build_recipe, names_ops, prepare_strict, with_pipeline_options
from minddata.cli.source import SourceArgument, with_source_options
from minddata.cli.terminal import EXIT_SKIPPED, counted, progress_bar, say
from minddata.codecs import quiet_codecs
from minddata.core import config
from minddata.jobs.api import MAX_SEED
from minddata.jobs.inputs import list_inputs
from minddata.jobs.stats import measure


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
        summary = measure(
            inputs,
            recipe.transforms,
            workers=workers or config.get_num_parallel_workers(),
            seed=seed,
            on_skip=lambda message: say(f"Skipped {message}", sys.stderr),
            on_progress=lambda done: progress.update(task, completed=done, note=f"{done:,} of {len(inputs):,}"),
        ).summary()
    typer.echo(json.dumps(summary, indent=2) if as_json else "\n".join(_lines(summary)))
    if summary["skipped"]:
        raise typer.Exit(EXIT_SKIPPED)


def _lines(summary: dict[str, Any]) -> Iterator[str]:
    images, pixels = counted(summary["images"], "image"), counted(summary["pixels"], "pixel")
    yield f"{images} measured ({pixels}), {summary['skipped']:,} skipped."
    if summary["not_finite"]:
        yield f"Left out as NaN or infinite: {counted(summary['not_finite'], 'value')}."
    white, is_hwc = summary["white"], summary["layout"] != "CHW"
    if white in (1, 255):
        for scale in ("0..255", "0..1"):
            yield f"{'For ' + scale:<13}Normalize({_arguments(summary[scale], is_hwc)})"
        if white == 255 and is_hwc:
            yield "After ToTensor, take the second and add is_hwc=False."
    elif white:
        yield f"{f'For 0..{white:g}':<12} Normalize({_arguments(summary['measured'], is_hwc)})"
    else:
        yield f"{'As measured':<13}{_arguments(summary['measured'], is_hwc)}"
    if 0 in summary["measured"]["std"]:
        yield "A channel has one value throughout. Normalize cannot divide by its std of 0, so 1 stands there."


def _arguments(numbers: dict[str, list[float]], is_hwc: bool) -> str:
    stds = [std or 1 for std in numbers["std"]]
    means = [f"{mean:.{_digits(mean, std)}g}" for mean, std in zip(numbers["mean"], stds, strict=True)]
    layout = "" if is_hwc else ", is_hwc=False"
    return f"mean=[{', '.join(means)}], std=[{', '.join(f'{std:.6g}' for std in stds)}]{layout}"


def _digits(mean: float, std: float) -> int:
    """Six, and more for a small spread far from zero, so that rounding moves the mean by little of the std."""
    return 6 + int(math.log10(max(abs(mean) / std, 1)))
