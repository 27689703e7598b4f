"""Feed altered PNGs to the window decoder, and compare its pixels with those of OpenCV and Pillow.

NUMBA_BOUNDSCHECK=1 python -m tests.fuzz_png 1000000 --seed 1

Most changes come with the right checksums, or they would not get far. The inflated rows lie against a page that cannot
be read, because the kernels take them by their address, which bounds checks do not cover.
"""

import argparse
import ctypes
import json
import mmap
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np

from minddata import transforms as T
from minddata.codecs.png_windows import Png
from minddata.core.errors import DataError
from minddata.core.stages import Window
from minddata.engine.backends.compiled import Compiled
from minddata.engine.plan.planner import opened
from minddata.engine.plan.values import to_array
from minddata.kernels.compiler.native import address
from minddata.kernels.seek_index import SeekIndex
from tests.codecs import jpeg_files
from tests.codecs import png_files as files

INPUTS_PER_ORIGINAL = 50
DECODES = [T.Decode()] * 3 + [T.Decode(background=None), T.Decode(background=(0, 99, 200), apply_orientation=False)]
DECODES += [T.Decode(mode="index"), T.Decode(mode="gray")]
NAMES = b"IHDR PLTE IDAT IEND tRNS acTL fcTL fdAT bKGD gAMA cHRM sRGB iCCP sBIT cICP hIST sPLT pHYs tIME tEXt zTXt iTXt"
NAMES = [*NAMES.split(), b"eXIf", b"oFFs", b"pCAL", b"sCAL", b"mDCV", b"cLLI", b"vpAg", b"abcd", b"ABCD"]


def altered(random, content):
    content = bytearray(content)
    at = random.randrange(len(content) + 1) if random.random() < 0.6 else random.choice([0, 1, 2, 8, 9, -1, -5])
    count = random.choice([1, 1, 2, 9])
    match random.randrange(6):
        case 0 | 1 if -len(content) <= at < len(content):
            content[at] ^= 1 << random.randrange(8)
        case 2:
            content[at : at + count] = random.randbytes(count)
        case 3:
            del content[at : at + count]
        case 4:
            del content[at:]
        case _:
            content += bytes(count)
    return bytes(content)


def altered_chunks(random, chunks):
    chunks = list(chunks)
    at, other = random.randrange(len(chunks)), random.choice([1, 1, len(chunks) - 1, random.randrange(len(chunks))])
    match random.randrange(8):
        case 0 | 1 | 2:
            chunks[at] = chunks[at][0], altered(random, chunks[at][1])
        case 3 | 4 | 5:
            length = random.choice([0, 1, 2, 3, 4, 6, 7, 8, 9, 26, 32, 40])
            chunks.insert(other, (random.choice(NAMES), random.choice([random.randbytes(length), bytes(length)])))
        case 6:
            chunks.insert(other, chunks.pop(at))
        case 7:
            chunks[at : at + 1] = [chunks[at]] * random.choice([0, 2])
    return chunks


def inputs(seed):
    rng, random = np.random.default_rng(seed), Random(seed)
    while True:
        shape = *rng.integers(1, random.choice([9, 40, 80]), 2).tolist(), *random.choice(files.KINDS)
        chunks = files.random_chunks(rng, *shape, rows := files.random_rows(rng, *shape))
        yield files.joined(chunks)
        for _ in range(INPUTS_PER_ORIGINAL - 1):
            match random.randrange(8):
                case 0:
                    yield np.frombuffer(altered(random, files.joined(chunks).tobytes()), np.uint8)
                case 1 | 2:
                    yield files.joined(files.random_chunks(rng, *shape, altered(random, rows)))
                case 3:
                    yield files.joined(altered_chunks(random, altered_chunks(random, chunks)))
                case _:
                    yield files.joined(altered_chunks(random, chunks))


def try_input(backend, rng, data):
    """Each input is read twice, and the second time the index may know it."""
    decode = DECODES[rng.integers(len(DECODES))]
    canvases = [opened(data, decode, backend) for _ in range(2)]
    if not any(canvases):
        return "handed over"
    try:
        expected = decode(data)
    except DataError:
        return "only we take it"
    for canvas in canvases:
        window = jpeg_files.random_window(rng, *canvas.size)
        if not np.array_equal(to_array(canvas.crop(Window(*window))), jpeg_files.crop(expected, window)):
            return "wrong"
    return "equal"


def outcomes_of(count, seed):
    """And one input for each."""
    rng, outcomes, examples = np.random.default_rng(seed), Counter(), {}
    backend = Compiled().with_index(SeekIndex())
    for _, data in zip(range(count), inputs(seed), strict=False):
        try:
            outcome = try_input(backend, rng, data)
        except IndexError:
            outcome = "out of bounds"
        outcomes[outcome] += 1
        examples.setdefault(outcome, data)
    return outcomes, examples


def guard_the_rows():
    page, rows, random = mmap.PAGESIZE, Png.rows, Random(0)
    memory = np.frombuffer(mmap.mmap(-1, 256 * page), np.uint8)
    for guard in memory, memory[-page:]:
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(address(guard)), page, 0) == 0

    def guarded(png, count):
        own = rows(png, count)[: count * png.layout[0]]
        place = memory[page:][: len(own)] if random.random() < 0.5 else memory[:-page][-len(own) :]
        place[:] = own
        return place

    Png.rows = guarded


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", type=int)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    sys.stderr = os.fdopen(os.dup(2), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # libpng warns about many inputs.
    guard_the_rows()
    outcomes, examples = outcomes_of(arguments.inputs, arguments.seed)
    print(json.dumps(outcomes))
    for outcome in outcomes.keys() - {"equal", "handed over"}:
        examples[outcome].tofile(path := Path(tempfile.gettempdir(), f"fuzz-{arguments.seed}-{outcome}.png"))
        print(f"{outcome}: {path}", file=sys.stderr)
    sys.exit(outcomes.keys() != {"equal", "handed over"})


if __name__ == "__main__":
    main()
