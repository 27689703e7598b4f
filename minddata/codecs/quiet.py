"""Keeping the codecs' own warnings off the terminal."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr

_STDERR = 2


@contextmanager
def quiet_codecs() -> Iterator[None]:
    """Drop what C libraries write to standard error, and Pillow's warnings, while `sys.stderr` keeps working.

    libjpeg and libpng have no switch for this, so the process's descriptor itself is redirected. That reaches
    every thread and child process, which makes this a tool for programs, not for libraries. Look `sys.stderr`
    up inside the block: a reference taken earlier is silenced too.
    """
    with ExitStack() as undo:
        undo.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module=r"PIL\.|pillow_heif")
        sys.stderr.flush()
        terminal = undo.enter_context(
            open(os.dup(_STDERR), "w", buffering=1, encoding=sys.stderr.encoding, errors="backslashreplace")
        )
        if sys.stderr is sys.__stderr__:
            undo.enter_context(redirect_stderr(terminal))
        undo.callback(os.dup2, terminal.fileno(), _STDERR)
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), _STDERR)
        yield
