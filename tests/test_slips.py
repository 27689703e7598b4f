"""A newcomer's slips and habits: each works, or its message points the right way."""

import sys
from enum import Enum

import numpy as np
import pytest
from PIL import Image

import minddata as md
from minddata import vision
from tests.pipelines import SAMPLES


def files():
    return md.ImageFolderDataset(SAMPLES, shuffle=False)


class Resize:
    def __call__(self, image):
        raise TypeError("unexpected type")


@pytest.mark.parametrize(
    ("slip", "advice"),
    [
        (lambda: list(files().batch(12)), "Decode first"),
        (lambda: list(files().map([vision.Decode(), vision.Resize(64)]).batch(12)), r"aspect.*Resize\(\(64, 64\)\)"),
        (lambda: list(files().map([vision.Decode(), vision.Resize(8), vision.ToTensor()]).batch(12)), "aspect"),
        (lambda: vision.Decode()("x.jpg"), r"got str \(\) .*vision.read_file or Recipe.predict"),
        (lambda: vision.Decode()(SAMPLES / "x.jpg"), "vision.read_file or Recipe.predict"),
        (lambda: files().batch(2).map(vision.Decode()), "Decode goes before batch"),
        (lambda: files().map(vision.Decode(), "label"), "input_columns"),
        (lambda: files().map([vision.Decode(), vision.Decode()]), r"\(is the image decoded already"),
        (lambda: vision.Resize(32, 48), r"write Resize\(\(32, 48\)\)"),
        (lambda: vision.RandomResizedCrop(32, 32), r"write RandomResizedCrop\(\(32, 32\)\)"),
        (lambda: vision.Compose([Resize()])(np.zeros(1)), r"test_slips\.Resize: TypeError"),
    ],
)
def test_the_message_gives_the_way_out(slip, advice):
    with pytest.raises((md.DataError, TypeError, ValueError), match=advice):
        slip()


def test_a_model_without_its_owner(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(ImportError, match="owner/name"):
        md.Recipe.from_pretrained("resnet50")


def test_another_library_s_enum_counts_by_its_name():
    mode = Enum("InterpolationMode", {"BICUBIC": "bicubic", "HAMMING": "hamming"})
    for theirs in (mode.BICUBIC, Image.Resampling.BICUBIC):
        assert vision.Resize(8, theirs).interpolation is vision.Inter.BICUBIC
    for theirs in (mode.HAMMING, Image.Resampling.HAMMING):
        with pytest.raises(ValueError, match="must be one of Inter's"):
            vision.Resize(8, theirs)
