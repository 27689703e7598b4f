"""`Dataset.preview`. Its images have the size of a tile, so that tiles can be compared with arrays."""

import numpy as np
import pytest
from PIL import Image

import minddata as md
from minddata import vision
from tests.displays import MARKUP, OUR_TAGS, Shown

SIZE = 64
PHOTO = np.random.default_rng(0).integers(0, 256, (SIZE, SIZE, 3), np.uint8)


def photos(count=1, **columns):
    return md.NumpySlicesDataset({"image": np.stack([PHOTO] * count), **columns})


def shown(data, *arguments, **options):
    return Shown(data.preview(*arguments, **{"size": SIZE, **options}))


def test_every_op_has_a_tile():
    data = photos().map([vision.HorizontalFlip(), np.invert]).shuffle(2).map([vision.ToTensor()]).batch(2)
    page = shown(data)
    np.testing.assert_array_equal(page.pictures, [PHOTO, PHOTO[:, ::-1], *[255 - PHOTO[:, ::-1]] * 2])
    assert page.texts[:4] == ["NumpySlicesDataset", "HorizontalFlip", "invert", "ToTensor"]
    assert page.texts[-3:] == ["float32 (3, 64, 64)", "0 to 1", "These are the rows before batch(2)."]


def test_a_random_pipeline_shows_further_draws():
    data = photos().map([vision.RandomResizedCrop(SIZE), vision.VerticalFlip()])
    _, crop, result, *further = shown(data, draws=3).pictures
    np.testing.assert_array_equal(result, crop[::-1])
    assert len({picture.tobytes() for picture in (result, *further)}) == 3
    np.testing.assert_array_equal(shown(data, draws=1).pictures[-1], result)
    assert (shown(data, draws=1, seed=1).pictures[-1] != result).any()


def test_boxes_move_with_their_image():
    data = md.NumpySlicesDataset({"image": np.zeros((1, SIZE, SIZE, 3), np.uint8), "at": [[[4, 8, 24, 50]]]})
    before, after = shown(data.with_roles(at="boxes").augment([vision.HorizontalFlip()])).pictures
    assert np.flatnonzero(before[40].any(axis=1)).tolist() == [4, 23]
    assert np.flatnonzero(after[40].any(axis=1)).tolist() == [40, 59]


def test_boxes_that_a_map_has_made_something_else_are_not_drawn():
    data = photos(at=[[[4, 8, 24, 50]]]).with_roles(at="boxes").map(lambda boxes: boxes[:, :2], "at")
    np.testing.assert_array_equal(shown(data).pictures, [PHOTO])


def test_joined_rows_show_their_own_steps():
    page = shown(photos().map(vision.HorizontalFlip()) + photos().map(vision.VerticalFlip()))
    expected = [PHOTO, PHOTO, PHOTO[::-1], PHOTO[:, ::-1]]
    assert sorted(x.tobytes() for x in page.pictures) == sorted(x.tobytes() for x in expected)


def test_the_last_tile_shows_the_column_that_is_left():
    data = photos(other=PHOTO[None, ::-1])
    np.testing.assert_array_equal(shown(data).pictures, [PHOTO, PHOTO[::-1]])
    np.testing.assert_array_equal(shown(data.project("other")).pictures[-1], PHOTO[::-1])


def test_a_stream_gives_its_first_rows_and_loses_none():
    data = md.GeneratorDataset(((PHOTO, number) for number in range(5)), ["image", "number"])
    kept = data.filter(lambda number: number % 2 == 1, "number")
    assert [text for text in shown(kept).texts if text.startswith("number")] == ["number: 1", "number: 3"]
    assert [number.item() for _, number in data] == [0, 1, 2, 3, 4]


def test_files_are_decoded_spread_over_the_classes_and_named(tmp_path):
    for name in [f"many/{number}.png" for number in range(30)] + [f"{MARKUP}/a.png"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(PHOTO[:4, :4]).save(tmp_path / name)
    (tmp_path / "none").mkdir()
    (tmp_path / "none/<i>.png").touch()
    page = shown(md.ImageFolderDataset(tmp_path), 3)
    assert page.tags <= OUR_TAGS
    assert len(page.pictures) == 3
    assert {f"{MARKUP}/a.png", f"label: 0 ({MARKUP})", "label: 1 (many)"} <= set(page.texts)
    assert page.texts[-1].endswith("<i>.png: Decode: the file is empty")


def test_captions_stay_text_and_lose_their_secrets():
    preview = photos(caption=[f"{MARKUP} https://me:word@host/a?key=1"]).preview()
    assert Shown(preview).tags <= OUR_TAGS
    assert f"caption: {MARKUP} https://host/a" in Shown(preview).texts
    assert repr(preview).splitlines()[1] == f"  row 0   caption: {MARKUP} https://host/a"


def test_it_is_saved_but_never_over_another_file(tmp_path):
    preview = photos().preview(size=SIZE)
    preview.save(tmp_path / "a.png")
    assert PHOTO[0].tobytes() in Image.open(tmp_path / "a.png").tobytes()
    Image.fromarray(PHOTO).save(tmp_path / "mine.png")
    with pytest.raises(FileExistsError):
        preview.save(tmp_path / "mine.png")


def test_what_cannot_be_shown():
    with pytest.raises(ValueError, match="empty"):
        photos().take(0).preview()
    with pytest.raises(ValueError, match="rows"):
        photos().preview(0)
    with pytest.raises(md.DataError, match="ZeroDivisionError"):
        photos().map(lambda x: 1 / 0).preview()
