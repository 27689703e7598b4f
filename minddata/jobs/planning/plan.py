"""Everything that decides a job's output, fixed before the first shard is written."""

import functools
import json
import platform
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import cv2
import numpy as np
import PIL

from minddata.core.errors import DataError
from minddata.core.spec import UNKNOWN, TensorSpec
from minddata.core.tensor import spec_of
from minddata.core.transform import without_addresses
from minddata.core.types import Values
from minddata.core.version import __version__
from minddata.engine.run.failures import Failures
from minddata.engine.run.skips import OnError, is_skipped, not_skipped
from minddata.formats.cells import encoded_cells
from minddata.formats.layouts import FORMATS, format_of
from minddata.formats.layouts.base import Format, SampleInfo, size_of
from minddata.formats.manifest import Manifest
from minddata.formats.schema import Schema
from minddata.formats.staging import checksum
from minddata.jobs.code import code_checksum
from minddata.jobs.inputs import Inputs
from minddata.jobs.output import Output
from minddata.jobs.planning.division import NO_SHARD, Division
from minddata.jobs.rows.work import Work
from minddata.recipes import Recipe, to_data


class FirstRow(NamedTuple):
    spec: TensorSpec
    stored_bytes: int


@dataclass(frozen=True)
class Plan:
    inputs: Inputs
    recipe: Recipe
    output: Output
    seed: int
    on_error: OnError

    @functools.cached_property
    def work(self) -> Work:
        keeps_outlines = FORMATS[self.output.format].is_annotated_set
        return Work(self.recipe.transforms, self.seed, self.inputs.schema, keeps_outlines)

    @functools.cached_property
    def schema(self) -> Schema:
        """The source's columns, and the recipe's further outputs. A callable must be run to count its outputs."""
        if outputs := self.recipe.outputs:
            return self.inputs.schema.with_outputs([output.name for output in outputs[1:]])
        _, (_, *others) = self._first_result
        further = others[len(self.inputs.schema.others) :]
        return self.inputs.schema.with_outputs([None] * len(further))

    @functools.cached_property
    def manifest(self) -> Manifest:
        """The manifest of a new job. Its `image` is left unknown, as that takes running the ops: see `first_row`."""
        code = code_checksum([self.recipe])
        decisive: dict[str, Any] = {
            **self.output._asdict(),
            "seed": self.seed,
            "recipe": _recipe_data(self.recipe, may_fail=code is not None),
            "code": code,
            "inputs": {"count": len(self.inputs), "checksum": self.inputs.fingerprint},
        }
        schema, shards = self.schema, -(-len(self.inputs) // self.output.shard_size)
        return Manifest(
            **decisive,
            job=checksum(json.dumps(decisive | schema.to_data()).encode()),
            image=UNKNOWN,
            shards=shards,
            numbers=range(shards),
            schema=schema,
            ops=[without_addresses(repr(op)) for op in self.recipe.ops],
            libraries=library_versions(),
            classes=self.inputs.classes,
            split=self.inputs.split,
        )

    @functools.cached_property
    def layout(self) -> Format:
        return format_of(self.manifest)

    @functools.cached_property
    def first_row(self) -> FirstRow:
        index, row = self._first_result
        spec = spec_of(row[0])
        return FirstRow(replace(spec, layout=spec.layout or self.declared.layout), self._stored_bytes(index, row))

    @functools.cached_property
    def _first_result(self) -> tuple[int, Values]:
        """The index and the result of the first input that works."""
        failures = Failures()
        for index in range(len(self.inputs)):
            try:
                return index, self.work.run_one(self.inputs, index)
            except DataError as error:
                if not is_skipped(error, self._skipping):
                    raise not_skipped(error) from error.__cause__
                failures.add(error)
        failures.end()
        raise AssertionError("a list of inputs is never empty")

    def is_bad(self, index: int) -> bool:
        """Whether this input fails now, and in a way that is skipped."""
        try:
            self._stored_bytes(index, self.work.run_one(self.inputs, index))
        except DataError as error:
            return is_skipped(error, self._skipping)
        return False

    @property
    def _skipping(self) -> OnError:
        """Planning looks past bad files even if the job is to fail at them, which it does when it gets there."""
        return "skip" if self.on_error == "fail" else self.on_error

    def _stored_bytes(self, index: int, row: Values) -> int:
        layout = self.layout
        image = layout.encode(SampleInfo(index, self.inputs.path(index), self.inputs.labels.item(index), False), row[0])
        cells = (piece for _, pieces in encoded_cells(layout, row[1:]) for piece in pieces)
        return size_of([*image, *cells, layout.entry(row) or ""])

    @property
    def declared(self) -> TensorSpec:
        """The spec that the ops declare for every row's image."""
        return (self.recipe.outputs or (UNKNOWN,))[0]

    @property
    def has_one_shape(self) -> bool:
        """Whether all rows are sure to be as large as the first."""
        return self.layout.one_shape or self.declared.nbytes is not None

    def names(self, division: Division, shards: Iterable[int]) -> Iterator[str]:
        """The files that these shards may come to have."""
        layout = self.layout
        for shard in shards:
            yield from layout.names(shard, division.samples(shard, self.inputs) if layout.mirrors_source else ())

    @functools.cached_property
    def division(self) -> Division:
        """The division of a job that has never been updated: the inputs fill the shards in order."""
        count, size = len(self.inputs), self.output.shard_size
        renamed = np.zeros(count, bool)
        renamed[list(self.layout.clashes(self.inputs.paths))] = True
        shards = (np.arange(count) // min(size, count)).astype(np.int32)  # `size` may be too large for NumPy.
        return Division(size, shards, np.full(count, NO_SHARD, np.int32), self.inputs.labels, renamed)


@functools.cache
def library_versions() -> dict[str, str]:
    """The versions of the libraries that decide the pixels, and the architecture: OpenCV rounds differently on each."""
    machine = platform.machine().lower()
    return {
        "minddata": __version__,
        "opencv": cv2.__version__,
        "pillow": PIL.__version__,
        "numpy": np.__version__,
        "architecture": {"amd64": "x86_64", "arm64": "aarch64"}.get(machine, machine),
    }


def _recipe_data(recipe: Recipe, *, may_fail: bool) -> dict[str, Any] | None:
    try:
        data: dict[str, Any] = json.loads(json.dumps(to_data(recipe)))
    except ValueError:
        if not may_fail:
            raise
        return None  # A function cannot be saved. The hash of the code covers all the ops.
    return data
