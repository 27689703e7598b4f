"""The role of each column, such as image, mask or boxes, for the steps that move them together."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from minddata.core.spec import TensorSpec
from minddata.transforms.annotations.boxes import BoxFormat
from minddata.transforms.annotations.objects import FlipPairs
from minddata.transforms.annotations.rules import Role
from minddata.transforms.values.decode import Decode

LABEL = TensorSpec("int32", ())
"""The spec of a column that holds one class for each row."""
FOR_EACH_OBJECT = "boxes", "labels", "keypoints", "instances", "corners"


class Roles(NamedTuple):
    """A column without a role, such as an image's id, is left alone."""

    columns: Mapping[str, Role]
    box_format: BoxFormat = "xyxy"
    flip_pairs: FlipPairs = None
    allows_fixed_geometry: bool = False
    """Whether `map` may resize or crop the image alone, as scripts for MindSpore's sources do column by column."""
    channels: int = 3
    """How many channels the source says that its images have."""
    is_deep: bool = False
    """Whether the images must keep more than 8 bits, because their targets do."""

    @property
    def decode(self) -> Decode:
        """The `Decode` that suits `channels` and `is_deep`, for steps that decode the image by themselves."""
        if self.channels in (1, 3) and not self.is_deep:
            return Decode(mode="gray" if self.channels == 1 else "rgb")
        return Decode(mode="unchanged", all_pages=True)

    @classmethod
    def by_name(cls, columns: Iterable[Any], flip_pairs: FlipPairs = None) -> "Roles":
        return cls({name: name for name in columns}, "xyxy", flip_pairs)

    def among(self, columns: Iterable[str]) -> dict[str, Role]:
        return {name: self.columns[name] for name in columns if name in self.columns}

    def moving(self, columns: Iterable[str]) -> dict[str, Role]:
        """The roles of the columns that `Together` takes. Labels count only if there are boxes for them to follow."""
        roles = self.among(columns)
        return {name: role for name, role in roles.items() if role != "labels" or "boxes" in roles.values()}

    def renamed(self, names: Mapping[str, str]) -> "Roles":
        """These roles under the new `names`. A column that is not in `names` loses its role."""
        return self._replace(columns={names[name]: role for name, role in self.among(names).items()})


def with_any_count(spec: TensorSpec, role: str | None) -> TensorSpec:
    """The spec with its first length unknown, if columns of this role have a row for each object."""
    return replace(spec, shape=(None, *spec.shape[1:])) if role in FOR_EACH_OBJECT and spec.shape else spec
