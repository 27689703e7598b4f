import copy
import pickle

import numpy as np
import pytest

import minddata as md

STORED = md.Quantization(0.5, 3)


@pytest.fixture
def tensor():
    return md.Tensor(np.arange(24).reshape(2, 3, 2, 2), "uint8", quantization=STORED, layout="CHW")


@pytest.mark.parametrize(
    "compute",
    [lambda t: t + 1, lambda t: t.astype("uint8"), lambda t: t.sum(0), lambda t: t.mean(0), np.sqrt, np.zeros_like],
)
def test_new_values_have_no_quantization(tensor, compute):
    assert getattr(compute(tensor), "quantization", None) is None


def test_arithmetic_in_place_drops_the_quantization(tensor):
    tensor += 1
    assert (tensor.quantization, tensor.flat[0]) == (None, 1)


@pytest.mark.parametrize(
    "same", [lambda t: t[1], lambda t: t.copy(), copy.deepcopy, lambda t: pickle.loads(pickle.dumps(t))]
)
def test_the_same_values_keep_their_facts(tensor, same):
    assert (same(tensor).quantization, same(tensor).layout) == (STORED, "CHW")


def test_asnumpy_and_dlpack_make_no_copy(tensor):
    assert type(tensor.asnumpy()) is np.ndarray
    assert np.shares_memory(tensor.asnumpy(), tensor)
    assert np.shares_memory(np.from_dlpack(tensor), tensor)


def test_nbytes_needs_every_length():
    assert md.TensorSpec(name="x", dtype="float16", shape=(2, 3)).nbytes == 12
    assert md.TensorSpec("float16", (None, 3)).nbytes is None


def test_a_pickled_tensor_is_still_one():
    assert pickle.loads(pickle.dumps(md.Tensor([1, 2]))).asnumpy().tolist() == [1, 2]
