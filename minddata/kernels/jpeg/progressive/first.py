"""Read the scans that give coefficients their first bits.

Each function reads the units from `start` to `stop` of one line of blocks, and returns False at an invalid symbol. A
*unit* is an MCU, or a block in a scan of one component. `cells` holds the coefficients from that line on, 64 to a
block, and is zero where no scan has written.
"""

from minddata.core.types import Array
from minddata.kernels.compiler.arrays import Struct, uint8_at
from minddata.kernels.compiler.parts import part
from minddata.kernels.jpeg.bits import rarely, rotated, unsigned
from minddata.kernels.jpeg.huffman import signed
from minddata.kernels.jpeg.progressive.symbols import END_OF_BAND, look_up, low_bits, word_at


@part
def read_dc(scan: Struct, cells: Array, start: int, stop: int) -> bool:
    stream, position = uint8_at(scan.stream, scan.stream_size), scan.position
    ahead = word_at(stream, position)
    for unit in range(start, stop):
        for phase in range(unsigned(scan.phases)):
            component, word = unsigned(scan.component[phase]), word_at(stream, position)
            length, _, size = look_up(scan.tables[component], ahead, word)
            if rarely(length == 0):
                return False
            ahead, position = rotated(word, length), position + length
            scan.dc[component] += signed(low_bits(ahead, size), size)
            cells[unsigned(scan.cell[phase] + unit * scan.cell_step[phase])] = scan.dc[component] << scan.low_bit
    scan.position = position
    return True


@part
def read_band(scan: Struct, cells: Array, start: int, stop: int) -> bool:
    """Read a band of AC coefficients.

    A branch at the end of a block would be mispredicted, so masks of all ones or all zeros take its place: `has_ended`
    for an end-of-band symbol, and `is_done` for any symbol that finishes its block.
    """
    stream, position, table = uint8_at(scan.stream, scan.stream_size), scan.position, scan.tables[scan.component[0]]
    first, last, low_bit = scan.first, scan.last, scan.low_bit
    block, index = start + scan.ended_blocks, first
    ahead = word_at(stream, position)
    while block < stop:
        word = word_at(stream, position)
        length, zeros, size = look_up(table, ahead, word)
        place = index + zeros % END_OF_BAND
        if rarely(length == 0) or rarely(place > last):
            return False
        ahead, position = rotated(word, length), position + length
        magnitude, has_ended = low_bits(ahead, size), END_OF_BAND - 1 - zeros >> 63
        cells[unsigned(64 * block + place)] = (signed(magnitude, size) & ~has_ended) << low_bit
        is_done = last - 1 - zeros - index >> 63
        block += (magnitude + ~(-1 << size) & has_ended) - is_done
        index = first + (place + 1 - first & ~is_done)
    scan.position, scan.ended_blocks = position, block - stop
    return True
