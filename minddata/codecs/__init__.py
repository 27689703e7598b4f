"""Bytes to pixels and back."""

from minddata.codecs.decoding import MAX_PIXELS, MODES, decode, probe
from minddata.codecs.encoding import encode_jpeg, encode_png, encode_webp
from minddata.codecs.header import Header
from minddata.codecs.quiet import quiet_codecs
from minddata.codecs.reading import read_bytes

__all__ = [
    "MAX_PIXELS",
    "MODES",
    "Header",
    "decode",
    "encode_jpeg",
    "encode_png",
    "encode_webp",
    "probe",
    "quiet_codecs",
    "read_bytes",
]
