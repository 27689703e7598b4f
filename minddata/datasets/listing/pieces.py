"""Reading the pieces of a row from a remote store in one request, since stores limit how many they answer."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from minddata.core.forks import Lock

MAX_GAP = 1 << 20
"""Two pieces at most this many bytes apart are fetched in one request, along with the gap."""
SMALL_PIECE, BLOCK_BYTES, KEPT_BYTES = 16 << 10, 1 << 20, 256 << 20


class Piece(NamedTuple):
    file: int
    offset: int
    size: int


Fetch = Callable[[Piece], bytes]
"""Reads a piece with one request."""


class Pieces:
    """Reads a row's pieces, and fetches those that lie near each other together. `lengths` are the files' sizes.

    A small piece that lies apart from the image, as a row's boxes do, comes from a block of its file that is fetched
    once and cached. No block is ever evicted, because a shuffled pass would then fetch a block for each row.
    """

    def __init__(self, lengths: Sequence[int]) -> None:
        self._lengths, self._lock = lengths, Lock()
        self._blocks: dict[Piece, _Block] = {}
        self._kept_bytes = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return Pieces, (self._lengths,)

    def read(self, pieces: Sequence[Piece], fetch: Fetch) -> dict[Piece, bytes]:
        """The bytes of each piece. The first piece must be the row's image."""
        found = {}
        for span, group in _groups(pieces):
            is_apart = pieces[0] not in group and span.size <= SMALL_PIECE and span.size < self._lengths[span.file]
            data = self._from_block(span, fetch) if is_apart else fetch(span)
            for piece in group:
                start = piece.offset - span.offset
                found[piece] = data[start : start + piece.size]
        return found

    def _from_block(self, piece: Piece, fetch: Fetch) -> bytes:
        """Read a small piece through the cache of blocks. Blocks overlap, so that no such piece straddles two."""
        start = piece.offset % BLOCK_BYTES
        first = piece.offset - start
        span = Piece(piece.file, first, min(BLOCK_BYTES + SMALL_PIECE, self._lengths[piece.file] - first))
        with self._lock:
            if span not in self._blocks and self._kept_bytes < KEPT_BYTES:
                self._blocks[span] = _Block()
                self._kept_bytes += span.size
        if not (block := self._blocks.get(span)):
            return fetch(piece)
        with block.lock:
            if block.data is None:
                block.data = fetch(span)
        return block.data[start : start + piece.size]


class _Block:
    def __init__(self) -> None:
        self.lock = Lock()
        self.data: bytes | None = None


def _groups(pieces: Sequence[Piece]) -> Iterator[tuple[Piece, list[Piece]]]:
    """The pieces that lie near each other, with the span that covers them."""
    span, *others = sorted(pieces)
    group = [span]
    for piece in others:
        if piece.file == span.file and piece.offset <= span.offset + span.size + MAX_GAP:
            span = span._replace(size=max(span.size, piece.offset + piece.size - span.offset))
            group.append(piece)
        else:
            yield span, group
            span, group = piece, [piece]
    yield span, group
