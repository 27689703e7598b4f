"""The programs behind tests/stored/release-1, which use public names alone and never change.

`python -m tests.released FOLDER` stores what they give. It was run with the first release installed.
"""

import functools
import hashlib
import json
import operator
import platform
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

import cv2
import numpy as np
import PIL

import minddata as md
from minddata import transforms as T
from tests.datasets import source_files as files

STORED = Path(__file__).parent / "stored"
PHOTOS = STORED / "release-1" / "photos"
SEED, SIZE = 7, (20, 24)
FEW = [T.Invert(), T.HorizontalFlip(), T.RandomSolarize(), T.RandomVerticalFlip()]

ON_AN_IMAGE = [
    T.AutoAugment(),
    T.CutOut(6, 2),
    T.RandAugment(),
    T.RandomAdjustSharpness(2),
    T.RandomAffine(20, (-0.1, 0.1, -0.2, 0.2), (0.8, 1.2), 10),
    T.RandomApply(FEW),
    T.RandomAutoContrast(),
    T.RandomChoice(FEW),
    T.RandomColor(),
    T.RandomColorAdjust(0.4, 0.4, 0.4, 0.1),
    T.RandomCrop(60, 3, True, 9),
    T.RandomEqualize(),
    T.RandomErasing(0.8, value="random"),
    T.RandomGrayscale(0.5),
    T.RandomHorizontalFlip(),
    T.RandomInvert(),
    T.RandomLighting(0.9),
    T.RandomOrder([T.RandomCrop(40), T.Pad(3), T.RandomSolarize()]),
    T.RandomPerspective(prob=0.8),
    T.RandomPosterize((1, 6)),
    T.RandomResize(17),
    T.RandomResizedCrop(16),
    T.RandomRotation(40),
    T.RandomSelectSubpolicy([[(FEW[0], 0.5), (FEW[1], 0.5)], [(FEW[2], 0.8)]]),
    T.RandomSharpness(),
    T.RandomSolarize(),
    T.RandomVerticalFlip(),
    T.TrivialAugmentWide(),
    T.UniformAugment(FEW),
]
ON_BOXES = [
    T.BoundingBoxAugment(T.Invert(), 0.5),
    T.RandomCropWithBBox(40),
    T.RandomHorizontalFlipWithBBox(),
    T.RandomResizedCropWithBBox(16),
    T.RandomResizeWithBBox(17),
    T.RandomVerticalFlipWithBBox(),
    T.Together([T.RandomCrop(40), T.RandomRotation(20)], ["image", "boxes"], box_format="xywh"),
]
ON_A_BATCH = [T.CutMixBatch("NHWC"), T.MixUp(3, 0.4), T.MixUpBatch()]
TRAIN = [T.RandomResizedCrop(SIZE), T.RandomHorizontalFlip(), T.Normalize([120], [60]), T.HWC2CHW()]
DRAFT = T.Decode(draft=True)


class Jitter(T.RandomTransform):
    most: float = 20

    def choose(self, x, rng):
        return [T.Rescale(1, rng.uniform(0, self.most) + rng.normal() + rng.integer(3))]


class Noisy:
    def __len__(self):
        return 6

    def __getitem__(self, index):
        return T.RandomCrop(3)(np.arange(64).reshape(8, 8)) + index, np.random.rand()  # noqa: NPY002


def add_noise(x):
    return x + np.random.rand()  # noqa: NPY002


def with_boxes(image):
    return image, np.float32([[2, 3, 30, 35], [10, 8, 36, 30]])


def seeded_pipelines():
    """By name: one for each random op, and one for each way in which a step bears on the draws."""
    folder = functools.partial(md.ImageFolderDataset, PHOTOS)
    decoded = functools.partial(folder, decode=True)
    boxed = decoded().map(with_boxes, "image", ["image", "boxes"]).project(["image", "boxes"])
    batched = decoded().map(T.Resize(SIZE)).map(T.OneHot(2), "label").batch(3)
    tiny = md.NumpySlicesDataset((files.noise(0, 40, 12, 12, 3), np.arange(40)), ["image", "label"])
    cropped = decoded().map(T.RandomCrop(SIZE))
    resampled = decoded().map(T.RandomCrop(SIZE))
    resampled.add_sampler(md.RandomSampler(True, 9))
    return {
        **{type(op).__name__: decoded().map(op) for op in ON_AN_IMAGE},
        **{f"{type(op).__name__} on PIL": folder().map([T.Decode(True), op]) for op in ON_AN_IMAGE},
        **{type(op).__name__: boxed.map(op, ["image", "boxes"]) for op in ON_BOXES},
        **{type(op).__name__: batched.map(op, ["image", "label"]) for op in ON_A_BATCH},
        "RandomCropDecodeResize": folder().map(T.RandomCropDecodeResize(16)),
        "train": decoded().map(TRAIN).batch(4),
        "draft": folder().map(DRAFT).map(T.RandomResizedCrop(4)).map(T.RandomHorizontalFlip()).batch(4),
        "tiny": tiny.map([T.RandomCrop(12, 2), T.RandomHorizontalFlip(), T.ToTensor()]).shuffle(7).batch(32),
        "a user's op": cropped.map(Jitter()).batch(2),
        "a callable": cropped.map([add_noise, T.RandomVerticalFlip()]),
        "a user's source": md.GeneratorDataset(Noisy(), ["x", "y"], sampler=md.RandomSampler(True, 9)).batch(2),
        "a stream": md.GeneratorDataset(lambda: iter(files.noise(1, 5, 9, 9)), "x").map(T.RandomCrop(4)).shuffle(3),
        "a shard": decoded(num_shards=2, shard_id=1).map(TRAIN).repeat(2),
        "a sampler after a map": resampled,
        "concat": (cropped + cropped).filter(lambda label: np.random.rand() < 0.7, "label"),  # noqa: NPY002
        "zip": md.zip([cropped, cropped.rename(["image", "label"], ["a", "b"])]).batch(2),
        "split": cropped.split([4, 2])[0],
        "cache": decoded().cache().map(TRAIN),
        "a map after a batch": cropped.batch(2).map(T.RandomVerticalFlip()),
        "per_batch_map": cropped.batch(2, per_batch_map=lambda xs, _: [*map(add_noise, xs)], input_columns="image"),
    }


def outcome(data):
    """Of two epochs: a digest, and the mean of each half of each array, which other rounding hardly moves."""
    md.config.set_seed(SEED)
    data.set_epoch(0)
    arrays = [np.asarray(array) for _ in range(2) for row in data for array in row]
    digest = hashlib.sha256(repr([(x.dtype.str, x.shape, x.tobytes()) for x in arrays]).encode()).hexdigest()[:16]
    means = [round(part.mean().item(), 1) for x in arrays if x.size > 8 for part in np.array_split(x.ravel() * 1.0, 2)]
    return {"digest": digest, "means": means}


def libraries():
    return [cv2.__version__, PIL.__version__, np.__version__, platform.machine()]


def resumable_pipelines(root):
    """By name: one for each source, step and sampler. It writes their files under `root`."""
    folder = functools.partial(md.ImageFolderDataset, PHOTOS)
    small = folder(decode=True).map(T.CenterCrop(2))
    files.cifar(root / "cifar", 1, {"data_batch_1.bin": 4})
    files.mnist(root / "mnist", "train", 4)
    with zipfile.ZipFile(Path(__file__).parent / "datasets" / "mindrecord.zip") as archive:
        archive.extractall(root)
    recipe = md.Recipe(
        [T.Decode(), T.Call("shrink")],
        recipes={"shrink": [T.If(T.HasWidth(above=9), [T.ResizeBy(0.5), T.Call("shrink")])]},
    )
    samplers = [
        md.SequentialSampler(1, 4),
        md.RandomSampler(True, 5),
        md.DistributedSampler(2, 1),
        md.SubsetRandomSampler([0, 2, 3]),
        md.WeightedRandomSampler([1, 2, 3, 1, 2, 3], 4),
        md.PKSampler(2),
        [3, 1, 2],
    ]
    return {
        "every op": folder(decode=True).map([*ON_AN_IMAGE[:9], *TRAIN]).map(T.TypeCast("int64"), "label").batch(2),
        "draft": folder().map([DRAFT, T.Resize(4)]),
        "draft in two maps": folder().map(DRAFT).map([T.RandomResizedCrop(4), T.ToTensor()]),
        "draft without a resize": folder().map(DRAFT).map(T.CenterCrop(4)),
        "draft in a Compose": folder().map(T.Compose([DRAFT, T.Letterbox(4)])),
        "a recipe": folder().map(recipe),
        "a user's code": small.map([Jitter(5), add_noise, lambda x: x], "image", "noisy").filter(bool, "label"),
        "columns": small.rename("label", "y").project(["y", "image"]).skip(1).take(4).cache(),
        "concat and zip": md.zip([small + small, small.rename(["image", "label"], ["a", "b"]).repeat()]).shuffle(3),
        "split": small.split([4, 2])[0],
        "padded_batch": folder(decode=True).padded_batch(2, pad_info={"image": (None, 1)}),
        "per_batch_map": small.batch(2, True, per_batch_map=lambda xs, _: xs, input_columns="image"),
        **{f"sampler {number}": folder(sampler=sampler) for number, sampler in enumerate(samplers)},
        "Cifar10Dataset": md.Cifar10Dataset(root / "cifar"),
        "MnistDataset": md.MnistDataset(root / "mnist"),
        "CocoDataset": md.CocoDataset(*files.coco(root / "coco", files.coco_document("Detection")), decode=True),
        "VOCDataset": md.VOCDataset(files.voc(root / "voc"), "Detection"),
        "VOCDataset of masks": md.VOCDataset(files.voc(root / "voc"), decode=True),
        "MindDataset": md.MindDataset(root / "data.mindrecord0", ["data"]),
        "NumpySlicesDataset": md.NumpySlicesDataset({"x": np.eye(3), "name": ["a", "b", "c"]}),
        "PaddedDataset": md.PaddedDataset([{"x": 1}, {"x": 2}]),
        "GeneratorDataset": md.GeneratorDataset(Noisy(), ["x", "y"]),
        "a batch sampler": md.GeneratorDataset(Noisy(), ["x", "y"], batch_sampler=[[0, 1], [2], [4, 3]]),
        "a stream": md.GeneratorDataset(lambda: iter(range(4)), "x"),
        "PreparedDataset": md.PreparedDataset(STORED / "output-1-npy"),
        "TarDataset": md.TarDataset(STORED / "output-1-webdataset" / "shard-00000.tar"),
    }


def shapes(rows):
    return [[list(np.shape(column)) if np.ndim(column) else column.item() for column in row] for row in rows]


def state_after_one_row(data):
    md.config.set_seed(SEED)
    rows = data.create_tuple_iterator()
    next(rows)
    return {"state": rows.state_dict(), "rows_to_come": shapes(rows)}


def run_job(out, part=None, update=False):
    """Its callable has no bytecode, which differs from one Python to the next."""
    ops = [DRAFT, T.RandomResizedCrop(4), T.Pad(1, padding_mode="edge"), functools.partial(operator.mul, 2)]
    return md.preprocess(PHOTOS, out, ops, shard_size=2, seed=SEED, part=part, update=update)


def write_json(folder, name, by_key):
    lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in by_key.items())
    (folder / name).write_text(f"{{\n{lines}\n}}\n")


def _store(folder):
    from tests.pipelines import encoded, picture

    rng = np.random.default_rng(0)
    for number in range(6):
        path = PHOTOS / "ab"[number % 2] / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        encoded(picture(rng, *rng.integers(48, 72, 2)), orientation=1 + number, subsampling=number % 3).tofile(path)

    write = functools.partial(write_json, folder)
    write("seeded.json", {"libraries": libraries(), **{k: outcome(data) for k, data in seeded_pipelines().items()}})
    md.config.set_seed(None)  # A split takes the seed that is set when it is made.
    with tempfile.TemporaryDirectory() as root:
        write("states.json", {k: state_after_one_row(data) for k, data in resumable_pipelines(Path(root)).items()})
    run_job(folder / "unfinished-job", (0, 2))
    run_job(folder / "finished-job")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    from tests.released import _store as store  # So that its classes are not those of `__main__`.

    store(Path(sys.argv[1]))
