"""The one function that writes shards, for a whole job, a part of one, or a Ray task."""

import functools
import itertools
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from typing import NamedTuple

from minddata.core.config import Optimize
from minddata.core.errors import DataError
from minddata.core.spec import TensorSpec, merged
from minddata.core.tensor import spec_of
from minddata.core.types import Array
from minddata.engine.failures import Failures
from minddata.engine.pool import THREAD_NAME, Pool
from minddata.engine.profile import timed
from minddata.engine.runtime import Runtime
from minddata.formats.layouts import format_of
from minddata.formats.layouts.base import Format, Pieces, Sample
from minddata.formats.manifest import Manifest, Record, Skipped, damage_note_name, read_manifest, record_name
from minddata.formats.staging import Stage, checksum
from minddata.formats.storage import Folder, in_flight
from minddata.jobs.inputs import Entry, read_entry
from minddata.jobs.ownership import claim_names, intent_name
from minddata.jobs.plan import ShardPlan
from minddata.jobs.resume import other_libraries
from minddata.jobs.work import Work

REMOTE_READS = 64
REMOTE_READ_BYTES = 256 << 20
CHUNK_BYTES = 2 << 20
MAX_CHUNK = 16
CHUNKS_A_WORKER = 2

OnProgress = Callable[[int, int], None]
"""Told how many more files are done, and how many of those were skipped."""


class Outcome(NamedTuple):
    sample: Sample
    source: str | None
    """The checksum of the file."""
    result: tuple[TensorSpec, Pieces] | DataError


class Fetched(NamedTuple):
    entry: Entry
    sample: Sample
    data: Array | None
    """None if the worker is to read it."""


def not_skipped(error: DataError) -> DataError:
    cause = f"{error.cause.removesuffix('.')}. To skip such files, use --on-error skip."
    return DataError(cause, file=error.file, op=error.op)


@dataclass(frozen=True)
class ShardWriter:
    """A small value that can be sent to another machine."""

    source: Folder
    out: Folder
    manifest: Manifest
    work: Work
    skip: bool
    optimize: Optimize
    workers: int
    row_bytes: int | None
    """Where all rows have about one size."""
    mean_file_bytes: int

    def write(self, shards: Iterable[ShardPlan], files: int, on_progress: OnProgress) -> None:
        """Commit these shards. `files` is how many this process can expect to do, which decides about compiling."""
        runtime = Runtime(workers=self.workers, optimize=self.optimize, seeded=True)
        shards, ahead = itertools.tee(shards)
        committing: Future[None] | None = None
        with (
            ThreadPoolExecutor(1, f"{THREAD_NAME}_commit") as committer,
            Pool(self.workers) as pool,
            closing(self._fetched(ahead)) as fetched,
        ):
            outcomes = self._outcomes(fetched, files, pool, runtime, on_progress)
            for shard in shards:
                stage = Stage(self.out, str(shard.number))
                try:
                    record = self._build(shard, stage, itertools.islice(outcomes, len(shard.entries)))
                    if committing:  # One shard goes to its disk or store while the next is built.
                        timed("wait for the disk", committing.result)
                except BaseException:
                    stage.discard()
                    raise
                committing = committer.submit(self._commit, stage, record)
            if committing:
                timed("wait for the disk", committing.result)

    @functools.cached_property
    def _format(self) -> Format:
        return format_of(self.manifest)

    def _fetched(self, shards: Iterable[ShardPlan]) -> Generator[Fetched, None, None]:
        items = (Fetched(*pair, None) for shard in shards for pair in zip(shard.entries, shard.samples, strict=True))
        if self.source.is_local:
            return items
        count = max(min(REMOTE_READS, REMOTE_READ_BYTES // max(self.mean_file_bytes, 1)), self.workers)
        return in_flight(self._fetch, items, count)

    def _fetch(self, item: Fetched) -> Fetched:
        try:
            return item._replace(data=read_entry(self.source, item.entry))
        except DataError:
            return item  # The worker will meet the same error.

    def _outcomes(
        self, items: Iterator[Fetched], files: int, pool: Pool, runtime: Runtime, on_progress: OnProgress
    ) -> Iterator[Outcome]:
        """Tasks are chunks of files, so that handing them out costs little even when images are tiny."""
        size = max(1, min(CHUNK_BYTES // (self.row_bytes or CHUNK_BYTES), MAX_CHUNK, files // self.workers))
        chunks = iter(lambda: list(itertools.islice(items, size)), [])
        tasks = ((functools.partial(self._chunk, chunk, runtime), 0, CHUNKS_A_WORKER, None) for chunk in chunks)
        failures, done = Failures(proven=True), 0
        for future, _ in pool.in_order(tasks):
            outcomes: list[Outcome] = future.result()
            errors = [outcome.result for outcome in outcomes if isinstance(outcome.result, DataError)]
            on_progress(len(outcomes), len(errors))
            for outcome in outcomes:
                if isinstance(error := outcome.result, DataError):
                    if not self.skip:
                        raise not_skipped(error) from error.__cause__
                    failures.add(error)
                else:
                    failures.succeed()
                yield outcome
            done += len(outcomes)
            started = done + 2 * CHUNKS_A_WORKER * self.workers * size
            runtime.reconsider(started, max(files - started, 0))

    def _chunk(self, items: Sequence[Fetched], runtime: Runtime, _: int) -> list[Outcome]:
        return [self._outcome(item, runtime) for item in items]

    def _outcome(self, item: Fetched, runtime: Runtime) -> Outcome:
        entry, sample, data = item
        source = None
        try:
            data = timed("read", read_entry, self.source, entry) if data is None else data
            source = timed("read", checksum, data)
            row = self.work.run(entry.path, data, runtime)
            return Outcome(sample, source, (spec_of(row), timed("encode", self._format.encode, sample, row)))
        except DataError as error:
            error.file = entry.path
            return Outcome(sample, source, error)

    def _build(self, shard: ShardPlan, stage: Stage, outcomes: Iterable[Outcome]) -> Record:
        writer = self._format.writer(stage, shard.number, shard.samples)
        image = last = self.manifest.image
        paths: list[str] = []
        labels, sources, skipped = [], [], []
        for sample, source, result in outcomes:
            if isinstance(result, DataError):
                skipped.append(Skipped(sample.path, ": ".join(filter(None, (result.op, result.cause))), source))
                continue
            spec, pieces = result
            if spec != last:
                self._check_fit(sample, last := spec)
                spec = replace(spec, layout=image.layout)
                image = merged(image, spec) if paths else spec
            timed("write", writer.add, sample, pieces)
            paths.append(sample.path)
            labels.append(sample.label)
            sources.append(source or "")
        spans = timed("write", writer.finish)
        return Record(
            job=self.manifest.job,
            shard=shard.number,
            image=image,
            paths=paths,
            labels=labels,
            sources=sources,
            skipped=skipped,
            files=list(stage.files),
            spans=spans,
        )

    def _check_fit(self, sample: Sample, spec: TensorSpec) -> None:
        """Never skipped: the fault is with the ops or the format, not with this file."""
        first = self.manifest.image
        if spec.quantization != first.quantization:
            raise DataError("its quantization is not that of the first image. Quantize all alike.", file=sample.path)
        if self._format.one_shape and (spec.dtype, spec.shape) != (first.dtype, first.shape):
            raise DataError(
                f"the result is {spec}, but the first image's is {first}, and the {self.manifest.format} format "
                "holds one shape. Resize or crop to one size, or use the webdataset or files format.",
                file=sample.path,
            )

    def _commit(self, stage: Stage, record: Record) -> None:
        name = record_name(record.shard)
        try:
            self._check_owner()
            claim_names(self.out, self.manifest, record.shard, stage)
            stage.publish()
            try:
                self._check_owner()
            except OSError:
                self.out.remove([name])  # Our files may have replaced the other job's, which its record must not hide.
                raise
            stage.add(name, record.to_bytes())
            stage.publish()
            self.out.remove([damage_note_name(record.shard), intent_name(record.shard)])
        finally:
            stage.discard()

    def _check_owner(self) -> None:
        """Where storage has no locks, this is what keeps two jobs apart."""
        current = read_manifest(self.out)
        if current is None or current.job != self.manifest.job or other_libraries(current, self.manifest):
            raise OSError(f"{self.out.location}: another job has taken over this folder.")
