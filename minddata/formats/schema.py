"""The columns that a job writes, and the role of each: image, label, boxes, mask and so on."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from minddata.core.types import Array
from minddata.transforms.annotations.boxes import BoxFormat
from minddata.transforms.annotations.objects import FlipPairs

CLASS = "class"
"""The role of a label that is one int32, and known before the row is read."""

SPLITS = "train", "val", "test"
"""What the column "split" may hold in a format that has splits."""

_RESERVED = "image", "label", "path"
_SAFE_NAME = re.compile(r"(?!(image|shard)$)[a-z0-9_]{1,64}")


class Schema(NamedTuple):
    """`roles` maps each column to a role of `Together`, to `CLASS`, or to None if the column is written unchanged."""

    roles: dict[str, Any]
    box_format: BoxFormat = "xyxy"
    flip_pairs: FlipPairs = None
    members: Mapping[str, str] = {}
    """The file extension of each column that came from the members of tar shards."""

    @property
    def image(self) -> str:
        return next(name for name, role in self.roles.items() if role == "image")

    @property
    def has_labels(self) -> bool:
        return CLASS in self.roles.values()

    @property
    def others(self) -> dict[str, Any]:
        """The roles of all columns but the image and its class label. A job's row holds the image, and then these."""
        return {name: role for name, role in self.roles.items() if role not in ("image", CLASS)}

    @property
    def file_names(self) -> Mapping[str, str]:
        """A name for each of the `others` that is safe in a file's name. A table's header may hold any text."""
        places = {name: place for place, name in enumerate(self.roles)}
        return {name: name if _SAFE_NAME.fullmatch(name) else f"column-{places[name]}" for name in self.others}

    def columns_with(self, role: str) -> list[str]:
        return [name for name, own in self.roles.items() if own == role]

    def column_with(self, role: str) -> str | None:
        """The first column that has this role, if any."""
        return next(iter(self.columns_with(role)), None)

    def by_role(self, others: Sequence[Array]) -> dict[str | None, Array]:
        """A row's values for the `others`, keyed by role. If several columns share a role, the first counts."""
        pairs = zip(self.others.values(), others, strict=True)
        return dict(reversed(list(pairs)))

    def with_outputs(self, names: Sequence[str | None]) -> "Schema":
        """Add a column for each recipe output after the first. An output with no name, or a taken one, is numbered."""
        roles = dict(self.roles)
        for number, name in enumerate(names, 1):
            column = name if name and name not in (*roles, *_RESERVED) else f"output_{number}"
            roles[unused(column, roles)] = None
        return self._replace(roles=roles)

    def to_data(self) -> dict[str, Any]:
        pairs = self.flip_pairs or ()
        return {"columns": self.roles, "box_format": self.box_format, "flip_pairs": pairs, "members": self.members}

    @classmethod
    def taken_from(cls, data: dict[str, Any]) -> "Schema":
        """Pop the schema's keys from a manifest's data. Unknown flip pairs are stored as [], so [] is read as None."""
        pairs = tuple(map(tuple, data.pop("flip_pairs"))) or None
        return cls(data.pop("columns"), data.pop("box_format"), pairs, data.pop("members", {}))


PLAIN = Schema({"image": "image", "label": CLASS})


def unused(name: str, taken: Mapping[str, Any]) -> str:
    """The name, with as many underscores added as it takes to differ from the `taken` names."""
    while name in taken:
        name += "_"
    return name
