"""Where each scan can be entered: the seek index's record of a progressive file.

An *entry* is a saved state of a scan's reader. Each row of a scan has a few entries in its left half. They are at the
same MCUs (*places*) in all scans, because a refinement can only be read where the scans before it have been.

An entry is a number of as few bytes as its scan needs. From the lowest bit up, it has the bit position, and then either
the rest of an end-of-band run or the three DCs.
"""

from minddata.core.types import Array
from minddata.kernels.compiler.arrays import Struct, uint8_at
from minddata.kernels.compiler.parts import compact, inlined
from minddata.kernels.jpeg.bits import bit_length, load_word, store_word
from minddata.kernels.jpeg.entries import DC_BITS, DC_OFFSET
from minddata.kernels.jpeg.progressive.scans import scan_of
from minddata.kernels.jpeg.progressive.symbols import low_bits

MOST_PLACES = 4
# The entries may take one byte for this many bytes of the file, but each row always has at least one.
FILE_BYTES_PER_ENTRY_BYTE = 24


@inlined
def has_dc(scan: Struct) -> bool:
    return bool(scan.first == 0 and not scan.is_refinement)


@compact
def lay_out_entries(frame: Struct, file_size: int) -> bool:
    """Choose the size of each scan's entries, and how many a row has. False if an entry does not fit a word."""
    size = 0
    for number in range(frame.scan_count):
        scan = scan_of(frame, number)
        bits = bit_length(scan.end) + (3 * DC_BITS if has_dc(scan) else bit_length(scan.columns) if scan.first else 0)
        if bits > 64:
            return False
        scan.entry_start, scan.entry_size = size, bits // 8 + (bits % 8 > 0)
        size += scan.entry_size * scan.down
    places = file_size // (FILE_BYTES_PER_ENTRY_BYTE * max(size, 1) * frame.mcu_rows)
    frame.places = max(min(places, MOST_PLACES, frame.mcu_columns // 4), 1)
    frame.spacing, frame.row_entry_bytes = max(frame.mcu_columns // (2 * frame.places), 1), size * frame.places
    frame.entry_words = frame.mcu_rows * frame.row_entry_bytes // 8 + 2  # The last entry is read as a whole word too.
    return True


@inlined
def find_entry(frame: Struct, scan: Struct, mcu_row: int, line: int, place: int) -> tuple[Array, int]:
    within = scan.entry_start * frame.places + (line * frame.places + place) * scan.entry_size
    return uint8_at(frame.entries, 8 * frame.entry_words), mcu_row * frame.row_entry_bytes + within


@compact
def remember(frame: Struct, scan: Struct, mcu_row: int, line: int, place: int) -> bool:
    """Save the state of the scan's reader as an entry. False if a DC does not fit.

    A whole word is stored, which overwrites the bytes after the entry, so entries must be saved in order.
    """
    rest = min(scan.ended_blocks, scan.columns)  # A run past this row does not matter: the next has its own entries.
    for component in range(3 * has_dc(scan)):
        if not -DC_OFFSET <= scan.dc[component] < DC_OFFSET:
            return False
        rest |= scan.dc[component] + DC_OFFSET << DC_BITS * component
    entries, start = find_entry(frame, scan, mcu_row, line, place)
    store_word(entries, start, rest << bit_length(scan.end) | scan.position)
    return True


@compact
def recall(frame: Struct, scan: Struct, mcu_row: int, line: int, place: int) -> None:
    entries, start = find_entry(frame, scan, mcu_row, line, place)
    word, position_bits = load_word(entries, start), bit_length(scan.end)
    scan.position = min(low_bits(word, position_bits), scan.end)  # Stay in bounds even after a hash collision.
    rest = word >> position_bits
    scan.ended_blocks = low_bits(rest, bit_length(scan.columns)) if scan.first else 0
    for component in range(3 * has_dc(scan)):
        scan.dc[component] = low_bits(rest >> DC_BITS * component, DC_BITS) - DC_OFFSET
