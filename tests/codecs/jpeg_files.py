"""JPEG files for tests: from OpenCV, and from a small encoder for the tables and layouts that OpenCV never writes."""

import cv2
import numpy as np

SAMPLINGS = {
    "grey": cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444,
    "444": cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444,
    "422": cv2.IMWRITE_JPEG_SAMPLING_FACTOR_422,
    "420": cv2.IMWRITE_JPEG_SAMPLING_FACTOR_420,
}
FACTORS = {
    "grey": [(1, 1)],
    "444": [(1, 1)] * 3,
    "422": [(2, 1), (1, 1), (1, 1)],
    "420": [(2, 2), (1, 1), (1, 1)],
}


def as_array(data):
    return np.frombuffer(bytes(data), np.uint8)


def opencv_pixels(data, reduction=1):
    scale = getattr(cv2, f"IMREAD_REDUCED_GRAYSCALE_{reduction}") if reduction > 1 else 0  # It sets only the scale.
    return cv2.imdecode(as_array(data), cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION | scale)


def picture(rng, height, width):
    """Smooth colour with patches of noise, so that blocks range from empty to full."""
    smooth = cv2.resize(rng.uniform(0, 255, (4, 4, 3)), (width, height))
    strength = cv2.resize(rng.choice([0.0, 0, 6, 200], (5, 5)), (width, height), interpolation=cv2.INTER_NEAREST)
    return (smooth + rng.normal(size=(height, width, 3)) * strength[..., None]).clip(0, 255).astype(np.uint8)


def encode(image, sampling="420", quality=90, restart=0, optimize=False, progressive=False):
    options = {
        cv2.IMWRITE_JPEG_SAMPLING_FACTOR: SAMPLINGS[sampling],
        cv2.IMWRITE_JPEG_QUALITY: quality,
        cv2.IMWRITE_JPEG_RST_INTERVAL: restart,
        cv2.IMWRITE_JPEG_OPTIMIZE: optimize,
        cv2.IMWRITE_JPEG_PROGRESSIVE: progressive,
    }
    flat = [int(number) for option in options.items() for number in option]
    return cv2.imencode(".jpg", image[..., 0] if sampling == "grey" else image, flat)[1].tobytes()


def random_file(rng, sampling, largest, progressive=False):
    height, width = rng.integers(1, largest + 1), rng.integers(5, largest + 1)
    restart = rng.choice([0, 0, 0, 1, 3, 17, 70])
    return encode(picture(rng, height, width), sampling, rng.integers(1, 101), restart, rng.integers(2), progressive)


def random_window(rng, height, width):
    """Often touches the edges, where upsampling is special."""
    (top, bottom), (left, right) = (sorted(rng.integers(-2, size + 2, 2).clip(0, size - 1)) for size in (height, width))
    return int(top), int(left), int(bottom - top + 1), int(right - left + 1)


def crop(pixels, window):
    top, left, height, width = window
    return pixels[top : top + height, left : left + width]


def segment(marker, body):
    return bytes([0xFF, marker]) + (len(body) + 2).to_bytes(2) + bytes(body)


def scan_start(data):
    at = data.index(b"\xff\xda")
    return at + 2 + int.from_bytes(data[at + 2 : at + 4])


def random_code(rng, symbols):
    """A Huffman table with lengths up to 16 that need not fill its space: its DHT body, and each symbol's bits."""
    lengths, space = [], 0xFFFF
    for left in reversed(range(len(symbols))):
        shortest = 17 - (space - left).bit_length()
        lengths.append(int(min(shortest + rng.choice([0, 1, 2, 3, 8]), 16)))
        space -= 1 << 16 - lengths[-1]
    lengths.sort()
    symbols, codes, used = rng.permutation(symbols).tolist(), {}, 0
    for symbol, length in zip(symbols, lengths, strict=True):
        codes[symbol] = f"{used:016b}"[:length]
        used += 1 << 16 - length
    return bytes(lengths.count(length) for length in range(1, 17)) + bytes(symbols), codes


def block_symbols(difference, coefficients):
    """Each (is AC, symbol, magnitude bits) of one block."""

    def coded(is_ac, run, value):
        size = abs(value).bit_length()
        return is_ac, run << 4 | size, f"{value if value > 0 else value - 1 + (1 << size):0{size}b}" if size else ""

    yield coded(0, 0, difference)
    run = 0
    for value in coefficients:
        if value:
            yield from [(1, 0xF0, "")] * (run // 16)
            yield coded(1, run % 16, value)
        run = 0 if value else run + 1
    if run:
        yield 1, 0, ""


def synthesize(rng, height, width, factors, *, largest=30, quantizer=2, restart=0, interleaved=True, block=None):
    """Random coefficients up to `largest`, or the 64 of `block`, with random Huffman tables for each component."""
    most_across, most_down = np.max(factors, axis=0).tolist()
    frame = [8, *height.to_bytes(2), *width.to_bytes(2), len(factors)]
    frame += [byte for index, (across, down) in enumerate(factors) for byte in (index + 1, across << 4 | down, 0)]
    data = b"\xff\xd8" + segment(0xDB, b"\x10" + quantizer.to_bytes(2) * 64) + segment(0xC1, frame)
    data += segment(0xDD, restart.to_bytes(2))
    for scan in [range(len(factors))] if interleaved else [[index] for index in range(len(factors))]:
        across, down = factors[scan[0]] if len(scan) == 1 else (1, 1)
        mcus = -(-width * across // (8 * most_across)) * -(-height * down // (8 * most_down))
        owners = [index for index in scan for _ in range(np.prod(factors[index]) if len(scan) > 1 else 1)]
        intervals = []
        for first in range(0, mcus, restart or mcus):
            previous, symbols = dict.fromkeys(scan, 0), []
            for index in owners * min(restart or mcus, mcus - first):
                kept = rng.random(64) < rng.choice([0, 0.03, 0.2, 1])
                drawn = rng.integers(-largest, largest + 1, 64) // rng.choice([1, 4, 16], 64) * kept
                dc, *ac = block or drawn.tolist()
                symbols += [(index, *symbol) for symbol in block_symbols(dc - previous[index], ac)]
                previous[index] = dc
            intervals.append(symbols)
        codes = {}
        for index in scan:
            for is_ac in (0, 1):
                used = {entry[2] for symbols in intervals for entry in symbols if entry[:2] == (index, is_ac)}
                table, codes[index, is_ac] = random_code(rng, sorted(used))
                data += segment(0xC4, bytes([is_ac << 4 | index]) + table)
        data += segment(0xDA, [len(scan), *(byte for index in scan for byte in (index + 1, index * 0x11)), 0, 63, 0])
        for number, symbols in enumerate(intervals):
            bits = "".join(codes[index, is_ac][symbol] + magnitude for index, is_ac, symbol, magnitude in symbols)
            bits += "1" * (-len(bits) % 8)
            data += bytes([0xFF, 0xD0 + (number - 1) % 8]) if number else b""
            data += int(bits, 2).to_bytes(len(bits) // 8).replace(b"\xff", b"\xff\0")
    return data + b"\xff\xd9"
