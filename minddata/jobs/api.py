"""`minddata.preprocess`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

from minddata.core import config
from minddata.core.arguments import boolean, checked, dtype_name, integer, one_of, optional, sequence, text
from minddata.core.config import Optimize
from minddata.core.random import MAX_SEED
from minddata.engine.run.skips import OnError
from minddata.formats.layouts import FORMATS, FormatName
from minddata.formats.layouts.encodings import EncodingName
from minddata.formats.locations import open_folder
from minddata.formats.manifest import DamagedManifestError, Manifest, read_manifest
from minddata.formats.storage import Location
from minddata.jobs.finish import Summary
from minddata.jobs.inputs.opening import AnySource
from minddata.jobs.inputs.splits import split_of, with_all_splits
from minddata.jobs.inputs.tiles import TileInputs
from minddata.jobs.job import Job, Watcher
from minddata.jobs.output import Output
from minddata.jobs.planning.outlook import Outlook
from minddata.jobs.planning.plan import Plan
from minddata.jobs.writing.overlap import check_apart, list_apart
from minddata.recipes import Recipe, as_recipe, from_data
from minddata.recipes.names import errors_at
from minddata.transforms.control.decode_options import with_profiles_applied
from minddata.transforms.geometry.fit import PadWithMask
from minddata.transforms.geometry.tiles import Tiles
from minddata.transforms.values.decode import Decode
from minddata.transforms.values.layout import TypeCast

DEFAULT_PRESET = "imagenet"
MAX_WORKERS = 1024


def preprocess(
    src: AnySource,
    out: Location,
    recipe: Any = None,
    *,
    dtype: Any = None,
    format: FormatName | None = None,
    encode: EncodingName | None = None,
    quality: int | None = None,
    shard_size: int | None = None,
    tiles: int | Sequence[int] | None = None,
    overlap: int | Sequence[int] | None = None,
    seed: int | None = None,
    on_error: OnError = "skip",
    overwrite: bool = False,
    update: bool = False,
    workers: int | None = None,
    optimize: Optimize | None = None,
    part: tuple[int, int] | None = None,
    ray: str | None = None,
    on_progress: Callable[[int, int], None] | None = None,
) -> Summary:
    """Run a recipe on every image under `src` and write the results to `out`, as `minddata run` does.

    `src` may also be a list of files or an indexable dataset, all of whose columns are written.
    `recipe` is a preset's name, a recipe file's path, a `Recipe`, or a list of ops and callables; decoding is implied.
    Its outputs after the first become further columns.
    By default it is "imagenet", written as "npy" in shards of 1,024 with the seed 0. Pictures are by default only
    decoded. With `update`, the defaults are those of the job that `out` holds.
    The same call goes on where an earlier one stopped. `on_progress(done, total)` counts files.
    """
    held = held_job(out) if update else None
    output = Output.checked(
        held, format=format, encode=encode, quality=quality, shard_size=shard_size, tiles=tiles, overlap=overlap
    )
    job = make_job(
        src,
        out,
        with_cast(default_recipe(output, held, out) if recipe is None else as_recipe(recipe), dtype),
        output,
        seed=seed,
        on_error=on_error,
        overwrite=overwrite,
        update=update,
        workers=workers,
        optimize=optimize,
        part=part,
        ray=ray,
    )
    return job.run(Watcher() if on_progress is None else _Counter(on_progress))


def make_job(
    src: AnySource,
    out: Location,
    recipe: Recipe,
    output: Output,
    *,
    seed: int | None,
    on_error: OnError,
    overwrite: bool,
    update: bool,
    workers: int | None,
    optimize: Optimize | None,
    part: tuple[int, int] | None,
    ray: str | None,
    source_options: Mapping[str, Any] | None = None,
) -> Job:
    """Check the arguments, then list the inputs."""
    if seed is None and update and (held := held_job(out)):
        seed = held.seed
    seed = checked("seed", 0 if seed is None else seed, integer(0, MAX_SEED))
    on_error = checked("on_error", on_error, one_of(get_args(OnError)))
    overwrite = checked("overwrite", overwrite, boolean)
    update = checked("update", update, boolean)
    workers = checked("workers", workers, optional(integer(1, MAX_WORKERS)))
    mode: Optimize = checked("optimize", optimize or config.get_optimize(), one_of(("auto", "always", "off")))
    part = checked("part", part, optional(sequence(integer(0), 2)))
    ray = checked("ray", ray, optional(text))
    if output.encoding.is_picture:
        recipe = with_profiles_applied(recipe)
    if update and overwrite:
        raise ValueError("update keeps what is still right, and overwrite keeps nothing. Ask for one of them")
    if part and part[0] >= part[1]:
        raise ValueError(f"part must be (index, count) with the index counted from 0, but is {part}")
    workers = workers or (config.get_num_parallel_workers() if ray is None else 1)

    folder, layout, options = open_folder(out), FORMATS[output.format], source_options or {}
    if layout.is_annotated_set:
        options = with_all_splits(src, options)
    inputs = list_apart(src, options, folder, seed, mirrors_source=layout.mirrors_source)
    inputs.check_keeps_bands(recipe.ops)
    inputs.keeps_corners = layout.is_annotated_set
    if output.tiles:
        inputs = TileInputs(inputs, Tiles(output.tiles[:2], overlap=output.tiles[2:]), recipe.ops, seed)
    inputs.split = split_of(src, options)
    plan = Plan(inputs, recipe, output, seed, on_error)
    plan.layout.check()
    check_apart(inputs, folder, plan.names(plan.division, plan.manifest.numbers))
    return Job(plan, folder, workers, mode, overwrite, update, part, ray)


def held_job(out: Location) -> Manifest | None:
    """The manifest in `out`, or None if it is missing or damaged. The job itself restores or reports a damaged one."""
    try:
        return read_manifest(open_folder(out))
    except DamagedManifestError:
        return None


def default_recipe(output: Output, held: Manifest | None, out: Location) -> Recipe:
    if held is None:
        return as_recipe([Decode()] if output.encoding.is_picture else DEFAULT_PRESET)
    with errors_at(f"the ops of the job in {open_folder(out).location}"):
        if held.recipe is None:
            raise ValueError("they hold a function, which no file can store. Pass them to preprocess again")
        return from_data(held.recipe)


def with_cast(recipe: Recipe, dtype: Any) -> Recipe:
    if dtype is None:
        return recipe
    name = checked("dtype", checked("dtype", dtype, dtype_name), one_of(("float32", "float16")))
    if recipe.ops and type(last := recipe.ops[-1]) is PadWithMask:  # Cast before it, to spare its mask.
        return replace(recipe, ops=(*with_cast(replace(recipe, ops=recipe.ops[:-1]), name).ops, last))
    if (count := len(recipe.outputs or ())) > 1:
        raise ValueError(f"the ops give {count} tensors, and dtype casts one. Put a TypeCast among the ops instead")
    output = recipe.outputs[0] if recipe.outputs else None
    if output and output.quantization:
        raise ValueError("the ops end in a quantized tensor, and a cast would lose its scale. Leave dtype out")
    if output and output.dtype is not None and output.dtype == name:
        return recipe
    return replace(recipe, ops=(*recipe.ops, TypeCast(name)))


@dataclass
class _Counter(Watcher):
    report: Callable[[int, int], None]
    done: int = 0
    total: int = 0

    def start(self, outlook: Outlook) -> None:
        self.done, self.total = outlook.done, outlook.files

    def advance(self, files: int, skipped: int) -> None:
        self.done += files
        self.report(self.done, self.total)
