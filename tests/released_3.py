"""The programs behind tests/stored/release-3: as in `released.py`, for the sources, steps and ops that it added.

`python -m tests.released_3 FOLDER` stores what they give.
"""

import functools
import sys
import tempfile
from pathlib import Path

import minddata as md
from minddata import transforms as T
from tests import released_2
from tests.released import PHOTOS, libraries, outcome, state_after_one_row, write_json

ON_AN_IMAGE = [
    T.RandomPhotometricDistort(),
    T.RandomShortestSize([16, 24], 30),
    T.RandomZoomOut(side_range=(1, 2)),
    T.ScaleJitter((32, 24), (0.5, 1.5)),
]


def pipelines(root):
    """By name: one for each source, each step, and each op that draws."""
    made = released_2.sources(root)
    yolo, masks = made["YoloDataset"], made["SegmentationDataset"]
    return {
        **{type(op).__name__: md.ImageFolderDataset(PHOTOS, decode=True).map(op) for op in ON_AN_IMAGE},
        "RandomIoUCrop": yolo.augment(T.RandomIoUCrop()),
        "cat_max_ratio": masks.augment(T.RandomCrop(16, cat_max_ratio=0.75)),
        "PairedDataset": md.PairedDataset(PHOTOS, PHOTOS).augment(T.RandomCrop(16)),
        "tiles": yolo.tiles(48, overlap=8).take(6),
    }


def _store(folder):
    write = functools.partial(write_json, folder)
    folder.mkdir()
    with tempfile.TemporaryDirectory() as root:
        made = pipelines(Path(root))
        write("states.json", {name: state_after_one_row(data) for name, data in made.items()})
        write("seeded.json", {"libraries": libraries(), **{name: outcome(data) for name, data in made.items()}})


if __name__ == "__main__":
    _store(Path(sys.argv[1]))
