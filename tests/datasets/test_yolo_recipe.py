"""YOLO's recipe beside Ultralytics' own training pipeline. That is under the AGPL, so it is only run and observed."""

import random

import numpy as np
import pytest
from PIL import Image

import minddata as md
from minddata import vision

pytestmark = pytest.mark.peers

SIZE, PHOTOS, EPOCHS = 320, 64, 40
SHAPES = (240, 320), (320, 214), (188, 250), (360, 640)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Photos of four shapes, with seven boxes on average, from a hundredth of a side to most of it."""
    root, rng = tmp_path_factory.mktemp("yolo"), np.random.default_rng(0)
    for name in "images", "labels":
        (root / name).mkdir()
    for number in range(PHOTOS):
        Image.new("RGB", SHAPES[number % 4][::-1], (4 * number, 99, 99)).save(root / f"images/{number}.jpg")
        count = rng.integers(3, 12)
        sides = 0.01 * 70 ** rng.random((count, 1)) * rng.uniform(0.7, 1.4, (count, 2))
        middles = sides / 2 + rng.random((count, 2)) * (1 - sides)
        lines = np.column_stack([rng.integers(0, 3, count), middles, sides])
        np.savetxt(root / f"labels/{number}.txt", lines, "%d %f %f %f %f")
    (root / "data.yaml").write_text("train: images\nnames: [a, b, c]\n")
    return root


def recipe(root, **options):
    md.config.set_seed(0)
    ops = [vision.RandomColorAdjust(0.4, saturation=0.7, hue=0.015), vision.RandomHorizontalFlip(), vision.ToTensor()]
    mosaics = md.YoloDataset(root / "data.yaml").mosaic(SIZE, scale=(0.5, 1.5), translate=0.1, **options)
    return mosaics.augment(ops, min_visibility=0.1, min_size=2)


def in_shares(boxes):
    return np.hstack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]]) / SIZE


def distance(one, other):
    """Kolmogorov and Smirnov's: the largest gap between the two distribution functions."""
    values = np.concatenate([one, other])
    return abs(np.subtract(*(np.sort(own).searchsorted(values, "right") / len(own) for own in (one, other)))).max()


@pytest.mark.parametrize("is_closed", [False, True])
def test_boxes_have_the_counts_sizes_and_places_of_ultralytics(root, is_closed):
    from ultralytics.cfg import get_cfg
    from ultralytics.data import build_yolo_dataset

    settings = get_cfg(overrides={"imgsz": SIZE} | ({"mosaic": 0.0} if is_closed else {}))
    peer = build_yolo_dataset(settings, str(root / "images"), 16, {"names": dict(enumerate("abc")), "channels": 3})
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002
    theirs = [peer[number % PHOTOS]["bboxes"].numpy() for number in range(PHOTOS * EPOCHS)]
    ours = [in_shares(boxes) for _, boxes, _ in recipe(root, until_epoch=0 if is_closed else None).repeat(EPOCHS)]

    counts = [list(map(len, rows)) for rows in (ours, theirs)]
    assert np.mean(counts[0]) == pytest.approx(np.mean(counts[1]), rel=0.04)
    assert distance(*counts) < 0.05
    for own, other in zip(np.concatenate(ours).T, np.concatenate(theirs).T, strict=True):
        assert distance(own, other) < 0.025


def test_a_loss_step_of_its_model_takes_our_batch(root):
    import torch
    from ultralytics.cfg import get_cfg
    from ultralytics.nn.tasks import DetectionModel

    model = DetectionModel("yolo11n.yaml", nc=3, verbose=False)
    model.args = get_cfg()
    images, boxes, labels = next(iter(recipe(root).batch(4, ragged=True).to_torch()))
    rows = torch.cat([torch.full((len(own),), row) for row, own in enumerate(labels)])
    shares = torch.from_numpy(in_shares(torch.cat(boxes).numpy()))
    loss, _ = model({"img": images, "bboxes": shares, "cls": torch.cat(labels), "batch_idx": rows})
    loss.sum().backward()
    assert (loss > 0).all()  # Without a box that the model can match, only the loss of the classes would be.
    assert all(weight.grad.isfinite().all() for weight in model.parameters() if weight.requires_grad)
