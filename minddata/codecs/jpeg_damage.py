"""Damage in a JPEG's scans that OpenCV would decode without a word.

`cut_or_zeroed` runs on every file, so it must be cheap and cannot wait for a compiler. It looks for a sign of
damage, and tests a file that has one by experiment: it alters some bytes and sees whether libjpeg's picture changes.
Noise after a whole scan changes nothing, but a scan that was cut reads on into the noise.

`scan_damage` walks every code with a compiled kernel, and so also finds much damage that leaves no sign.
"""

import functools
import itertools
import re
from collections.abc import Sequence

import numpy as np

from minddata.codecs.containers.jpeg import END_OF_IMAGE, Scan, read_scans
from minddata.codecs.libraries import DecoderError, library_errors, open_with_pillow
from minddata.core.types import Array
from minddata.kernels.calls import CHECK, with_scratch
from minddata.kernels.jpeg import statuses
from minddata.kernels.jpeg.statuses import HOLE_BYTES, STRAY_BYTES

DAMAGE = {
    statuses.NO_END: "the JPEG is truncated: it has no end marker",
    statuses.ENDS_EARLY: "the JPEG is truncated or corrupt: its data ends before the image does",
    statuses.BAD_CODE: "the JPEG is corrupt: its data holds an invalid code",
    statuses.BAD_RESTART: "the JPEG is corrupt: its restart markers are out of order",
    statuses.LEFT_OVER: "the JPEG is corrupt: its data does not end where the image does",
    statuses.ZEROED: "the JPEG is corrupt: a stretch of its data is all zeros",
}

_BLANK_PIXELS = [128], [128] * 3, [64] * 3, [65] * 3
"""What OpenCV gives for a block without data: in grey, in colour, and from the two kinds of CMYK."""
_ZEROS, _SECTOR = bytes(HOLE_BYTES), bytes(512)
_STRAY_AC_BYTES = 8  # Fewer than STRAY_BYTES, because a sound scan of AC coefficients alone seldom has a run of zeros.
_RESTART = re.compile(rb"\xff[\xd0-\xd7]")
_RESTARTS = [bytes([0xFF, marker]) for marker in range(0xD0, 0xD8)]
_NOISE = bytes(number * 151 % 255 for number in range(1, STRAY_BYTES + 1))  # Without 0xFF, which starts a marker.
_MORE_DATA = _NOISE + b"".join(marker + _NOISE for marker in _RESTARTS)
"""Bytes to append to a scan. A scan that was cut reads on into them, even if it waits for a restart marker."""


def cut_or_zeroed(data: Array, pixels: Array, *, is_strict: bool) -> str | None:
    """What is wrong with a JPEG that has decoded to `pixels`, if it was cut and closed or has a zeroed stretch.

    A cut in the last scan of a progressive file leaves no sign, and loses only fine detail. `is_strict` tests for it.
    """
    content = data.tobytes()
    components, scans = read_scans(content)
    if not scans:
        return None
    may_be_cut = (is_strict and len(scans) > 1) or _has_sign_of_cut(components, scans, pixels)
    try:
        if any(_has_hole(content, scan) for scan in scans):
            return DAMAGE[statuses.ZEROED]
        if set(components) - {name for scan in scans for name in scan.components}:
            return DAMAGE[statuses.ENDS_EARLY]
        if may_be_cut and _Experiment(content, scans[-1]).ends_early():
            return DAMAGE[statuses.ENDS_EARLY]
    except DecoderError:  # An experiment that Pillow cannot make shows nothing.
        pass
    return None


def scan_damage(data: Array) -> str | None:
    """What is wrong with the scans of a sequential Huffman JPEG. None if nothing is, or for any other kind of file."""
    return DAMAGE.get(with_scratch(CHECK, data))


def _has_sign_of_cut(components: bytes, scans: Sequence[Scan], pixels: Array) -> bool:
    # A cut blanks the last block of a file with one sequential scan. With several scans it leaves no sign.
    if len(scans[0].band) == 64:
        return len(scans) > 1 or pixels[-1, -1].tolist() in _BLANK_PIXELS
    finished = sum(len(scan.components) * len(scan.band) for scan in scans if scan.has_last_bit)
    return finished < 64 * len(components)


def _has_hole(content: bytes, scan: Scan) -> bool:
    # Refining the DC coefficients takes one plain bit for each block, so a hole there puts nothing out of step.
    if content.find(_ZEROS, scan.start, scan.end) < 0 or (scan.is_refinement and 0 in scan.band):
        return False
    restarts = _RESTART.findall(content, scan.start, scan.end)
    if restarts != list(itertools.islice(itertools.cycle(_RESTARTS), len(restarts))):
        return True
    experiment = _Experiment(content, scan)
    # A few zeros can refine a regular pattern, and a gradient can fill a band of two coefficients with them.
    is_long = len(scan.band) == 64 or (len(scan.band) > 2 and content.find(_SECTOR, scan.start, scan.end) >= 0)
    if is_long and not scan.zeros_are_flat:
        # The zeros would decode as one coefficient over and over, which no real picture has.
        return experiment.reads_zeros()
    # The zeros may be part of the picture. But a hole decodes to a different number of blocks than it replaced.
    if 0 in scan.band:
        return experiment.has_left_over(STRAY_BYTES) and experiment.reads_zeros()
    return (experiment.has_left_over(_STRAY_AC_BYTES) or experiment.ends_early()) and experiment.reads_zeros()


class _Experiment:
    """Decodes a file up to the end of one scan, with other data in that scan's place."""

    def __init__(self, content: bytes, scan: Scan) -> None:
        self._before, self._data = content[: scan.start], content[scan.start : scan.end].rstrip(b"\xff")
        self._has_dc = 0 in scan.band

    def ends_early(self) -> bool:
        return self._differs(self._data + _MORE_DATA)

    def has_left_over(self, count: int) -> bool:
        """Whether the last `count` bytes go unread. Noise takes their place too, since a cut hides in a blank area."""
        kept, tail = self._data[:-count].rstrip(b"\xff"), self._data[-count - 1 :]
        return not (_RESTART.search(tail) or self._differs(kept) or self._differs(kept + _NOISE))

    def reads_zeros(self) -> bool:
        """Whether the decoder reads the runs of zeros. Zeros that only pad a scan, as some cameras write, go unread."""
        # The first zero stays, since it may be the stuffing byte after 0xFF.
        return self._differs(self._data.replace(_ZEROS, b"\0" + _NOISE[: HOLE_BYTES - 1]))

    def _differs(self, data: bytes) -> bool:
        return self._decoded(data) != self._picture

    @functools.cached_property
    def _picture(self) -> bytes:
        return self._decoded(self._data)

    def _decoded(self, data: bytes) -> bytes:
        """The pixels with `data` as the scan. Pillow decodes them, because OpenCV lets libjpeg print its warnings."""
        image = open_with_pillow(np.frombuffer(self._before + data + END_OF_IMAGE, np.uint8), "jpeg")
        with library_errors():
            if self._has_dc:
                image.draft(None, (1, 1))  # A pixel for each block shows its DC coefficient, and is quicker.
            return image.tobytes()
