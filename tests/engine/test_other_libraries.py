"""`optimize` changes no byte where a library rounds differently, as OpenCV does on other processors."""

import cv2
import numpy as np
import pytest
from PIL import Image

import minddata as md
from minddata import transforms as T
from minddata.codecs import jpeg_window
from minddata.engine import compiled, fusion
from tests.pipelines import arrays, as_bytes, encoded, picture


@pytest.fixture(autouse=True)
def as_in_a_new_process():
    def forget():
        for remembered in compiled.kernels, jpeg_window._agrees_with_opencv, fusion._resize_plan:
            remembered.cache_clear()

    forget()
    yield
    forget()


def assert_optimize_changes_nothing(*ops):
    data, results = arrays([encoded(picture(np.random.default_rng(0), 80, 120))]).map(ops).batch(1), []
    for mode in "off", "always":
        md.config.set_optimize(mode)
        results.append(as_bytes(data))
    assert results[0] == results[1]


@pytest.mark.parametrize("factor", [None, 1 / 4, 4])
def test_another_linear_resize(monkeypatch, factor):
    def other(image, size, real=cv2.resize, **options):
        return real(image, size, **options) | (factor is None or size[0] == factor * image.shape[1])

    monkeypatch.setattr(cv2, "resize", other)
    assert_optimize_changes_nothing(T.Decode(), T.Resize(int(80 * (factor or 0.7))))
    assert set(compiled.kernels().resize_methods) == {"BILINEAR", "BICUBIC", "LANCZOS"}


@pytest.mark.parametrize(("ours", "name"), [("bilinear", "BILINEAR"), ("bicubic", "BICUBIC"), ("antialias", "LANCZOS")])
def test_another_pillow(monkeypatch, ours, name):
    def other(image, size, method, real=Image.Image.resize):
        return real(image, size, Image.Resampling.HAMMING if method == Image.Resampling[name] else method)

    monkeypatch.setattr(Image.Image, "resize", other)
    assert_optimize_changes_nothing(T.Decode(), T.Resize(50, ours, antialias=True))
    assert {"OPENCV_LINEAR", "BILINEAR", "BICUBIC", "LANCZOS"} - set(compiled.kernels().resize_methods) == {name}


def test_another_reduced_jpeg(monkeypatch):
    def other(data, flags, real=cv2.imdecode):
        return real(data, flags) | bool(flags & cv2.IMREAD_REDUCED_GRAYSCALE_4)

    monkeypatch.setattr(cv2, "imdecode", other)
    assert_optimize_changes_nothing(T.Decode(draft=True), T.Resize(10))


def test_the_checks_move_no_seeded_draw():
    def crop():
        return T.RandomCrop(1)(np.arange(10**4).reshape(100, 100)).item()

    md.config.set_seed(0)
    expected = crop()
    md.config.set_seed(0)
    compiled.kernels()
    assert crop() == expected
