"""Printing. File names and causes are always plain text, never markup or control codes."""

import sys
import threading
from typing import TextIO

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from minddata.core.display import printable
from minddata.kernels.calls import CHECK

EXIT_FAILED, EXIT_SKIPPED, EXIT_INTERRUPTED = 1, 3, 130
A_MOMENT = 1.5
"""The seconds to wait before saying that a kernel is compiling. Loading one that is compiled already takes less."""


def say(line: str, stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    encoding = stream.encoding or "utf-8"  # The stream that stands in while a bar is shown has none.
    print(printable(line).encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def load_scan_check() -> None:
    """Compile the walk through a JPEG's scans on this thread, which Ctrl-C reaches, and say so if it takes a while."""
    timer = threading.Timer(A_MOMENT, say, ["Compiling the JPEG check. It is kept for later runs.", sys.stderr])
    timer.start()
    try:
        CHECK.load()
    finally:
        timer.cancel()


def progress_bar() -> Progress:
    """A bar on standard error that goes away when it stops. A task's `note` follows it."""
    console = Console(stderr=True)
    # Older versions of rich print an empty line when a hidden bar stops, unless the console is quiet.
    console.quiet = not console.is_terminal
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
