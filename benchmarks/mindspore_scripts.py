"""Six pipelines as MindSpore's users write them, run under both libraries with only the import changed.

    python -m benchmarks.mindspore_scripts PHOTOS

PHOTOS is a folder of JPEGs, from which it makes each pipeline's files. Every run has a process of its own, and the
clock covers building the pipeline and all its epochs, but not the import.
"""

import argparse
import importlib
import itertools
import json
import os
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from benchmarks.photos import numbered

LIBRARIES = ("mindspore.dataset", "minddata")
WORKERS = len(os.sched_getaffinity(0))
PHOTOS, CIFAR_ROWS, MNIST_ROWS = 1000, 10_000, 30_000
MEAN, STD = [0.485 * 255, 0.456 * 255, 0.406 * 255], [0.229 * 255, 0.224 * 255, 0.225 * 255]


def imagenet(ds, root):
    vision = ds.vision
    data = ds.ImageFolderDataset(f"{root}/imagenet", num_parallel_workers=WORKERS, shuffle=True)
    ops = [
        vision.RandomCropDecodeResize(224, scale=(0.08, 1.0), ratio=(0.75, 1.333)),
        vision.RandomHorizontalFlip(prob=0.5),
        vision.Normalize(mean=MEAN, std=STD),
        vision.HWC2CHW(),
    ]
    data = data.map(operations=ops, input_columns="image", num_parallel_workers=WORKERS)
    data = data.map(operations=ds.transforms.TypeCast(np.int32), input_columns="label")
    return data.batch(32, drop_remainder=True)


def cifar10(ds, root):
    vision = ds.vision
    data = ds.Cifar10Dataset(f"{root}/cifar", usage="train", num_parallel_workers=WORKERS, shuffle=True)
    ops = [
        vision.RandomCrop((32, 32), (4, 4, 4, 4)),
        vision.RandomHorizontalFlip(prob=0.5),
        vision.Resize(32),
        vision.Rescale(1.0 / 255.0, 0.0),
        vision.Normalize([0.4914, 0.4822, 0.4465], [0.2023, 0.1994, 0.2010]),
        vision.HWC2CHW(),
    ]
    data = data.map(operations=ops, input_columns="image", num_parallel_workers=WORKERS)
    data = data.map(operations=ds.transforms.TypeCast(np.int32), input_columns="label", num_parallel_workers=WORKERS)
    return data.batch(128, drop_remainder=True)


def mnist(ds, root):
    vision = ds.vision
    data = ds.MnistDataset(f"{root}/mnist")
    data = data.map(operations=ds.transforms.TypeCast(np.int32), input_columns="label")
    data = data.map(operations=vision.Resize((32, 32), interpolation=vision.Inter.LINEAR), input_columns="image")
    data = data.map(operations=vision.Rescale(1.0 / 255.0, 0.0), input_columns="image")
    data = data.map(operations=vision.Rescale(1 / 0.3081, -0.1307 / 0.3081), input_columns="image")
    data = data.map(operations=vision.HWC2CHW(), input_columns="image")
    return data.shuffle(buffer_size=10000).batch(32, drop_remainder=True)


def pil(ds, root):
    vision = ds.vision
    data = ds.ImageFolderDataset(f"{root}/imagenet", num_samples=PHOTOS // 2, num_parallel_workers=WORKERS)
    ops = ds.transforms.Compose(
        [
            vision.Decode(to_pil=True),
            vision.RandomResizedCrop(224, interpolation=vision.Inter.BICUBIC),
            vision.RandomHorizontalFlip(),
            vision.RandomColorAdjust(0.4, 0.4, 0.4),
            vision.ToTensor(),
            vision.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225], is_hwc=False),
        ]
    )
    data = data.map(ops, input_columns="image", num_parallel_workers=WORKERS, python_multiprocessing=True)
    return data.batch(32, drop_remainder=True)


def resize_and_pad_boxes(image, boxes, labels):
    height, width = image.shape[:2]
    image = cv2.resize(image, (300, 300))
    boxes = boxes / np.array([width, height, width, height], np.float32)
    if np.random.rand() < 0.5:  # noqa: NPY002
        image = cv2.flip(image, 1)
        boxes[:, 0] = 1 - boxes[:, 0] - boxes[:, 2]
    targets = np.zeros((50, 5), np.float32)
    targets[: len(boxes)] = np.hstack([boxes, labels])
    return image, targets


def detection(ds, root):
    vision = ds.vision
    data = ds.CocoDataset(f"{root}/photos", f"{root}/instances.json", task="Detection", num_parallel_workers=WORKERS)
    data = data.map(operations=vision.Decode(), input_columns=["image"], num_parallel_workers=WORKERS)
    data = data.map(
        operations=resize_and_pad_boxes,
        input_columns=["image", "bbox", "category_id"],
        output_columns=["image", "targets"],
        num_parallel_workers=WORKERS,
        python_multiprocessing=True,
    )
    ops = [vision.RandomColorAdjust(0.4, 0.4, 0.4), vision.Normalize(MEAN, STD), vision.HWC2CHW()]
    data = data.map(operations=ops, input_columns=["image"], num_parallel_workers=WORKERS)
    return data.project(["image", "targets"]).batch(16, drop_remainder=True)


class Segments:
    def __init__(self, root, size=320):
        self.root, self.size = root, size
        self.names = sorted(name.removesuffix(".jpg") for name in os.listdir(f"{root}/photos"))

    def __len__(self):
        return len(self.names)

    def __getitem__(self, index):
        image = cv2.imread(f"{self.root}/photos/{self.names[index]}.jpg")
        mask = cv2.imread(f"{self.root}/masks/{self.names[index]}.png", cv2.IMREAD_GRAYSCALE)
        scale = np.random.uniform(1.0, 1.5) * self.size / min(mask.shape)  # noqa: NPY002
        size = int(mask.shape[1] * scale) + 1, int(mask.shape[0] * scale) + 1
        image, mask = cv2.resize(image, size), cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST)
        top, left = (np.random.randint(side - self.size + 1) for side in mask.shape)  # noqa: NPY002
        window = slice(top, top + self.size), slice(left, left + self.size)
        return cv2.cvtColor(image[window], cv2.COLOR_BGR2RGB), mask[window].copy()


def segmentation(ds, root):
    vision = ds.vision
    data = ds.GeneratorDataset(Segments(root), ["image", "mask"], num_parallel_workers=WORKERS, shuffle=True)
    data = data.map([vision.Normalize(MEAN, STD), vision.HWC2CHW()], "image", num_parallel_workers=WORKERS)
    data = data.map(ds.transforms.TypeCast(np.int32), "mask", num_parallel_workers=WORKERS)
    return data.batch(16, drop_remainder=True)


PIPELINES = {build.__name__: build for build in (imagenet, cifar10, mnist, pil, detection, segmentation)}


def make_files(folder, root):
    originals = sorted(path for path in folder.resolve().rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
    if not originals:
        sys.exit(f"{folder}: no JPEG files")
    for name in ("cifar", "mnist", "photos", "masks", *(f"imagenet/{label}" for label in range(10))):
        (root / name).mkdir(parents=True)
    images, annotations, small = [], [], []
    for number, path in enumerate(originals[:PHOTOS]):
        pixels = cv2.imread(str(path))
        small.append(cv2.resize(pixels, (32, 32), interpolation=cv2.INTER_AREA))
        cv2.imwrite(f"{root}/masks/{number}.png", cv2.resize(small[-1][..., 1], pixels.shape[1::-1]) // 64)
    for number, (original, path) in zip(range(PHOTOS), itertools.cycle(enumerate(originals))):
        (root / f"imagenet/{number % 10}/{number}.jpg").write_bytes(numbered(path, number))
        os.link(root / f"imagenet/{number % 10}/{number}.jpg", root / f"photos/{number}.jpg")
        if number != original:
            os.link(root / f"masks/{original}.png", root / f"masks/{number}.png")
        images.append({"id": number, "file_name": f"{number}.jpg"})
        for box in range(1 + number % 9):
            thing = {"category_id": 1, "iscrowd": 0, "bbox": [box, box, 30, 40]}
            annotations.append({"id": len(annotations), "image_id": number, **thing})
    categories = [{"id": 1, "name": "thing", "supercategory": "thing"}]
    document = {"images": images, "annotations": annotations, "categories": categories}
    (root / "instances.json").write_text(json.dumps(document))
    labels = np.arange(MNIST_ROWS, dtype=np.int64).astype(np.uint8) % 10
    planes = np.resize(np.stack(small).transpose(0, 3, 1, 2), (CIFAR_ROWS, 3072))
    for number in (1, 2):
        np.hstack([labels[:CIFAR_ROWS, None], planes]).tofile(root / f"cifar/data_batch_{number}.bin")
    digits = np.resize(np.stack(small)[:, 2:30, 2:30, 1], (MNIST_ROWS, 28, 28))
    (root / "mnist/train-images-idx3-ubyte").write_bytes(struct.pack(">4I", 2051, *digits.shape) + digits.tobytes())
    (root / "mnist/train-labels-idx1-ubyte").write_bytes(struct.pack(">2I", 2049, MNIST_ROWS) + labels.tobytes())


def run(library, name, root, epochs):
    ds = importlib.import_module(library)
    ds.config.set_seed(1)
    ds.config.set_num_parallel_workers(WORKERS)
    start = time.perf_counter()
    batches = PIPELINES[name](ds, root).create_dict_iterator(num_epochs=epochs, output_numpy=True)
    samples, ends = 0, []
    for _ in range(epochs):
        for batch in batches:
            samples += len(batch["image"])
        ends.append(time.perf_counter() - start)
    columns = {column: [values.dtype.name, values.shape] for column, values in batch.items()}
    print(json.dumps({"samples": samples, "ends": ends, "columns": columns}))


def in_own_process(arguments, root):
    checkout = str(Path(__file__).resolve().parent.parent)
    # Workers import minddata from its bytecode, as they do once it is installed.
    environment = {**os.environ, "GLOG_v": "3", "PYTHONPATH": checkout, "PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=root, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout


def one_round(name, root, epochs):
    """Both libraries' rates, and our ratio over all epochs and in the last."""
    commands = ([__file__, root, "--only", name, "--epochs", str(epochs), "--under", x] for x in LIBRARIES)
    theirs, ours = (json.loads(in_own_process(command, root).splitlines()[-1]) for command in commands)
    if (theirs["samples"], theirs["columns"]) != (ours["samples"], ours["columns"]):
        sys.exit(f"{name}: the libraries disagree: {theirs} and {ours}")
    rates = [result["samples"] / result["ends"][-1] for result in (theirs, ours)]
    lasts = [np.diff([0, *result["ends"]])[-1] for result in (theirs, ours)]
    return *rates, rates[1] / rates[0], lasts[0] / lasts[1]


def compare(folder, names, epochs, rounds):
    with tempfile.TemporaryDirectory() as root:
        make_files(folder, Path(root))
        # The kernels compile once after an installation, which is not what this measures.
        in_own_process(["-c", "from minddata.engine.backends.loading import kernels; kernels()"], root)
        print(f"Samples a second with {WORKERS} workers over {epochs} epochs, the median of {rounds} round(s)\n")
        print("| Pipeline | MindSpore | minddata | Ratio | Ratio in the last epoch |\n|---|---:|---:|---:|---:|")
        for name in names:
            medians = np.median([one_round(name, root, epochs) for _ in range(rounds)], 0)
            print("| {} | {:,.0f} | {:,.0f} | {:.2f} | {:.2f} |".format(name, *medians), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--only", nargs="+", choices=PIPELINES, default=list(PIPELINES))
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--under", choices=LIBRARIES, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.under:
        run(options.under, options.only[0], str(options.photos), options.epochs)
    else:
        compare(options.photos, options.only, options.epochs, options.rounds)
