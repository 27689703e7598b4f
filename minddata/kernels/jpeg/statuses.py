"""The results of copying or walking a scan. Only a SOUND scan is decoded. Does not import Numba."""

SOUND, UNSUPPORTED, NO_END, ENDS_EARLY, BAD_CODE, BAD_RESTART, LEFT_OVER, ZEROED = range(8)

HOLE_BYTES = 32
"""A run of this many zeros in a scan may be a hole in the file."""
STRAY_BYTES = 256
"""A scan with such a run is out of step if this much of its data is left after the last block."""
