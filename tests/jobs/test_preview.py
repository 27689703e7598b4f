import cv2
import numpy as np
import pytest
from PIL import Image, PngImagePlugin

import minddata as md
import minddata.jobs.preview
from minddata import DataError
from minddata import transforms as t
from minddata.datasets.preview.saving import save_sheet
from minddata.datasets.preview.sheet import Heading, SheetRow, Tile, draw_sheet
from minddata.jobs.inputs import list_inputs
from minddata.jobs.preview import make_preview
from tests.jobs.folders import write

SIZE = 64
PHOTO = np.random.default_rng(0).integers(0, 256, (SIZE, SIZE, 3), np.uint8)
MEAN, STD = [121, 115, 100], [70, 68, 71]
DECODE = t.Decode()


@pytest.fixture
def look(tmp_path, monkeypatch):
    """What would be drawn: the columns and the rows."""
    monkeypatch.setattr(minddata.jobs.preview, "draw_sheet", lambda columns, rows, size: (columns, rows))

    def look(*ops, files=("a.png",), pixels=PHOTO, **options):
        for name in files:
            (tmp_path / name).parent.mkdir(exist_ok=True)
            cv2.imwrite(str(tmp_path / name), pixels[..., ::-1])
        return make_preview(list_inputs(tmp_path), t.Compose(ops).transforms, **{"size": SIZE, **options})

    return look


def test_steps_are_labelled(look):
    columns, (row,) = look(DECODE, t.Compose([t.Crop((0, 0), (8, 16)), t.ToTensor()]), np.ravel, draws=1)
    assert [column[:2] for column in columns] == [
        ("Decode", ""),
        ("Crop", "[0, 0], [8, 16]"),
        ("ToTensor", ""),
        ("ravel", ""),
    ]
    labels = ["uint8 (64, 64, 3)", "uint8 (8, 16, 3)", "float32 (3, 8, 16)", "float32 (384,)"]
    assert [tile.caption[0] for tile in row.tiles] == labels
    assert [tile.picture and tile.picture.size for tile in row.tiles] == [(64, 64), (64, 32), (64, 32), None]
    assert row.tiles[0].caption[1] == "0 to 255"


@pytest.mark.parametrize(
    ("ops", "tolerance"),
    [
        ([t.Normalize(MEAN, STD), t.HWC2CHW()], 0),
        ([t.ToTensor(), t.Normalize([0.4, 0.5, 0.6], [0.2, 0.3, 0.4], is_hwc=False), t.TypeCast("float16")], 0),
        ([t.NormalizePad(MEAN, STD, "float16"), t.HWC2CHW()], 0),
        ([t.HWC2CHW(), t.NormalizePad(MEAN, STD, is_hwc=False)], 0),
        ([t.ToPIL(), t.ToTensor(), t.Rescale(2, -1)], 0),
        ([t.Pad([(0, 0), (0, 0), (0, 5)])], 0),
        ([t.Normalize(MEAN, STD), t.Quantize("int8", min=-2, max=2.5), t.HWC2CHW(), t.Dequantize()], 1),
        ([t.ToTensor(), t.Quantize("uint8", min=0, max=1), t.TypeCast("float32")], 0),
        ([lambda x: x / 255, lambda x: x * 2 - 1, lambda x: x.transpose(2, 0, 1)], 0),
        ([lambda x: np.stack([x, ~x])], 0),
    ],
)
def test_changes_of_scale_and_layout_are_undone(look, ops, tolerance):
    _, (row,) = look(DECODE, *ops)
    for tile in row.tiles:
        assert np.abs(np.asarray(tile.picture, int) - PHOTO).max() <= tolerance


def test_a_dark_image_stays_dark(look):
    _, (row,) = look(DECODE, t.Normalize(MEAN, STD), pixels=PHOTO // 16)
    np.testing.assert_array_equal(row.tiles[-1].picture, PHOTO // 16)


@pytest.mark.parametrize("white", [65535, 4095])
def test_deep_images(look, white):
    pixels = np.rint(PHOTO * (white / 255)).astype(np.uint16)
    _, (row,) = look(t.Decode(mode="unchanged"), t.Rescale(0.01, -5), pixels=pixels)
    for tile in row.tiles:
        np.testing.assert_array_equal(tile.picture, PHOTO)


def test_grey_with_an_extra_channel_and_labels(look):
    _, (row,) = look(t.Decode(mode="gray"), t.NormalizePad([100], [50]), pixels=PHOTO[..., :1])
    np.testing.assert_array_equal(row.tiles[-1].picture, PHOTO[..., [0, 0, 0]])
    _, (row,) = look(t.Decode(mode="index"), pixels=PHOTO[..., :1] % 4)
    np.testing.assert_array_equal(row.tiles[-1].picture, PHOTO[..., [0, 0, 0]] % 4 * 85)


def test_nan_shows(look):
    _, (row,) = look(DECODE, lambda x: np.where(x == 7, np.nan, x))
    expected = np.where((PHOTO == 7).any(axis=2, keepdims=True), [255, 0, 255], PHOTO)
    np.testing.assert_array_equal(row.tiles[-1].picture, expected)


def test_only_random_pipelines_get_more_draws(look):
    assert len(look(DECODE, t.Resize(8))[0]) == 2
    columns, (row,) = look(DECODE, t.RandomResizedCrop(8), seed=5, draws=3)
    assert [column.title for column in columns[2:]] == ["Seed 6", "Seed 7"]
    assert len({tile.picture.tobytes() for tile in row.tiles}) == 4


@pytest.mark.parametrize("seed", range(4))
def test_rows_are_spread_over_the_classes(look, seed):
    files = [*(f"big/{number}.png" for number in range(20)), "rare/0.png", "small/0.png", "small/1.png", "top.png"]
    _, rows = look(DECODE, files=files, images=6, seed=seed)
    assert [row.name.split("/")[0] for row in rows] == ["big", "big", "rare", "small", "small", "top.png"]


def test_a_bad_file_is_passed_over(look, tmp_path):
    (tmp_path / "empty.png").touch()
    told = []
    _, rows = look(DECODE, files=["a/1.png", "a/2.png"], images=2, on_skip=told.append)
    assert [row.name for row in rows] == ["a/1.png", "a/2.png"]
    assert told == ["empty.png: Decode: the file is empty"]


def test_a_mistake_in_the_ops_is_one_error(look):
    with pytest.raises(DataError, match=r"Crop: .*all 2 sample"):
        look(DECODE, t.Crop((0, 0), 100), files=["a.png", "b.png"], on_skip=pytest.fail)


def test_too_large_a_sheet_is_refused(look):
    with pytest.raises(ValueError, match="fewer images or draws"):
        look(DECODE, t.RandomHorizontalFlip(), size=2048, draws=64)


def test_the_sheet_holds_the_tiles_and_long_text_stays_in_its_column():
    tile = Tile(Image.fromarray(PHOTO), ("x" * 500, "猫\n\udcff"))
    sheet = np.asarray(draw_sheet([Heading("W" * 500, "word " * 500)] * 2, [SheetRow("a\0" * 500, [tile, tile])], SIZE))
    assert (cv2.matchTemplate(sheet, PHOTO, cv2.TM_SQDIFF_NORMED) < 1e-4).sum() == 2
    assert (sheet[:, -14:] == 255).all()


def test_only_an_untouched_preview_is_overwritten(tmp_path):
    path = tmp_path / "preview.png"
    save_sheet(Image.fromarray(~PHOTO), path)
    save_sheet(Image.fromarray(PHOTO), path)
    with Image.open(path) as saved:
        np.testing.assert_array_equal(saved, PHOTO)
        notes = PngImagePlugin.PngInfo()
        notes.add_text(*next(iter(saved.info.items())))
    Image.fromarray(PHOTO // 2).save(tmp_path / "edited.png", pnginfo=notes)
    Image.fromarray(PHOTO).save(tmp_path / "photo.png")
    (tmp_path / "cut.png").write_bytes(path.read_bytes()[:200])
    (tmp_path / "text.png").write_text("notes")
    (tmp_path / "folder.png").mkdir()
    (tmp_path / "link.png").symlink_to("photo.png")
    (tmp_path / "dangling.png").symlink_to("nowhere")
    before = {other: other.is_file() and other.read_bytes() for other in tmp_path.iterdir()}
    for other in before.keys() - {path}:
        with pytest.raises(FileExistsError, match="Choose another name"):
            save_sheet(Image.fromarray(~PHOTO), other)
    assert {other: other.is_file() and other.read_bytes() for other in tmp_path.iterdir()} == before


def tiles_of(data, *ops):
    """120 pixels on their long side."""
    _, (row,) = make_preview(list_inputs(data), [DECODE, *ops], size=120, draws=1)
    return [np.array(tile.picture) for tile in row.tiles]


def test_boxes_and_keypoints_are_drawn_at_each_step(look, tmp_path):
    files = {
        "data.yaml": b"train: .\nnames: ['.']\nkpt_shape: [2, 3]\nflip_idx: [0, 1]",
        "a.png": np.zeros((6, 12, 3), np.uint8),
    }
    write(tmp_path, files | {"a.txt": b"0 0.25 0.5 0.25 0.5 0.6 0.5 2 0.9 0.5 0"})
    first, flipped, planes = tiles_of(md.YoloDataset(tmp_path, task="pose"), t.HorizontalFlip(), t.ToTensor())
    assert np.flatnonzero(first[40].any(1)).tolist() == [15, 44]
    assert np.flatnonzero(flipped[40].any(1)).tolist() == [75, 104]
    assert (first[30, 72].any(), first[30, 108].any(), flipped[30, 48].any()) == (True, False, True)
    assert np.array_equal(planes, flipped)


def test_each_label_of_a_mask_has_a_tint(look, tmp_path):
    write(tmp_path, {"a/1.png": np.zeros((1, 3, 3), np.uint8), "b/1.png": np.uint8([[0, 1, 2]])})
    first, flipped = tiles_of(md.SegmentationDataset(tmp_path / "a", tmp_path / "b"), t.HorizontalFlip())
    background, one, two = map(tuple, first[20, 20::40].tolist())
    assert (background, len({background, one, two})) == ((0, 0, 0), 3)
    assert np.array_equal(flipped, first[:, ::-1])
