"""Read the marker segments up to a scan. Whatever libjpeg would refuse is refused here too."""

from minddata.core.types import Array
from minddata.kernels.compiler.arrays import Struct
from minddata.kernels.compiler.parts import compact, inlined
from minddata.kernels.jpeg.layout import AC_SLOTS, MAX_COMPONENTS, MAX_MCU_BLOCKS

SOF0, SOF2, DHT, RST0, SOI, EOI, SOS, DQT, DRI = 0xC0, 0xC2, 0xC4, 0xD0, 0xD8, 0xD9, 0xDA, 0xDB, 0xDD
APP0, APP1, APP14, APP15, COM = 0xE0, 0xE1, 0xEE, 0xEF, 0xFE
JFIF, EXIF, ADOBE, RGB = (int.from_bytes(name) for name in (b"JFIF\0", b"Exif\0\0", b"Adobe", b"RGB"))

MAX_SIDE = 65500  # libjpeg's limit
MAX_PIXELS = 1 << 30  # OpenCV's limit
MAX_FILE_BYTES = 1 << 28  # So that a bit position fits 32 bits.


@inlined
def number(data: Array, start: int, end: int) -> int:
    value = 0
    for index in range(start, end):
        value = value << 8 | data[index]
    return value


@compact
def read_frame(data: Array, header: Struct, start: int, end: int) -> bool:
    if header.components or end - start < 6:
        return False
    count = data[start + 5]
    if not 1 <= count <= MAX_COMPONENTS or end - start != 6 + 3 * count:
        return False
    header.is_odd |= data[start] != 8  # Bits per sample.
    header.height = number(data, start + 1, start + 3)
    header.width = number(data, start + 3, start + 5)
    header.components = count
    for component in range(header.components):
        at = start + 6 + 3 * component
        across, down, slot = data[at + 1] >> 4, data[at + 1] & 15, data[at + 2]
        if not (1 <= across <= 4 and 1 <= down <= 4 and slot < 4):
            return False
        header.identifier[component] = data[at]
        header.across[component] = across | 0 if count > 1 else 1
        header.down[component] = down | 0 if count > 1 else 1
        header.quantizer_slot[component] = slot
    return bool(0 < header.height <= MAX_SIDE and 0 < header.width <= MAX_SIDE)


@compact
def read_quantizers(data: Array, header: Struct, start: int, end: int) -> bool:
    while start < end:
        size, slot = 1 + (data[start] >> 4), data[start] & 15
        if size > 2 or slot >= 4 or start + 1 + 64 * size > end:
            return False
        start += 1
        for index in range(64):
            value = number(data, start, start + size)
            header.is_odd |= value > 0x7FFF
            header.quantizers[64 * slot + index] = value
            start += size
        header.quantizers_defined |= 1 << slot
    return True


@compact
def read_codes(data: Array, header: Struct, start: int, end: int) -> bool:
    while start < end:
        name = data[start]
        if name & ~0x13 or start + 17 > end:
            return False
        slot = (name >> 4) * AC_SLOTS + (name & 3)
        total, unused = 0, 1
        for index in range(16):
            count = data[start + 1 + index]
            header.code_counts[16 * slot + index] = count
            total += count
            unused = 2 * unused - count
        start += 17
        # Codes that overfill their space would overrun the lookup tables. The code of all ones is reserved.
        if unused < 1 or total > 256 or start + total > end:
            return False
        for index in range(total):
            symbol = data[start + index]
            if slot < AC_SLOTS and symbol > 15:
                return False
            header.symbols[256 * slot + index] = symbol
        header.codes_defined |= 1 << slot
        start += total
    return True


@compact
def read_scan(data: Array, header: Struct, start: int, end: int) -> bool:
    count = data[start] | 0 if start < end else 0
    if not 1 <= count <= header.components or end - start != 4 + 2 * count:
        return False
    header.band_first, header.band_last = data[end - 3], data[end - 2]
    header.known_bit, header.low_bit = data[end - 1] >> 4, data[end - 1] & 15
    needs_dc = not header.is_progressive or header.band_first == header.known_bit == 0
    needs_ac = not header.is_progressive or header.band_first > 0
    phase, component = 0, -1
    for at in range(start + 1, end - 3, 2):
        component += 1
        while component < header.components and header.identifier[component] != data[at]:
            component += 1
        dc_slot, ac_slot = data[at + 1] >> 4, AC_SLOTS + (data[at + 1] & 15)
        if component == header.components or dc_slot >= AC_SLOTS:
            return False
        if (needs_dc << dc_slot | needs_ac << ac_slot) & ~header.codes_defined:
            return False
        header.is_odd |= ~header.quantizers_defined >> header.quantizer_slot[component] & 1
        for _ in range(header.across[component] * header.down[component] if count > 1 else 1):
            if phase == MAX_MCU_BLOCKS:
                return False
            header.component[phase] = component
            header.dc_slot[phase] = dc_slot
            header.ac_slot[phase] = ac_slot
            phase += 1
    if not header.is_progressive:
        header.is_odd |= number(data, end - 3, end) != 0x003F00  # Coefficients 0 to 63, in full.
    header.scan_start = end
    header.scan_components = count
    header.mcu_blocks = phase
    count_blocks(header)
    return True


@compact
def count_blocks(header: Struct) -> None:
    most_across = most_down = 1
    for component in range(header.components):
        most_across = max(most_across, header.across[component])
        most_down = max(most_down, header.down[component])
    width, height = header.width, header.height
    if header.scan_components == 1:  # In a scan of one component, an MCU is a single block.
        width *= header.across[header.component[0]]
        height *= header.down[header.component[0]]
    header.mcu_columns = (width - 1) // (8 * most_across) + 1
    header.mcu_rows = (height - 1) // (8 * most_down) + 1
    mcus = header.mcu_rows * header.mcu_columns
    interval = header.restart_interval if header.restart_interval else mcus
    header.blocks = mcus * header.mcu_blocks
    header.interval_blocks = interval * header.mcu_blocks
    header.intervals = (mcus - 1) // interval + 1


@compact
def read_application(data: Array, header: Struct, marker: int, start: int, end: int) -> None:
    if marker == APP0 and end - start >= 14 and number(data, start, start + 5) == JFIF:
        header.has_jfif = True
    elif marker == APP1 and end - start >= 6 and number(data, start, start + 6) == EXIF and not header.exif_end:
        header.exif_start, header.exif_end = start + 6, end
    elif marker == APP14 and end - start >= 12 and number(data, start, start + 5) == ADOBE:
        header.has_adobe = True
        header.adobe_transform = data[start + 11]


@compact
def read_headers(data: Array, header: Struct, position: int) -> bool:
    """Read from `position`, 0 or the end of a scan, to the next scan's data. False unless a Huffman scan follows."""
    if position == 0:
        if not 4 <= len(data) <= MAX_FILE_BYTES or data[0] != 0xFF or data[1] != SOI or data[2] != 0xFF:
            return False
        position = 2
    while position + 2 <= len(data):
        marker = data[position + 1]
        if data[position] != 0xFF or marker == 0xFF:  # A stray byte, or padding.
            header.is_odd |= data[position] != 0xFF
            position += 1
            continue
        start = position + 4
        if marker == EOI or start > len(data):
            header.has_ended = marker == EOI
            return False
        position = end = position + 2 + number(data, position + 2, start)
        if not start <= end <= len(data):
            return False
        if marker == SOS:
            return read_scan(data, header, start, end)
        is_valid = True
        if SOF0 <= marker <= SOF2:
            header.is_progressive = marker == SOF2
            is_valid = read_frame(data, header, start, end)
        elif marker == DQT:
            header.is_odd |= header.scan_start > 0  # libjpeg keeps the table that a component's first scan had.
            is_valid = read_quantizers(data, header, start, end)
        elif marker == DHT:
            is_valid = read_codes(data, header, start, end)
        elif marker == DRI and end - start == 2:
            header.restart_interval = number(data, start, end)
        elif APP0 <= marker <= APP15:
            read_application(data, header, marker, start, end)
        elif marker != COM:
            is_valid = False
        if not is_valid:
            return False
    return False


@compact
def has_room(data: Array, header: Struct) -> bool:
    """Whether the file has the two bits that each block needs, which keeps memory in proportion to its size."""
    return bool(header.blocks <= 4 * (len(data) - header.scan_start))


@compact
def is_regular(data: Array, header: Struct) -> bool:
    """Whether this is grey or YCbCr 4:4:4, 4:2:2 or 4:2:0, and either progressive or all in one scan."""
    if header.is_odd or not (header.is_progressive or header.scan_components == header.components):
        return False
    if header.height * header.width > MAX_PIXELS or not has_room(data, header):
        return False
    if header.components != 3:
        return bool(header.components == 1)
    first, second, third = header.identifier[0], header.identifier[1], header.identifier[2]
    if first == second or second == third or first == third:  # noqa: SIM109
        return False
    is_rgb = header.adobe_transform != 1 if header.has_adobe else first << 16 | second << 8 | third == RGB
    if is_rgb and not header.has_jfif:
        return False
    across, down = header.across[0], header.down[0]
    if across == 2 and header.width <= 4:  # libjpeg repeats chroma this narrow instead of interpolating it.
        return False
    return bool(down <= across <= 2 and header.across[1] * header.down[1] * header.across[2] * header.down[2] == 1)
