import io
import random

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from minddata import ImageFolderDataset, NumpySlicesDataset
from minddata import transforms as t
from minddata.core import config
from minddata.core.errors import DataError
from minddata.core.ops import fingerprint
from minddata.core.spec import TensorSpec
from tests.transforms.colour_images import SAMPLES, noise

ROLES = ["image", "mask", "boxes", "labels", "keypoints"]
MARKER, IGNORED = 7, 255

GEOMETRIC = [
    t.Crop((1, 2), (20, 19)),
    t.CenterCrop((70, 41)),
    t.RandomCrop(60, 3, pad_if_needed=True),
    t.ResizedCrop(2, 1, 18, 19, 30),
    t.RandomResizedCrop((60, 70), (0.5, 1)),
    t.RandomResizedCrop(64, (0.5, 1), antialias=True),
    t.Resize(70),
    t.Resize((90, 55), "nearest"),
    t.Resize((50, 80), "cubic", antialias=True),
    t.RandomResize(66),
    t.Letterbox(96),
    t.Pad((1, 12, 3, 4)),
    t.Pad([(9, 1), (2, 3), (0, 0)]),
    t.PadToMultiple(32),
    t.PadToWindow(9),
    t.HorizontalFlip(),
    t.RandomHorizontalFlip(),
    t.RandomVerticalFlip(),
    t.Affine(25, (0.1, -0.1), 1.2, (10, -5), "linear"),
    t.Rotate(-50, expand=True),
    t.Rotate(20, "linear", center=(10, 40)),
    t.Perspective([(0, 0), (60, 0), (60, 60), (0, 60)], [(5, 2), (58, 7), (66, 60), (-3, 55)]),
    t.RandomAffine(40, (-0.1, 0.2), (0.8, 1.3), (-10, 10, -10, 10)),
    t.RandomRotation(180, "linear"),
    t.RandomRotation(180, expand=True),
    t.RandomPerspective(0.3, 1, "linear"),
    t.RandomApply([t.Compose([t.VerticalFlip(), t.Pad(5)]), t.RandomChoice([t.Rotate(90), t.Resize(60)])], 0.8),
]


def frame(region):
    """The box around the pixels that are set."""
    rows, columns = np.nonzero(region)
    return np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])


def marked_sample(rng):
    """A white square in an image, and the same square as a mask, a box and a keypoint in its middle."""
    image = np.zeros((rng.randint(56, 72), rng.randint(56, 72), 3), np.uint8)
    top, left = rng.randint(4, 36), rng.randint(4, 36)
    image[top : top + 14, left : left + 14] = 255
    mask = (image[..., 0] // 255 * MARKER).astype(rng.choice(["uint8", "int64"]))
    box, point = [left, top, left + 14, top + 14], [left + 7, top + 7, 2]
    return Image.fromarray(image) if rng.random() < 0.4 else image, mask, [box], ["marker"], [point]


def assert_within(inner, outer, slack):
    assert (inner[:2] >= outer[:2] - slack).all()
    assert (inner[2:] <= outer[2:] + slack).all()


@pytest.mark.parametrize("seed", range(6))
def test_a_marker_stays_together_through_any_chain(seed):
    rng, seen = random.Random(seed), 0
    config.set_seed(seed)
    for _ in range(50):
        ops = rng.choices(GEOMETRIC, k=rng.randint(1, 4))
        together = t.Together(ops, ROLES, box_format="xyxy", mask_fill=IGNORED)
        image, mask, boxes, labels, points = together(*marked_sample(rng))
        white, marked = np.asarray(image)[..., 0] > 127, mask == MARKER
        assert set(np.unique(mask)) <= {0, MARKER, IGNORED}
        assert len(labels) == len(boxes)
        if marked.sum() < 100:  # Cut away, or nearly.
            continue
        seen += 1
        assert (white & marked).sum() > 0.75 * (white | marked).sum(), ops
        pixel = max(1, (marked.sum() / 100) ** 0.5)  # How large a pixel of the input may have become.
        assert_within(frame(marked), boxes[0], 1.5 * pixel)
        if points[0, 2]:
            column, row = points[0, :2].astype(int)
            assert marked[max(row - 2, 0) : row + 3, max(column - 2, 0) : column + 3].any(), ops
    assert seen > 25


@pytest.mark.parametrize("op", GEOMETRIC, ids=repr)
def test_one_op_keeps_boxes_tight_and_points_exact(op):
    config.set_seed(0)
    rows, columns = np.mgrid[:60, :64] + 0.5
    smooth = np.dstack([columns * 4, rows * 4, np.full((60, 64), 255)]).astype(np.uint8)
    mask = np.zeros((60, 64), np.uint8)
    mask[8:40, 9:42] = 1
    grid = np.dstack([columns, rows])[5:-5:3, 5:-5:3].reshape(-1, 2)
    together = t.Together([op], ["image", "mask", "boxes", "keypoints"], box_format="xyxy", flip_pairs=[])
    for image in (smooth, Image.fromarray(smooth)):
        image, moved_mask, boxes, points = together(image, mask, [[9, 8, 42, 40]], grid)
        assert_allclose(boxes[0], frame(moved_mask), atol=1.7)
        # The image says where each of its pixels came from, so a half pixel's bias would show in the mean.
        inside = ((points > 2) & (points < np.array(moved_mask.shape[::-1]) - 2)).all(1)
        pixels = np.asarray(image)
        read = [bilinear(pixels[..., channel], points[inside]) / 4 for channel in (0, 1)]
        # OpenCV's nearest resize is itself off by half an output pixel, which is 64 / 55 / 2 input pixels here.
        nearest = "NEAREST" in repr(op) or isinstance(op, t.RandomResize)
        assert_allclose((np.transpose(read) - grid[inside]).mean(0), 0, atol=0.2 + 0.58 * nearest)


def bilinear(plane, points):
    (left, top), (right_share, lower_share) = np.divmod(points.T - 0.5, 1)
    left, top = left.astype(int), top.astype(int)
    upper, lower = (plane[row, left] * (1 - right_share) + plane[row, left + 1] * right_share for row in (top, top + 1))
    return upper * (1 - lower_share) + lower * lower_share


@pytest.mark.parametrize(
    "op", [t.RandAugment(3, 15), t.AutoAugment(), t.TrivialAugmentWide(), t.RandomOrder(GEOMETRIC[14:19])], ids=repr
)
def test_the_image_is_what_the_ops_alone_would_give(op):
    for seed in range(15):
        config.set_seed(seed)
        expected = op(noise())
        config.set_seed(seed)
        image, twin, mask = t.Together([op], ["image", "image", "mask"])(noise(), noise(), np.full((23, 37), 200))
        assert_array_equal([image, twin], [expected, expected])
        assert set(np.unique(mask)) <= {0, 200}


def test_colour_ops_touch_only_the_image():
    ops = [t.ToPIL(), t.Invert(), t.GaussianBlur(3), t.Grayscale(3), t.CutOut(9), t.ToTensor(), t.RgbToHsv()]
    together = t.Together([*ops, t.HorizontalFlip()], ["mask", "image"])
    mask, image = together(noise((23, 37)), noise())
    assert_array_equal(mask, noise((23, 37))[:, ::-1], strict=True)
    assert (image.dtype, image.shape) == ("float32", (3, 23, 37))


def test_boxes_are_clipped_and_dropped_with_all_their_rows():
    op = t.Together([t.Crop((0, 10), 10), t.Pad(5)], ["image", "boxes", "labels", "keypoints"], box_format="xyxy")
    boxes = [[0, 0, 10, 5, 1], [5, 5, 15, 15, 2], [12, 0, 13, 1, 3]]
    points = [[[9, 1, 2]], [[11, 12, 2]], [[12, 1, 1]]]
    _, boxes, labels, points = op(noise(), boxes, ["touches", "overlaps", "inside"], points)
    assert_array_equal(boxes, np.float32([[5, 10, 10, 15, 2], [7, 5, 8, 6, 3]]), strict=True)
    assert (labels.tolist(), points.tolist()) == (["overlaps", "inside"], [[[6, 17, 0]], [[7, 6, 1]]])


def test_a_tilted_box_is_cut_before_it_is_framed():
    op = t.Together([t.Rotate(45)], ["image", "boxes"], box_format="xyxy")
    _, boxes = op(np.zeros((100, 100)), [[0, 0, 10, 10], [0, 0, 20, 20]])
    reach = 50 - 30 * 2**0.5  # How far the inner corner comes into the image.
    assert_allclose(boxes, [[0, 50 - reach, reach, 50 + reach]], atol=1e-4)


def test_a_box_across_the_horizon():
    square = [(0, 0), (40, 0), (40, 40), (0, 40)]
    op = t.Together([t.Perspective(square, [(0, 0), (40, 0), (12, 12), (0, 40)])], ROLES[:3], box_format="xyxy")
    _, mask, boxes = op(np.zeros((40, 40)), np.pad(np.ones((30, 30), int), 5), [[5, 5, 35, 35]])
    assert_within(frame(mask), boxes[0], 1)


@pytest.mark.parametrize(
    ("box_format", "before", "after"),
    [
        ("xyxy", [2, 1, 6, 3], [28, 2, 36, 6]),
        ("xywh", [2, 1, 4, 2], [28, 2, 8, 4]),
        ("cxcywh", [4, 2, 4, 2], [32, 4, 8, 4]),
        ("yolo", [0.2, 0.2, 0.2, 0.2], [0.8, 0.1, 0.2, 0.1]),
    ],
)
def test_box_formats(box_format, before, after):
    ops = [t.HorizontalFlip(), t.Resize(20), t.PadToSize(40, 0)]
    _, boxes = t.Together(ops, ["image", "boxes"], box_format=box_format)(np.zeros((10, 20)), [before])
    assert_allclose(boxes, [after])


def test_a_sample_without_boxes():
    _, _, boxes, labels, points = t.Together([t.Rotate(5)], ROLES, box_format="xywh")(noise(), noise(), [], [], [])
    assert (boxes.shape, labels.shape, points.shape) == ((0, 4), (0,), (0, 2))


def test_masks_are_filled_with_the_ignore_label_or_mirrored_with_the_image():
    for mode, expected in [("constant", [9, 1, 2]), ("reflect", [2, 1, 2])]:
        op = t.Together([t.Pad((1, 0, 0, 0), 114, mode)], ["image", "mask"], mask_fill=9)
        assert op([[0, 0]], [[1, 2]])[1].tolist() == [expected]


def test_a_palette_mask_stays_one():
    mask = Image.fromarray(noise()).convert("P")
    _, result = t.Together([t.Resize((9, 14))], ["image", "mask"])(noise(), mask)
    assert result.convert("RGB") == mask.resize((14, 9), Image.Resampling.NEAREST).convert("RGB")


@pytest.mark.parametrize(
    "ops",
    [
        [t.Decode(), t.RandomResizedCrop(32)],
        [t.RandomCropDecodeResize(32)],
        [t.Compose([t.Decode(draft=True), t.RandomResizedCrop(32)])],
    ],
    ids=repr,
)
def test_files_are_decoded_first(ops):
    data = (SAMPLES / "everyday/coffee.jpg").read_bytes()
    image = t.Decode()(data)
    mask, file = Image.fromarray(image).convert("P"), io.BytesIO()
    mask.save(file, "png", compress_level=0)
    results = []
    for chain, inputs in [([t.RandomResizedCrop(32)], (image, np.asarray(mask))), (ops, (data, file.getvalue()))]:
        config.set_seed(1)
        results.append(t.Together(chain, ROLES[:3], box_format="xywh")(*inputs, [[100, 50, 200, 200]]))
    for first, second in zip(*results, strict=True):
        assert_array_equal(first, second, strict=True)


def test_in_a_pipeline_over_several_columns():
    def sample(label):
        image, *others = marked_sample(random.Random(int(label)))
        return np.asarray(image), *others

    op = t.Together([t.RandomHorizontalFlip(), t.RandomCrop(52), t.Pad(2)], ROLES, box_format="xyxy")
    data = ImageFolderDataset(SAMPLES).project("label").map(sample, "label", ROLES)
    results = list(data.map(op, ROLES, num_parallel_workers=2).create_tuple_iterator(output_numpy=True))
    assert len(results) == 12
    for image, mask, boxes, *_ in results:
        assert_array_equal(image[..., 0] > 0, mask > 0)
        assert boxes.tolist() == ([frame(mask).tolist()] if mask.any() else [])


def test_specs():
    op = t.Together([t.Decode(), t.Resize((8, 9)), t.ToTensor()], ROLES, box_format="xywh")
    inputs = [("uint8", (None,)), ("int64", (None, None)), ("int32", (3, 5)), ("int32", (3,)), ("float64", (17, 2))]
    assert [str(spec) for spec in op.output_spec(*(TensorSpec(*spec) for spec in inputs))] == [
        *("float32 (3, 8, 9)", "int64 (8, 9)", "float32 (?, 5)", "int32 (?,)", "float64 (17, 2)")
    ]


class Transposed(t.ImageTransform, register=False):
    def compute(self, x):
        return x.transpose(1, 0, 2)


class Skewed(t.Crop, register=False):
    def compute(self, x):
        return super().compute(x[::-1])


@pytest.mark.parametrize(
    "op",
    [np.rot90, t.RandomApply([np.rot90], 0), Transposed(), Skewed((0, 0), 2), t.FiveCrop(2), t.Slice(0), t.PadEnd([9])],
    ids=lambda op: type(op).__name__,
)
def test_an_op_without_a_known_mapping_is_refused(op):
    with pytest.raises(ValueError, match="not known where"):
        t.Together([op], ["image", "mask"])


def test_a_users_random_op_may_choose_only_known_ops():
    class Chooser(t.RandomTransform, register=False):
        known: bool

        def choose(self, x, rng):
            return [t.VerticalFlip() if self.known else Transposed()]

    assert t.Together([Chooser(True)], ["image", "keypoints"])(noise(), [[1, 3]])[1].tolist() == [[1, 20]]
    with pytest.raises(DataError, match="not known where Transposed"):
        t.Together([Chooser(False)], ["image", "keypoints"])(noise(), [[1, 3]])


@pytest.mark.parametrize(
    ("roles", "words"),
    [
        (["mask"], '"image"'),
        (["image", "box"], "must be one of"),
        (["image", "boxes"], "box_format"),
        (["image", "labels"], "no .boxes"),
        (["image", "boxes", "boxes"], "only one"),
    ],
)
def test_wrong_roles(roles, words):
    with pytest.raises(ValueError, match=words):
        t.Together([], roles)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({1: np.zeros((23, 36))}, "the image is 23 x 37, but input 2"),
        ({1: np.zeros((23, 37), bool)}, "cannot hold the fill value 255"),
        ({2: [[5, 5, 2, 9]]}, 'Is it really "xyxy"'),
        ({2: [[np.nan, 5, 2, 9]]}, "NaN"),
        ({2: [1, 1, 2, 2]}, "rows of 4"),
        ({3: [1, 2]}, "1 boxes, but 2 rows of labels"),
        ({3: 1}, "a row for each box"),
        ({4: np.zeros((2, 17, 3))}, "1 boxes, but 2 rows of keypoints"),
        ({0: noise((2, 23, 37, 3))}, "before batch"),
        ({0: b"not decoded"}, "put Decode first"),
        ({5: 0}, "5 inputs, but there are 6"),
    ],
)
def test_inputs_that_do_not_belong_together(changes, words):
    inputs = {**dict(enumerate([noise(), noise(), [[1, 1, 2, 2]], [1], [[1, 1]]])), **changes}
    with pytest.raises(DataError, match=words):
        t.Together([t.VerticalFlip()], ROLES, box_format="xyxy", mask_fill=255, flip_pairs=[])(*inputs.values())


def test_cocos_rows_of_joints_all_move():
    image, joints = np.zeros((40, 60)), [[10, 20, 2, 25, 12, 2], [40, 5, 1, 50, 6, 2]]
    _, flipped = t.Together([t.HorizontalFlip()], ["image", "keypoints"], flip_pairs=[])(image, joints)
    assert flipped.tolist() == [[50, 20, 2, 35, 12, 2], [20, 5, 1, 10, 6, 2]]
    crop = t.Together([t.Crop((0, 15), (40, 15))], ["image", "boxes", "keypoints"], box_format="xyxy")
    assert crop(image, [[5, 5, 30, 30], [35, 0, 55, 9]], joints)[2].tolist() == [[-5, 20, 0, 10, 12, 2]]
    assert crop(image, np.zeros((0, 4)), np.zeros((0, 6)))[2].shape == (0, 6)


@pytest.mark.parametrize("row", [[10, 20, 2, 7, 8, 9], [10, 20, 30, 7], [10, 20, 30, 7, 1, 2, 3, 4]])
def test_a_flat_row_of_unclear_shape_is_refused(row):
    op = t.Together([t.Crop((0, 5), 40)], ["image", "keypoints"])
    with pytest.raises(DataError, match=rf"Reshape them to \(n, k, 2\).*\(n, 1, {len(row)}\)"):
        op(np.zeros((40, 60)), [row])
    assert op(np.zeros((40, 60)), [[row]])[1].tolist() == [[[5, *row[1:]]]]


@pytest.mark.parametrize(
    "op",
    [
        t.HorizontalFlip(),
        t.RandomVerticalFlip(1e-9),
        t.RandomApply([t.HorizontalFlip()], 1e-9),
        t.Perspective([(0, 0), (9, 0), (9, 9), (0, 9)], [(9, 0), (0, 0), (0, 9), (9, 9)]),
    ],
)
def test_a_mirror_of_keypoints_needs_their_pairs(op):
    image, points, roles = np.zeros((10, 10), np.uint8), [[2, 3, 1], [4, 5, 2]], ["image", "keypoints"]
    with pytest.raises(DataError, match=r"flip_pairs=\[\] if no point has a twin"):
        t.Together([op], roles)(image, points)
    assert t.Together([op], roles, flip_pairs=[])(image, points)[1][:, 2].tolist() == [1, 2]
    assert len(t.Together([op], roles)(image, points[:1])[1]) == 1  # A lone point has no twin.


def test_a_mirror_without_pairs_is_refused_before_any_row_where_the_shape_is_known():
    data = NumpySlicesDataset((np.zeros((2, 8, 8)), np.ones((2, 1, 17, 3))), ["image", "keypoints"])
    with pytest.raises(ValueError, match="flip_pairs"):
        data.map(t.Together([t.RandomHorizontalFlip()], ["image", "keypoints"]), ["image", "keypoints"])


def test_a_box_is_framed_once_unless_told_otherwise():
    def moved(**options):
        op = t.Together([t.Rotate(30), t.Rotate(-30)], ["image", "boxes"], box_format="xyxy", **options)
        return op(np.zeros((100, 100)), [[40, 40, 60, 60]])[1]

    assert_allclose(moved(), [[40, 40, 60, 60]], atol=1e-3)
    grown = 10 * (np.cos(np.pi / 6) + np.sin(np.pi / 6)) ** 2
    assert_allclose(moved(frame_once=False), [[50 - grown, 50 - grown, 50 + grown, 50 + grown]], atol=1e-3)


@pytest.mark.parametrize(
    ("options", "shown"),
    [({}, ""), ({"frame_once": False, "flip_pairs": []}, ""), ({"frame_once": True}, ", frame_once=True")],
)
def test_the_text_that_saved_states_hash(options, shown):
    assert fingerprint(t.Together([], ["image"], **options)) == f"Together([], ['image']{shown})"


@pytest.mark.parametrize(
    "options",
    [{"to_srgb": True}, {"mode": "unchanged", "all_pages": True}, {"background": (9, 9, 9)}, {"to_pil": True}],
)
def test_a_masks_file_gives_its_labels_whatever_the_image_is_decoded_to(options):
    labels = np.uint8([[0, 1, 2], [3, 4, 255]])
    files = io.BytesIO(), io.BytesIO()
    for file, pixels in zip(files, (np.dstack([labels] * 3), labels), strict=True):
        Image.fromarray(pixels).save(file, "PNG")
    op = t.Together([t.Decode(**options), t.HorizontalFlip()], ["image", "mask"])
    assert op(*(file.getvalue() for file in files))[1].tolist() == [[2, 1, 0], [255, 4, 3]]


def test_an_op_of_ours_that_declares_no_geometry_is_refused():
    members = {"__module__": "minddata.transforms.geometry.new", "compute": lambda self, x: x[::-1]}
    for base in t.ImageTransform, t.HorizontalFlip:
        with pytest.raises(ValueError, match="it is not known where"):
            t.Together([type("_Undeclared", (base,), dict(members))()], ["image", "boxes"], box_format="xyxy")


@pytest.mark.parametrize(
    ("limits", "kept"),
    [
        ({}, [0, 1, 2]),
        ({"min_visibility": 0.25}, [0, 1, 2]),
        ({"min_visibility": 0.3}, [0, 2]),
        ({"min_size": 2}, [0, 1]),
    ],
)
def test_visibility_adds_up_over_the_chain(limits, kept):
    ops = [t.Crop((0, 0), (20, 10)), t.Resize((40, 20)), t.Crop((0, 0), 20)]
    op = t.Together(ops, ["image", "boxes", "labels"], box_format="xyxy", **limits)
    assert op(np.zeros((20, 20)), [[0, 0, 8, 8], [5, 5, 15, 15], [1, 1, 1.5, 9]], [0, 1, 2])[2].tolist() == kept


def test_a_box_goes_with_its_instances_last_pixel():
    instances = np.zeros((3, 8, 8), np.uint8)
    instances[0, 1, 1] = instances[1, 7, 7] = 1  # The third never had a mask.
    op = t.Together([t.Crop((0, 0), 4), t.Pad(1, 9)], ["image", "instances", "boxes", "labels"], box_format="xyxy")
    _, masks, _, labels = op(np.zeros((8, 8)), instances, [[0, 0, 8, 8]] * 3, [0, 1, 2])
    assert (labels.tolist(), masks.shape, np.argwhere(masks).tolist()) == ([0, 2], (2, 6, 6), [[0, 2, 2]])
    assert op(np.zeros((8, 8)), instances[:0], [], [])[1].shape == (0, 6, 6)
    with pytest.raises(DataError, match="the image is 8 x 8, but input 2 is"):
        op(np.zeros((8, 8)), instances[:, 1:], [[0, 0, 8, 8]] * 3, [0, 1, 2])


@pytest.mark.parametrize(
    ("ops", "order"),
    [
        ([t.HorizontalFlip()], [2, 1, 3]),
        ([t.HorizontalFlip(), t.VerticalFlip()], [1, 2, 3]),
        ([t.Rotate(180)], [1, 2, 3]),
    ],
)
def test_only_a_mirror_image_swaps_keypoints(ops, order):
    op = t.Together(ops, ["image", "keypoints"], flip_pairs=[(0, 1)])
    assert op(np.zeros((4, 4)), [[1, 1, 1], [2, 1, 2], [2, 2, 3]])[1][:, 2].tolist() == order
