"""What to say about MindSpore's names that have no counterpart here."""

from typing import NoReturn

VIDEO = ("DecodeVideo", "VideoDecoder", "read_video", "read_video_timestamps")


def explain_absent(name: str) -> NoReturn:
    """A module's `__getattr__`."""
    if name in VIDEO:
        # Not an AttributeError, whose message `from ... import` would replace with its own.
        raise ImportError(f"minddata has no {name}: it works on still images. Read the frames with PyAV or OpenCV.")
    raise AttributeError(f"module 'minddata.vision' has no attribute {name!r}", name=name)
