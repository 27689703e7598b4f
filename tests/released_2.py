"""The programs behind tests/stored/release-2: as in `released.py`, for the sources, steps and ops that it added.

`python -m tests.released_2 FOLDER` stores what they give. The loaders' states need PyTorch.
"""

import functools
import shutil
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

import minddata as md
from minddata import transforms as T
from minddata.vision import c_transforms, py_transforms
from tests.released import FEW, PHOTOS, SEED, SIZE, STORED, libraries, outcome, shapes, state_after_one_row, write_json

NAMES = [f"{'ab'[number % 2]}/{number}.jpg" for number in range(6)]
TORCHVISION = {"rules": "torchvision"}

ON_AN_IMAGE = [
    T.AutoAugment(**TORCHVISION),
    T.CutOut(6, 2, centered=True),
    T.ElasticTransform(20, 3),
    T.GaussianNoise(),
    T.GridDistortion(),
    T.JpegCompression(),
    T.MotionBlur(),
    T.RandAugment(**TORCHVISION),
    T.RandomAdjustSharpness(2, **TORCHVISION),
    T.RandomAffine(20, (0.1, 0.2), (0.8, 1.2), 10, **TORCHVISION),
    T.RandomChoice(FEW, weights=[1, 2, 3, 4]),
    T.RandomColorAdjust(0.4, 0.4, 0.4, 0.1, **TORCHVISION),
    T.RandomErasing(0.8, value="random", max_count=2, **TORCHVISION),
    T.RandomGaussianBlur(),
    T.RandomPerspective(prob=0.8, **TORCHVISION),
    T.RandomResizedCrop(16, **TORCHVISION),
    T.RandomRotate90(),
    T.RandomScale(),
    T.TimmRandAugment("rand-m9-mstd0.5-inc1"),
    T.TrivialAugmentWide(rules="torchvision.v2"),
]
MOVING = [T.RandomResizedCrop(SIZE), T.RandomHorizontalFlip(), T.RandomRotation(20)]


class EverySecond:
    def __init__(self, rank):
        self.rank = rank

    def __iter__(self):
        return iter(range(self.rank, 6, 2))


def sources(root):
    """By name. It writes their files under `root`."""
    shutil.copytree(PHOTOS, root / "images")
    rows = [f"{name},{name[0]},{number // 2}\n" for number, name in enumerate(NAMES)]
    (root / "table.csv").write_text("".join(["image,kind,site\n", *rows]))
    (root / "data.yaml").write_text("train: images\nnames: [one, other]\n")
    with zipfile.ZipFile(root / "photos.zip", "w") as archive:
        for number, name in enumerate(NAMES):
            archive.write(PHOTOS / name, name)
            label, mask = (root / "labels" / name).with_suffix(".txt"), (root / "masks" / name).with_suffix(".png")
            for path in label, mask:
                path.parent.mkdir(parents=True, exist_ok=True)
            label.write_text(f"{number % 2} 0.5 0.5 0.6 0.4\n0 0.3 0.6 0.2 0.5\n")
            height, width, _ = T.Decode()((PHOTOS / name).read_bytes()).shape
            Image.fromarray(np.tri(height, width, dtype=np.uint8) * (1 + number)).save(mask)
    return {
        "an archive": md.ImageFolderDataset(root / "photos.zip", decode=True),
        "TableDataset": md.TableDataset(root / "table.csv", PHOTOS, label="kind", columns=["site"], decode=True),
        "YoloDataset": md.YoloDataset(root / "data.yaml", decode=True),
        "SegmentationDataset": md.SegmentationDataset(
            root / "images", root / "masks", decode=True, apply_orientation=True
        ),
        "PreparedDataset": md.PreparedDataset(STORED / "output-2-npy"),
    }


def pipelines(root):
    """By name: one for each source, each step, and each op that draws."""
    made, folder = sources(root), functools.partial(md.ImageFolderDataset, PHOTOS)
    table, yolo, masks = (made[f"{name}Dataset"] for name in ("Table", "Yolo", "Segmentation"))
    views = T.Views([MOVING, MOVING[:2]])
    return {
        **made,
        **{type(op).__name__: folder(decode=True).map(op) for op in ON_AN_IMAGE},
        **{f"{type(op).__name__} on PIL": folder().map([T.Decode(True), op]) for op in ON_AN_IMAGE},
        "augment with boxes": yolo.augment(MOVING, min_visibility=0.2).batch(1, ragged=True),
        "augment with a mask": masks.augment(MOVING, mask_fill=255).batch(2),
        "mosaic": yolo.mosaic(32, 0.7).augment(MOVING).batch(2, pad_info={"boxes": (None, 0), "labels": (None, -1)}),
        "stratify": table.split([4, 2], stratify="label")[0],
        "group": table.split([4, 2], group="site")[0],
        "with_path": folder().with_path().project("label"),
        "Views": folder().map([T.Decode(), views], "image", ["one", "other"]).batch(2),
        "c_transforms": folder().map([c_transforms.Decode(), c_transforms.RandomResizedCrop(16)]),
        "py_transforms": folder().map([py_transforms.Decode(), py_transforms.RandomCrop(40), py_transforms.ToTensor()]),
    }


def for_loaders(rank):
    """By name. The first has no seed of its own, and so takes PyTorch's."""
    folder = functools.partial(md.ImageFolderDataset, PHOTOS, decode=True)
    return {
        "a borrowed seed": folder().map(T.RandomScale((0.5, 1))),
        "a shard": folder(num_shards=2, shard_id=rank),
        "a user's sharding sampler": folder(sampler=EverySecond(rank)),
    }


def _loader_states():
    """Saved by rank 0, with what is to come on rank 1."""
    stored = {}
    for name, data in for_loaders(0).items():
        md.config.set_seed(None if name == "a borrowed seed" else SEED)
        saving, resumed = data.to_torch(), for_loaders(1)[name].to_torch()
        next(iter(saving))
        resumed.load_state_dict(state := saving.state_dict())
        stored[name] = {"state": state, "rows_to_come": shapes(resumed)}
    return stored


def _store(folder):
    write = functools.partial(write_json, folder)
    folder.mkdir()
    with tempfile.TemporaryDirectory() as root:
        md.config.set_seed(SEED)  # A split takes the seed that is set when it is made.
        made = pipelines(Path(root))
        write("states.json", {name: state_after_one_row(data) for name, data in made.items()})
        write("seeded.json", {"libraries": libraries(), **{name: outcome(data) for name, data in made.items()}})
    write("loader-states.json", _loader_states())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    from tests.released_2 import _store as store  # So that its classes are not those of `__main__`.

    store(Path(sys.argv[1]))
