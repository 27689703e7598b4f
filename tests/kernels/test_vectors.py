import numba
import numpy as np
import pytest

from minddata.kernels.compiler import instructions
from minddata.kernels.compiler.instructions import interleave, multiply_pairs, pack, pick_bytes
from minddata.kernels.compiler.parts import part
from minddata.kernels.compiler.vectors import vector_code


@pytest.mark.parametrize("dtype", [np.uint8, np.int32])
def test_bounds_checking_reaches_parts_and_vectors(monkeypatch, dtype):
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", 1)

    @vector_code
    def copy(array, source, target):
        (array + target).view(np.uint8).store(0, array.load(source, 8).view(np.uint8))

    @part
    def touch(array, index: int, source: int, target: int):
        return array[index] + copy(array, source, target)

    run = numba.njit(lambda array, index, source, target: touch(array, index, source, target))
    array = np.zeros(30, dtype)[10:20]
    run(array, 9, 2, 2)
    run(array, 0, 0, 0)
    for arguments in [(10, 0, 0), (0, 3, 0), (0, -1, 0), (0, 0, 3), (0, 0, -1)]:
        with pytest.raises(IndexError):
            run(array, *arguments)


@pytest.mark.parametrize("portable", [False, True])
def test_arithmetic_with_and_without_avx2(monkeypatch, portable):
    if portable:
        monkeypatch.setattr(instructions, "_x86", lambda *_: None)

    @vector_code
    def mix(values, levels, words, octets):
        a, b = values.load(0, 16), values.load(16, 16)
        words.store(0, pack(*(multiply_pairs(pairs, (3, -200)) for pairs in interleave(a, b))))
        words.store(16, multiply_pairs(levels.load(0, 32), (127, 100, -128, -90)))
        octets.store(0, pack(a, b))
        levels.store(0, pick_bytes(levels.load(0, 32), levels.load(0, 32).like((3, 128, 15, 0))))

    rng = np.random.default_rng(0)
    values, levels = rng.integers(-400, 400, 32, np.int16), rng.integers(0, 256, 32, np.uint8)
    words, octets = np.zeros(32, np.int16), np.zeros(32, np.uint8)
    picked = levels.copy()
    numba.njit(lambda values, levels, words, octets: mix(values, levels, words, octets))(values, picked, words, octets)
    assert picked.tolist() == [level for half in levels.reshape(2, 16) for level in [half[3], 0, half[15], half[0]] * 4]
    a, b = values.reshape(2, 16).astype(int)
    sums = (levels * np.tile([127, 100, -128, -90], 8)).reshape(16, 2).sum(1)
    assert np.array_equal(words, np.concatenate([3 * a - 200 * b, sums]).clip(-32768, 32767))
    assert np.array_equal(octets, np.concatenate([a[:8], b[:8], a[8:], b[8:]]).clip(0, 255))
