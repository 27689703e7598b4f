"""The one function that writes shards, for a whole job, a part of one, or a Ray task."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from minddata.core.config import Optimize
from minddata.core.errors import DataError
from minddata.core.spec import TensorSpec, merged
from minddata.core.tensor import spec_of
from minddata.core.types import Array
from minddata.engine.plan.values import bytes_of
from minddata.engine.profile import timed
from minddata.engine.run.failures import Failures
from minddata.engine.run.pool import THREAD_NAME
from minddata.engine.run.rows import Outcome, Row, named
from minddata.engine.runtime import Runtime
from minddata.formats.layouts import format_of
from minddata.formats.layouts.base import Format, Pieces, Sample
from minddata.formats.manifest import Manifest, Record, Skipped, damage_note_name, read_manifest, record_name
from minddata.formats.staging import Stage, checksum
from minddata.formats.storage import Folder
from minddata.jobs.inputs import Inputs
from minddata.jobs.ownership import claim_names, intent_name
from minddata.jobs.resume import other_libraries
from minddata.jobs.runs import in_runs
from minddata.jobs.work import Work

OnProgress = Callable[[int, int], None]
"""Told how many more files are done, and how many of those were skipped."""


class Result(NamedTuple):
    sample: Sample
    source: str | None
    """The checksum of the file."""
    result: tuple[TensorSpec, Pieces] | DataError


def not_skipped(error: DataError) -> DataError:
    cause = f"{error.cause.removesuffix('.')}. To skip such files, use --on-error skip."
    return DataError(cause, file=error.file, op=error.op)


@dataclass(frozen=True)
class ShardWriter:
    """`inputs` are the job's files from the `first` on. Those at `clashes` need a name of their own."""

    inputs: Inputs
    out: Folder
    manifest: Manifest
    work: Work
    skip: bool
    optimize: Optimize
    workers: int
    clashes: frozenset[int]
    first: int = 0

    def places(self, shard: int) -> range:
        """In `inputs`."""
        start = shard * self.manifest.shard_size - self.first
        return range(start, min(start + self.manifest.shard_size, len(self.inputs)))

    def for_one(self, shard: int) -> "ShardWriter":
        """A small value that can be sent to another machine."""
        places = self.places(shard)
        return replace(
            self, inputs=self.inputs.part(places), clashes=self.clashes.intersection(places), first=places.start
        )

    def write(self, shards: Sequence[int], files: int, on_progress: OnProgress) -> None:
        """Commit these shards. `files` is how many this process can expect to do, which decides about compiling."""
        runtime = Runtime(workers=self.workers, optimize=self.optimize, seeded=True)
        places, encode = itertools.chain(*map(self.places, shards)), functools.partial(self._encoded, runtime)
        committing: Future[None] | None = None
        with (
            ThreadPoolExecutor(1, f"{THREAD_NAME}_commit") as committer,
            closing(in_runs(self.inputs, places, files, encode, runtime)) as runs,
        ):
            results = self._judged(runs, on_progress)
            for shard in shards:
                stage = Stage(self.out, str(shard))
                try:
                    record = self._build(shard, stage, itertools.islice(results, len(self.places(shard))))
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

    def _sample(self, index: int) -> Sample:
        place = self.first + index
        return Sample(place, self.inputs.path(index), self.inputs.labels.item(index), place in self.clashes)

    def _encoded(self, runtime: Runtime, indices: Sequence[int], rows: Iterable[Outcome]) -> list[Result]:
        rows = list(rows)
        files: list[Any] = [row.values[0] if isinstance(row, Row) else None for row in rows]
        checksums = [None if file is None else timed("read", checksum, bytes_of(file)) for file in files]
        arrays = self.work.run_together(rows, runtime)
        return list(map(self._result, map(self._sample, indices), checksums, arrays))

    def _result(self, sample: Sample, source: str | None, array: Array | DataError) -> Result:
        if isinstance(array, DataError):
            return Result(sample, source, array)
        try:
            return Result(sample, source, (spec_of(array), timed("encode", self._format.encode, sample, array)))
        except DataError as error:
            return Result(sample, source, named(error, sample.path))

    def _judged(self, runs: Iterable[list[Result]], on_progress: OnProgress) -> Iterator[Result]:
        """Raises at a failure that is not to be skipped."""
        failures = Failures(proven=True)
        for run in runs:
            on_progress(len(run), sum(isinstance(each.result, DataError) for each in run))
            for each in run:
                if not isinstance(error := each.result, DataError):
                    failures.succeed()
                elif self.skip:
                    failures.add(error)
                else:
                    raise not_skipped(error) from error.__cause__
                yield each

    def _build(self, shard: int, stage: Stage, results: Iterable[Result]) -> Record:
        writer = self._format.writer(stage, shard, list(map(self._sample, self.places(shard))))
        image = last = self.manifest.image
        paths: list[str] = []
        labels, sources, skipped = [], [], []
        for sample, source, result in results:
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
            shard=shard,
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
