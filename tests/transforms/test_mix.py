import numpy as np
import pytest
from numpy.testing import assert_allclose

from minddata import transforms as t
from minddata.core import config
from minddata.core.errors import DataError

LEVELS = np.array([0, 60, 120, 240])
IMAGES = np.broadcast_to(LEVELS[:, None, None, None], (4, 12, 16, 3)).astype(np.uint8)
LABELS = np.eye(4, dtype=np.int32)
OPS = [t.MixUp(4, 1), t.MixUp(4, 1, False), t.MixUpBatch(), t.CutMixBatch("NHWC")]


@pytest.fixture(autouse=True)
def seeded(default_settings):
    config.set_seed(0)


@pytest.mark.parametrize("op", OPS, ids=repr)
@pytest.mark.parametrize(("dtype", "limit"), [("uint8", 0.5), ("float32", 1e-3), ("float16", 0.13)])
def test_labels_say_how_much_of_each_image_there_is(op, dtype, limit):
    results = [op(IMAGES.astype(dtype), LABELS) for _ in range(10)]
    for images, labels in results:
        assert_allclose(images.mean((1, 2, 3), dtype=float), labels @ LEVELS, atol=limit)
        assert_allclose(labels.sum(1), 1, rtol=1e-6)
        assert (images.dtype, labels.dtype) == (("float64",) * 2 if isinstance(op, t.MixUp) else (dtype, "float32"))
    assert len({labels.tobytes() for _, labels in results}) > 5


def test_mix_up_takes_the_next_image_and_a_beta_weight():
    labels = np.array([t.MixUp(4, 3)(IMAGES, LABELS)[1] for _ in range(200)])
    assert (labels.any(0) == LABELS + np.roll(LABELS, 1, 1)).all()
    assert labels.diagonal(0, 1, 2).var() == pytest.approx(1 / 28, rel=0.15)
    assert t.MixUp(4, 3)(IMAGES[:3], LABELS[:3])[0].shape == (3, 12, 16, 3)


def test_mix_up_batch_has_one_weight():
    for _ in range(10):
        assert len(set(t.MixUpBatch()(IMAGES, LABELS)[1].diagonal().round(5)) - {1}) <= 1


def test_cut_mix_pastes_one_rectangle_into_a_share_of_the_images():
    images = np.arange(400)[:, None, None, None] + np.zeros((400, 2, 12, 16), int)
    mixed, labels = t.CutMixBatch("NCHW", prob=0.6)(images, np.eye(400)[:, None])
    pasted = mixed != images
    assert (pasted == pasted.any(2, keepdims=True) & pasted.any(3, keepdims=True)).all()
    assert pasted.any((1, 2, 3)).mean() == pytest.approx(0.6, abs=0.07)
    assert_allclose(labels[:, 0].diagonal(), 1 - pasted.mean((1, 2, 3)), rtol=1e-6)


@pytest.mark.parametrize("op", OPS, ids=repr)
def test_mistakes_are_refused(op):
    for images, labels, words in [
        (IMAGES[0], LABELS, "after batch"),
        (IMAGES, LEVELS, "Put OneHot first"),
        (IMAGES, LABELS[:3], "differ in number"),
    ]:
        with pytest.raises(DataError, match=words):
            op(images, labels)


def test_cut_mix_refuses_the_wrong_format():
    for claimed, images in [("NCHW", IMAGES), ("NHWC", t.HWC2CHW()(IMAGES)), ("NHWC", IMAGES.transpose(0, 3, 1, 2))]:
        with pytest.raises(DataError, match=f"is not {claimed}"):
            t.CutMixBatch(claimed)(images, LABELS)
