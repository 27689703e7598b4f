"""What to say about MindSpore's names that have no counterpart here."""

from typing import NoReturn

REASONS = {
    **dict.fromkeys(
        ["DecodeVideo", "VideoDecoder", "read_video", "read_video_timestamps"],
        "minddata works on still images, with no video and no Ascend decoder. Read the frames with PyAV or OpenCV",
    ),
    **dict.fromkeys(["c_transforms", "py_transforms"], "as in MindSpore 2, its ops are in minddata.vision itself"),
    "not_random": "no function needs that mark here, so leave it out",
}


def explain_absent(name: str) -> NoReturn:
    """The package's `__getattr__`."""
    reason = f": {REASONS[name]}" if name in REASONS else ""
    raise AttributeError(f"module 'minddata.vision' has no attribute {name!r}{reason}")
