"""`optimize` changes no byte where a library rounds differently, as OpenCV does on other processors."""

import cv2
import numpy as np
import pytest
from PIL import Image

import minddata as md
from minddata import transforms as T
from minddata.engine.backends import loading
from minddata.engine.backends.compiled import Compiled
from tests.pipelines import arrays, as_bytes, encoded, picture


@pytest.fixture(autouse=True)
def as_in_a_new_process():
    loading._kernels.cache_clear()
    yield
    loading._kernels.cache_clear()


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
    assert Compiled.methods - loading.kernels().methods == {"OpenCV BILINEAR"}


@pytest.mark.parametrize(("ours", "name"), [("bilinear", "BILINEAR"), ("bicubic", "BICUBIC"), ("antialias", "LANCZOS")])
def test_another_pillow(monkeypatch, ours, name):
    def other(image, size, method, real=Image.Image.resize):
        return real(image, size, Image.Resampling.HAMMING if method == Image.Resampling[name] else method)

    monkeypatch.setattr(Image.Image, "resize", other)
    assert_optimize_changes_nothing(T.Decode(), T.Resize(50, ours, antialias=True))
    assert Compiled.methods - loading.kernels().methods == {f"Pillow {name}"}


def test_another_reduced_jpeg(monkeypatch):
    def other(data, flags, real=cv2.imdecode):
        return real(data, flags) | bool(flags & cv2.IMREAD_REDUCED_GRAYSCALE_4)

    monkeypatch.setattr(cv2, "imdecode", other)
    assert_optimize_changes_nothing(T.Decode(draft=True), T.Resize(10))
    assert loading.kernels().reductions == {1, 2, 8}


def test_another_jpeg_library(monkeypatch):
    monkeypatch.setattr(cv2, "imdecode", lambda *arguments, real=cv2.imdecode: real(*arguments) | 1)
    assert_optimize_changes_nothing(T.Decode(), T.Resize(10))
    assert not loading.kernels().reductions


def test_every_kernel_agrees_with_the_installed_libraries():
    assert (loading.kernels().methods, loading.kernels().reductions) == (Compiled.methods, {1, 2, 4, 8})


def test_the_checks_move_no_seeded_draw():
    def crop():
        return T.RandomCrop(1)(np.arange(10**4).reshape(100, 100)).item()

    md.config.set_seed(0)
    expected = crop()
    md.config.set_seed(0)
    loading.kernels()
    assert crop() == expected
