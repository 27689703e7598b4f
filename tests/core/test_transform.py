import dataclasses
import pickle
from typing import Literal

import numpy as np
import pytest
from PIL import Image

import minddata as md
from minddata import transforms as T
from minddata.core.transform import registry


class Shift(md.Transform):
    amount: int
    mode: Literal["add", "subtract"] = "add"
    weights: list | None = None

    def compute(self, x):
        return x + (self.amount if self.mode == "add" else -self.amount)


class Sum(md.Transform):
    def compute(self, x, y):
        return x + y


def test_a_users_op_gets_everything_from_its_fields():
    op = Shift(2, weights=[1, [2]])
    assert op == Shift(2, "add", (1, (2,))) != Shift(3)
    assert len({op, pickle.loads(pickle.dumps(op))}) == 1
    assert repr(op) == "Shift(2, weights=[1, [2]])"
    assert op.compute([1]).tolist() == op([1]).tolist() == [3]
    assert op.output_spec(md.TensorSpec("int8", (1,))) == md.TensorSpec()
    assert registry["Shift"] is Shift
    with pytest.raises(dataclasses.FrozenInstanceError):
        op.amount = 3


def test_one_to_one_follows_from_compute():
    assert Shift(1).one_to_one()
    assert not Sum().one_to_one()
    assert Sum()(1, 2) == 3
    with pytest.raises(md.DataError, match=r"Sum: takes 2 input\(s\), but got 1"):
        Sum()(1)


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda: Shift(1.5), TypeError, "Shift: amount must be an integer, but is 1.5"),
        (lambda: Shift(True), TypeError, "must be an integer"),
        (lambda: Shift(1, "times"), ValueError, "mode must be one of 'add', 'subtract'"),
        (lambda: T.Resize(8, "cubik"), ValueError, "must be one of Inter's NEAREST"),
        (lambda: T.Rescale(float("nan"), 0), ValueError, "must be finite"),
        (lambda: T.Compose([T.Decode]), TypeError, r"write Decode\(\)"),
        (lambda: T.Compose([3]), TypeError, "only ops and callables"),
    ],
)
def test_bad_arguments_are_refused_when_the_op_is_built(build, error, message):
    with pytest.raises(error, match=message):
        build()


def test_an_enum_may_be_given_by_name():
    assert T.Resize(8, "bicubic") == T.Resize(8, "Inter.CUBIC") == T.Resize(8, T.Inter.BICUBIC)


def test_a_subclass_can_call_its_parents_compute():
    class DoubledRescale(T.Rescale):
        def compute(self, x):
            return super().compute(x) * 2

    assert DoubledRescale(3, 1)([1]).tolist() == [8]
    assert not DoubledRescale.pointwise


def test_a_users_class_cannot_take_the_name_of_ours():
    class Pad(md.Transform):
        pass

    assert registry["Pad"] is T.Pad


def test_the_layout_lasts_from_one_call_to_the_next():
    chw = T.ToTensor()(np.zeros((4, 5, 3), np.uint8))
    assert T.Pad(1)(chw).shape == (3, 6, 7)
    assert T.Compose([T.ToTensor(), Shift(1), lambda x: x * 2, T.Pad(1)])(np.zeros((4, 5, 3))).shape == (3, 6, 7)


def test_an_array_that_looks_channels_first_is_refused_until_its_layout_is_named():
    unknown = np.zeros((3, 20, 20))
    with pytest.raises(md.DataError, match="looks channels-first"):
        T.Pad(1)(unknown)
    assert T.Pad(1)(md.Tensor(unknown, layout="CHW")).shape == (3, 22, 22)
    assert T.Pad(1)(md.Tensor(unknown, layout="HWC")).shape == (5, 22, 20)


def test_a_result_shares_no_memory_with_the_input():
    image = np.zeros((4, 4), np.uint8)
    T.Crop((0, 0), (2, 4))(image)[:] = 1
    assert not image.any()


def test_a_palette_image_comes_back_with_its_palette():
    mask = Image.fromarray(np.array([[0, 2]], np.uint8))
    mask.putpalette([0, 0, 0, 9, 9, 9, 255, 0, 0])
    result = T.Compose([T.Resize((1, 4)), T.HorizontalFlip()])(mask)
    assert (result.mode, np.asarray(result).tolist()) == ("P", [[2, 2, 0, 0]])
    assert result.convert("RGB").getpixel((0, 0)) == (255, 0, 0)


@pytest.mark.parametrize("op", [T.Resize(50_000), T.Pad(30_000), T.Pad([(0, 2**30)] * 3), T.PadToSize(40_000)])
def test_a_huge_result_is_refused_before_it_is_made(op):
    with pytest.raises(md.DataError, match="too large"):
        op(np.zeros((2, 2, 3), np.uint8))


def test_a_random_op_treats_several_images_alike():
    image = np.arange(100).reshape(10, 10)
    for _ in range(10):
        first, second = T.RandomCrop(3)(image, image + 1)
        assert (second == first + 1).all()
    with pytest.raises(md.DataError, match="differ in size"):
        T.RandomResizedCrop(3, scale=(1, 1), ratio=(1, 1))(image, image[:5, :5])


def test_big_endian_arrays_and_empty_batches_work():
    assert T.Resize((1, 1))(np.array([[256, 512]], ">u2")).tolist() == [[384]]
    assert T.Resize((2, 3))(np.zeros((0, 5, 5, 3), np.uint8)).shape == (0, 2, 3, 3)
