"""Erasing paints over the image where it lies in the batch."""

import numpy as np
import pytest

import minddata as md
from minddata import transforms as T
from minddata.engine.plan.planner import Planner
from tests.engine.test_plan import outcome
from tests.pipelines import arrays, encoded, picture

NORMALIZE = T.Normalize([121, 115, 100], [70, 68, 71])
FORMS = [NORMALIZE], [NORMALIZE, T.HWC2CHW()], [T.ToTensor(), T.TypeCast("float16")], [T.HWC2CHW()]


def images(*ops):
    rng = np.random.default_rng(0)
    files = [
        encoded(picture(rng, 30, 40)),
        encoded(picture(rng, 30, 40), "PNG"),
        encoded(picture(rng, 40, 30), "JPEG", 6),
    ]
    return arrays(files).map([T.Decode(), *ops])


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("value", ["random", "random_colour", (0, 1, 0)])
def test_the_image_is_not_copied(monkeypatch, form, value):
    md.config.set_seed(0)
    data = images(*form, T.RandomErasing(1, value=value, max_count=3), T.Erase(20, 30, 99, 99))
    expected, ran, compute = [outcome(rows, "off") for rows in (data, data.batch(3))], [], Planner.compute
    monkeypatch.setattr(Planner, "compute", lambda self, op, rng: ran.append(type(op)) or compute(self, op, rng))
    assert [outcome(rows, "always") for rows in (data, data.batch(3))] == expected
    assert not isinstance(expected[0], str)
    assert set(ran) <= {T.Decode}


@pytest.mark.parametrize("after", [T.HorizontalFlip(), T.Rescale(2, 1), T.Pad(2), T.CenterCrop(20)])
def test_later_ops_see_what_was_erased(after):
    md.config.set_seed(0)
    data = images(NORMALIZE, T.RandomErasing(1, value="random")).map(after).batch(3)
    assert outcome(data, "always") == outcome(data, "off")


def test_views_are_erased_apart():
    md.config.set_seed(0)
    views = T.Views([[T.RandomErasing(1, value="random")]] * 2 + [[]])
    data = images(NORMALIZE, T.Erase(0, 0, 5, 5)).map(views, "x", ["a", "b", "c"]).batch(3)
    assert outcome(data, "always") == outcome(data, "off")


def test_a_fill_that_does_not_fit_gives_the_same_error():
    data = images(T.HWC2CHW(), T.RandomErasing(1, value=0.5))
    assert "cannot hold" in outcome(data, "always")
    assert outcome(data, "always") == outcome(data, "off")


def test_an_image_too_flat_to_tell_its_layout_by():
    md.config.set_seed(0)
    data = images(T.Resize((3, 8)), NORMALIZE, T.RandomErasing(1, value="random"))
    assert outcome(data, "always") == outcome(data, "off")
