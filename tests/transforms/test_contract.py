"""What every op promises. A new op fails here until one of the examples_*.py files beside this one has an example."""

import importlib
import inspect
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import minddata as md
from minddata import transforms as T
from minddata.core.random import RandomStream
from minddata.core.tensor import from_user, spec_of
from minddata.core.transform import registry
from minddata.engine.plan.values import to_array
from minddata.engine.run.chain import Chain
from minddata.engine.runtime import Runtime

EXAMPLES = [
    example
    for path in sorted(Path(__file__).parent.glob("examples_*.py"))
    for example in importlib.import_module(f"tests.transforms.{path.stem}").EXAMPLES
]
OURS = {name: op for name, op in registry.items() if op.__module__.startswith("minddata.transforms")}

every_example = pytest.mark.parametrize(("op", "inputs"), EXAMPLES, ids=[type(op).__name__ for op, _ in EXAMPLES])


def facts(arrays):
    return [(x.dtype, x.shape, x.tobytes(), replace(spec_of(x), dtype=None, shape=None)) for x in arrays]


def as_tuple(result):
    return result if isinstance(result, tuple) else (result,)


def assert_fits(result, promised):
    actual = spec_of(result)
    assert promised.dtype is None or promised.dtype == actual.dtype or promised.dtype.kind == actual.dtype.kind == "U"
    if promised.shape is not None:
        assert len(promised.shape) == result.ndim
        assert all(length in (None, real) for length, real in zip(promised.shape, result.shape, strict=True))
        assert promised.quantization == actual.quantization
        assert promised.layout != "CHW" or actual.layout == "CHW"


def test_every_op_is_exported_documented_and_has_an_example():
    assert set(OURS) <= set(T.__all__)
    assert set(OURS.values()) <= {type(part) for op, _ in EXAMPLES for part in op._walk()}
    assert [name for name, op in OURS.items() if ">>>" not in inspect.getdoc(op)] == []


@every_example
def test_the_spec_matches_the_result(op, inputs):
    values = tuple(map(from_user, inputs))
    known = tuple(map(spec_of, values))
    vague = tuple(
        replace(s, shape=(None, None, s.shape[2])) if len(s.shape) == 3 and s.shape[0] > 4 else s for s in known
    )
    for key in range(3):
        results = op._apply(values, RandomStream(key))
        assert not op.one_to_one() or len(results) == len(values)
        for specs in known, vague:
            promised = op._infer(specs)
            if promised is None:
                assert not all(type(part) in OURS.values() for part in op._walk()), "only users' code may have no spec"
                continue
            for result, spec in zip(results, promised, strict=True):
                assert_fits(result, spec)


@every_example
def test_the_input_is_unchanged_even_when_the_result_is_written_to(op, inputs):
    before = facts(map(from_user, inputs))
    for result in as_tuple(op(*inputs)):
        if isinstance(result, np.ndarray):
            result[...] = np.ones((), result.dtype)
    assert facts(map(from_user, inputs)) == before


@every_example
def test_a_pickled_op_is_equal_and_computes_the_same(op, inputs):
    copy = pickle.loads(pickle.dumps(op))
    assert (copy, hash(copy), repr(copy)) == (op, hash(op), repr(op))
    md.config.set_seed(1)
    called = as_tuple(op(*inputs))
    md.config.set_seed(1)
    assert facts(map(from_user, as_tuple(copy.compute(*inputs)))) == facts(map(from_user, called))


@every_example
def test_fast_equals_plain(op, inputs):
    values, chain = tuple(map(from_user, inputs)), Chain([op])
    for key in range(3):
        plain, fast = (chain.run(values, key, Runtime(optimize=mode)) for mode in ("off", "always"))
        assert facts(map(to_array, fast)) == facts(plain)
