"""How far `Decode(draft=True)` moves the pixels of 12-megapixel photos: python -m benchmarks.draft_error PHOTOS"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import photos
from minddata import vision


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        files = [file.read_bytes() for file in photos.make("camera", photos.find(Path(sys.argv[1])), Path(scratch))]
    rest = [vision.Resize(256, antialias=True), vision.CenterCrop(224)]
    exact, draft = (vision.Compose([vision.Decode(draft=draft), *rest]) for draft in (False, True))
    errors = np.array([abs(exact(file).astype(int) - draft(file)) for file in files])
    print(
        f"Levels of 255: mean {errors.mean():.2f}, 99th percentile {np.percentile(errors, 99):.0f}, most {errors.max()}"
    )


if __name__ == "__main__":
    main()
