"""The `minddata` command."""

import functools
import sys
import warnings
from typing import Annotated

import typer

from minddata import __version__
from minddata.cli.check import check
from minddata.cli.examples import CommandWithExamples, GroupWithExamples
from minddata.cli.ops import ops
from minddata.cli.preview import preview
from minddata.cli.run import run
from minddata.cli.show import show
from minddata.cli.stats import stats
from minddata.cli.terminal import EXIT_FAILED, say
from minddata.cli.verify import verify
from minddata.core.errors import DataError, is_out_of_memory
from minddata.core.names import without_secrets

app = typer.Typer(cls=GroupWithExamples, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (run, verify, check, preview, stats, show, ops):
    app.command(cls=CommandWithExamples)(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        say(f"minddata {__version__}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Image files to float32 or float16 tensors."""


def main() -> None:
    """Exits with 0 for success, 1 for failure, 2 for wrong usage, 3 for bad or skipped files and 130 for Ctrl-C."""
    warnings.showwarning = lambda message, *_, **__: _warn(str(message))
    try:
        app(prog_name="minddata")
    except Exception as error:
        if not (isinstance(error, DataError | OSError | ValueError | ImportError) or is_out_of_memory(error)):
            raise
        say(f"Error: {without_secrets(_message(error))}", sys.stderr)
        sys.exit(EXIT_FAILED)


@functools.cache
def _warn(text: str) -> None:
    say(f"Warning: {without_secrets(text)}", sys.stderr)


def _message(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename2 or error.filename}: {error.strerror[0].lower()}{error.strerror[1:]}"
    return "out of memory. Use fewer workers." if is_out_of_memory(error) else str(error)
