"""Small image files of every kind, made in memory."""

import io
import struct
import zlib

import numpy as np
import pillow_heif
import tifffile
from PIL import Image

HEIGHT, WIDTH = 40, 56


def noise(channels=3, dtype=np.uint8, seed=0):
    rng = np.random.default_rng(seed)
    shape = (HEIGHT, WIDTH, channels)
    if np.dtype(dtype).kind == "f":
        return rng.random(shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def smooth():
    """A picture that lossy formats keep well, and that no turn or flip maps onto itself."""
    rows, columns = np.mgrid[:HEIGHT, :WIDTH]
    return np.dstack([30 + 5 * rows, 20 + 4 * columns, 220 - 2 * rows - columns]).astype(np.uint8)


def as_data(content):
    return np.frombuffer(content, np.uint8)


def to_pil(pixels):
    return Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)


def saved(image, format, *, orientation=None, **options):
    """The file that Pillow writes for an array or an image."""
    image = image if isinstance(image, Image.Image) else to_pil(image)
    if orientation is not None:
        exif = Image.Exif()
        exif[0x0112] = orientation
        options["exif"] = exif.tobytes()
    buffer = io.BytesIO()
    if format == "HEIF":
        pillow_heif.from_bytes(image.mode, image.size, image.tobytes()).save(buffer, **options)
    else:
        image.save(buffer, format, **options)
    return as_data(buffer.getvalue())


def tiff(pixels, *, planar=False, **options):
    buffer = io.BytesIO()
    if pixels.shape[2] == 1:
        tifffile.imwrite(buffer, pixels[..., 0], **options)
    elif planar:
        tifffile.imwrite(buffer, np.moveaxis(pixels, 2, 0), planarconfig="separate", **options)
    else:
        tifffile.imwrite(buffer, pixels, planarconfig="contig", **options)
    return as_data(buffer.getvalue())


def png_chunk(name, content):
    return struct.pack(">I", len(content)) + name + content + struct.pack(">I", zlib.crc32(name + content))


def png(width, height, bits, color_type, rows, before=b"", after=b""):
    """A PNG from packed rows, with further chunks before and after the pixels."""
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, bits, color_type, 0, 0, 0))
    pixels = png_chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row for row in rows)))
    return as_data(b"\x89PNG\r\n\x1a\n" + header + before + pixels + after + png_chunk(b"IEND", b""))


def lossless_jpeg(grey):
    """An 8-bit grey JPEG of the lossless process: left-neighbour prediction, and 4-bit codes for the sizes."""

    def segment(marker, content):
        return struct.pack(">BBH", 0xFF, marker, len(content) + 2) + content

    values = grey.astype(int)
    predicted = np.roll(values, 1, axis=1)
    predicted[:, 0] = [128, *values[:-1, 0]]
    bits = ""
    for difference in (values - predicted).ravel().tolist():
        size = abs(difference).bit_length()
        bits += f"{size:04b}" + (f"{(difference - (difference < 0)) % 2**size:0{size}b}" if size else "")
    bits += "1" * (-len(bits) % 8)
    return as_data(
        b"\xff\xd8"
        + segment(0xC3, struct.pack(">BHHBBBB", 8, *grey.shape, 1, 1, 0x11, 0))
        + segment(0xC4, bytes([0, 0, 0, 0, 9, *[0] * 12, *range(9)]))
        + segment(0xDA, bytes([1, 1, 0, 1, 0, 0]))
        + int(bits, 2).to_bytes(len(bits) // 8).replace(b"\xff", b"\xff\0")
        + b"\xff\xd9"
    )


def one_of_each_kind():
    """A file for every format and every reader, by name."""
    palette = to_pil(smooth()).quantize(16)
    frames = {"save_all": True, "append_images": [to_pil(noise())]}
    return {
        "jpeg": saved(smooth(), "JPEG", orientation=6),
        "progressive jpeg": saved(smooth(), "JPEG", progressive=True),
        "lossless jpeg": lossless_jpeg(smooth()[..., 0]),
        "png": saved(noise(4), "PNG"),
        "palette png": saved(palette, "PNG", transparency=2),
        "keyed png": saved(noise(1), "PNG", transparency=7),
        "animated png": saved(smooth(), "PNG", **frames),
        "webp": saved(smooth(), "WEBP"),
        "lossless webp": saved(noise(4), "WEBP", lossless=True, orientation=3),
        "animated webp": saved(smooth(), "WEBP", **frames),
        "tiff": tiff(noise(), rowsperstrip=8),
        "lzw tiff": saved(smooth(), "TIFF", compression="tiff_lzw"),
        "bigtiff": tiff(noise(3, np.float32), photometric="rgb", bigtiff=True),
        "planar tiff": tiff(noise(3, np.uint16), photometric="rgb", planar=True, tile=(16, 16)),
        "alpha tiff": tiff(noise(4), photometric="rgb", compression="zlib", predictor=True),
        "cmyk tiff": saved(to_pil(smooth()).convert("CMYK"), "TIFF"),
        "bmp": saved(noise(), "BMP"),
        "palette bmp": saved(palette, "BMP"),
        "gif": saved(palette, "GIF"),
        "ppm": saved(noise(), "PPM"),
        "text pgm": as_data(b"P2 4 2 9\n0 1 2 3 4 5 6 7\n"),
        "jpeg 2000": saved(smooth(), "JPEG2000"),
        "alpha jpeg 2000": saved(noise(2), "JPEG2000"),
        "avif": saved(smooth(), "AVIF", orientation=6, speed=10),
        "heic": saved(smooth(), "HEIF", orientation=6),
    }
