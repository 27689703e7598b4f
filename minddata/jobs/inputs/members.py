"""The further members of WebDataset samples, as a job's columns. Masks move with the image, and others are copied."""

import re
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from minddata import codecs
from minddata.core.errors import BadFileError, DataError
from minddata.core.spec import UNKNOWN, TensorSpec
from minddata.core.text import decode_text
from minddata.core.types import Array
from minddata.datasets.listing.tar_images import names_mask
from minddata.datasets.listing.tar_samples import SampleMember
from minddata.datasets.sources.base import FILE_BYTES, TEXT
from minddata.formats.schema import PLAIN, Schema

MAX_EXTENSIONS = 64
TEXTS = "txt", "json"
_ON_THE_IMAGE = re.compile(r"(?<![a-z])(masks?|seg|segmentation|depth|b?box(es)?|keypoints|corners|instances)\.npy$")


@dataclass
class Members:
    ranges: "dict[str, array[int]]" = field(default_factory=dict)
    """For each extension, every row's offset and size in turn. Both are 0 where a sample lacks that member."""
    masks: set[str] = field(default_factory=set)
    count: int = 0

    def add(self, members: dict[str, SampleMember]) -> None:
        """Add the next row's members, which are keyed by extension."""
        for extension, member in members.items():
            if extension not in self.ranges:
                self._add_extension(extension, member)
        for extension, ranges in self.ranges.items():
            found = members.get(extension)
            ranges.extend((found.offset, found.size) if found else (0, 0))
        self.count += 1

    def part(self, indices: Sequence[int]) -> "Members":
        def of(ranges: "array[int]") -> "array[int]":
            return array("q", (number for index in indices for number in ranges[2 * index : 2 * index + 2]))

        return Members({extension: of(ranges) for extension, ranges in self.ranges.items()}, self.masks, len(indices))

    @property
    def schema(self) -> Schema:
        """A column is named after its extension, but for the caption and a lone mask."""
        names = {"txt": "caption"} | (dict.fromkeys(self.masks, "mask") if len(self.masks) == 1 else {})
        roles, members = dict(PLAIN.roles), {}
        for extension in self.ranges:
            column = names.get(extension, extension)
            while column in roles or column in ("", "path"):
                column += "_"
            roles[column], members[column] = "mask" if extension in self.masks else None, extension
        return Schema(roles, members=members)

    @property
    def specs(self) -> list[TensorSpec]:
        return [UNKNOWN if each in self.masks else TEXT if each in TEXTS else FILE_BYTES for each in self.ranges]

    def values(self, index: int, read: Callable[[int, int], Array]) -> list[Array]:
        """`read` gives the bytes at an offset in the row's shard."""
        values = []
        for extension, ranges in self.ranges.items():
            offset, size = ranges[2 * index : 2 * index + 2]
            try:
                values.append(self._value(extension, read(offset, size) if size else np.empty(0, np.uint8)))
            except (DataError, ValueError) as error:
                raise BadFileError(f"its .{extension} member: {getattr(error, 'cause', error)}") from None
        return values

    def _value(self, extension: str, data: Array) -> Array:
        if extension not in self.masks:
            return np.array(decode_text(data.tobytes())) if extension in TEXTS else data
        if not len(data):
            raise ValueError("it is missing")
        if (header := codecs.probe(data)).has_palette or header.bits < 8:
            return codecs.decode(data, mode="index")
        pixels = codecs.decode(data, mode="unchanged")
        return pixels[..., 0] if pixels.shape[2] == 1 else pixels

    def _add_extension(self, extension: str, member: SampleMember) -> None:
        way_out = "To take only the pictures, add --as-pictures"
        if len(self.ranges) == MAX_EXTENSIONS:
            raise ValueError(
                f"the samples have over {MAX_EXTENSIONS} kinds of member, such as {member.name}. {way_out}"
            )
        if _ON_THE_IMAGE.search(extension):
            raise ValueError(
                f"{member.name} seems to lie on its image, and nothing says how to move it along. Give preprocess a "
                f"PreparedDataset, or a TarDataset with that column and with_roles. {way_out}"
            )
        self.ranges[extension] = array("q", bytes(16 * self.count))
        if member.is_image and names_mask(extension):
            self.masks.add(extension)
