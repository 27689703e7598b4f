"""What `minddata run` prints before a job, while it runs, and after it."""

import itertools
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import typer

from minddata.cli.source import with_flags
from minddata.cli.terminal import EXIT_INTERRUPTED, progress_bar, say
from minddata.core.display import counted
from minddata.core.spec import TensorSpec
from minddata.engine.backends import loading
from minddata.engine.profile import Profile, recording
from minddata.formats.manifest import SKIPPED
from minddata.jobs.finish import Summary
from minddata.jobs.inputs.files import FileInputs
from minddata.jobs.job import Job, Watcher
from minddata.jobs.planning.outlook import Outlook, size_text

SKIPPED_SHOWN = 10
SECONDS_BETWEEN_LOG_LINES = 30


class JobDisplay(Watcher, ExitStack):
    """Shows progress as a bar on a terminal, and as a line now and then in a log."""

    job: Job
    """The caller sets this once the files are listed. The display starts earlier, to show the listing too."""

    def __init__(self, profile: bool) -> None:
        super().__init__()
        self._profile: Profile | None = None
        self._seconds = 0.0
        self._wants_profile = profile
        self._bar = progress_bar()
        self._task = self._bar.add_task("Listing files", total=None, note="")
        self._bar.start()
        self.callback(self._bar.stop)
        self._total = self._earlier = self._done = self._skipped = 0
        self._started = self._logged = time.perf_counter()

    def __exit__(self, kind: Any, *details: Any) -> None:
        self._seconds = time.perf_counter() - self._started
        super().__exit__(kind, *details)
        if kind is KeyboardInterrupt and self._total:
            say("Stopped. The same command goes on from the last whole shard.", sys.stderr)
            raise typer.Exit(EXIT_INTERRUPTED)

    def start_trial(self, files: int) -> None:
        self._bar.reset(self._task, total=files, description="Trying the new job first")

    def advance_trial(self, files: int, skipped: int) -> None:
        self._bar.advance(self._task, files)

    def start(self, outlook: Outlook) -> None:
        self._bar.stop()
        for line in _outlook_lines(self.job, outlook):
            say(line)
        self._total, self._earlier = outlook.files, outlook.done
        self._bar.start()
        if self.job.optimize == "always" and not self.job.ray:  # Load first, to keep that out of rate and profile.
            self._bar.update(self._task, description="Loading the kernels")
            loading.kernels()
        self._bar.reset(self._task, total=outlook.files, completed=outlook.done, description="Writing")
        if self._wants_profile:
            self._profile = self.enter_context(recording(self.job.workers))
        self._started = self._logged = time.perf_counter()

    def advance(self, files: int, skipped: int) -> None:
        self._done += files
        self._skipped += skipped
        now, done = time.perf_counter(), self._earlier + self._done
        note = f"{done:,}/{self._total:,}, {self._done / (now - self._started):,.0f}/s"
        note += f", {self._skipped:,} skipped" if self._skipped else ""
        self._bar.update(self._task, completed=done, note=note)
        if self._bar.disable and now - self._logged > SECONDS_BETWEEN_LOG_LINES:
            self._logged = now
            say(note, sys.stderr)

    def report(self, summary: Summary) -> None:
        """Print the outcome. Call this after the `with` block, when the bar is gone."""
        for line in *_skipped_lines(self.job, summary), *_result_lines(self.job, summary, self._seconds):
            say(line)
        if self._profile:
            self._profile.samples = summary.processed
            for line in "", *str(self._profile).splitlines():
                say(line)


def _outlook_lines(job: Job, outlook: Outlook) -> Iterator[str]:
    if outlook.done:
        yield f"Going on: {outlook.done:,} of {outlook.files:,} are done already."
    size = f"{'' if outlook.is_exact else 'roughly '}{size_text(outlook.bytes_to_write)}"
    inputs, files = job.plan.inputs, counted(outlook.files - outlook.done, "image")
    yield f"{files} to {outlook.image}: {size} of {job.plan.output.format} in {job.out.location}"
    if inputs.left_out:
        yield f"Leaving out {counted(inputs.left_out, 'other file')}."
    if others := job.plan.layout.cell_columns:
        yield f"With the {'columns' if len(others) > 1 else 'column'} {', '.join(others)}."
    if isinstance(inputs, FileInputs) and inputs.classes and (unlabelled := int((inputs.labels < 0).sum())):
        yield f"Giving the label -1 to {counted(unlabelled, 'image')} beside the class folders."
    if outlook.free_bytes is not None and outlook.bytes_to_write > outlook.free_bytes:
        yield f"The disk may fill up: it has {size_text(outlook.free_bytes)} free."


def _skipped_lines(job: Job, summary: Summary) -> Iterator[str]:
    if count := len(summary.skipped):
        listed = f", listed in {job.out.path(SKIPPED)}" if summary.complete else " so far"
        yield f"Skipped {counted(count, 'file')}{listed}:"
    for path, cause in itertools.islice(summary.skipped.items(), SKIPPED_SHOWN):
        yield f"  {path}: {with_flags(cause)}"
    if count > SKIPPED_SHOWN:
        yield f"  and {count - SKIPPED_SHOWN:,} more"


def _result_lines(job: Job, summary: Summary, seconds: float) -> Iterator[str]:
    held = f"{job.out.location} holds {counted(summary.count, 'image')}, {TensorSpec(summary.dtype, summary.shape)}"
    if summary.processed:
        yield f"Done in {seconds:.1f} s, {summary.processed / seconds:,.0f} images/s: {held}."
    else:
        yield f"{'Nothing to process' if job.update else 'Nothing to do'}: {held}."
    if not summary.complete:
        yield f"The other parts have {counted(summary.shards_left, 'shard')} to go."
