"""Inputs that are the tiles of other inputs."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from minddata.core.spec import is_encoded
from minddata.core.transform import Transform
from minddata.datasets.iteration.node import Node
from minddata.datasets.listing.texts import Texts
from minddata.datasets.steps.indexed import Indexed
from minddata.datasets.steps.map import Map
from minddata.datasets.steps.meaning import WithRoles
from minddata.datasets.steps.tiles import Tiled
from minddata.engine.run.rows import Outcome, Row
from minddata.engine.runtime import Runtime
from minddata.jobs.inputs.base import Inputs, Statuses
from minddata.jobs.inputs.steps import DatasetRows
from minddata.transforms.control.compose import flatten
from minddata.transforms.geometry.tiles import Tiles
from minddata.transforms.values.decode import Decode


class TileInputs(Inputs):
    """Each image is decoded once, as the job's `ops` ask. A tile counts as changed when its image may have."""

    def __init__(self, images: Inputs, tiles: Tiles, ops: Sequence[Transform], seed: int) -> None:
        if images.is_downloaded:
            raise ValueError("tiles are counted before the job begins, so download first: run it with --format png.")
        schema, first = images.schema, next(iter(flatten(ops)), None)
        roles = {name: role for name, role in schema.others.items() if role} | {schema.image: "image"}
        node: Node = WithRoles(Indexed(images), roles, schema.box_format, schema.flip_pairs)
        if is_encoded(images.columns[schema.image]):
            node = Map(node, [first if isinstance(first, Decode) else Decode()], schema.image)
        step = Tiled(node, tiles, DatasetRows(node, seed).span)
        self._images, self._rows = images, DatasetRows(step, seed)
        self.paths, numbers = Texts(), []
        for image, top, left in map(step.origin_of, range(step.length())):
            self.paths.append(f"{images.path(image)}#top={top},left={left}")
            numbers.append(image)
        self.labels = images.labels[np.array(numbers)]
        self.statuses = Statuses.of(map(images.statuses.at, numbers))
        self.columns, self.schema, self.classes = self._rows.columns, schema, images.classes
        self.location, self.left_out = images.location, images.left_out
        self.has_given_classes = images.has_given_classes

    @property
    def can_move(self) -> bool:
        return False  # Every process would decode every image.

    def files_read(self) -> Iterable[str]:
        return self._images.files_read()

    def folders_read(self) -> set[str]:
        return self._images.folders_read()

    def would_list(self, folder: str) -> bool:
        return self._images.would_list(folder)

    def read(self, indices: Sequence[int], runtime: Runtime, keys: Sequence[int] = ()) -> Iterator[Outcome]:
        for index, row in zip(indices, self._rows.read(indices, runtime), strict=True):
            if not isinstance(row, Row):
                row.file = self.paths[index]
            yield Row(row.values, self.paths[index]) if isinstance(row, Row) else row
