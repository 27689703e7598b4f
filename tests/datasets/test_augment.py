"""`augment`, `mosaic` and ragged batches, on pictures of shapes whose colour tells their label."""

import json
import random

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import minddata as md
from minddata import vision as v
from tests.datasets import source_files as files
from tests.pipelines import as_bytes, numbers

SIZE, PHOTOS = (96, 120), 6
MOVES = [
    v.RandomResizedCrop((90, 100), (0.5, 1)),
    v.RandomResizedCrop(96, (0.5, 1), antialias=True),
    v.RandomCrop(90, 4, pad_if_needed=True),
    v.Letterbox(128),
    v.RandomScale((0.9, 1.3)),
    v.PadIfNeeded(131),
    v.RandomHorizontalFlip(),
    v.RandomVerticalFlip(),
    v.RandomRotate90(),
    v.RandomRotation(180, "bilinear", expand=True),
    v.RandomAffine(30, (-0.2, 0.2, -0.2, 0.2), (0.9, 1.2), 10, "bilinear"),
    v.RandomAffine(30),
    v.RandomPerspective(0.2, 1, "bilinear"),
    v.ElasticTransform(120, 12),
    v.GridDistortion(4, padding_mode="constant"),
    v.RandomColorAdjust(0.1, 0.1),
    v.RandomChoice([v.GaussianNoise(), v.MotionBlur(3), v.JpegCompression(95)], weights=[1, 2, 3]),
    v.RandomZoomOut(side_range=(1, 1.5), prob=0.8),
    v.ScaleJitter((130, 110), (0.9, 1.3)),
    v.RandomShortestSize([90, 110], 140),
    v.Clip(5, 240),
]


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    """Each photo has a red, a green and a blue rectangle, with a keypoint in its middle. The last has none."""
    root, rng = tmp_path_factory.mktemp("shapes"), random.Random(0)
    images, things = [], []
    for folder in "images", "masks":
        (root / folder).mkdir()
    for number in range(PHOTOS):
        mask = np.zeros(SIZE, np.uint8)
        for label in range(3 * (number < PHOTOS - 1)):
            x, y, width, height = (
                40 * label + rng.randint(2, 8),
                rng.randint(2, 60),
                rng.randint(20, 28),
                rng.randint(20, 30),
            )
            mask[y : y + height, x : x + width] = label + 1
            outline = [x, y, x + width, y, x + width, y + height, x, y + height]
            thing = {"bbox": [x, y, width, height], "keypoints": [x + width / 2, y + height / 2, 2]}
            things.append(thing | {"image_id": number, "category_id": label, "segmentation": [outline]})
        pixels = np.eye(4, 3, -1, np.uint8)[mask] * 250
        Image.fromarray(pixels).save(root / f"images/{number}.jpg", quality=95, subsampling=0)
        Image.fromarray(mask).save(root / f"masks/{number}.png")
        images.append({"id": number, "file_name": f"{number}.jpg"})
    (root / "things.json").write_text(json.dumps({"images": images, "annotations": things}))
    return root


def objects(root, **options):
    return md.CocoDataset(root / "images", root / "things.json", "Instances", keypoints=True, **options)


def segments(root, **options):
    return md.SegmentationDataset(root / "images", root / "masks", **options)


def plain_and_fast(data, seed, *, stacked=False):
    """The rows, which the kernels must give too."""
    results = []
    for mode in "off", "always":
        md.config.set_optimize(mode)
        md.config.set_seed(seed)
        data.set_epoch(0)
        rows = list(data.create_tuple_iterator(output_numpy=True))
        results.append([row for batch in rows for row in zip(*batch, strict=True)] if stacked else rows)
    assert as_bytes(results[0]) == as_bytes(results[1])
    return results[0]


def core(region, depth=3):
    return cv2.erode(region.astype(np.uint8), np.ones((2 * depth + 1,) * 2), borderValue=0) > 0


def assert_same_shape(painted, mask):
    assert not (core(painted) & ~mask).any()
    assert not (core(mask) & ~painted).any()


def assert_objects_on_their_shapes(image, boxes, labels, instances, crowds, _, keypoints):
    assert len(boxes) == len(labels) == len(instances) == len(crowds) == len(keypoints)
    for label in range(3):
        assert_same_shape(image[..., label] > 125, instances[labels == label].any(0))
    for box, mask, ((x, y, visibility),) in zip(boxes, instances, keypoints, strict=True):
        rows, columns = mask.nonzero()
        slack = ([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1] - box) * [1, 1, -1, -1]
        assert slack.min() > -2.5
        assert slack.max() < 4.5 or not core(mask).any()  # The tip of a sliver falls between pixels.
        assert not visibility or np.hypot(columns + 0.5 - x, rows + 0.5 - y).min() < 2.5


@pytest.mark.parametrize("seed", range(60))
def test_everything_stays_on_its_shape_through_any_chain(shapes, seed):
    rng = random.Random(seed)
    ops, prob = rng.choices(MOVES, k=rng.randint(1, 4)), rng.choice([None, 0.8])
    sources = [
        source.mosaic(160, prob, fill_value=0) if prob else source for source in (objects(shapes), segments(shapes))
    ]
    for row in plain_and_fast(sources[0].augment(ops), seed):
        assert_objects_on_their_shapes(*row)
    for image, mask in plain_and_fast(sources[1].augment(ops), seed):
        for label in range(3):
            assert_same_shape(image[..., label] > 125, mask == label + 1)


@pytest.mark.parametrize("seed", range(4))
def test_everything_stays_on_its_shape_in_tiles_and_in_crops_that_look(shapes, seed):
    rng = random.Random(seed)
    before, after = rng.choices(MOVES, k=seed % 2), rng.choices(MOVES, k=1)
    tiles = [source(shapes, shuffle=False).take(2).tiles((100, 80), overlap=20) for source in (objects, segments)]
    for row in plain_and_fast(tiles[0].augment(after), seed):
        assert_objects_on_their_shapes(*row)
    for image, mask in plain_and_fast(tiles[1].augment([*before, v.RandomCrop(60, 9, cat_max_ratio=0.8)]), seed):
        for label in range(3):
            assert_same_shape(image[..., label] > 125, mask == label + 1)
    for image, *columns in plain_and_fast(objects(shapes).take(3).augment([*before, v.RandomIoUCrop(0.6)]), seed):
        is_kept = np.isin(range(3), columns[1])  # The shape of an object that the crop drops may stay in sight.
        assert_objects_on_their_shapes(image * is_kept, *columns)


def test_a_photometric_distortion_moves_nothing(shapes):
    data = segments(shapes).augment([v.RandomHorizontalFlip(), v.RandomPhotometricDistort(contrast=(0.9, 1.1))])
    for image, mask in plain_and_fast(data, 0):
        assert_same_shape(image.max(2) > 90, mask > 0)


@pytest.fixture(scope="module")
def large_shapes(shapes):
    """The photos at twice their size, and their masks at three times, as depth maps."""
    for folder, kind, factor in ("sharp", "images/{}.jpg", 2), ("depth", "masks/{}.png", 3):
        (shapes / folder).mkdir()
        for number in range(PHOTOS):
            pixels = np.asarray(Image.open(shapes / kind.format(number))).repeat(factor, 0).repeat(factor, 1)
            if folder == "sharp":
                Image.fromarray(pixels).save(shapes / f"sharp/{number}.jpg", quality=95, subsampling=0)
            else:
                Image.fromarray(pixels * np.uint16(1000)).save(shapes / f"depth/{number}.png")
    return shapes


def middle(region):
    return np.argwhere(region).mean(0) + 0.5


@pytest.mark.parametrize("seed", range(len(MOVES)))
def test_a_larger_target_stays_on_its_image(large_shapes, seed):
    ops = [MOVES[seed], *random.Random(seed).choices(MOVES, k=seed % 2)]
    for folder, factor in ("sharp", 2), ("depth", 3):
        data = md.PairedDataset(large_shapes / "images", large_shapes / folder, shuffle=False).take(1)
        ((image, target),) = plain_and_fast(data.augment(ops), seed)
        assert target.shape[:2] == (factor * image.shape[0], factor * image.shape[1])
        for label in range(3):
            painted = image[..., label] > 125
            followed = target[..., label] > 125 if folder == "sharp" else target[..., 0] == 1000 * (label + 1)
            assert_same_shape(painted, followed[1::factor, 1::factor])
            if painted.sum() > 300:
                assert_allclose(middle(followed) / factor, middle(painted), atol=0.75)


@pytest.mark.parametrize("to_pil", [False, True])
@pytest.mark.parametrize("op", [v.Rotate(180, "bilinear"), v.Rotate(90, "bilinear", expand=True)])
def test_a_warp_takes_a_larger_target_to_the_very_pixel(op, to_pil):
    image = files.noise(0, 8, 12)[..., None].repeat(3, 2)
    together = v.Together([v.ToPIL()] * to_pil + [op], ["image", "target"])
    result, target = map(np.asarray, together(image, image.repeat(4, 0).repeat(4, 1)))
    assert_array_equal(target, result.repeat(4, 0).repeat(4, 1))


@pytest.mark.parametrize("fit", ["crop", "random_crop", "pad"])
def test_everything_stays_on_its_shape_in_batches_by_aspect(shapes, fit):
    data = objects(shapes).batch_by_aspect(
        2, [(90, 150), (160, 100)], fit=fit, fill_value=0, operations=v.RandomRotation(30)
    )
    for row in plain_and_fast(data, 0, stacked=True):
        assert_objects_on_their_shapes(*row)


def test_everything_stays_on_its_shape_in_a_padded_batch(shapes):
    data = objects(shapes).augment([v.RandomScale((0.8, 1.5))]).padded_batch(3, ragged=True)
    for row in plain_and_fast(data, 0, stacked=True):
        assert_objects_on_their_shapes(*row)


def test_a_box_is_framed_once(shapes):
    there_and_back = [v.Pad(40), v.Rotate(45), v.Rotate(-45), v.CenterCrop(SIZE)]
    before = next(iter(objects(shapes, shuffle=False)))[1]
    assert_allclose(next(iter(objects(shapes, shuffle=False).augment(there_and_back)))[1], before, atol=1e-3)


def test_mindspores_coco_and_voc_columns(tmp_path):
    flip = v.HorizontalFlip()
    coco = md.CocoDataset(*files.coco(tmp_path, files.coco_document("Detection")), shuffle=False)
    assert [row[1].tolist() for row in coco.augment(flip)] == [[[12, 6, 7, 8]], [[19.5, 2, 3.5, 4], [22, 0, 2, 2]]]
    assert [row[2].tolist() for row in coco.augment(flip, min_size=3)] == [[[1]], [[3]]]
    root = files.voc(tmp_path / "voc")
    _, boxes, labels, *_ = next(iter(md.VOCDataset(root, "Detection", shuffle=False).augment(v.Crop((0, 6), 16))))
    assert (boxes.tolist(), labels.tolist()) == ([[0, 3, 4, 9]], [[1]])
    _, mask = next(iter(md.VOCDataset(root, shuffle=False).augment(flip)))
    assert_array_equal(mask.squeeze(), files.noise(0, 16, 24)[:, ::-1] % 21)


def test_roles_follow_a_rename_and_a_projection(shapes):
    data = objects(shapes, shuffle=False).rename("boxes", "b").project(["b", "image"])
    (before, _), (after, _) = next(iter(data)), next(iter(data.augment(v.Pad((7, 0, 0, 0)))))
    assert_array_equal(after, np.add(before, [7, 0, 7, 0]))


def test_where_these_steps_cannot_go(shapes):
    with pytest.raises(ValueError, match="with_roles"):
        numbers(3).augment([])
    with pytest.raises(ValueError, match="augment goes before batch"):
        segments(shapes).batch(2).augment([])
    with pytest.raises(ValueError, match="before filter"):
        segments(shapes).filter(lambda *_: True).mosaic(8)
    with pytest.raises(ValueError, match=r"Name them: ragged=\["):
        numbers(3).batch(2, ragged=True)


def test_a_mosaic_holds_four_photos_or_else_one(shapes):
    assert max(len(row[1]) for row in plain_and_fast(objects(shapes).mosaic((100, 250)), 0)) > 6
    alone = objects(shapes, shuffle=False)
    assert as_bytes(alone.mosaic(50, 0)) == as_bytes(alone.augment(v.Letterbox(50, 114)))


def test_a_mosaic_repeats_resumes_and_ignores_the_workers(shapes):
    md.config.set_seed(1)
    data = objects(shapes, num_shards=2, shard_id=1).mosaic(40).repeat(2).batch(2, ragged=True)
    rows = data.create_tuple_iterator()
    first, state = next(rows), rows.state_dict()
    images = [first[0].tobytes()] + [row[0].tobytes() for row in rows]
    assert len(set(images)) == 3
    md.config.set_num_parallel_workers(3)
    (resumed := data.create_tuple_iterator()).load_state_dict(state)
    assert [row[0].tobytes() for row in resumed] == images[1:]


def test_a_mosaic_takes_another_partner_for_a_bad_one(tmp_path):
    for name in "abc":
        files.save_photo(tmp_path / f"images/{name}.jpg")
        files.save_photo(tmp_path / f"masks/{name}.png")
        Image.new("L", (24, 16), 1).save(tmp_path / f"masks/{name}.png")
    (tmp_path / "images/c.jpg").write_text("<html>")
    md.config.set_seed(0)
    with pytest.raises(md.DataError, match=r"c\.jpg"):
        list(segments(tmp_path, shuffle=False).mosaic(20).repeat(9).take(2))
    md.config.set_error_samples_mode(md.ErrorSamplesMode.SKIP)
    inside_the_photos = segments(tmp_path).mosaic(20, scale=(4, 4))
    assert [mask.all() for _, mask in inside_the_photos.repeat(9)] == [True] * 18


def test_ragged_columns_come_as_lists(shapes):
    data = objects(shapes, shuffle=False, decode=True)
    (batch,) = data.batch(PHOTOS, ragged=True).create_tuple_iterator(output_numpy=True)
    assert [type(column) for column in batch] == [np.ndarray, list, list, list, list, np.ndarray, list]
    assert as_bytes(zip(*batch, strict=True)) == as_bytes(data)
    images, masks = next(iter(segments(shapes).augment(v.RandomScale((0.5, 2))).batch(3, ragged=["image", "mask"])))
    assert [image.shape[:2] for image in images] == [mask.shape for mask in masks]
    with pytest.raises(md.DataError, match="ragged=True"):
        list(data.batch(PHOTOS))


def test_explain_sees_inside_augment(shapes, capsys):
    md.config.set_optimize("always")
    objects(shapes).augment([v.Resize(50), v.Rotate(9, "bilinear"), v.ToTensor()]).explain()
    assert "decoding, resampling, projection, lookup: fused" in capsys.readouterr().out
    assert "decoding, window: fused" in segments(shapes).augment(v.RandomCrop(9, cat_max_ratio=0.5)).explain()
