import random
import threading

import numpy as np
import pytest

import minddata as md
from minddata import transforms as t
from minddata.engine.run.chain import Chain
from minddata.engine.runtime import Runtime
from minddata.engine.usercode.calls import TRIAL_CALLS


class NumpyNoise(md.Transform, register=False):
    def compute(self, x):
        return x + np.random.normal()  # noqa: NPY002


class PythonNoise(t.RandomTransform, register=False):
    def choose(self, x, rng):
        return [t.Rescale(1, random.random())]


@pytest.mark.parametrize("make", [NumpyNoise, PythonNoise, lambda: t.RandomApply([NumpyNoise()], 0.01)])
def test_an_op_that_draws_from_the_global_generators_follows_the_seed(make):
    def rows(seed, workers):
        md.config.set_seed(seed)
        md.config.set_num_parallel_workers(workers)
        return [float(x) for (x,) in md.NumpySlicesDataset(np.zeros(400), shuffle=False).map(make())]

    assert rows(1, 1) == rows(1, 4) != rows(2, 1)


@pytest.mark.parametrize("seeded", [True, False])
def test_an_op_that_draws_nothing_runs_on_several_threads_at_once(seeded):
    meeting = threading.Barrier(2, timeout=10)

    class Meet(md.Transform, register=False):
        def compute(self, x):
            return np.array(meeting.wait()) if x else x

    chain, runtime = Chain([t.RandomApply([Meet()], 1)]), Runtime(optimize="off", seeded=seeded)
    for key in range(TRIAL_CALLS * seeded):
        chain.run((np.array(False),), key, runtime)
    other = threading.Thread(target=chain.run, args=((np.array(True),), 0, runtime))
    other.start()
    chain.run((np.array(True),), 1, runtime)
    other.join()
    assert not meeting.broken
