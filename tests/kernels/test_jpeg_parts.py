"""What the JPEG kernels are built with. It leans on Numba's internals, so a new Numba may fail here first."""

import numba
import numpy as np
import pytest

from minddata.kernels.jit import stage
from minddata.kernels.jpeg import parts, vector
from minddata.kernels.jpeg.vector import interleave, pack, vector_code, weigh_pairs


@pytest.mark.parametrize("decorator", [stage, parts.part])
def test_reference_counting_is_off(decorator):
    """Allocation needs the runtime that counts references, so it must fail to compile."""
    allocate = decorator(lambda size: np.empty(size).size)
    with pytest.raises(Exception, match="NRT"):
        numba.njit(lambda: allocate(3))()


def test_numba_has_the_hooks_that_parts_replace():
    hooks = [name for name, value in vars(parts.LinkOnly).items() if callable(value)]
    assert len(hooks) == 3
    assert all(hasattr(parts.JITCodeLibrary, name) for name in hooks)


def test_bounds_checking_reaches_parts_and_vectors(monkeypatch):
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", 1)

    @vector_code
    def copy(array, source, target):
        array.store(target, array.load(source, 8))

    @parts.part
    def touch(array, index: int, source: int, target: int):
        return array[index] + copy(array, source, target)

    run = numba.njit(lambda array, index, source, target: touch(array, index, source, target))
    array = np.zeros(30, np.uint8)[10:20]
    run(array, 9, 2, 2)
    for arguments in [(10, 0, 0), (0, 3, 0), (0, -1, 0), (0, 0, 3), (0, 0, -1)]:
        with pytest.raises(IndexError):
            run(array, *arguments)


@pytest.mark.parametrize("portable", [False, True])
def test_vector_arithmetic_with_and_without_avx2(monkeypatch, portable):
    if portable:
        monkeypatch.setattr(vector, "avx2", lambda *_: None)

    @vector_code
    def mix(values, words, octets):
        a, b = values.load(0, 16), values.load(16, 16)
        words.store(0, pack(*(weigh_pairs(pairs, (3, -200)) for pairs in interleave(a, b))))
        octets.store(0, pack(a, b))

    values = np.random.default_rng(0).integers(-400, 400, 32, np.int16)
    words, octets = np.zeros(16, np.int16), np.zeros(32, np.uint8)
    numba.njit(lambda values, words, octets: mix(values, words, octets))(values, words, octets)
    a, b = values.reshape(2, 16).astype(int)
    assert np.array_equal(words, (3 * a - 200 * b).clip(-32768, 32767))
    assert np.array_equal(octets, np.concatenate([a[:8], b[:8], a[8:], b[8:]]).clip(0, 255))
