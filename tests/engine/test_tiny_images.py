import random

import numpy as np
import pytest

import minddata as md
from minddata import transforms as T
from minddata.engine.backends import loading
from minddata.engine.backends.arrays import Arrays
from tests.datasets.source_files import noise
from tests.pipelines import SAMPLES

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def without_the_kernels(monkeypatch):
    monkeypatch.setattr(loading, "are_loaded", lambda: False)


def random_pipeline(rng):
    shape = (rng.randint(9, 20), rng.randint(9, 20), *rng.choice([(), (1,), (3,), (3,), (4,)]))
    channels = shape[2] if shape[2:] else 1
    border = rng.choice(list(T.Border))
    moves = [
        T.RandomCrop((8, 9), rng.choice([None, 2, (1, 2, 3, 0)]), True, rng.choice([0, 7]), border),
        T.RandomHorizontalFlip(),
        T.RandomVerticalFlip(),
        T.HorizontalFlip(),
        T.RandomResizedCrop(shape[:2], (0.9, 1), (shape[1] / shape[0],) * 2),
        T.RandomInvert(),
        T.VerticalFlip(),
        T.CenterCrop(rng.choice([7, 12])),
        T.Crop((1, 0), (6, 7)),
        T.Pad((1, 2), tuple(range(1, channels + 1)), border),
        T.Resize(rng.choice([9, shape[:2], (11, 8)]), rng.choice(list(T.Inter))),
    ]
    mean, std = [100.0] * channels, [50.0] * channels
    tails = [
        [],
        [T.Rescale(1 / 255, 0), T.Normalize([0.5] * channels, [0.2] * channels), T.HWC2CHW()],
        [T.ToTensor(), T.TypeCast("float16")],
        [T.NormalizePad(mean, std, "float16")],
        [T.Invert(), T.TypeCast("bool")],
        [T.Rescale(1, 0), T.Quantize("int8", scale=0.5, zero_point=3)],
    ]
    data = md.NumpySlicesDataset((noise(0, 11, *shape), np.arange(11)), ["image", "label"])
    for op in [*rng.sample(moves, rng.randint(1, 3)), *rng.choice(tails)]:
        data = rng.choice([data, data, data.shuffle(4), data.skip(1), data.repeat(2).take(13)]).map(op, "image")
    return data.map(rng.choice([T.TypeCast("float32"), T.OneHot(11)]), "label").batch(4)


def trace(data, mode):
    md.config.set_optimize(mode)
    data.set_epoch(1)
    rows = data.create_tuple_iterator()
    return [
        ([(x.dtype, x.shape, x.layout, x.quantization, x.tobytes()) for x in row], rows.state_dict()) for row in rows
    ]


def test_the_same_bytes_and_states_as_the_plain_path(monkeypatch):
    painted, paint, took_part = [], Arrays.paint, 0
    monkeypatch.setattr(Arrays, "paint", lambda self, jobs: painted.extend(jobs) or paint(self, jobs))
    for seed in range(60):
        data = random_pipeline(random.Random(seed))
        plain = trace(data, "off")
        assert plain
        assert not painted
        assert trace(data, "auto") == plain, seed
        took_part += bool(painted)
        painted.clear()
        assert trace(data, "always") == plain, seed
    assert took_part >= 50


@pytest.mark.parametrize(
    "ops", [[T.Invert(), T.Pad(1)], [T.Resize(100)], [T.ToPIL(), T.Resize(5)], [T.Equalize()], [lambda x: x + 1]]
)
def test_other_ops(ops):
    images = noise(0, 3, 9, 9, 3)
    ((batch,),) = md.NumpySlicesDataset(images, shuffle=False).map(ops).batch(3)
    assert np.array_equal(batch, [np.asarray(T.Compose(ops)(image)) for image in images])


@pytest.mark.parametrize("optimize", ["auto", "always"])
@pytest.mark.parametrize("order", [(0, 2, 3, 1), (1, 2, 3, 0), (3, 2, 1, 0)])
def test_arrays_in_any_memory_order(order, optimize):
    images = noise(0, 12, 9, 8, 3)
    scattered = np.ascontiguousarray(images.transpose(np.argsort(order))).transpose(order)
    md.config.set_optimize(optimize)
    data = md.NumpySlicesDataset((scattered, np.arange(24)[::2]), ["image", "label"], shuffle=False)
    ((batch, labels),) = data.map([T.HorizontalFlip(), T.HWC2CHW()]).batch(12)
    assert np.array_equal(batch, images[:, :, ::-1].transpose(0, 3, 1, 2))
    assert labels.tolist() == list(range(0, 24, 2))


def test_a_prepared_folder_with_its_paths_goes_in_blocks(tmp_path, monkeypatch):
    painted, paint = [], Arrays.paint
    monkeypatch.setattr(Arrays, "paint", lambda self, jobs: painted.extend(jobs) or paint(self, jobs))
    md.preprocess(SAMPLES, tmp_path, [T.Resize((9, 9))], optimize="off")
    data = md.PreparedDataset(tmp_path).map([T.RandomCrop(8), T.ToTensor()]).batch(6)
    assert trace(data, "auto") == trace(data, "off")
    assert painted
