"""The options that say which ops to run, for every command that takes them."""

import importlib
import sys
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from minddata.cli.options import Command, Given, with_group
from minddata.cli.terminal import load_scan_check
from minddata.core.display import printable
from minddata.core.ops import parts
from minddata.core.transform import Transform
from minddata.jobs.api import DEFAULT_PRESET, with_cast
from minddata.recipes import Recipe, as_recipe, preset_names
from minddata.recipes.expressions import parse_op
from minddata.recipes.names import errors_at, shown
from minddata.transforms.control.decode_options import with_decode_options
from minddata.transforms.values.decode import Decode

OpOption = Annotated[
    list[str] | None,
    typer.Option("--op", metavar="OP", help='An op such as "Resize(256)". Repeat it for each op. Decoding is implied.'),
]
ModelOption = Annotated[
    str | None,
    typer.Option("--model", metavar="ID", help="The preprocessing of a Hugging Face or timm model: its ID or folder."),
]
ImportOption = Annotated[
    list[str] | None,
    typer.Option("--import", metavar="MODULE", help="A module or .py file with ops of your own. May be repeated."),
]
_OPTIONS = {
    "preset": Annotated[
        str | None,
        typer.Option(
            "--preset", metavar="NAME", help=f"One of {', '.join(preset_names())}. Default: {DEFAULT_PRESET}."
        ),
    ],
    "ops": OpOption,
    "recipe": Annotated[Path | None, typer.Option("--recipe", metavar="FILE", help="A recipe, in YAML or JSON.")],
    "model": ModelOption,
    "imports": ImportOption,
    "dtype": Annotated[str | None, typer.Option("--dtype", metavar="float32|float16", help="A final cast.")],
    "draft": Annotated[
        bool,
        typer.Option("--draft", help="Let JPEGs shrink while they decode. Faster on large photos; changes pixels."),
    ],
    "strict": Annotated[bool, typer.Option("--strict", help="Walk each JPEG's whole scan, to find more damage.")],
    "to_srgb": Annotated[bool, typer.Option("--to-srgb", help="Apply each file's colour profile.")],
}


def with_pipeline_options(*, without: Container[str] = ()) -> Callable[[Command], Command]:
    """Add these options to a command. It gets them as `pipeline`, which holds keywords for `build_recipe`."""
    options = {name: option for name, option in _OPTIONS.items() if name not in without}
    return lambda command: with_group(command, "pipeline", options)


def names_ops(pipeline: Given) -> bool:
    """Whether the user said which ops to run, rather than leaving that to the command's default."""
    return any(pipeline.get(name) for name in ("preset", "ops", "recipe", "model"))


def build_recipe(
    default: Callable[[], Recipe] | None = None,
    *,
    preset: str | None = None,
    ops: Sequence[str] | None = None,
    recipe: Path | None = None,
    model: str | None = None,
    imports: Sequence[str] | None = None,
    dtype: str | None = None,
    draft: bool = False,
    strict: bool = False,
    to_srgb: bool = False,
) -> Recipe:
    """The recipe that the options ask for. It takes a file's bytes."""
    sources = {"--preset": preset, "--op": ops or None, "--recipe": recipe, "--model": model}
    given = [option for option, value in sources.items() if value is not None]
    if len(given) > 1 and given != ["--preset", "--op"]:
        raise typer.BadParameter(f"{' and '.join(given)} each say which ops to run. Give one of them.")
    import_modules(imports)
    with blamed_on(" and ".join(given) or ("--update" if default else "--preset")):
        if ops:
            first = () if preset is None else Recipe.preset(preset).ops
            built = as_recipe([*first, *map(_parsed, ops)])
        elif recipe is not None:
            built = as_recipe(Path(recipe))
        elif model is not None:
            built = Recipe.from_pretrained(model)
        elif default and preset is None:
            built = default()
        else:
            built = Recipe.preset(DEFAULT_PRESET if preset is None else preset)
    for name, is_given in {"draft": draft, "strict": strict, "to_srgb": to_srgb}.items():
        if is_given:
            with blamed_on(f"--{name.replace('_', '-')}"):
                built = with_decode_options(built, **{name: True})
    with blamed_on("--dtype"):
        return with_cast(built, dtype)


def prepare_strict(recipe: Recipe) -> None:
    """Compile what a strict `Decode` needs. Doing so on the main thread lets Ctrl-C stop it."""
    if any(isinstance(op, Decode) and op.strict for op in parts([recipe])):
        load_scan_check()


@contextmanager
def blamed_on(option: str | None) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"{error.filename}: {str(error.strerror).lower()}" if error.filename else str(error)
        raise typer.BadParameter(printable(cause), param_hint=option) from None
    except (ImportError, TypeError, ValueError) as error:
        raise typer.BadParameter(printable(str(error)), param_hint=option) from None


def import_modules(names: Sequence[str] | None) -> None:
    """Import each module name or .py path, so that the ops it defines are known."""
    for name in names or ():
        try:
            _import(name)
        except Exception as error:
            cause = f"cannot import {name}: {type(error).__name__}: {error}"
            raise typer.BadParameter(printable(cause), param_hint="--import") from None


def _import(name: str) -> None:
    """Import through `sys.path`, so that other processes can import the module by the same name."""
    path = Path(name).resolve(strict=True) if name.endswith(".py") else None
    if path and "." in path.stem:
        raise ImportError("a module's name has no dot before .py. Rename the file")
    folder = str(path.parent if path else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)  # It goes last, so that a folder named like a library does not hide that library.
    importlib.invalidate_caches()
    module = importlib.import_module(path.stem if path else name)
    found = getattr(module, "__file__", None)
    meant = path or Path(f"{name}.py").resolve()
    if meant.exists() and not (found and meant.samefile(found)):
        raise ImportError(f"another module is named {module.__name__} already. Rename the file")


def _parsed(text: str) -> Transform:
    with errors_at(shown(text)):
        return parse_op(text)
