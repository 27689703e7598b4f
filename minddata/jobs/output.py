"""The form that a job's output takes, from the user's arguments and from the job that is being updated."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from minddata.core.arguments import checked, integer, one_of, optional, pair
from minddata.formats.layouts import FORMATS
from minddata.formats.layouts.encodings import DEFAULT_QUALITY, ENCODINGS, Encoding
from minddata.formats.manifest import Manifest
from minddata.transforms.geometry.tiles import Tiles

SHARD_SIZE = 1024
SYNONYMS = {"jpeg": "jpg"}


class Output(NamedTuple):
    format: str
    encode: str | None
    """None for a format that has only one encoding."""
    quality: int | None
    shard_size: int
    tiles: list[int] | None
    """A tile's height and width, and their overlaps."""

    @classmethod
    def checked(
        cls,
        held: Manifest | None,
        *,
        format: str | None = None,
        encode: str | None = None,
        quality: int | None = None,
        shard_size: int | None = None,
        tiles: int | Sequence[int] | None = None,
        overlap: int | Sequence[int] | None = None,
    ) -> Self:
        """Check the arguments. An argument that is None takes its value from the `held` job, or else the default."""
        format = _name("format", format, list(FORMATS)) or (held.format if held else "npy")
        alike = held if held and held.format == format else None
        encodings, given = FORMATS[format].encodings, _name("encode", encode, list(ENCODINGS))
        if given and given not in encodings:
            raise ValueError(f"the {format} format encodes as {' or '.join(encodings)}, not as {given}")
        encode = given or (alike and alike.encode) or encodings[0]
        if ENCODINGS[encode].is_lossy:
            quality = (alike and alike.quality) or DEFAULT_QUALITY if quality is None else quality
        elif quality is not None:
            raise ValueError(f"quality is for jpg and webp, not for {encode}")
        if shard_size is None:
            shard_size = held.shard_size if held else SHARD_SIZE
        return cls(
            format,
            encode if len(encodings) > 1 else None,
            checked("quality", quality, optional(integer(1, 100))),
            checked("shard_size", shard_size, integer(1)),
            _tiles(tiles, overlap, held.tiles if held else None),
        )

    @property
    def encoding(self) -> Encoding:
        return ENCODINGS[self.encode or FORMATS[self.format].encodings[0]]


def _name(argument: str, given: str | None, names: list[str]) -> str | None:
    name = checked(argument, given, optional(one_of([*names, *SYNONYMS])))
    return name and SYNONYMS.get(name, name)


def _tiles(
    size: int | Sequence[int] | None, overlap: int | Sequence[int] | None, held: list[int] | None
) -> list[int] | None:
    if held:
        size, overlap = held[:2] if size is None else size, held[2:] if overlap is None else overlap
    if size is None:
        if overlap is not None:
            raise ValueError("overlap is that of tiles. Give their size too")
        return None
    tiles = Tiles(size, overlap=overlap or 0)
    return [*pair(tiles.size), *pair(tiles.overlap)]
