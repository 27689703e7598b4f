"""`minddata verify`."""

from typing import Annotated

import typer

from minddata.cli.options import WorkersOption
from minddata.cli.terminal import EXIT_FAILED, progress_bar, say
from minddata.core import config
from minddata.core.display import counted
from minddata.jobs.verify import verify as verify_folder


def verify(
    out: Annotated[str, typer.Argument(metavar="OUT", help="A folder or URL that `minddata run` wrote.")],
    workers: WorkersOption = None,
) -> None:
    """Check every shard in OUT against its checksum.

    The exit status is 1 if the folder is damaged or unfinished. Running its job again repairs it.
    """
    with progress_bar() as bar:
        task = bar.add_task("Verifying", total=None, note="")
        verdict = verify_folder(
            out,
            workers or config.get_num_parallel_workers(),
            lambda done, total: bar.update(task, completed=done, total=total, note=f"{done:,}/{total:,} shards"),
        )
    for shard, fault in verdict.faults.items():
        say(f"Shard {shard}: {fault}")
    shards = counted(verdict.shards, "shard")
    if verdict.faults:
        say(f"{out} is damaged: {len(verdict.faults):,} of {shards}. Run its job again to repair it.")
    if verdict.miscount:
        say(f"{out} is damaged: {verdict.miscount}. Run its job with --update to repair it.")
    for fault in verdict.index_faults:
        say(f"{fault}. To have it written anew, move any such file away and run the job again.")
    if not verdict.complete:
        say(f"{out} is unfinished: {verdict.unwritten:,} of {shards} to go. Run its job again to finish it.")
    if verdict.faults or verdict.miscount or verdict.index_faults or not verdict.complete:
        raise typer.Exit(EXIT_FAILED)
    say(f"{out} is sound: {counted(verdict.rows, 'image')} in {shards}.")
