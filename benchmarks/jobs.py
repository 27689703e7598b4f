"""What is timed, and against whom."""

from dataclasses import dataclass

from benchmarks.loaders import Recipe
from benchmarks.photos import Files

OURS, RELEASE = "minddata", "release"
GENERAL_PEERS = ("mindspore", "dali", "turboloader", "torchvision", "albumentations")
PEERS = (*GENERAL_PEERS, "timm", "ultralytics")
ORIGINALS = Files()


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    peers: tuple[str, ...]
    files: Files | None = ORIGINALS
    """None if the loader makes its images in memory."""
    cost: float = 1
    """About how many `train` images one of its own is worth to minddata. Its epoch is that much shorter."""
    batch_size: int | None = None
    """For a job that does not follow --batch-sizes."""


TRAIN, EVAL = Recipe(), Recipe(train=False)
OPENCV, TORCHVISION = ("albumentations",), ("torchvision",)
# Neighbours with the same files and cost share one making of them.
JOBS = {
    "train": Job(TRAIN, GENERAL_PEERS),
    "eval": Job(EVAL, GENERAL_PEERS),
    "eval-bicubic": Job(Recipe(train=False, bicubic=True, antialias=True), TORCHVISION),
    "train-jitter": Job(Recipe(augment="jitter"), ("mindspore", "torchvision")),
    "train-randaugment": Job(Recipe(augment="randaugment"), ("mindspore", "torchvision")),
    "timm": Job(Recipe(augment="timm"), ("timm",)),
    "simclr": Job(Recipe(views="simclr"), TORCHVISION, cost=2, batch_size=8),
    "dino": Job(Recipe(views="dino"), TORCHVISION, cost=3, batch_size=8),
    "skip": Job(Recipe(skip=True), OPENCV, Files(some_bad=True)),
    "train-420": Job(TRAIN, GENERAL_PEERS, Files("4:2:0"), cost=0.5),
    "eval-420": Job(EVAL, GENERAL_PEERS, Files("4:2:0"), cost=0.5),
    "rotated": Job(TRAIN, OPENCV, Files("rotated"), cost=0.5),
    "progressive": Job(TRAIN, OPENCV, Files("progressive"), cost=2),
    "png": Job(TRAIN, OPENCV, Files("png"), cost=3),
    "webp": Job(TRAIN, OPENCV, Files("webp"), cost=4),
    "camera": Job(Recipe(train=False, antialias=True), TORCHVISION, Files("camera"), 32, batch_size=4),
    "camera-draft": Job(Recipe(train=False, antialias=True, draft=True), ("turboloader",), Files("camera"), 32, 4),
    "detect": Job(Recipe(annotated="detect"), OPENCV + TORCHVISION, Files(labels="boxes"), 4, batch_size=8),
    "segment": Job(Recipe(annotated="segment"), OPENCV + TORCHVISION, Files(labels="palette"), 3, batch_size=8),
    "streets": Job(Recipe(annotated="streets"), OPENCV, Files("streets", "grey"), 32, batch_size=4),
    "mosaic": Job(Recipe(annotated="mosaic"), ("ultralytics",), Files("640", "boxes"), 3, batch_size=16),
    "instances": Job(Recipe(annotated="instances"), OPENCV, Files("640", "polygons"), 3, batch_size=16),
    "cifar": Job(Recipe(cifar=True), (), None, cost=0.25, batch_size=128),
}
