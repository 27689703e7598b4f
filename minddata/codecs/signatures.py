"""What a file is, going by its first bytes."""

import re

SIGNATURE_SIZE = 256

_IMAGES = re.compile(
    rb"""(?P<jpeg>\xff\xd8\xff)
    |(?P<png>\x89PNG\r\n\x1a\n)
    |(?P<webp>RIFF....WEBP)
    |(?P<tiff>II[*+]\0|MM\0[*+])
    |(?P<bmp>BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0)
    |(?P<gif>GIF8[79]a)
    |(?P<pnm>P[1-6]\s+[\d\#])
    |(?P<jpeg2000>\0\0\0\x0cjP\ \ \r\n\x87\n|\xff\x4f\xff\x51)
    |(?P<avif>....ftyp(?:....){0,12}?avi[fs])
    |(?P<heic>....ftyp(?:hei[cxms]|hev[cxms]|mif1|msf1))""",
    re.DOTALL | re.VERBOSE,
)
_TEXT_START = rb"(?:\xef\xbb\xbf)?\s*"
_READABLE = "JPEG, PNG, WebP, TIFF, BMP, GIF, PNM, JPEG 2000, AVIF or HEIC"
_OTHERS = (
    (rb"version https://git-lfs", "this is a Git LFS pointer, not the image itself (run `git lfs pull`)"),
    (_TEXT_START + rb"(?:<[?!][^>]*>\s*)*<svg", "unsupported format: SVG (convert it to PNG)"),
    (
        _TEXT_START + rb"(?:<\?xml[^>]*>\s*)?(?i:<!doctype\s+html|<!--|<(?:html|head|body|script|meta|title|h1|div)\b)",
        "this is an HTML page, not an image (a failed download?)",
    ),
    (_TEXT_START + rb"(?:<[?\w]|\{\s*\")", "this is XML or JSON text, not an image (a failed download?)"),
    (rb"\0\x05\x16\x07", "this is a macOS resource fork, not an image"),
    (rb"\x89PNG", "corrupt PNG: its signature is cut or altered (copied in text mode?)"),
    (rb"\xff\x0a|\0\0\0\x0cJXL ", "unsupported format: JPEG XL (convert it to PNG or JPEG)"),
    (rb"%PDF", "unsupported format: PDF (export its pages as images)"),
    (rb"8BPS", "unsupported format: Photoshop (export it as PNG or TIFF)"),
    (rb".{128}DICM", "unsupported format: DICOM (convert it to PNG or TIFF)"),
    (rb"....ftyp|RIFF....AVI |\x1a\x45\xdf\xa3", "unsupported format: this is a video or a camera's raw file"),
    (rb"PK\x03\x04|\x1f\x8b", "this is a compressed archive, not an image (unpack it first)"),
    (rb"\0+\Z", "the file starts with nothing but zeros (a download that never arrived?)"),
)


def image_format(start: bytes | memoryview) -> str | None:
    """The format of the image file that starts with these bytes, or None if it is none that we read."""
    match = _IMAGES.match(start)
    return match.lastgroup if match else None


def why_no_image(start: bytes) -> str:
    """What a file of no known format holds instead, in plain words."""
    if not start:
        return "the file is empty"
    for pattern, cause in _OTHERS:
        if re.match(pattern, start, re.DOTALL):
            return cause
    return f"unsupported format: this is no {_READABLE} image"
