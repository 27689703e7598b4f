"""`minddata.preprocess`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, get_args

from minddata.core import config
from minddata.core.arguments import boolean, checked, dtype_name, integer, one_of, optional, sequence, text
from minddata.core.config import Optimize
from minddata.formats.layouts import FORMATS, FormatName
from minddata.formats.layouts.mirrored import JPEG_QUALITY, ImageFiles
from minddata.formats.locations import open_folder
from minddata.formats.manifest import DamagedManifestError, Manifest, read_manifest
from minddata.formats.storage import Location
from minddata.jobs.finish import Summary
from minddata.jobs.inputs.opening import AnySource
from minddata.jobs.job import Job, Watcher
from minddata.jobs.planning.outlook import Outlook
from minddata.jobs.planning.plan import Plan
from minddata.jobs.rows.skips import OnError
from minddata.jobs.writing.overlap import check_apart, list_apart
from minddata.recipes import Recipe, as_recipe, from_data
from minddata.recipes.names import place
from minddata.transforms.control.decode_options import with_profiles_applied
from minddata.transforms.geometry.fit import PadWithMask
from minddata.transforms.values.layout import TypeCast

DEFAULT_PRESET = "imagenet"
SHARD_SIZE = 1024
MAX_WORKERS = 1024
MAX_SEED = 2**32 - 1


def preprocess(
    src: AnySource,
    out: Location,
    recipe: Any = None,
    *,
    dtype: Any = None,
    format: FormatName | None = None,
    quality: int | None = None,
    shard_size: int | None = None,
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
    By default it is "imagenet", written as "npy" in shards of 1,024 with the seed 0. With `update`, the defaults are
    those of the job that `out` holds.
    The same call goes on where an earlier one stopped. `on_progress(done, total)` counts files.
    """
    held = held_job(out) if update else None
    if recipe is None:
        recipe = held_recipe(held, out) if held else DEFAULT_PRESET
    job = make_job(
        src,
        out,
        with_cast(as_recipe(recipe), dtype),
        format=format,
        quality=quality,
        shard_size=shard_size,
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
    *,
    format: str | None,
    quality: int | None,
    shard_size: int | None,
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
    if held := held_job(out) if update else None:
        format = format or held.format
        quality = quality or (held.quality if format == held.format else None)
        shard_size, seed = held.shard_size if shard_size is None else shard_size, held.seed if seed is None else seed
    format = checked("format", "npy" if format is None else format, one_of(FORMATS))
    quality = checked("quality", quality, optional(integer(1, 100)))
    shard_size = checked("shard_size", SHARD_SIZE if shard_size is None else shard_size, integer(1))
    seed = checked("seed", 0 if seed is None else seed, integer(0, MAX_SEED))
    on_error = checked("on_error", on_error, one_of(get_args(OnError)))
    overwrite = checked("overwrite", overwrite, boolean)
    update = checked("update", update, boolean)
    workers = checked("workers", workers, optional(integer(1, MAX_WORKERS)))
    mode: Optimize = checked("optimize", optimize or config.get_optimize(), one_of(("auto", "always", "off")))
    part = checked("part", part, optional(sequence(integer(0), 2)))
    ray = checked("ray", ray, optional(text))
    if format == "jpg":
        quality = quality or JPEG_QUALITY
    elif quality:
        raise ValueError(f"quality is for the jpg format, not for {format}")
    if issubclass(FORMATS[format], ImageFiles):
        recipe = with_profiles_applied(recipe)
    if update and overwrite:
        raise ValueError("update keeps what is still right, and overwrite keeps nothing. Ask for one of them")
    if part and part[0] >= part[1]:
        raise ValueError(f"part must be (index, count) with the index counted from 0, but is {part}")
    workers = workers or (config.get_num_parallel_workers() if ray is None else 1)

    folder = open_folder(out)
    inputs = list_apart(src, source_options or {}, folder, seed, mirrors_source=FORMATS[format].mirrors_source)
    inputs.check_keeps_bands(recipe.ops)
    plan = Plan(inputs, recipe, format, quality, shard_size, seed, on_error)
    check_apart(inputs, folder, plan.names(plan.division, plan.manifest.numbers))
    return Job(plan, folder, workers, mode, overwrite, update, part, ray)


def held_job(out: Location) -> Manifest | None:
    """None also for a damaged manifest, which the job itself restores or reports."""
    try:
        return read_manifest(open_folder(out))
    except DamagedManifestError:
        return None


def held_recipe(held: Manifest, out: Location) -> Recipe:
    with place(f"the ops of the job in {open_folder(out).location}"):
        if held.recipe is None:
            raise ValueError("they hold a function, which no file can store. Pass them to preprocess again")
        return from_data(held.recipe)


def with_cast(recipe: Recipe, dtype: Any) -> Recipe:
    if dtype is None:
        return recipe
    name = checked("dtype", checked("dtype", dtype, dtype_name), one_of(("float32", "float16")))
    if recipe.ops and type(last := recipe.ops[-1]) is PadWithMask:  # Its mask stays as it is.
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
