"""What a stage found. Only SOUND gives pixels. Does not import Numba."""

SOUND, UNSUPPORTED, NO_END, ENDS_EARLY, BAD_CODE, BAD_RESTART, LEFT_OVER, ZEROED = range(8)
