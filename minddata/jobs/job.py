"""One run of a job: claim the folder, write the shards that are missing, and complete it."""

import errno
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

from minddata.core.config import Optimize
from minddata.core.errors import DataError
from minddata.core.spec import TensorSpec, merged
from minddata.formats.layouts import FORMATS
from minddata.formats.manifest import (
    MANIFEST,
    SKIPPED,
    DamagedManifestError,
    Manifest,
    Skipped,
    read_manifest,
    read_record,
)
from minddata.formats.shards import survey
from minddata.formats.storage import Folder
from minddata.jobs import cluster
from minddata.jobs.overlap import check_not_inputs
from minddata.jobs.ownership import (
    check_bookkeeping,
    file_in_the_way,
    in_the_way,
    intent_name,
    is_bookkeeping,
    own_files,
    remove_job,
)
from minddata.jobs.plan import Plan
from minddata.jobs.resume import LISTING, State, compare, listing_lines, read_listing, wrongly_skipped
from minddata.jobs.shard import ShardWriter, not_skipped

RECORD_BYTES_A_ROW = 200
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Outlook(NamedTuple):
    """What a run is about to do. `files` are its share of the job, and `done` those that earlier runs did."""

    files: int
    done: int
    image: TensorSpec
    bytes_to_write: int
    is_exact: bool
    free_bytes: int | None


@dataclass(frozen=True)
class Summary:
    """`count`, `shape`, `dtype` and `skipped` cover every shard in the folder, whichever run wrote it."""

    complete: bool
    count: int
    shape: tuple[int | None, ...] | None
    """Of one image, with None for a length that varies."""
    dtype: str | None
    skipped: dict[str, str]
    """The cause for each path."""
    shards_left: int
    processed: int
    """The files that this run read."""
    seconds: float


class Watcher:
    """Told what a run does, on the thread that runs it."""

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
    skip: bool
    overwrite: bool
    part: tuple[int, int] | None
    ray: str | None

    def run(self, watcher: Watcher) -> Summary:
        start = time.perf_counter()
        index, parts = self.part or (0, 1)
        share = range(index, self.plan.manifest.shards, parts)
        if self._old_manifest() is None:
            self._check_start(None, [])  # Before the folder is made, so that a mistake leaves nothing behind.
        with self._disk_errors(), ExitStack() as held:
            with self.out.lock("setup"):
                manifest, pending = self._claim(held, share)
            if pending:
                watcher.start(self._outlook(share, pending))
                self._write(manifest, pending, watcher)
            with self.out.lock("setup"):
                summary = self._finish(manifest)
        if summary.skipped and not self.skip:
            path, cause = next(iter(summary.skipped.items()))
            raise not_skipped(DataError(cause, file=path))
        return replace(summary, processed=self._files(pending), seconds=time.perf_counter() - start)

    def _claim(self, held: ExitStack, share: range) -> tuple[Manifest, list[int]]:
        """Make the folder this job's. A whole job then holds it alone, and parts together."""
        out = self.out
        with ExitStack() as alone:
            is_alone = self._take(alone, shared=False)
            if not (is_alone or (self.part and self._take(held, shared=True))):
                raise self._busy()
            old = self._old_manifest()
            state = compare(self.plan, out, old) if old else State()
            if state.differences and not self.overwrite:
                raise FileExistsError(
                    f"{out.location} holds a job that differs in {'; '.join(state.differences)}. "
                    "To replace it, use --overwrite."
                )
            again = bool(old and old.complete and self.overwrite and not (self.part or state.pending))
            if old is None or state.differences or again:
                if old and not is_alone:
                    raise self._busy()
                old, state = self._begin(old), State(list(share))
            else:
                written = sorted(set(share).difference(state.pending))
                state.pending += wrongly_skipped(self.plan, out, old, written, self.workers)
            pending = sorted(shard for shard in state.pending if shard in share)
            if pending:
                out.sweep(None if is_alone else set(map(str, share)))
                self._check_disk(pending)
                old = replace(old, libraries=self.plan.manifest.libraries)
                self._reopen(old)
            if not self.part:
                held.enter_context(alone.pop_all())
        if self.part and is_alone:
            self._take(held, shared=True)
        return old, pending

    def _old_manifest(self) -> Manifest | None:
        """A lost or damaged one is made anew if the first shard's record shows that the folder is this job's."""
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

    def _take(self, stack: ExitStack, *, shared: bool) -> bool:
        try:
            stack.enter_context(self.out.lock("running", shared=shared, wait=False))
        except BlockingIOError:
            return False
        return True

    def _busy(self) -> OSError:
        return BlockingIOError(f"{self.out.location}: another job is writing to this folder. Wait for it, or stop it.")

    def _begin(self, old: Manifest | None) -> Manifest:
        own = own_files(self.out, old) if old else []
        self._check_start(old, own)
        if old:
            remove_job(self.out, old, own)
        manifest = replace(self.plan.manifest, image=self.plan.first_row.spec)
        self.out.write(MANIFEST, [manifest.to_bytes()])
        return manifest

    def _reopen(self, manifest: Manifest) -> None:
        self._update(MANIFEST, replace(manifest, complete=False).to_bytes())
        if next(read_listing(self.out, manifest), None) is None:
            self.out.write(LISTING, listing_lines(self.plan))

    def _check_start(self, old: Manifest | None, own: list[str]) -> None:
        """Raise now whatever would stop a new job, while all that the folder holds is still there."""
        _ = self.plan.first_row
        if own:
            check_not_inputs(self.plan.inputs, self.out, own)
        name = file_in_the_way(self.plan, self.out, own)
        if name and (old or read_manifest(self.out) is None):  # Or else another part has begun meanwhile.
            raise in_the_way(self.out, name)
        if not name:
            shards = survey(self.out, old) if old else ()
            freed = sum(status.size for shard in shards for status in shard.statuses if status)
            self._check_disk(list(range(self.plan.manifest.shards)), freed)

    def _check_disk(self, pending: list[int], freed: int = 0) -> None:
        outlook = self._outlook(range(0), pending)
        if outlook.is_exact and outlook.free_bytes is not None and outlook.bytes_to_write > outlook.free_bytes + freed:
            raise OSError(
                f"{self.out.location}: not enough disk space: the output needs {size_text(outlook.bytes_to_write)}, "
                f"but only {size_text(outlook.free_bytes + freed)} is free. Make room, or use another folder."
            )

    def _outlook(self, share: range, pending: list[int]) -> Outlook:
        plan, layout = self.plan, FORMATS[self.plan.format]
        first, files = plan.first_row, self._files(pending)
        return Outlook(
            files=self._files(share),
            done=self._files(share) - files,
            image=first.spec if plan.has_one_shape else plan.declared,
            bytes_to_write=files * (first.stored_bytes + layout.bytes_around_row + RECORD_BYTES_A_ROW),
            is_exact=plan.has_one_shape and not layout.compresses,
            free_bytes=self.out.free_bytes(),
        )

    def _files(self, shards: range | list[int]) -> int:
        return sum(len(self.plan.places(shard)) for shard in shards)

    def _write(self, manifest: Manifest, pending: list[int], watcher: Watcher) -> None:
        plan, manifest = self.plan, replace(manifest, image=self.plan.first_row.spec)
        writer = ShardWriter(
            plan.inputs, self.out, manifest, plan.work, self.skip, self.optimize, self.workers, plan.clashes
        )
        try:
            if self.ray is None:
                writer.write(pending, self._files(pending), watcher.advance)
            else:
                cluster.write(self.ray, writer, pending, self._files(pending), watcher.advance)
        except DataError:
            if not self.part and not any(shard.record for shard in survey(self.out, manifest)):
                # Nothing is lost, and the corrected command needs no --overwrite.
                remove_job(self.out, manifest, own_files(self.out, manifest))
            raise

    def _finish(self, manifest: Manifest) -> Summary:
        """Whichever run finds every shard committed completes the folder. All would write the same bytes."""
        count, left, image = 0, 0, None
        skipped: list[Skipped] = []
        for shard in survey(self.out, manifest):
            if not (shard.is_good and (record := shard.record)):
                left += 1
                continue
            count += len(record.paths)
            skipped += record.skipped
            if record.paths:
                image = merged(image or record.image, record.image)
        image = image or manifest.image
        if left and not self.part:
            raise OSError(f"{self.out.location}: {left:,} shard(s) were lost while the job ran. Run it again.")
        if not left:
            if skipped:
                check_bookkeeping(self.out, SKIPPED)
                self._update(SKIPPED, b"".join(entry.line() for entry in skipped))
            elif is_bookkeeping(self.out, SKIPPED):
                self.out.remove([SKIPPED])
            done = replace(manifest, complete=True, count=count, skipped=len(skipped), image=image)
            self._update(MANIFEST, done.to_bytes())
            self.out.sweep()
            self.out.remove(filter(self.out.snapshot(), map(intent_name, range(manifest.shards))))
        dtype = None if image.dtype is None else image.dtype.name
        return Summary(not left, count, image.shape, dtype, {s.path: s.cause for s in skipped}, left, 0, 0.0)

    def _update(self, name: str, content: bytes) -> None:
        if self.out.read_if_present(name) != content:
            self.out.write(name, [content])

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


def size_text(size: int) -> str:
    """
    >>> size_text(7_225_344), size_text(12)
    ('7.2 MB', '12 B')
    """
    power = min((len(str(size)) - 1) // 3, 5)
    return f"{size / 1000**power:.1f} {' kMGTP'[power]}B" if power else f"{size} B"
