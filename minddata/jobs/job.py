"""One run of a job: claim the folder, write the shards that are missing, and complete it."""

import errno
import itertools
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from minddata.core.config import Optimize
from minddata.core.errors import BadFileError, DataError
from minddata.engine.run.skips import not_skipped
from minddata.formats.manifest import MANIFEST, SKIPPED, DamagedManifestError, Manifest, read_manifest, read_record
from minddata.formats.shards import survey
from minddata.formats.storage import Folder, in_flight
from minddata.jobs.finish import Summary, finish, write_if_other
from minddata.jobs.planning.comparison import Comparison, compare
from minddata.jobs.planning.division import Backlog
from minddata.jobs.planning.listing import read_listing, write_listing
from minddata.jobs.planning.outlook import Outlook, check_room, outlook_of
from minddata.jobs.planning.plan import Plan
from minddata.jobs.planning.second_tries import with_second_tries
from minddata.jobs.planning.settings import other_libraries
from minddata.jobs.planning.update import revised
from minddata.jobs.writing import cluster
from minddata.jobs.writing.overlap import check_not_inputs
from minddata.jobs.writing.ownership import file_in_the_way, files_of_shards, in_the_way, own_files, remove_job
from minddata.jobs.writing.shard import OnProgress, ShardWriter

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Watcher:
    """Receives a job's progress, on the thread that runs the job."""

    def start_trial(self, files: int) -> None:
        """A trial of so many files begins: before a job replaces another, it computes its rows and writes none."""

    def advance_trial(self, files: int, skipped: int) -> None:
        pass

    def start(self, outlook: Outlook) -> None:
        pass

    def advance(self, files: int, skipped: int) -> None:
        pass


@dataclass(frozen=True)
class Job:
    plan: Plan
    out: Folder
    workers: int
    optimize: Optimize
    overwrite: bool
    update: bool
    part: tuple[int, int] | None
    ray: str | None

    def run(self, watcher: Watcher) -> Summary:
        start = time.perf_counter()
        if self._old_manifest() is None:
            self._new_backlog(None, [])  # Check before the folder is made, so that a mistake leaves nothing behind.
        with self._disk_errors(), ExitStack() as held:
            with self.out.lock("setup"):
                backlog = self._claim(held, watcher)
            if backlog.pending:
                watcher.start(self._outlook(backlog))
                self._write(backlog, watcher)
            with self.out.lock("setup"):
                summary = finish(self.out, backlog.manifest)
        if (left := summary.shards_left) and not self.part:
            raise OSError(f"{self.out.location}: {left:,} shard(s) were lost while the job ran. Run it again.")
        if summary.skipped and self.plan.on_error == "fail":
            path, cause = next(iter(summary.skipped.items()))
            raise not_skipped(BadFileError(cause, file=path))
        processed = backlog.division.count_to_compute(backlog.pending)
        return replace(summary, processed=processed, seconds=time.perf_counter() - start)

    def _share(self, shards: Iterable[int]) -> list[int]:
        """The shards among `shards` that this part is to write."""
        index, parts = self.part or (0, 1)
        return sorted(shard for shard in shards if shard % parts == index)

    def _claim(self, held: ExitStack, watcher: Watcher) -> Backlog:
        """Make the folder this job's, and leave its lock in `held`. Parts share that lock, and a whole job does not."""
        with ExitStack() as alone:
            is_alone = self._try_lock(alone, shared=False)
            if not (is_alone or (self.part and self._try_lock(held, shared=True))):
                raise self._busy()
            manifest, division, pending = self._backlog(self._old_manifest(), is_alone, watcher)
            if pending := self._share(pending):
                self.out.sweep(None if is_alone else set(map(str, self._share(manifest.numbers))))
                check_room(self.out, self._outlook(Backlog(manifest, division, pending)))
                manifest = replace(manifest, libraries=self.plan.manifest.libraries)
                write_if_other(self.out, MANIFEST, replace(manifest, complete=False).to_bytes())
                if next(read_listing(self.out, manifest), None) is None:
                    write_listing(self.out, manifest, self.plan.inputs, division)
            if not self.part:
                held.enter_context(alone.pop_all())
        if self.part and is_alone:
            self._try_lock(held, shared=True)
        return Backlog(manifest, division, pending)

    def _backlog(self, old: Manifest | None, is_alone: bool, watcher: Watcher) -> Backlog:
        """Decide whether to begin anew, update or resume, and return what is left to write."""
        if old is None:
            return self._begin(None)
        found = compare(self.plan, self.out, old, for_update=self.update)
        differences = "; ".join(difference.text for difference in found.differences)
        if differences and not (self.overwrite or (self.update and found.can_update)):
            way_out = "To bring it up to date, use --update. To replace it"
            if not found.can_update:
                way_out = "To go on with its own ops and settings, use --update and name none. To replace it"
            raise FileExistsError(
                f"{self.out.location} holds a job that differs in {differences}. {way_out}, use --overwrite."
            )
        is_done = old.complete and not found.pending
        if differences or (self.overwrite and is_done and not self.part):  # A late part must not undo the others' work.
            if not is_alone:
                raise self._busy()
            return self._revise(found) if self.update else self._begin(old, watcher if differences else None)
        if self.update and is_done and found.has_new_stamps:
            # Store the new stamps, so that the next update need not read those files again.
            write_listing(self.out, old, self.plan.inputs, found.division)
        return self._with_skips_retried(Backlog(old, found.division, found.pending), found)

    def _with_skips_retried(self, backlog: Backlog, found: Comparison) -> Backlog:
        """Add to the backlog each shard that skipped a file which works now.

        Every skipped file is tried, whatever the cause on record: a decoder short of memory may call it corrupt.
        """
        if other_libraries(found.old, self.plan.manifest):
            return backlog
        skipping = self._share(shard for shard, skipped in found.intact.items() if skipped)
        if self.plan.inputs.is_downloaded:
            return with_second_tries(self.plan, backlog, found, skipping, self.workers)
        wrong = [shard for shard in skipping if not all(in_flight(self.plan.is_bad, found.intact[shard], self.workers))]
        return backlog._replace(pending=[*backlog.pending, *wrong])

    def _old_manifest(self) -> Manifest | None:
        """The manifest in `out`, if any. A lost or damaged one is rebuilt if the first record is this job's."""
        damage = None
        try:
            if manifest := read_manifest(self.out):
                return manifest
        except DamagedManifestError as error:
            damage = error
        if (damage or not self.out.read_if_present(MANIFEST)) and read_record(self.out, self.plan.manifest, 0):
            return replace(self.plan.manifest, image=self.plan.first_row.spec)
        if damage:
            raise damage
        return None

    def _try_lock(self, stack: ExitStack, *, shared: bool) -> bool:
        try:
            stack.enter_context(self.out.lock("running", shared=shared, wait=False))
        except BlockingIOError:
            return False
        return True

    def _busy(self) -> OSError:
        return BlockingIOError(f"{self.out.location}: another job is writing to this folder. Wait for it, or stop it.")

    def _begin(self, old: Manifest | None, trial: Watcher | None = None) -> Backlog:
        """Start a new job in place of `old`.

        Given a watcher as `trial`, first compute this part's rows without writing them, so that a new job which fails
        leaves the old one as it was.
        """
        own = own_files(self.out, old) if old else []
        backlog = self._new_backlog(old, own)
        if trial:
            share = self._share(backlog.pending)
            trial.start_trial(backlog.division.count(share))
            self._run_writer(backlog._replace(pending=share), trial.advance_trial, is_trial=True)
        if old:
            remove_job(self.out, old, own)
        self.out.write(MANIFEST, [backlog.manifest.to_bytes()])
        return backlog

    def _revise(self, found: Comparison) -> Backlog:
        manifest, division, pending = backlog = revised(self.plan, found)
        own = files_of_shards(self.out, found.old, manifest.retired)
        check_not_inputs(self.plan.inputs, self.out, own, "--update")
        if name := file_in_the_way(self.out, pending, self.plan.names(division, pending), own):
            raise in_the_way(self.out, name)
        check_room(self.out, self._outlook(backlog))
        write_listing(self.out, manifest, self.plan.inputs, division)
        self.out.write(MANIFEST, [manifest.to_bytes()])
        return self._with_skips_retried(backlog, found)

    def _new_backlog(self, old: Manifest | None, own: list[str]) -> Backlog:
        """The backlog of a new job. Raise whatever would stop that job, before anything in the folder is deleted."""
        plan, shards = self.plan, list(self.plan.manifest.numbers)
        backlog = Backlog(replace(plan.manifest, image=plan.first_row.spec), plan.division, shards)
        check_not_inputs(plan.inputs, self.out, own, "--overwrite")
        names = itertools.chain([MANIFEST, SKIPPED, *plan.layout.indexes], plan.names(plan.division, shards))
        name = file_in_the_way(self.out, shards, names, own)
        if not name:
            statuses = (status for shard in (survey(self.out, old) if old else ()) for status in shard.statuses)
            check_room(self.out, self._outlook(backlog), freed=sum(status.size for status in statuses if status))
        elif old or read_manifest(self.out) is None:  # A manifest that has just appeared is another part's.
            raise in_the_way(self.out, name)
        return backlog

    def _outlook(self, backlog: Backlog) -> Outlook:
        return outlook_of(self.plan, self.out, backlog, self._share(backlog.manifest.numbers))

    def _run_writer(self, backlog: Backlog, on_progress: OnProgress, *, is_trial: bool = False) -> None:
        plan, (manifest, division, pending) = self.plan, backlog
        # An update keeps the spec in its manifest. So do downloads, as another URL may be the first to work this time.
        if not (manifest.revision or plan.inputs.is_downloaded):
            manifest = replace(manifest, image=plan.first_row.spec)
        writer = ShardWriter(
            plan.inputs, division, self.out, manifest, plan.work, plan.on_error, self.optimize, self.workers, is_trial
        )
        files = division.count_to_compute(pending)
        if self.ray is None:
            writer.write(pending, files, on_progress)
        else:
            cluster.write(self.ray, writer, pending, files, on_progress)

    def _write(self, backlog: Backlog, watcher: Watcher) -> None:
        manifest = backlog.manifest
        try:
            self._run_writer(backlog, watcher.advance)
        except DataError:
            if not (self.part or manifest.revision or any(shard.record for shard in survey(self.out, manifest))):
                # No shard was written, so remove the job. The corrected command then needs no --overwrite.
                remove_job(self.out, manifest, own_files(self.out, manifest))
            raise

    @contextmanager
    def _disk_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno not in _DISK_FULL:
                raise
            where = self.out.location if self.out.is_local else "the folder for temporary files"
            way_out = "Make room on the disk, then run the same command again: it goes on where it stopped."
            raise OSError(error.errno, f"{error.strerror}. {way_out}", where) from None
