"""`mosaic`, `mixup` and `copy_paste`: their geometry, their partners, and the shapes that they paint."""

import random
import weakref
from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import minddata as md
from minddata import vision as v
from minddata.core.config import ErrorSamplesMode
from minddata.datasets.iteration.node import Picks
from minddata.datasets.iteration.passes import Pass
from minddata.datasets.iteration.position import Position, Seed
from minddata.datasets.sources.source import FileSource
from minddata.datasets.steps.picked import picked
from minddata.datasets.steps.shard import sharded
from minddata.engine.recent import Recent
from minddata.kernels.calls import DRAW
from minddata.kernels.program import Program
from minddata.transforms.annotations.instances import Instances
from tests.datasets import source_files as files
from tests.datasets.test_augment import (  # noqa: F401
    MOVES,
    assert_objects_on_their_shapes,
    assert_same_shape,
    core,
    objects,
    plain_and_fast,
    segments,
    shapes,
)
from tests.pipelines import as_bytes, numbers

CARDS = 27
WHOLE_CANVAS = {"scale": (0.5, 0.5)}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Card n is 12 x 24 and of the grey level 7 n. Its one box is all of it, with the label n."""
    root = tmp_path_factory.mktemp("cards")
    for name in "images", "labels":
        (root / name).mkdir()
    for number in range(CARDS):
        Image.new("RGB", (24, 12), (7 * number,) * 3).save(root / f"images/{number:02}.png")
        (root / f"labels/{number:02}.txt").write_text(f"{number} 0.5 0.5 1 1")
    (root / "data.yaml").write_text(f"train: images\nnc: {CARDS}\n")
    return root


@pytest.fixture
def cards(folder):
    md.config.set_seed(0)
    return lambda **options: md.YoloDataset(folder / "data.yaml", **options)


@pytest.fixture
def reads(monkeypatch):
    """The index of each row that is read."""
    indices, read = [], FileSource.read
    monkeypatch.setattr(FileSource, "read", lambda self, own, *more: indices.extend(own) or read(self, own, *more))
    return indices


def assert_overlapping_objects_on_their_shapes(image, least, boxes, labels, instances, *others):
    """Two objects of one colour have a seam of blended pixels between them, so each is looked at on its own."""
    union = np.stack([instances[labels == label].any(0) for label in range(3)], 2)
    for label, mask in zip(labels, instances, strict=True):
        assert (image[core(mask), label] > least).all()
    for label in range(3):
        assert not (core(image[..., label] > least) & core(~union[..., label], 1)).any()
    assert_objects_on_their_shapes(union * 250, boxes, labels, instances, *others)


def labels_of(data):
    return [row[2].tolist() for row in data]


@pytest.mark.parametrize("seed", range(4))
def test_everything_stays_on_its_shape_through_a_mosaic(shapes, seed):  # noqa: F811
    rng = random.Random(seed)
    size, ops = rng.choice([128, (100, 140)]), rng.choices(MOVES, k=rng.randint(0, 2))
    options = {"scale": (0.7, 1.3), "translate": 0.2, "degrees": rng.choice([0, 180]), "fill_value": 0}
    for row in plain_and_fast(objects(shapes).mosaic(size, 0.8, **options).take(2).augment(ops), seed):
        assert_objects_on_their_shapes(*row)
    for image, mask in plain_and_fast(segments(shapes).mosaic(size, 0.8, **options).take(2).augment(ops), seed):
        for label in range(3):
            assert_same_shape(image[..., label] > 125, mask == label + 1)


def test_the_kernels_warp_any_tiles_without_a_sheet(monkeypatch):
    sheets, write = [], Program.sheet
    monkeypatch.setattr(Program, "sheet", lambda *operands: sheets.append(write(*operands)))
    for seed in range(8):
        rng = np.random.default_rng(seed)
        channels, sizes = seed % 4 + 1, rng.integers(20, 80, (4, 2))
        sizes[:2, 0] = 80  # These tiles are not resized, and so come as the mirrored views that they are.
        rows = [[rng.integers(0, 256, (*size, *own), np.uint8) for own in ([channels], [])] for size in sizes]
        data = md.GeneratorDataset(rows, ["image", "mask"]).with_roles(image="image", mask="mask")
        options = {"scale": (0.3, 2), "translate": 0.6, "degrees": 40 * (seed % 3 == 0), "mask_fill": 7}
        fill = (1, 2, 3) if channels == 3 else 9
        plain_and_fast(data.map(lambda image: image[:, ::-1]).mosaic(80, fill_value=fill, **options), seed)
    assert len(sheets) == 8 * 4 * 2


def test_four_tiles_of_the_full_size_meet_in_the_middle_half_of_the_canvas(cards):
    points = []
    for image, boxes, labels in cards().mosaic(48, **WHOLE_CANVAS, fill_value=255):
        x, y = boxes[0, 2:]
        tiles = [[x - 24, y - 12, x, y], [x, y - 12, x + 24, y], [x - 24, y, x, y + 12], [x, y, x + 24, y + 12]]
        assert_allclose(boxes, np.clip(tiles, 0, 48))
        inside = np.zeros((48, 48), bool)
        for (left, top, right, bottom), label in zip(boxes.astype(int), labels, strict=True):
            assert (image[top + 1 : bottom, left + 1 : right] == 7 * label).all()
            inside[top : bottom + 1, left : right + 1] = True
        assert (image[~inside] == 255).all()
        points += x, y
    assert 12 <= min(points) < 14
    assert 34 < max(points) <= 36


def test_nothing_beyond_the_canvas_shows(cards):
    for image, boxes, _ in cards().mosaic(48, scale=(0.25, 0.25), fill_value=255).take(8):
        assert 12 <= boxes.min() < boxes.max() <= 36
        assert (image != 255).sum() == (image[12:36, 12:36] != 255).sum() > 0


def test_a_result_may_miss_every_tile(cards):
    assert [] in labels_of(cards().mosaic((96, 8), scale=(3, 3), translate=1).take(6))


def test_boxes_of_any_format_and_channels_first(cards):
    def to_yolo(boxes):
        return np.hstack([boxes[:, :2] + boxes[:, 2:], 2 * (boxes[:, 2:] - boxes[:, :2])]) / ([48, 24] * 2)

    source = cards(decode=True, shuffle=False).take(4)
    other = source.map(to_yolo, "boxes").with_roles(box_format="yolo").map(v.HWC2CHW())
    expected = source.map(lambda boxes: boxes, "boxes").mosaic(48, **WHOLE_CANVAS)
    for (image, boxes, _), (planes, shares, _) in zip(expected, other.mosaic(48, **WHOLE_CANVAS), strict=True):
        assert np.array_equal(planes.transpose(1, 2, 0), image)
        assert_allclose(shares[:, 2:] * 48, boxes[:, 2:] - boxes[:, :2], atol=1e-4)
        assert_allclose(shares[:, :2] * 96, boxes[:, 2:] + boxes[:, :2], atol=1e-4)


def test_each_file_is_read_once_for_its_four_mosaics(cards, reads):
    md.config.set_num_parallel_workers(3)
    batches = cards().mosaic(48, **WHOLE_CANVAS).batch(5, ragged=True)
    mosaics = [labels.tolist() for _, _, batch in batches for labels in batch]
    assert sorted(reads) == list(range(CARDS))
    assert {len(set(labels)) for labels in mosaics} == {4}
    assert Counter(label for labels in mosaics for label in labels) == dict.fromkeys(range(CARDS), 4)


def test_a_rank_takes_its_partners_from_its_own_rows(cards, reads):
    data = cards().mosaic(48, **WHOLE_CANVAS)
    for rank in range(3):
        assert {len(set(labels)) for labels in labels_of(data._then(sharded(data._node, rank, 3, exact=True)))} == {4}
    assert len(reads) == CARDS


def test_unshuffled_rows_get_partners_from_anywhere(cards, reads):
    rows = labels_of(cards(shuffle=False).mosaic(48, **WHOLE_CANVAS).repeat(2))
    assert all(place % CARDS in labels for place, labels in enumerate(rows))
    assert max(label for labels in rows[:8] for label in labels) >= 16
    assert {*rows[0], *rows[1], *rows[2]} != {*rows[CARDS], *rows[CARDS + 1], *rows[CARDS + 2]}
    assert len(reads) <= 2 * len(rows)


def test_only_recent_rows_are_kept():
    recent = Recent(3)
    kept = [weakref.ref(recent.get(key, lambda: np.zeros(1))) for key in "abcad"]
    assert [ref() is not None for ref in kept] == [True, False, True, True, True]


def test_only_missing_results_are_prepared_and_a_failure_is_tried_again():
    recent, asked = Recent(3), []
    recent.get("a", lambda: 1)
    recent.prepare("abc", lambda keys: asked.append(keys) or [None, 3])
    assert (asked, [recent.get(key, lambda: 0) for key in "abc"]) == ([["b", "c"]], [1, 0, 3])


def test_no_row_depends_on_batches_workers_or_what_is_kept(cards, monkeypatch):
    def rows(size):
        md.config.set_seed(1)
        data = cards().mosaic(16, 0.8, scale=(0.5, 1.5), degrees=20).mixup(0.5).take(9).batch(size, ragged=True)
        return as_bytes(row for batch in data for row in zip(*batch, strict=True))

    expected = rows(1)
    monkeypatch.setattr("minddata.engine.runtime.RECENT_ROWS_FOR_A_WORKER", 1)
    md.config.set_num_parallel_workers(2)
    assert rows(7) == expected


def test_a_closed_mosaic_keeps_its_size_and_its_affine(cards):
    data = cards().take(6).mosaic(48, scale=(0.5, 0.8), translate=0.1, until_epoch=1)
    repeated = data.repeat(2)
    for rows in [*data, *data], list(repeated):
        assert [len(labels) > 1 for _, _, labels in rows] == [True] * 6 + [False] * 6
        assert {image.shape for image, _, _ in rows} == {(48, 48, 3)}
        boxes = np.concatenate([boxes for _, boxes, _ in rows[6:]])
        (widths, heights), middles = (boxes[:, 2:] - boxes[:, :2]).T, (boxes[:, 2:] + boxes[:, :2]) / 2
        assert_allclose(widths, 2 * heights, rtol=1e-5)
        assert 24 <= widths.min() < widths.max() <= 38.4
        assert 1 < abs(middles - 24).max() <= 4.8


@pytest.mark.parametrize(
    ("count", "sizes"), [(2, [[4, 4], [4, 1], [1, 1], [1, 1]]), (None, [[4, 4], [4, 4], [4, 1], [1, 1]])]
)
def test_until_epoch_counts_the_rounds_of_a_repeat_and_the_loops_over_it(cards, count, sizes):
    data = cards().take(1).mosaic(24, **WHOLE_CANVAS, until_epoch=3).repeat(count).take(2)
    assert [list(map(len, labels_of(data))) for _ in sizes] == sizes


def test_a_lone_row_is_its_own_partner(cards):
    lone = cards(shuffle=False).skip(5).take(1)
    assert labels_of(lone.mosaic(24, **WHOLE_CANVAS).mixup(1)) == [[5] * 8]


@pytest.mark.parametrize("epoch", [0, 1])
def test_rows_that_a_framework_asks_for_by_place_are_those_of_the_whole_epoch(cards, epoch):
    node = cards().take(12).mosaic(16, **WHOLE_CANVAS, until_epoch=1).batch(3, ragged=True)._node
    whole = Pass(node, Position(Seed(1, True), epoch, 0, None), ErrorSamplesMode.RETURN)
    second_rank = replace(whole, node=picked(node, 3), picks=Picks((range(3, 6),), shift=6))
    expected, asked = ([row.arrays() for row, _, _ in each.rows()] for each in (whole, second_rank))
    rows = [[row for batch in batches for row in zip(*batch, strict=True)] for batches in (expected[1::2], asked)]
    assert as_bytes(rows[0]) == as_bytes(rows[1])
    assert [len(labels) == 1 for _, _, labels in rows[1]] == [epoch == 1] * 6


def test_min_visibility_counts_the_mosaics_cuts_wherever_it_is_given(cards):
    def areas(data):
        data.set_epoch(0)
        return np.concatenate([(boxes[:, 2:] - boxes[:, :2]).prod(1) for _, boxes, _ in data]).tolist()

    mosaics = cards().take(12).mosaic(48)
    expected = [area for area in areas(mosaics) if area >= 0.3 * 48 * 24]
    assert areas(cards().take(12).mosaic(48, min_visibility=0.3)) == expected
    assert areas(mosaics.mixup(0).augment([], min_visibility=0.3)) == expected
    assert len(areas(mosaics)) > len(expected) > 0


def test_mixup_blends_two_rows_and_keeps_the_objects_of_both(cards):
    shares, rows = [], plain_and_fast(cards(shuffle=False).mixup(0.7), 0)
    for own, (image, boxes, labels) in enumerate(rows):
        assert boxes.tolist() == [[0, 0, 24, 12]] * len(labels)
        assert (labels[0], len(set(labels)), image.dtype, np.ptp(image)) == (own, len(labels), np.uint8, 0)
        if abs(labels[-1] - own) > 4:
            shares.append((image[0, 0, 0] / 7 - labels[1]) / (own - labels[1]))
        elif len(labels) == 1:
            assert image[0, 0, 0] == 7 * own
    assert 13 < sum(len(labels) == 2 for _, _, labels in rows) < 25
    assert_allclose([np.mean(shares), np.std(shares)], [0.5, 0.062], atol=0.03)


def test_mixup_blends_mosaics_of_different_files_and_reads_none_again(cards, reads):
    assert {len(set(labels)) for labels in labels_of(cards().mosaic(48, **WHOLE_CANVAS).mixup(1))} == {8}
    assert len(reads) == CARDS


@pytest.mark.parametrize("seed", range(2))
def test_everything_stays_on_its_shape_through_a_mixup(shapes, seed):  # noqa: F811
    data = objects(shapes).augment(v.RandomScale((0.9, 1.3))).mixup(1).take(2).augment(v.RandomHorizontalFlip())
    for image, *others in plain_and_fast(data, seed):
        assert_overlapping_objects_on_their_shapes(image, 55, *others)


@pytest.mark.parametrize("seed", range(3))
def test_everything_stays_on_its_shape_through_a_copy_paste(shapes, seed):  # noqa: F811
    def label_map(labels, instances):
        return labels, instances, (instances * (labels[:, None, None] + 1)).sum(0).astype(np.uint8)

    data = objects(shapes).mosaic(128, scale=(0.7, 1.2), degrees=30, fill_value=0) if seed % 2 else objects(shapes)
    if seed == 2:  # The instances are arrays from here on, and a mask follows them.
        names = ["image", "boxes", "labels", "instances", "iscrowd", "image_id", "keypoints", "mask"]
        roles = {name: name for name in names if name not in ("iscrowd", "image_id")}
        data = data.map(label_map, names[2:4], [*names[2:4], "mask"]).project(names)
        data = data.with_roles(**roles, iscrowd="labels").augment(v.RandomScale((0.9, 1.3)))
    for row in plain_and_fast(data.copy_paste(1).take(2).augment(v.RandomHorizontalFlip()), seed):
        image, _, labels, instances, *_, keypoints = row[:7]
        assert instances.sum(0).max(initial=0) <= 1
        seen = np.where(keypoints[..., 2:] == 1, 0, keypoints)
        assert_overlapping_objects_on_their_shapes(image, 125, *row[1:6], seen)
        for mask in row[7:]:
            assert np.array_equal(mask, label_map(labels, instances)[2])


def strips(*rows):
    """Images of 2 x 10 and of the grey level 100 n. Each (left, right, is a crowd) is an object, with two keypoints."""

    def row(number, things):
        boxes = np.float32([[left, 0, right, 2] for left, right, _ in things])
        masks = np.uint8([[[left <= x < right for x in range(10)]] * 2 for left, right, _ in things])
        ends = np.float32([[[left + 0.5, 1, 2], [right - 0.5, 1, 2]] for left, right, _ in things])
        return np.full((2, 10, 3), 100 * number, np.uint8), boxes, masks, ends, np.int32(things)[:, 2]

    names = ["image", "boxes", "instances", "keypoints", "iscrowd"]
    source = md.GeneratorDataset([row(*each) for each in enumerate(rows)], names, shuffle=False)
    return source.with_roles(**{name: name for name in names} | {"iscrowd": "labels"})


def test_pasted_objects_hide_what_lies_beneath_and_no_crowd_is_pasted():
    data = strips([(0, 4, 0), (4, 5, 0), (5, 10, 0)], [(3, 9, 0), (0, 3, 1)]).copy_paste(1).take(1)
    for image, boxes, instances, keypoints, _ in data.repeat(4):
        assert image[0, :, 0].tolist() == [0] * 3 + [100] * 6 + [0]
        assert boxes[:, ::2].tolist() == [[0, 3], [9, 10], [3, 9]]
        assert instances[:, 0].argmax(0).tolist() == [0] * 3 + [2] * 6 + [1]
        assert keypoints[..., 2].tolist() == [[2, 1], [1, 2], [2, 2]]
    ((_, boxes, *_),) = data.augment([], min_visibility=0.3)
    assert boxes[:, ::2].tolist() == [[0, 3], [3, 9]]


def test_copy_paste_takes_from_one_to_all_objects_as_often_as_asked():
    md.config.set_seed(0)
    data = strips([(0, 1, 0)], [(2, 3, 0), (4, 5, 0), (6, 7, 0)]).copy_paste(0.75).take(1).repeat(24)
    counts = Counter(len(boxes) - 1 for _, boxes, *_ in data)
    assert sorted(counts) == [0, 1, 2, 3]
    assert max(counts.values()) < 12


def test_oriented_boxes_stay_on_their_cards(cards):
    def with_corners(boxes):
        return boxes, boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]

    data = cards(decode=True).take(4).map(with_corners, "boxes", ["boxes", "corners"])
    data = data.with_roles(boxes="boxes", corners="corners", labels="labels")
    data = data.mosaic(96, scale=(0.35, 0.35), degrees=60, fill_value=255)
    for _, corners, image, labels in data:
        drawn = np.full((96, 96), 255, np.uint8)
        for outline, label in zip(corners, labels.tolist(), strict=True):
            cv2.fillPoly(drawn, [np.int32(16 * outline - 8)], 7 * label, shift=4)
        for level in 255, *(7 * labels):
            assert core(drawn == level, 2).any()
            assert (image[core(drawn == level, 2)] == level).all()
    assert all(len(corners) == len(labels) > 4 for _, corners, _, labels in data.mixup(1))


def test_instances_are_drawn_once_at_the_end(shapes, monkeypatch):  # noqa: F811
    drawn, masks = [], Instances.masks
    monkeypatch.setattr(Instances, "masks", lambda self: drawn.append(self.size) or masks(self))
    list(objects(shapes).mosaic(64).copy_paste(1).mixup(1).augment(v.Resize(20)).take(2))
    assert drawn == [(20, 20)] * 2


def test_the_kernels_draw_a_batchs_instances_into_one_block(shapes, monkeypatch):  # noqa: F811
    drawn = []
    monkeypatch.setattr("minddata.transforms.annotations.instances.DRAW", lambda *x: drawn.append(x[-1]) or DRAW(*x))
    data = objects(shapes).take(3).augment([v.RandomResizedCrop(40), v.RandomHorizontalFlip()])
    rows = plain_and_fast(data.batch(3, ragged=True), 0, stacked=True)
    assert [masks.base is drawn[0].base for masks in drawn] == [True] * 3
    assert as_bytes(rows) == as_bytes(plain_and_fast(data, 0))


def test_what_the_steps_refuse(cards, shapes, tmp_path):  # noqa: F811
    for name, value in ("scale", 0.5), ("scale", (0, 1)), ("translate", 2), ("degrees", -1), ("until_epoch", -1):
        with pytest.raises((TypeError, ValueError), match=name):
            cards().mosaic(32, **{name: value})
    with pytest.raises(ValueError, match="MixUpBatch"):
        numbers(3).mixup(0.5)
    with pytest.raises(ValueError, match='task="segment"'):
        cards().copy_paste(0.5)
    with pytest.raises(ValueError, match="two labels"):
        segments(shapes).mixup(0.5)
    with pytest.raises(ValueError, match="Split before mixup"):
        cards().mixup(0.5).split([0.5, 0.5])
    with pytest.raises(ValueError, match="mixup is random"):
        md.VOCDataset(files.voc(tmp_path), "Detection").mixup(0.5).cache()
