"""What is timed, and against whom."""

from dataclasses import dataclass

from benchmarks.loaders import Recipe
from benchmarks.photos import Kind

OURS, RELEASE = "minddata", "release"
PEERS = ("mindspore", "dali", "turboloader", "torchvision", "albumentations")
# A camera photo costs as much as dozens of others, so its passes and batches are smaller.
CAMERA_BATCH_SIZE, CAMERA_PASS_DIVISOR = 8, 16


@dataclass(frozen=True)
class Job:
    """A job without peers compares minddata on two workers with itself on one."""

    recipe: Recipe
    peers: tuple[str, ...]
    photos: Kind = "original"


TRAIN, EVAL = Recipe(train=True), Recipe(train=False)
JOBS = {
    "train": Job(TRAIN, PEERS),
    "eval": Job(EVAL, PEERS),
    "eval-bicubic": Job(Recipe(train=False, bicubic=True, antialias=True), ("torchvision",)),
    "camera": Job(Recipe(train=False, antialias=True), ("torchvision",), "camera"),
    "camera-draft": Job(Recipe(train=False, antialias=True, draft=True), ("turboloader",), "camera"),
    "train-420": Job(TRAIN, PEERS, "4:2:0"),
    "eval-420": Job(EVAL, PEERS, "4:2:0"),
    "train-jitter": Job(Recipe(train=True, augment="jitter"), ("mindspore", "torchvision")),
    "train-randaugment": Job(Recipe(train=True, augment="randaugment"), ("mindspore", "torchvision")),
    "scaling": Job(TRAIN, ()),
}
