"""Feed altered JPEGs to the window decoder under bounds checking, and compare its pixels with OpenCV's.

python -m tests.fuzz_jpeg 1000000 --seed 1 --progressive 0.5
"""

import argparse
import gc
import json
import os
import re
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np

from minddata.codecs.jpeg_damage import cut_or_zeroed, scan_damage
from minddata.kernels.seek_index import SeekIndex
from tests.codecs import jpeg_files as files
from tests.codecs.progressive_files import synthesize_progressive

INPUTS_PER_ORIGINAL = 100
NOTABLE_BYTES = [0, 1, 2, 3, 4, 0x10, 0x11, 0x12, 0x21, 0x22, 0x3F, 0x7F, 0x80, 0xF0, 0xFF]
MARKERS = [0, 1, 0xC0, 0xC2, 0xC4, 0xCC, *range(0xD0, 0xDE), 0xE0, 0xE1, 0xFE, 0xFF]
SEGMENT_START = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]")
SEGMENTS = [
    files.segment(0xE1, b"Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0"),
    files.segment(0xE2, b"ICC_PROFILE\0\x01\x01" + bytes(20)),
    files.segment(0xE0, b"JFIF\0\x01\x01\0\0\x01\0\x01\0\0"),
    *(files.segment(0xEE, b"Adobe\0\x64\0\0\0\0" + bytes([transform])) for transform in range(3)),
    files.segment(0xDD, b"\0\x02"),
    files.segment(0xDB, bytes(range(65))),
    files.segment(0xFE, b""),
]


def original(rng, is_progressive):
    """Large enough, often, for the four-lane walk."""
    sampling = rng.choice(list(files.SAMPLINGS))
    if rng.random() < 0.7:
        return files.random_file(rng, sampling, rng.choice([20, 70, 130]), is_progressive)
    height, width, restart = rng.integers(1, 80), rng.integers(1, 80), rng.choice([0, 0, 1, 5])
    largest, quantizer = [(30, 2), (100, 3), (400, 1), (4, 40), (16000, 1)][rng.integers(5)]
    frame, options = (int(height), int(width), files.FACTORS[sampling]), {"largest": largest, "quantizer": quantizer}
    if is_progressive:
        return synthesize_progressive(rng, *frame, restarts=(0, restart), **options)
    return files.synthesize(rng, *frame, restart=int(restart), interleaved=rng.random() < 0.9, **options)


def alter(random, source):
    data = bytearray(source)
    scan = files.scan_start(source)
    starts = [found.start() for found in SEGMENT_START.finditer(source)]
    for _ in range(random.choice([1, 1, 1, 2, 5])):
        start = random.choice(starts)
        places = [start + random.randrange(22), random.randrange(scan), random.randrange(scan, len(source))]
        at = min(random.choice([*places, places[2], len(data) - random.randint(1, 4)]), len(data) - 1)
        count = random.choice([1, 2, 8, 40, 100])
        match random.randrange(12):
            case 0 | 1 | 2:
                data[at] ^= 1 << random.randrange(8)
            case 3 | 4:
                data[at] = random.choice(NOTABLE_BYTES)
            case 5:
                data[at : at + count] = random.randbytes(count).replace(b"\xff", b"\xff\0")
            case 6:
                data[at : at + count] = random.choice([b"\0", b"\xff\0", b"\xfe"]) * count
            case 7:
                del data[at : at + count]
            case 8:
                data[at:at] = bytes([0xFF, random.choice(MARKERS)])
            case 9:
                data[at:] = random.choice([b"", b"\xff\xd9"])
            case 10:
                extra = bytearray(random.choice(SEGMENTS))
                extra[random.randrange(len(extra))] ^= random.choice([0, random.randrange(256)])
                place = random.choice([start, start, len(data) - 2])
                data[place:place] = extra
            case 11:  # Drop or repeat a segment.
                end = start + 2 + int.from_bytes(source[start + 2 : start + 4])
                data[start:end] = data[start:end] * random.choice([0, 2])
        if len(data) < 5:
            break
    return bytes(data)


def try_input(decoder, rng, data, index):
    """The outcome, which is "wrong" for pixels that the plain path does not give. A bad index raises IndexError.

    Each input is read at full size and at one reduction. The index holds its original and its siblings, and so would
    give it their entries if it mistook one for another.
    """
    scan_damage(files.as_array(data))
    jpeg = decoder.open_jpeg(files.as_array(data), index)
    if jpeg is None:
        return "not opened"
    outcomes = {compare(rng, data, jpeg.reduced(factor)) for factor in (1, 2 << int(rng.integers(3)))}
    return next(outcome for outcome in ("wrong", "equal", "handed over") if outcome in outcomes)


def compare(rng, data, jpeg):
    windows = [(0, 0, jpeg.height, jpeg.width), files.random_window(rng, jpeg.height, jpeg.width)]
    windows = windows[:: rng.choice([1, -1])]  # The first fills the index.
    results = [(window, pixels) for window in windows if (pixels := jpeg.read(*window)) is not None]
    if not results:
        return "handed over"
    expected = files.opencv_pixels(data, jpeg.reduction)
    if expected is None or expected.shape[:2] != (jpeg.height, jpeg.width):
        return "wrong"
    if cut_or_zeroed(files.as_array(data), expected, is_strict=False):
        return "wrong"
    return "equal" if all(np.array_equal(pixels, files.crop(expected, w)) for w, pixels in results) else "wrong"


def checked_decoder():
    os.environ["NUMBA_BOUNDSCHECK"] = "1"
    gc.disable()  # Numba makes millions of objects that stay.
    from tests.kernels import decoder_alone

    decoder_alone.DECODE.load()
    gc.freeze()
    gc.enable()
    return decoder_alone


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--progressive", type=float, default=0.5, help="the share of such files")
    arguments = parser.parse_args()
    decoder = checked_decoder()
    rng, random, outcomes = np.random.default_rng(arguments.seed), Random(arguments.seed), Counter()
    index, indexed_bytes = SeekIndex(), 0
    sys.stderr = os.fdopen(os.dup(2), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # libjpeg warns about most inputs.
    warnings.simplefilter("ignore", UserWarning)  # So does Pillow.
    for number in range(arguments.inputs):
        if number % INPUTS_PER_ORIGINAL == 0:
            indexed_bytes += index.nbytes
            source, index = original(rng, rng.random() < arguments.progressive), SeekIndex()
            # A short file is not indexed, and only a long one gets joined lookups.
            comment = files.segment(0xFE, bytes(int(rng.choice([0, 2048, 8192]))))
        data = alter(random, source) if number % INPUTS_PER_ORIGINAL else source
        data = data[:2] + comment + data[2:]
        try:
            outcome = try_input(decoder, rng, data, index.memory(1 << 20))
        except IndexError:
            outcome = "out of bounds"
        outcomes[outcome] += 1
        if outcome in ("wrong", "out of bounds"):
            path = Path(tempfile.gettempdir(), f"fuzz-{arguments.seed}-{number}.jpg")
            path.write_bytes(data)
            sys.exit(f"{outcome}: {path}")
    print(json.dumps(outcomes))
    if not (outcomes["equal"] and indexed_bytes):
        sys.exit("no pixels were compared, or none through the index: the decoder is off, or there were too few inputs")


if __name__ == "__main__":
    main()
