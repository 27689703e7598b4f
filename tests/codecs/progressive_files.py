"""A small encoder of progressive JPEGs, for the scan scripts and tables that OpenCV never writes.

A scan is (components, first coefficient, last coefficient, known bit, low bit), as in its header.
"""

import itertools

import numpy as np

from tests.codecs.jpeg_files import random_code, segment

MOZJPEG = [
    ([0], 0, 0, 0, 0),
    ([1, 2], 0, 0, 0, 0),
    ([0], 1, 8, 0, 2),
    ([1], 1, 2, 0, 0),
    ([2], 1, 2, 0, 0),
    ([0], 9, 63, 0, 2),
    ([0], 1, 63, 2, 1),
    ([0], 1, 63, 1, 0),
    ([1], 3, 63, 0, 0),
    ([2], 3, 63, 0, 0),
]
PHOTOSHOP = [([0, 1, 2], 0, 0, 0, 0), *(([c], *band, 0, 0) for band in [(1, 5), (6, 63)] for c in (0, 2, 1))]


def random_script(rng, components):
    """Each bit of each component is split into bands of its own."""
    shifts, script = rng.integers(0, 3, components + 1).tolist(), []
    for bit in range(shifts[-1], -1, -1):
        groups = [[[0, 1, 2]], [[0], [1, 2]], [[1], [0, 2]], [[2], [0], [1]]][rng.integers(4)]
        script += [
            (group, 0, 0, (bit + 1) * (bit < shifts[-1]), bit) for group in (groups if components > 1 else [[0]])
        ]
    for bit, component in itertools.product((2, 1, 0), rng.permutation(components).tolist()):
        if bit <= shifts[component]:
            cuts = sorted({1, 64, *rng.choice([2, 3, 6, 33, 63], rng.integers(3)).tolist()})
            known = (bit + 1) * (bit < shifts[component])
            script += [([component], first, end - 1, known, bit) for first, end in itertools.pairwise(cuts)]
    return script


def coded(value):
    """The size of a value's magnitude, and its bits."""
    size = abs(value).bit_length()
    return size, f"{value if value > 0 else value - 1 + (1 << size):0{size}b}" if size else ""


def dc_symbols(blocks, known, low):
    """Each (component, symbol or None, the bits that follow it) of a restart interval."""
    previous = [0, 0, 0]
    for component, block in blocks:
        value = block[0] >> low
        yield (component, None, str(value & 1)) if known else (component, *coded(value - previous[component]))
        previous[component] = value


def ac_symbols(blocks, first, last, known, low, longest_run):
    component, ended = blocks[0][0], []  # For each block in the run of ends, its last corrections.

    def end_run():
        if ended:
            yield component, len(ended).bit_length() - 1 << 4, f"{len(ended):b}"[1:] + "".join(ended)
        ended.clear()

    for _, block in blocks:
        values = [(abs(value) >> low) * (1 if value > 0 else -1) for value in block[first : last + 1]]
        is_new = [abs(value) == 1 if known else value != 0 for value in values]
        last_new, zeros, corrections = max(itertools.compress(itertools.count(), is_new), default=-1), 0, ""
        if last_new >= 0:
            yield from end_run()
        for index, value in enumerate(values):
            if is_new[index] or (value == 0 and zeros == 15 and index < last_new):
                size, bits = coded(value)
                yield component, zeros << 4 | size, bits + corrections
                zeros, corrections = 0, ""
            elif value:
                corrections += str(value & 1)
            else:
                zeros += 1
        if last_new < last - first:
            ended.append(corrections)
        if len(ended) == longest_run:
            yield from end_run()
    yield from end_run()


def units_of(planes, factors, height, width, components):
    """The (component, block) pairs of each MCU of a scan."""
    most_across, most_down = factors[0]
    if len(components) == 1:
        (own,) = components
        rows = -(-height * factors[own][1] // (8 * most_down))
        columns = -(-width * factors[own][0] // (8 * most_across))
        return [[(own, planes[own][y][x])] for y in range(rows) for x in range(columns)]
    places = [(own, *factors[own], y, x) for own in components for y, x in np.ndindex(*factors[own][::-1])]
    return [
        [(own, planes[own][row * down + y][column * across + x]) for own, across, down, y, x in places]
        for row, column in np.ndindex(-(-height // (8 * most_down)), -(-width // (8 * most_across)))
    ]


def synthesize_progressive(rng, height, width, factors, script=None, *, largest=30, quantizer=2, restarts=(0,)):
    """Random coefficients up to `largest`. Each scan has random Huffman tables, and one of the `restarts`."""
    rows, columns, planes = -(-height // (8 * factors[0][1])), -(-width // (8 * factors[0][0])), []
    for across, down in factors:
        shape = rows * down, columns * across, 64
        kept = rng.random(shape) < rng.choice([0, 0, 0.03, 0.2, 1], (*shape[:2], 1))
        drawn = rng.integers(-largest, largest + 1, shape) // rng.choice([1, 4, 16], shape)
        drawn[rng.random(shape[:2]) < 0.1] |= 4  # With no zeros, a block's corrections come in one long stretch.
        planes.append((drawn * kept).tolist())
    frame = [8, *height.to_bytes(2), *width.to_bytes(2), len(factors)]
    frame += [byte for index, (across, down) in enumerate(factors) for byte in (index + 1, across << 4 | down, 0)]
    data = b"\xff\xd8" + segment(0xDB, b"\x10" + quantizer.to_bytes(2) * 64) + segment(0xC2, frame)
    for components, first, last, known, low in script or random_script(rng, len(factors)):
        units, restart = units_of(planes, factors, height, width, components), int(rng.choice(restarts))
        intervals, step, longest_run = [], restart or len(units), rng.choice([1, 3, 0x7FFF])
        for start in range(0, len(units), step):
            blocks = list(itertools.chain(*units[start : start + step]))
            symbols = (
                ac_symbols(blocks, first, last, known, low, longest_run) if first else dc_symbols(blocks, known, low)
            )
            intervals.append(list(symbols))
        codes, slots = {}, dict(zip(components, rng.permutation(4).tolist(), strict=False))
        for own, slot in slots.items():
            if used := {symbol for owner, symbol, _ in itertools.chain(*intervals) if owner == own} - {None}:
                table, codes[own] = random_code(rng, sorted(used))
                data += segment(0xC4, bytes([(first > 0) << 4 | slot]) + table)
        names = [byte for own, slot in slots.items() for byte in (own + 1, slot if first else slot << 4)]
        data += segment(0xDD, restart.to_bytes(2)) + segment(0xDA, [len(slots), *names, first, last, known << 4 | low])
        for number, symbols in enumerate(intervals):
            bits = "".join(("" if symbol is None else codes[own][symbol]) + rest for own, symbol, rest in symbols)
            bits += "1" * (-len(bits) % 8)
            data += bytes([0xFF, 0xD0 + (number - 1) % 8]) if number else b""
            data += int(bits, 2).to_bytes(len(bits) // 8).replace(b"\xff", b"\xff\0")
    return data + b"\xff\xd9"
