from collections import Counter

import numpy as np

import minddata as md
from minddata import transforms as T
from minddata.core.random import RandomStream, derive, permutation
from tests.pipelines import arrays, values

SQUARE = np.array([[1, 2], [3, 4]])


def test_keys_are_splitmix64():
    assert [derive(0, part) for part in range(2)] == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


def test_draws_have_their_distributions():
    streams = [RandomStream(derive(1, sample)) for sample in range(6000)]
    assert all(900 < count < 1100 for count in np.bincount([rng.integer(6) for rng in streams]))
    normal = np.array([rng.normal(2, 3) for rng in streams])
    assert abs(normal.mean() - 2) < 0.15
    assert abs(normal.std() - 3) < 0.15
    assert abs(np.corrcoef([[rng.uniform(), rng.uniform()] for rng in streams], rowvar=False)[0, 1]) < 0.05
    assert sorted(permutation(5, 50)) == list(range(50)) != list(permutation(5, 50))


def test_two_ops_are_not_correlated():
    md.config.set_seed(0)
    flips = [T.RandomHorizontalFlip(), T.RandomVerticalFlip()]
    source = arrays([SQUARE] * 400)
    for data in source.map(flips), source.map(flips[0]).map(flips[1]):
        corners = Counter(image[0][0] for image in values(data))
        assert len(corners) == 4
        assert min(corners.values()) > 70


def test_how_ops_are_grouped_changes_no_draw():
    md.config.set_seed(0)
    first, second = T.RandomHorizontalFlip(), T.RandomVerticalFlip()
    source = arrays([SQUARE] * 30)
    listed, composed = source.map([first, second]), source.map(T.Compose([first, second]))
    in_two_maps = source.map([T.Rescale(1, 0), first]).map(second)
    assert values(listed) == values(composed) == values(in_two_maps)


def test_outside_a_pipeline_the_seeded_stream_advances():
    def crops():
        md.config.set_seed(3)
        return [T.RandomCrop(1)(np.arange(900).reshape(30, 30)).item() for _ in range(5)]

    assert crops() == crops()
    assert len(set(crops())) == 5


def test_users_code_draws_per_sample_whatever_the_workers():
    def crop_and_noise(image):
        return T.RandomCrop(1)(image) + np.random.rand()  # noqa: NPY002

    def results(workers):
        md.config.set_seed(3)
        md.config.set_num_parallel_workers(workers)
        return np.ravel(values(arrays([np.arange(900).reshape(30, 30)] * 20).map(crop_and_noise)))

    assert (results(1) == results(4)).all()
    assert len(set(results(1) // 1)) > 15
    assert len(set(results(1) % 1)) == 20
