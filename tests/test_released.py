"""Seeded draws, saved states and unfinished jobs of earlier releases, whatever has moved since."""

import contextlib
import json
import pickle
import re
import shutil
import warnings

import numpy as np
import pytest

import minddata as md
from minddata import transforms as T
from tests import released, released_2, released_3
from tests.datasets.adapters.loaders import Loader
from tests.pipelines import as_bytes

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def stored_by(release, name):
    return json.loads((released.STORED / f"release-{release}" / f"{name}.json").read_text())


def cases(by_release):
    return [(release, name) for release, stored in by_release.items() for name in stored]


STORED, LOADER_STATES = released.STORED / "release-1", stored_by(2, "loader-states")
SEEDED, STATES = ({release: stored_by(release, name) for release in (1, 2, 3)} for name in ("seeded", "states"))
SAME_LIBRARIES = {release: stored.pop("libraries") == released.libraries() for release, stored in SEEDED.items()}

CHANGED = {
    (1, "split"): "split",
    (1, "a shard"): "DistributedSampler",
    (1, "sampler 2"): "DistributedSampler",
    (2, "stratify"): "split",
    (2, "group"): "split",
    (2, "mosaic"): "mosaic",
    (2, "a shard"): "DistributedSampler",
}
"""The pipelines that now give other rows, and the step that loading a state must name."""
GUESSED = (2, "SegmentationDataset"), (2, "augment with a mask")
"""Their stored pixels rest on a guess at each photo's orientation, which is now the user's to state."""


@contextlib.contextmanager
def naming_the_change(release, name):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    said = [re.search(r"(\w+)\(.* gave other rows", str(warning.message))[1] for warning in caught]
    assert said == ([CHANGED[release, name]] if (release, name) in CHANGED else [])


def assert_rest_of_epoch(rows, release, name, stored):
    if (release, name) in CHANGED:
        assert len(list(rows)) == len(stored["rows_to_come"])
    else:
        assert released.shapes(rows) == stored["rows_to_come"]


@pytest.fixture(scope="module")
def added_by_2(tmp_path_factory):
    md.config.set_seed(released.SEED)
    pipelines = released_2.pipelines(tmp_path_factory.mktemp("sources"))
    md.config.set_seed(None)
    return pipelines


@pytest.fixture(scope="module")
def added_by_3(tmp_path_factory):
    return released_3.pipelines(tmp_path_factory.mktemp("sources"))


@pytest.fixture(scope="module")
def seeded(added_by_2, added_by_3):
    return {1: released.seeded_pipelines(), 2: added_by_2, 3: added_by_3}


@pytest.fixture(scope="module")
def resumable(tmp_path_factory, added_by_2, added_by_3):
    return {1: released.resumable_pipelines(tmp_path_factory.mktemp("sources")), 2: added_by_2, 3: added_by_3}


def test_every_op_that_draws_is_pinned_by_some_release():
    ops = {name: getattr(T, name) for name in T.__all__}
    drawing = {name for name, op in ops.items() if isinstance(op, type) and issubclass(op, T.RandomTransform)}
    assert sorted(drawing - {name for _, name in cases(SEEDED)}) == ["RandomTransform"]


@pytest.mark.parametrize("optimize", ["off", "always"])
@pytest.mark.parametrize(("release", "name"), [case for case in cases(SEEDED) if case not in {*CHANGED, *GUESSED}])
def test_seeded_orders_and_draws(seeded, release, name, optimize):
    md.config.set_optimize(optimize)
    now = released.outcome(seeded[release][name])
    np.testing.assert_allclose(now["means"], SEEDED[release][name]["means"], atol=1)
    if SAME_LIBRARIES[release]:  # Another OpenCV or Pillow may round otherwise.
        assert now["digest"] == SEEDED[release][name]["digest"]


@pytest.mark.parametrize(("release", "name"), cases(STATES))
def test_a_state_resumes(resumable, release, name):
    rows = resumable[release][name].create_tuple_iterator()
    with naming_the_change(release, name):
        rows.load_state_dict(STATES[release][name]["state"])
    assert_rest_of_epoch(rows, release, name, STATES[release][name])


@pytest.mark.parametrize("name", LOADER_STATES)
def test_a_loaders_state_resumes_on_another_rank(name):
    loader = Loader(released_2.for_loaders(rank=1)[name])
    with naming_the_change(2, name):
        loader.load_state_dict(LOADER_STATES[name]["state"])
    assert_rest_of_epoch(loader, 2, name, LOADER_STATES[name])


def test_an_unfinished_job_with_a_callable_is_finished_by_an_update(tmp_path):
    out = shutil.copytree(STORED / "unfinished-job", tmp_path / "out")
    with pytest.raises(FileExistsError, match=r"release of minddata.*use --update"):
        released.run_job(out)
    summary = released.run_job(out, update=True)
    assert (summary.complete, summary.processed) == (True, 6)
    if SAME_LIBRARIES[1]:
        assert as_bytes(md.PreparedDataset(out)) == as_bytes(md.PreparedDataset(STORED / "finished-job"))


def test_a_state_names_a_source_whose_classes_now_have_other_numbers(tmp_path):
    photos = shutil.copytree(released.PHOTOS, tmp_path / "photos")
    (photos / "0").mkdir()
    rows = iter(md.ImageFolderDataset(photos, sampler=md.SequentialSampler(1, 4)))
    with pytest.warns(UserWarning, match=r"ImageFolderDataset.* gave other rows"):
        rows.load_state_dict(STATES[1]["sampler 0"]["state"])


@pytest.mark.parametrize("maps", [1, 2])
def test_a_state_names_a_resize_that_now_takes_a_draft(maps):
    state = {"version": 1, "pipeline": "04a42601c39e7e9d", "seed": 7, "seeded": True, "epoch": 0, "cursor": None}
    data, ops = md.NumpySlicesDataset(np.zeros((2, 4), np.uint8), ["image"], shuffle=False), [T.ResizeToFit(4)]
    data = data.map([released.DRAFT, *ops]) if maps == 1 else data.map(released.DRAFT).map(ops)
    with pytest.warns(UserWarning, match=r"ResizeToFit.* gave other rows"):
        iter(data).load_state_dict(state | {"checksum": "856789d24232be44"})


def test_a_state_does_not_depend_on_an_ops_repr(resumable, monkeypatch):
    monkeypatch.setattr(md.Transform, "__repr__", lambda op: "changed")
    for name in "every op", "draft in two maps", "a recipe":
        resumable[1][name].create_tuple_iterator().load_state_dict(STATES[1][name]["state"])


@pytest.mark.parametrize("name", [name for name in STATES[1] if name.endswith("Dataset") or name == "a batch sampler"])
def test_every_source_pickles(resumable, name):
    md.config.set_seed(0)
    resumable[1][name].set_epoch(0)
    assert as_bytes(pickle.loads(pickle.dumps(resumable[1][name]))) == as_bytes(resumable[1][name])
