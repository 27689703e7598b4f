"""Printing. File names and causes are always plain text, never markup or control codes."""

import sys
from typing import TextIO

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from minddata.cli.pipeline import printable

EXIT_FAILED, EXIT_SKIPPED, EXIT_INTERRUPTED = 1, 3, 130


def say(line: str, stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    encoding = stream.encoding or "utf-8"  # The stream that stands in while a bar is shown has none.
    print(printable(line).encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)


def progress_bar() -> Progress:
    """A bar on standard error that goes away when it stops. A task's `note` follows it."""
    console = Console(stderr=True)
    return Progress(
        TextColumn("{task.description}"),
        BarColumn(bar_width=24),  # A full line would wrap when the terminal echoes ^C, and stay behind.
        TextColumn("{task.fields[note]}", markup=False),
        TimeRemainingColumn(compact=True),
        console=console,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        disable=not console.is_terminal,
    )
