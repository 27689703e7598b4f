"""`optimize` changes no byte where a library rounds differently, as OpenCV does on other processors."""

import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

import minddata as md
from minddata import transforms as T
from minddata.engine.backends import loading
from minddata.engine.backends.writer import METHODS
from tests.pipelines import arrays, as_bytes, encoded, picture


@pytest.fixture(autouse=True)
def as_in_a_new_process():
    loading._kernels.cache_clear()
    yield
    loading._kernels.cache_clear()


def methods_off():
    return {method for method in METHODS if not loading.kernels().computes(method)}


def reductions():
    return list(filter(loading.kernels().decodes, range(20)))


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
    assert methods_off() == {"OpenCV BILINEAR"}


@pytest.mark.parametrize(("ours", "name"), [("bilinear", "BILINEAR"), ("bicubic", "BICUBIC"), ("antialias", "LANCZOS")])
def test_another_pillow(monkeypatch, ours, name):
    def other(image, size, method, real=Image.Image.resize):
        return real(image, size, Image.Resampling.HAMMING if method == Image.Resampling[name] else method)

    monkeypatch.setattr(Image.Image, "resize", other)
    assert_optimize_changes_nothing(T.Decode(), T.Resize(50, ours, antialias=True))
    assert methods_off() == {f"Pillow {name}"}


def test_another_pillow_warp(monkeypatch):
    def other(image, size, method, matrix, *rest, real=Image.Image.transform, **options):
        return real(image, size, method, [float(np.float32(number)) for number in matrix], *rest, **options)

    monkeypatch.setattr(Image.Image, "transform", other)
    assert not any(loading.kernels().computes(f"Pillow {name} warp") for name in ("NEAREST", "BILINEAR", "BICUBIC"))


def test_a_blur_with_finer_weights(monkeypatch):
    def other(image, size, real=cv2.GaussianBlur, **sigmas):
        return np.rint(real(np.float32(image), size, **sigmas)).astype(np.uint8)

    monkeypatch.setattr(cv2, "GaussianBlur", other)
    assert_optimize_changes_nothing(T.Decode(), T.GaussianBlur(5))
    assert [loading.kernels().computes(method) for method in ("OpenCV blur", "OpenCV float blur")] == [False, True]


def test_another_reduced_jpeg(monkeypatch):
    def other(data, flags, real=cv2.imdecode):
        return real(data, flags) | bool(flags & cv2.IMREAD_REDUCED_GRAYSCALE_4)

    monkeypatch.setattr(cv2, "imdecode", other)
    assert_optimize_changes_nothing(T.Decode(draft=True), T.Resize(10))
    assert reductions() == [1, 2, 8]


def test_another_jpeg_library(monkeypatch):
    monkeypatch.setattr(cv2, "imdecode", lambda *arguments, real=cv2.imdecode: real(*arguments) | 1)
    assert_optimize_changes_nothing(T.Decode(), T.Resize(10))
    assert not reductions()


def test_an_opencv_without_intels_routines():
    """Those give the way back from HSV other pixels."""
    cv2.ipp.setUseIPP(False)
    try:
        assert "OpenCV hue" in methods_off()
    finally:
        cv2.ipp.setUseIPP(True)


def test_intels_routines_for_an_older_processor():
    program = "from minddata.engine.backends.loading import kernels; print(kernels().computes('OpenCV hue'))"
    assert (
        subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"OPENCV_IPP": "sse42"}) == b"False\n"
    )


def test_a_blend_that_rounds_twice(monkeypatch):
    def other(first, alpha, second, beta, _):
        return np.rint(first * np.float32(alpha) + second * np.float32(beta)).clip(0, 255).astype(np.uint8)

    monkeypatch.setattr(cv2, "addWeighted", other)
    assert_optimize_changes_nothing(T.Decode(), T.AdjustSaturation(0.7), T.AdjustSharpness(1.3), T.AdjustContrast(1.1))
    assert methods_off() == {"OpenCV contrast", "OpenCV saturation", "OpenCV sharpness"}


def test_kernels_that_would_lose_without_avx2_stay_off():
    backend = loading._Tried(frozenset())
    methods = "OpenCV BILINEAR", "Pillow NEAREST warp", "Pillow BICUBIC"
    assert [backend.computes(method) for method in methods] == [False, False, True]


def test_every_kernel_agrees_with_the_installed_libraries():
    assert (methods_off(), reductions()) == (set(), [1, 2, 4, 8])


def test_the_checks_move_no_seeded_draw():
    def crop():
        return T.RandomCrop(1)(np.arange(10**4).reshape(100, 100)).item()

    md.config.set_seed(0)
    expected = crop()
    md.config.set_seed(0)
    assert (methods_off(), reductions()) == (set(), [1, 2, 4, 8])
    assert crop() == expected
