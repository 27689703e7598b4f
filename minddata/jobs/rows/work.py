"""What a job does to one file. The result depends on the file, its path and these settings alone."""

import functools
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xxhash

from minddata.core.errors import DataError
from minddata.core.random import derive
from minddata.core.tensor import mark, spec_of
from minddata.core.transform import Transform
from minddata.core.types import Array, Values
from minddata.datasets.sources.source import Source
from minddata.engine.plan.values import bytes_of, is_file
from minddata.engine.run.chain import Chain
from minddata.engine.run.files import FileBlocks
from minddata.engine.run.rows import Outcome, Row, computed, unwrapped
from minddata.engine.runtime import Runtime
from minddata.formats.layouts.npy import from_npy
from minddata.formats.schema import PLAIN, Schema
from minddata.jobs.rows.annotated import beside_annotations
from minddata.transforms.annotations.rules import Role
from minddata.transforms.control.compose import flatten
from minddata.transforms.values.decode import Unpacked

TO_KEEP_ALL = """begin with --op 'Decode(mode="unchanged")'"""


def file_key(seed: int, path: str) -> int:
    """The key for a file's random draws. It depends neither on other files nor on the order of work."""
    return derive(derive(seed, 0), xxhash.xxh3_64_intdigest(os.fsencode(path)))


@dataclass(frozen=True)
class Work:
    ops: Sequence[Transform]
    seed: int
    schema: Schema = PLAIN
    keeps_outlines: bool = False
    """Whether instances are left as they are, and not drawn."""

    def __reduce__(self) -> tuple[object, ...]:
        return Work, (self.ops, self.seed, self.schema, self.keeps_outlines)

    @property
    def can_move(self) -> bool:
        return self._chain.can_move

    def run(self, rows: Iterable[Outcome], runtime: Runtime) -> Iterator[Values | DataError]:
        """For each row of `Inputs`, contiguous arrays: one for each of its values, and then any further outputs."""
        planned = (self._planned(row, runtime) if isinstance(row, Row) else row for row in rows)
        results = computed(planned, keeps_outlines=self.keeps_outlines)
        return (self._storable(row) if isinstance(row, Row) else row for row in results)

    def run_as_block(self, rows: Sequence[Outcome], runtime: Runtime) -> Iterator[Values | DataError]:
        """As `run`, but the JPEGs are planned as one block where the ops allow that."""
        if len(self._moving) > 1 or not self._gives_one_tensor:
            return self.run(rows, runtime)
        files = [row.values[0] if isinstance(row, Row) and not row.origin.endswith(".npy") else None for row in rows]
        keys = [file_key(self.seed, row.origin) if isinstance(row, Row) else 0 for row in rows]
        images = self._blocks.results(files, keys, runtime)
        others = self.run((row for place, row in enumerate(rows) if place not in images), runtime)
        return (
            self._storable(Row((images[place], *row.values[1:]), row.origin))
            if place in images and isinstance(row, Row)
            else next(others)
            for place, row in enumerate(rows)
        )

    def run_one(self, inputs: Source, index: int) -> Values:
        """Compute one row on the plain path, and raise its error if it fails."""
        runtime = Runtime(optimize="off", seeded=True)
        (result,) = self.run(inputs.read([index], runtime), runtime)
        if isinstance(result, DataError):
            raise result
        return result

    def outline_one(self, inputs: Source, index: int) -> tuple[Any, ...]:
        """As `run_one`, but for a preview: instances are left as outlines."""
        runtime = Runtime(optimize="off", seeded=True)
        (row,) = inputs.read([index], runtime)
        return unwrapped(self._planned(unwrapped(row), runtime)).painted().values

    def _planned(self, row: Row, runtime: Runtime) -> Outcome:
        values: list[Any] = list(row.values)
        path, image, moving = row.origin, values[0], self._moving
        try:
            if not is_file(image):
                values[0] = np.array(image).view(Unpacked)
            elif path.endswith(".npy"):  # A .npy file or tar member holds pixels that are decoded already.
                values[0] = from_npy(bytes_of(image)).copy("K").view(Unpacked)
            results = self._chain.run(tuple(values[place] for place in moving), file_key(self.seed, path), runtime)
            if not results:
                raise DataError("the ops give no tensor")
        except DataError as error:
            error.file = path
            return error
        for place, result in zip(moving, results, strict=False):
            values[place] = result
        return Row((*values, *results[len(moving) :]), path)

    def _storable(self, row: Row) -> Values | DataError:
        arrays: Any = row.painted(_contiguous).values
        image, *others = arrays
        if image.dtype.kind not in "biufc":
            return DataError(f"the ops give {image.dtype.name} values, but a job writes numbers", file=row.origin)
        names = itertools.chain(self.schema.others, (f"output_{number}" for number in itertools.count(1)))
        for name, other in zip(names, others, strict=False):
            if other.dtype.kind != "U" and (other.dtype.kind not in "biuf" or other.dtype.itemsize > 8):
                return DataError(f'"{name}" is {other.dtype.name}, but a job writes numbers and text', file=row.origin)
        return tuple(arrays)

    @functools.cached_property
    def _gives_one_tensor(self) -> bool:
        """Whether the ops are sure to give just one tensor, which is all that a block can hold."""
        return all(op.one_to_one() for op in flatten(self.ops))

    @functools.cached_property
    def _chain(self) -> Chain:
        if len(self._moving) == 1:
            return Chain(self.ops)
        return Chain(beside_annotations(self.ops, list(self._moving.values()), self.schema))

    @functools.cached_property
    def _moving(self) -> dict[int, Role]:
        """The values of a row that go through the ops: the role of each, by its place in the row."""
        roles: list[Role | None] = ["image", *self.schema.others.values()]
        return {place: role for place, role in enumerate(roles) if role}

    @functools.cached_property
    def _blocks(self) -> FileBlocks:
        return FileBlocks(self._chain)


def _contiguous(array: Array) -> Array:
    if array.flags.c_contiguous and array.dtype.isnative:
        return array
    return mark(np.array(array, array.dtype.newbyteorder("="), order="C"), spec_of(array))
