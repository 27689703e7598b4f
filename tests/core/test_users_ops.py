import pickle

import numpy as np
import pytest

import minddata as md
from minddata import transforms as t
from minddata.recipes.names import build

IMAGE = np.ones((4, 6, 3), np.uint8)


class Scribble(md.Transform, register=False):
    k = 2

    def compute(self, x):
        x *= self.k
        return x


@pytest.mark.parametrize("change", [lambda x: x[:2], lambda x: x / 2, lambda x: x[..., 0]])
def test_an_image_op_must_keep_to_the_default_spec(change):
    class Changing(t.ImageTransform, register=False):
        def compute(self, x):
            return change(x)

    with pytest.raises(md.DataError, match=r"Changing: compute gave .* but output_spec says uint8 \(4, 6, 3\)"):
        Changing()(IMAGE)


def test_any_op_must_keep_to_its_spec():
    class Claiming(md.Transform, register=False):
        spec: object

        def compute(self, x):
            return x

        def output_spec(self, x):
            return self.spec

    assert Claiming(md.TensorSpec("uint8", (None, 6, 3)))(IMAGE).shape == (4, 6, 3)
    for spec in (md.TensorSpec("float32"), md.TensorSpec(shape=(None, None)), (md.TensorSpec(), md.TensorSpec())):
        with pytest.raises(md.DataError, match="output_spec says"):
            Claiming(spec)(IMAGE)


def test_compute_may_write_into_its_input():
    class OnImages(Scribble, t.ImageTransform, register=False):
        pass

    for op in (Scribble(), OnImages(), pickle.loads(pickle.dumps(Scribble()))):
        assert (op(IMAGE) == 2).all()
        assert (IMAGE == 1).all()


def test_parameters_must_be_declared():
    class WithInit(md.Transform, register=False):
        def __init__(self, k):
            self.k = k

    with pytest.raises(AttributeError, match="declare `k: int`"):
        WithInit(2)
    for make in (lambda: Scribble(3), lambda: Scribble(k=3), lambda: build(Scribble, (), {"k": 3})):
        with pytest.raises((TypeError, ValueError), match="`k: int"):
            make()
