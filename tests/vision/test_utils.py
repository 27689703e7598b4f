"""The file helpers, and MindSpore's import paths."""

import importlib
import io
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from minddata import DataError, NumpySlicesDataset, transforms, vision
from tests.transforms.colour_images import gap, noise, photo


@pytest.mark.parametrize("image", [photo(), noise((5, 6, 4)), noise((5, 6)), noise((5, 6), "uint16")])
def test_png_keeps_every_value(image, tmp_path):
    path = tmp_path / "größe 1.png"
    vision.write_png(path, image)
    with Image.open(path) as written:
        assert gap(written, image) == 0
    np.testing.assert_array_equal(vision.read_image(str(path)), np.atleast_3d(image), strict=True)


def test_jpeg_is_rgb_and_follows_its_quality(tmp_path):
    vision.write_jpeg(tmp_path / "a.jpg", Image.fromarray(photo()), 100)
    with Image.open(tmp_path / "a.jpg") as written:
        assert abs(np.asarray(written, int) - photo()).mean() < 4
    assert len(vision.encode_jpeg(photo(), 10)) < len(vision.encode_jpeg(photo())) < (tmp_path / "a.jpg").stat().st_size


def test_a_channels_first_image_is_encoded_as_the_same_picture():
    assert gap(Image.open(io.BytesIO(vision.encode_png(vision.HWC2CHW()(photo())))), photo()) == 0


def test_read_modes(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(photo(size=(8, 6))).save(tmp_path / "a.jpg", exif=exif)
    images = [vision.read_image(tmp_path / "a.jpg", mode) for mode in vision.ImageReadMode]
    assert [image.shape for image in images] == [(6, 8, 3), (8, 6, 1), (8, 6, 3)]
    assert all(image.flags.writeable for image in images)


def test_bytes(tmp_path):
    vision.write_file(tmp_path / "a", np.uint8([1, 0, 2, 0])[::2])
    assert (tmp_path / "a").read_bytes() == b"\x01\x02"
    assert vision.read_file(tmp_path / "a").tolist() == [1, 2]


def test_errors_name_the_file(tmp_path):
    (tmp_path / "page.jpg").write_text("<!DOCTYPE html><html></html>")
    with pytest.raises(DataError, match=r"page\.jpg: .*HTML"):
        vision.read_image(tmp_path / "page.jpg")
    with pytest.raises(DataError, match=r"gone\.jpg: unreadable"):
        vision.read_file(tmp_path / "gone.jpg")


@pytest.mark.parametrize(
    ("write", "arguments", "error"),
    [
        (vision.write_jpeg, [photo(), 0], ValueError),
        (vision.write_png, [photo(), 10], ValueError),
        (vision.write_jpeg, [noise(dtype="float32")], DataError),
        (vision.write_png, [Image.fromarray(photo()).convert("CMYK")], DataError),
        (vision.write_png, ["cat.jpg"], TypeError),
        (vision.write_file, [photo()], TypeError),
    ],
)
def test_a_refused_write_leaves_the_file_alone(write, arguments, error, tmp_path):
    (tmp_path / "a").write_bytes(b"old")
    with pytest.raises(error):
        write(tmp_path / "a", *arguments)
    assert (tmp_path / "a").read_bytes() == b"old"


def test_size_and_channels():
    for image in photo(size=(30, 20)), Image.new("RGB", (30, 20)), vision.HWC2CHW()(photo(size=(30, 20))):
        assert (vision.get_image_size(image), vision.get_image_num_channels(image)) == ([20, 30], 3)


def test_mindspores_longer_paths():
    assert transforms.transforms.Compose is transforms.Compose
    assert vision.utils.Inter is vision.Inter
    assert importlib.import_module("minddata.vision.transforms").Resize is vision.Resize
    assert importlib.import_module("minddata.transforms.transforms").TypeCast is transforms.TypeCast


def test_what_is_not_offered_says_so():
    with pytest.raises(AttributeError, match="still images"):
        vision.DecodeVideo()
    assert not hasattr(vision, "read_video")


@pytest.mark.parametrize("kind", [str, Path, lambda path: np.array([os.fsencode(path)])])
@pytest.mark.parametrize("ops", [[vision.read_file, vision.Decode()], [vision.read_image]])
def test_a_column_of_paths_can_be_read(tmp_path, kind, ops):
    Image.fromarray(photo()).save(tmp_path / "é.png")
    paths = [kind(tmp_path / name) for name in ("é.png", "gone.png")]
    rows = iter(NumpySlicesDataset({"image": paths}, shuffle=False).map(ops))
    assert np.array_equal(next(rows)[0], photo())
    with pytest.raises(DataError, match=r"gone\.png: unreadable"):
        next(rows)
