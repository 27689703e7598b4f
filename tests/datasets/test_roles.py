"""What a column is travels with it, and `map` acts on that."""

import numpy as np
import pytest
from PIL import Image

import minddata as md
from minddata import transforms as T
from tests.datasets.source_files import voc

IMAGE = np.random.default_rng(0).integers(0, 256, (8, 12, 3), np.uint8)
MASK = np.uint8([[0, 200] * 6] * 8)
BOXES = np.float32([[0, 0, 4, 2]])


def plain():
    return md.NumpySlicesDataset({"pixels": [IMAGE], "regions": [MASK], "where": [BOXES]})


def annotated():
    return plain().with_roles(pixels="image", regions="mask", where="boxes")


class RandomStrip(T.RandomTransform):
    def choose(self, x, rng):
        return [T.Crop((rng.integer(x.height - 1), 0), (2, x.width))]


def test_any_source_can_be_given_roles():
    ((image, mask, boxes),) = annotated().augment([T.HorizontalFlip()])
    assert (image.tolist(), mask.tolist()) == (IMAGE[:, ::-1].tolist(), MASK[:, ::-1].tolist())
    assert boxes.tolist() == [[8, 0, 12, 2]]
    ((*_, boxes),) = annotated().with_roles(box_format="xywh").augment([T.HorizontalFlip()])
    assert boxes.tolist() == [[8, 0, 4, 2]]


def test_mistaken_roles_are_refused():
    with pytest.raises(ValueError, match='no column "box"'):
        plain().with_roles(box="boxes")
    with pytest.raises(ValueError, match=r"where.*keypoints"):
        plain().with_roles(where="box")
    with pytest.raises(ValueError, match="with_roles"):
        plain().augment([T.HorizontalFlip()])


@pytest.mark.parametrize(
    "op",
    [
        T.Letterbox(320),
        T.Resize(4),
        T.HorizontalFlip(),
        T.RandomVerticalFlip(0.001),
        T.Crop((0, 0), 4),
        T.RandomCrop(4),
        T.Pad(2),
        T.PadToSize(640),
        T.RandAugment(),
        T.ElasticTransform(),
        T.RandomRotate90(),
        T.RandomApply([T.Invert(), T.Rotate(3)], 0.01),
        T.Together([T.HorizontalFlip()], ["image"]),
        RandomStrip(),
    ],
    ids=repr,
)
def test_map_leaves_nothing_behind(op):
    with pytest.raises(ValueError, match=r"regions and where would stay behind. Use augment.*with_roles\(regions=None"):
        annotated().rename("pixels", "x").shuffle(2).map([T.Invert(), op], "x")
    assert len(annotated().with_roles(regions=None, where=None).map(op)) == 1
    assert len(annotated().project("pixels").map(op)) == 1


@pytest.mark.parametrize(
    "op",
    [
        T.RandomColorAdjust(0.4),
        T.GaussianBlur(3),
        T.RandomErasing(),
        T.Compose([T.ToTensor(), T.Normalize([0.5], [0.5], is_hwc=False)]),
        T.NormalizePad([1, 2, 3], [50, 50, 50]),
        T.HWC2CHW(),
        T.PadToMultiple(32),
        T.Pad([0, 0, 2, 2]),
        abs,
    ],
    ids=repr,
)
def test_map_takes_what_moves_no_pixel(op):
    ((_, mask, boxes),) = annotated().map(op)
    assert (mask.tolist(), boxes.tolist()) == (MASK.tolist(), BOXES.tolist())


def test_our_own_sources_refuse_any_geometry_and_mindspores_only_what_is_random(tmp_path):
    for name, pixels in ("images", IMAGE), ("masks", MASK):
        (tmp_path / name).mkdir()
        Image.fromarray(pixels).save(tmp_path / name / "0.png")
    with pytest.raises(ValueError, match="mask would stay behind"):
        md.SegmentationDataset(tmp_path / "images", tmp_path / "masks").map([T.Decode(), T.Resize(4)])
    data = md.VOCDataset(voc(tmp_path / "voc"), decode=True)
    both = data.map([T.Resize((4, 4)), T.RandomColorAdjust(0.1)]).map(T.Resize((4, 4)), "target")
    assert [shape[:2] for shape in both.output_shapes()] == [[4, 4], [4, 4]]
    for column in "image", "target":
        with pytest.raises(ValueError, match="RandomHorizontalFlip moves"):
            data.map([T.Resize(4), T.RandomHorizontalFlip()], column)


@pytest.mark.parametrize("optimize", ["off", "always"])
@pytest.mark.parametrize(
    "op", [T.Resize((5, 7)), T.Compose([T.Letterbox(7, 200)]), T.Rotate(20, T.Inter.BICUBIC, fill_value=200)], ids=repr
)
def test_a_mask_takes_the_nearest_pixel(op, optimize):
    md.config.set_optimize(optimize)
    ((_, mask, _),) = annotated().map(op, "regions")
    assert np.unique(mask).tolist() == [0, 200]
    if isinstance(op, T.Resize):
        assert mask.tolist() == np.asarray(Image.fromarray(MASK).resize((7, 5), Image.NEAREST)).tolist()
    ((_, blended, _),) = annotated().with_roles(regions=None).map(op, "regions")
    assert len(np.unique(blended)) > 2


def test_one_map_over_an_image_and_its_mask_may_not_blend():
    pair = annotated().project(["pixels", "regions"])
    with pytest.raises(ValueError, match="would blend"):
        pair.map(T.Resize((4, 4)), ["pixels", "regions"])
    ((_, mask),) = pair.map(T.RandomHorizontalFlip(1), ["pixels", "regions"])
    assert mask.tolist() == MASK[:, ::-1].tolist()


def test_roles_last_through_zip_and_concat():
    for data in annotated().zip(md.NumpySlicesDataset({"weight": [1]})), plain() + annotated():
        with pytest.raises(ValueError, match="stay behind"):
            data.map(T.HorizontalFlip())
    with pytest.raises(ValueError, match="as xywh and as xyxy"):
        annotated() + annotated().with_roles(box_format="xywh")


def test_a_state_loads_after_a_role_is_taken_away():
    state = iter(plain().map(T.Resize(4))).state_dict()
    rows = iter(annotated().with_roles(regions=None, where=None).map(T.Resize(4)))
    rows.load_state_dict(state)
    assert len(list(rows)) == 1
