"""From a competition's CSV files to a stratified split and a submission, which goes to standard output.

python datasets/submission.py
"""

import csv
import sys
from pathlib import Path

import minddata as md
from minddata import vision

HERE = Path(__file__).parent
SAMPLES = HERE.parent / "samples"
OPS = [vision.Decode(), vision.Resize((4, 4), antialias=True), vision.ToTensor()]

md.config.set_seed(0)
labelled = md.TableDataset(HERE / "tiny" / "train.csv", SAMPLES, image="file", label="kind")
names = {label: name for name, label in labelled.get_class_indexing().items()}
train, validation = (part.map(OPS) for part in labelled.split([6, 3], stratify="label"))
known_images, known_labels = next(iter(train.batch(len(train))))


def predict(images):
    """The label of the nearest training image. Your model goes here."""
    return known_labels[abs(images[:, None] - known_images).sum((2, 3, 4)).argmin(1)]


right = sum(int((predict(images) == labels).sum()) for images, labels in validation.batch(8))
print(f"validation: {right} of {len(validation)} right", file=sys.stderr)

test = md.TableDataset(HERE / "tiny" / "test.csv", SAMPLES / "science", image="id", columns=["id"], shuffle=False)
submission = csv.writer(sys.stdout, lineterminator="\n")
submission.writerow(["id", "kind"])
for images, ids in test.map(OPS).batch(8):
    submission.writerows(zip(ids.tolist(), map(names.get, predict(images).tolist()), strict=True))
