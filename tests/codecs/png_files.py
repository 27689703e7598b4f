"""PNGs of every colour type and depth, as lists of chunks. Any bytes are valid after a filter's number."""

import struct
import zlib

import numpy as np

from tests.codecs.image_files import png_chunk

SAMPLES = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}
KINDS = [(kind, 8) for kind in SAMPLES] * 2 + [(kind, bits) for kind in (0, 3) for bits in (1, 2, 4)]
EXIF = b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0%c\0\0\0\0\0\0"


def random_rows(rng, height, width, kind, bits):
    """Filtered. Small differences make the near ties that Paeth's filter has to break."""
    spread = rng.choice([1, 2, 8, 128])
    rows = rng.integers(-spread, spread, (height, 1 + -(-width * SAMPLES[kind] * bits // 8))).astype(np.uint8)
    rows[:, 0] = rng.choice(rng.integers(5, size=rng.integers(1, 6)), height)
    return rows.tobytes()


def random_chunks(rng, height, width, kind, bits, rows=None):
    rows = random_rows(rng, height, width, kind, bits) if rows is None else rows
    deflater = zlib.compressobj(int(rng.choice([0, 1, 6])), strategy=int(rng.integers(5)))
    packed, step = deflater.compress(rows) + deflater.flush(), int(rng.choice([50, 1000, 8192]))
    chunks = [(b"IHDR", struct.pack(">IIBBBBB", width, height, bits, kind, 0, 0, 0))]
    if kind == 3:
        colours = int(rng.choice([2**bits, rng.integers(2**bits) + 1]))
        chunks.append((b"PLTE", rng.bytes(3 * colours)))
        chunks += [(b"tRNS", rng.bytes(int(rng.integers(colours)) + 1))] * (rng.random() < 0.4)
    chunks += [(b"IDAT", packed[start : start + step]) for start in range(0, len(packed), step)]
    if rng.random() < 0.3:
        chunks.insert(rng.choice([1, len(chunks)]), (b"eXIf", EXIF % rng.integers(1, 9)))
    return [*chunks, (b"IEND", b"")]


def joined(chunks):
    return np.frombuffer(b"\x89PNG\r\n\x1a\n" + b"".join(png_chunk(*chunk) for chunk in chunks), np.uint8)


def random_file(rng, height, width):
    return joined(random_chunks(rng, height, width, *KINDS[rng.integers(len(KINDS))]))
