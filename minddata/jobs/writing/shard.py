"""The one function that writes shards, for a whole job, a part of one, or a Ray task."""

import functools
import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from minddata.core.config import Optimize
from minddata.core.errors import DataError, without_file
from minddata.core.spec import TensorSpec, merged
from minddata.core.tensor import spec_of
from minddata.core.types import Values
from minddata.engine.profile import timed
from minddata.engine.run.failures import Failures
from minddata.engine.run.rows import Outcome, named
from minddata.engine.run.skips import OnError, is_skipped, not_skipped
from minddata.engine.runtime import Runtime
from minddata.engine.workers.pool import THREAD_NAME
from minddata.formats.cells import Cell, CellWriter, encoded_cells
from minddata.formats.layouts import format_of
from minddata.formats.layouts.base import Format, SampleInfo
from minddata.formats.layouts.encodings import ByteChunks
from minddata.formats.manifest import Manifest, Record, Skipped, damage_note_name, read_manifest, record_name
from minddata.formats.staging import Staging
from minddata.formats.storage import Folder
from minddata.jobs.inputs.base import Inputs, row_checksum
from minddata.jobs.planning.division import NO_SHARD, Division
from minddata.jobs.planning.settings import other_libraries
from minddata.jobs.rows.runs import results_of
from minddata.jobs.rows.work import Work
from minddata.jobs.writing.carry import Carried, RetiredShard
from minddata.jobs.writing.ownership import Replaceable, claim_names, intent_name, written_by

OnProgress = Callable[[int, int], None]
"""A callback that is told how many more files are done, and how many of those were skipped."""


class EncodedRow(NamedTuple):
    spec: TensorSpec
    image: ByteChunks
    cells: list[Cell]
    entry: str | None


class Result(NamedTuple):
    checksum: str | None
    """The checksum of the input file, or None if it could not be read."""
    row: EncodedRow | DataError

    @property
    def nbytes(self) -> int:
        if isinstance(self.row, DataError):
            return 0
        return sum(map(len, itertools.chain(self.row.image, *(chunks for _, chunks in self.row.cells))))


@dataclass(frozen=True)
class ShardWriter:
    inputs: Inputs
    division: Division
    out: Folder
    manifest: Manifest
    work: Work
    on_error: OnError
    optimize: Optimize
    workers: int
    is_trial: bool = False
    """Whether to write nothing, but only compute the rows and raise whatever would stop the job."""

    def write(self, shards: Sequence[int], files: int, on_progress: OnProgress) -> None:
        """Write these shards. This process can expect to do `files` inputs, which decides whether compiling pays."""
        indices = np.fromiter((index for shard in shards for index in self.division.to_compute(shard)), np.intp)
        settings: dict[str, Any] = {"workers": self.workers, "optimize": self.optimize, "expected_rows": files}
        committing: Future[None] | None = None
        with (
            ThreadPoolExecutor(1, f"{THREAD_NAME}_commit") as committer,
            closing(results_of(self._computed, self.inputs, indices, can_move=self.work.can_move, **settings)) as rows,
        ):
            computed, failures = _reported(rows, on_progress), Failures(proven=True)
            for shard in shards:
                results = self._accepted(shard, self._results(shard, computed), failures)
                if self.is_trial:
                    deque(results, 0)
                    continue
                staging = Staging(self.out, str(shard))
                try:
                    record = self._build(shard, staging, results)
                    if committing:  # One shard goes to its disk or store while the next is built.
                        timed("wait for the disk", committing.result)
                except BaseException:
                    staging.discard()
                    raise
                committing = committer.submit(self._commit, staging, record)
            if committing:
                timed("wait for the disk", committing.result)

    @functools.cached_property
    def _format(self) -> Format:
        return format_of(self.manifest)

    @functools.cached_property
    def _retired(self) -> Replaceable:
        """What the retired shards wrote. It is read once, as in a mirrored format every new shard needs it."""
        return written_by(self.out, self.manifest, self.manifest.retired)

    def _sample(self, index: int) -> SampleInfo:
        return self.division.sample(index, self.inputs)

    def _computed(self, indices: Sequence[int], rows: Iterable[Outcome], runtime: Runtime) -> list[Result]:
        rows = list(rows)
        checksums = [timed("read", row_checksum, row) for row in rows]
        results = map(self._encoded, map(self._sample, indices), self.work.run_as_block(rows, runtime))
        return list(map(Result, checksums, results))

    def _encoded(
        self, sample: SampleInfo, row: Values | DataError, old: Carried | None = None
    ) -> EncodedRow | DataError:
        if isinstance(row, DataError):
            return row
        layout, image = self._format, row[0]
        try:
            has_cells = len(row) > 1 or layout.cell_columns
            cells = timed("encode", encoded_cells, layout, row[1:]) if has_cells else []
            if old:
                return EncodedRow(spec_of(image), layout.encode_again(sample, image, old.stored), cells, old.entry)
            chunks = timed("encode", layout.encode, sample, image)
            return EncodedRow(spec_of(image), chunks, cells, timed("encode", layout.entry, row))
        except DataError as error:
            return named(error, sample.path)

    def _results(self, shard: int, computed: Iterator[Result]) -> Iterator[Result]:
        """For each of the shard's inputs: the next of `computed`, or else what a retired shard has for it."""
        retired = functools.cache(functools.partial(RetiredShard.open, self.out, self.manifest))
        for index in self.division.indices(shard):
            if (number := self.division.carried_from.item(index)) == NO_SHARD:
                yield next(computed)
            elif (old := retired(number)) and (carried := old.result_for(self.inputs.path(index))):
                yield Result(carried.checksum, self._encoded(self._sample(index), carried.row, carried))
            else:  # The retired shard is damaged, so compute the row again.
                runtime = Runtime(optimize=self.optimize, seeded=True)
                yield from self._computed([index], self.inputs.read([index], runtime), runtime)

    def _accepted(self, shard: int, results: Iterable[Result], failures: Failures) -> Iterator[Result]:
        """Pass on the results that are to be written or skipped, and raise for any other."""
        for index, result in zip(self.division.indices(shard), results, strict=True):
            if not isinstance(row := result.row, DataError):
                failures.succeed()
                self._check_fit(index, row.spec)
            elif is_skipped(row, self.on_error):
                failures.add(row)
            else:
                raise not_skipped(row) from row.__cause__
            yield result

    def _build(self, shard: int, staging: Staging, results: Iterable[Result]) -> Record:
        samples = self.division.samples(shard, self.inputs)
        writer = self._format.writer(staging, shard, samples)
        cells = CellWriter(self._format, writer, staging, shard)
        image = last = self.manifest.image
        paths: list[str] = []
        labels, sources, skipped, entries = [], [], [], []
        for sample, (checksum, row) in zip(samples, results, strict=True):
            if isinstance(row, DataError):
                skipped.append(Skipped(sample.path, without_file(row), checksum))
                continue
            if row.spec != last:
                last = row.spec
                spec = replace(last, layout=image.layout)
                image = merged(image, spec) if paths else spec
            timed("write", writer.add, sample, row.image, row.entry)
            cells.add(sample, row.cells)
            paths.append(sample.path)
            labels.append(sample.label)
            sources.append(checksum or "")
            if row.entry is not None:
                entries.append(row.entry)
        spans, written = timed("write", writer.finish), cells.finish()
        return Record(
            job=self.manifest.job,
            shard=shard,
            image=image,
            paths=paths,
            labels=labels,
            sources=sources,
            skipped=skipped,
            files=list(staging.files),
            spans=spans,
            cells=written,
            entries=entries,
        )

    def _check_fit(self, index: int, spec: TensorSpec) -> None:
        """Raise if a row does not match the first. That is never skipped, since the ops or the format are at fault."""
        first = self.manifest.image
        if spec.quantization != first.quantization:
            cause = "its quantization is not that of the first image. Quantize all alike."
            raise DataError(cause, file=self.inputs.path(index))
        if self._format.one_shape and (spec.dtype, spec.shape) != (first.dtype, first.shape):
            raise DataError(
                f"the result is {spec}, but the first image's is {first}, and the {self.manifest.format} format "
                "holds one shape. Resize or crop to one size, or use the webdataset or files format.",
                file=self.inputs.path(index),
            )

    def _commit(self, staging: Staging, record: Record) -> None:
        name = record_name(record.shard)
        try:
            self._check_owner()
            claim_names(self.out, self.manifest, record.shard, staging, lambda: self._retired)
            staging.publish()
            try:
                self._check_owner()
            except OSError:
                self.out.remove([name])  # Our files may have replaced the other job's, which its record must not hide.
                raise
            staging.add(name, record.to_bytes())
            staging.publish()
            self.out.remove([damage_note_name(record.shard), intent_name(record.shard)])
        finally:
            staging.discard()

    def _check_owner(self) -> None:
        """Raise if another job has taken the folder. On storage without locks, only this keeps two jobs apart."""
        current, own = read_manifest(self.out), self.manifest
        if not current or (current.job, current.revision) != (own.job, own.revision) or other_libraries(current, own):
            raise OSError(f"{self.out.location}: another job has taken over this folder.")


def _reported(results: Iterable[Result], on_progress: OnProgress) -> Iterator[Result]:
    for result in results:
        on_progress(1, isinstance(result.row, DataError))
        yield result
