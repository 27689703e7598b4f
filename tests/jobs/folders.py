"""Source folders for jobs, and ways to look at what a job wrote."""

import io
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

import minddata as md
from minddata.transforms import RandomCrop, Rescale

COMMAND = [sys.executable, "-m", "minddata"]
FORMATS = ["npy", "safetensors", "webdataset", "files", "png", "jpg"]
RANDOM_OPS = [RandomCrop(4), Rescale(0.5, 1)]
HTML = b"<!DOCTYPE html><html><body>404</body></html>"


def pixels(number, height=6, width=8):
    return np.random.default_rng(number).integers(0, 256, (height, width, 3), np.uint8)


def encoded(image, format="PNG"):
    file = io.BytesIO()
    Image.fromarray(image).save(file, format)
    return file.getvalue()


def write(root, files):
    """`files` maps names to bytes or to pixels."""
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else encoded(content))
    return root


def images(count):
    """In sorted order: the first half are cats, the rest dogs."""
    return {f"{'cats' if 2 * number < count else 'dogs'}/{number:04}.png": pixels(number) for number in range(count)}


def contents(root):
    """Every file's bytes, hidden ones too."""
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in Path(root).rglob("*") if path.is_file()}


def times(root):
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in root.rglob("*") if path.is_file()}


def stacked(root, column="image"):
    return np.concatenate([np.load(path) for path in sorted(root.glob(f"{column}-*.npy"))])


def prepared(out):
    """By path: the row's other columns, as values that compare."""
    rows = md.PreparedDataset(out).create_dict_iterator(output_numpy=True)
    pairs = [(row.pop("path").item(), {name: (x.dtype, x.tolist()) for name, x in row.items()}) for row in rows]
    assert len(dict(pairs)) == len(pairs)
    return dict(pairs)


def yolo_set(root, count=5):
    """Image n is black, 8 x 12, with n % 3 white objects of 2 x 4."""
    files = {"data.yaml": b"train: images\nnames: [cat, dog]\n"}
    for number in range(count):
        image, lines = np.zeros((8, 12, 3), np.uint8), ""
        for label in range(number % 3):
            top, left = 1 + 4 * label, 1 + number % 6
            image[top : top + 2, left : left + 4] = 255
            lines += f"{label} {(left + 2) / 12} {(top + 1) / 8} {4 / 12} {2 / 8}\n"
        files |= {f"images/{number}.png": image, f"labels/{number}.txt": lines.encode()}
    return write(root, files) / "data.yaml"


def masked_set(root, count=5):
    """A mask is its image's red channel."""
    pictures = [pixels(number) % 4 for number in range(count)]
    write(root / "masks", {f"{number}.png": image[..., 0].copy() for number, image in enumerate(pictures)})
    return write(root / "images", {f"{number}.png": image for number, image in enumerate(pictures)}), root / "masks"


def tar(members, format=tarfile.PAX_FORMAT):
    """`members` are pairs of a name and bytes."""
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w", format=format) as archive:
        for name, content in members:
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return file.getvalue()


def start(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*COMMAND, *map(str, arguments)], **pipes, **options)


def wait_for(condition, seconds=120):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, "timed out"
        time.sleep(0.002)


class Stop(BaseException):
    pass


def stop_after(files):
    """An `on_progress` that breaks the job off."""

    def on_progress(done, total):
        if done > files:
            raise Stop

    return on_progress
