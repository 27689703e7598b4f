"""Several results from one file."""

import pickle

import cv2
import numpy as np
import pytest
from PIL import Image

import minddata as md
from minddata import codecs
from minddata import transforms as T
from minddata.kernels.program import Program
from minddata.transforms import Views
from tests.engine.test_plan import outcome, random_op, random_tail
from tests.pipelines import as_bytes, encoded, picture

CROP = [T.RandomResizedCrop(16), T.RandomHorizontalFlip()]
CORNERS = [[T.Crop((0, 0), 8)], [T.Crop((50, 52), 8)]]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Five JPEGs that the kernels decode, one of them turned and one progressive, and two files that they do not."""
    root, rng = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    for number in range(7):
        kind, options = "BMP" if number == 4 else "JPEG", {"progressive": number == 5, "subsampling": number % 3}
        file = encoded(picture(rng, *rng.integers(61, 90, 2)), kind, 6 if number == 3 else 1, **options).tobytes()
        (root / f"{number}.jpg").write_bytes(file[:-2] + b"\xff\xfe\0\2" * (number == 6) + file[-2:])
    return root


@pytest.fixture
def decodings(monkeypatch):
    """The window of each file that the kernels are given, or None where OpenCV is."""
    found, by_kernels, by_opencv = [], Program.decode, codecs.decode
    md.config.set_optimize("always")
    md.Recipe([T.Decode()]).predict(encoded(np.zeros((9, 9, 3), np.uint8)))  # The decoder is tried on first use.
    monkeypatch.setattr(Program, "decode", lambda *given: found.append(given[-1]) or by_kernels(*given))
    monkeypatch.setattr(codecs, "decode", lambda *given, **options: found.append(None) or by_opencv(*given, **options))
    return found


def mapped(folder, ops, count=2, **options):
    return md.ImageFolderDataset(folder, shuffle=False, **options).map(ops, "image", [f"view{n}" for n in range(count)])


@pytest.mark.parametrize("optimize", ["off", "always"])
def test_each_view_is_what_its_ops_make_of_the_image(folder, optimize):
    md.config.set_optimize(optimize)
    views = [[T.Crop((3, 5), (20, 30))], [T.Crop((9, 1), 40), T.Resize(12)], T.VerticalFlip(), []]
    for path, (*found, _) in zip(sorted(folder.iterdir()), mapped(folder, [T.Decode(), Views(views)], 4), strict=True):
        image = cv2.imread(str(path))[..., ::-1]
        expected = image[3:23, 5:35], cv2.resize(image[9:49, 1:41], (12, 12)), image[::-1], image
        assert as_bytes([found]) == as_bytes([expected])


def test_the_same_ops_draw_apart_and_repeat_under_a_seed(folder):
    def rows(ops):
        md.config.set_seed(3)
        return as_bytes(mapped(folder, ops))

    first = rows([T.Decode(), Views([CROP, CROP])])
    assert all(one != other for one, other, _ in first)
    assert rows(Views([[T.Decode(), *CROP]] * 2)) == first
    assert [row[1] for row in rows([T.Decode(), Views([[T.RandomCrop(9), *CROP], CROP])])] == [row[1] for row in first]


def test_a_call_gives_a_tuple_of_the_kind_that_it_was_given():
    small, whole = Views([T.Resize(2), []])(Image.new("RGB", (4, 4), "red"))
    assert (small.size, whole.size, small.getpixel((0, 0))) == ((2, 2), (4, 4), (255, 0, 0))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_random_views_give_the_same_bytes_and_the_same_errors(folder):
    md.config.set_seed(0)
    sound = 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        common = [T.Decode(rng.random() < 0.3, draft=rng.random() < 0.2), *(random_op(rng) for _ in range(seed % 2))]
        views = [[*(random_op(rng) for _ in range(rng.integers(3))), *CROP, *random_tail(rng)] for _ in range(3)]
        try:
            data = mapped(folder, [*common, Views(views)] if seed % 3 else Views([common + ops for ops in views]), 3)
        except ValueError:
            continue
        data = data.batch(4) if seed % 4 else data
        plain = outcome(data, "off")
        assert outcome(data, "always") == plain, (seed, common, views)
        sound += not isinstance(plain, str)
    assert sound > 12


@pytest.mark.parametrize(
    "ops",
    [
        [T.Decode(), Views([CROP, CROP])],
        [Views([[T.Decode(), *CROP]] * 2)],
        [T.Decode(), T.Resize(40), Views([[T.CenterCrop(30)], [T.Crop((0, 0), 30)]])],
        [T.Decode(), Views([[*CROP, T.CutOut(2)], [T.RandomCrop(9), T.CutOut(2)]])],
    ],
    ids=["before", "within", "after a resize", "with a plain op"],
)
def test_each_file_is_decoded_once(folder, decodings, ops):
    md.config.set_seek_index_size(0)
    list(mapped(folder, ops).batch(7))
    assert (decodings.count(None), len(decodings)) == (2, 8)  # The kernels decline one only when they see its end.


def test_views_that_open_the_file_themselves_share_it_too(folder, decodings):
    md.config.set_seek_index_size(0)
    list(mapped(folder, Views([T.RandomCropDecodeResize(8)] * 2), num_samples=4))
    assert len(decodings) == 4


def test_windows_far_apart_are_decoded_apart_if_the_seek_index_spares_the_second_walk(folder, decodings):
    data = mapped(folder, [T.Decode(), Views(CORNERS)], num_samples=1)
    apart = as_bytes(data)
    md.config.set_seek_index_size(0)
    assert as_bytes(data) == apart
    assert decodings == [(0, 0, 8, 8), (50, 52, 8, 8), (0, 0, 58, 60)]


@pytest.mark.parametrize("optimize", ["off", "always"])
@pytest.mark.parametrize("within", [True, False])
def test_a_function_that_writes_to_one_view_leaves_the_other_alone(optimize, within):
    def cleared(x):
        x[...] = 0
        return x

    md.config.set_optimize(optimize)
    data = md.NumpySlicesDataset({"x": np.ones((1, 80, 80, 3), np.uint8)})
    data = data.map([T.Pad(1, 1), np.copy, T.Crop((0, 0), (9, 82)), Views([[cleared] * within, []])], "x", ["a", "b"])
    ((a, b),) = data if within else data.map(cleared, "a")
    assert (a.max(), b.min()) == (0, 1)


def test_each_view_may_take_a_mask_along():
    view = T.Together([T.RandomCrop(3)], ["image", "mask"])
    md.config.set_seed(0)
    image, mask, other_image, other_mask = Views([view, view])(*[np.arange(225, dtype=np.uint8).reshape(15, 15)] * 2)
    assert image.tolist() == mask.tolist() != other_mask.tolist() == other_image.tolist()


@pytest.mark.parametrize("name", ["views.yaml", "views.json"])
def test_a_recipe_is_saved_and_predicts(folder, tmp_path, name):
    views = [[T.Resize((4, 6)), T.ToTensor()], [T.Compose([T.CenterCrop(5)])], []]
    (recipe := md.Recipe([T.Decode(), Views(views)])).save(tmp_path / name)
    loaded = md.Recipe.load(tmp_path / name)
    assert loaded == recipe == pickle.loads(pickle.dumps(recipe))
    assert [spec.shape for spec in loaded.outputs] == [(3, 4, 6), (5, 5, 3), (None, None, 3)]
    image = cv2.imread(str(folder / "0.jpg"))[..., ::-1]
    for given in folder / "0.jpg", image:
        small, _, whole = loaded.predict(given)
        assert np.array_equal(whole, image)
        assert np.allclose(small, cv2.resize(image, (6, 4)).transpose(2, 0, 1) / 255)
    assert [batch.shape[:2] for batch in loaded.predict([folder / "0.jpg"] * 2)] == [(2, 3), (2, 5), (2, len(image))]


def test_a_bad_file_is_named(folder, tmp_path):
    (tmp_path / "cut.jpg").write_bytes((folder / "0.jpg").read_bytes()[:-100])
    assert "cut.jpg: Decode: truncated" in outcome(mapped(tmp_path, [T.Decode(), Views([CROP, CROP])]), "always")


def test_slips_are_named(folder):
    with pytest.raises(ValueError, match=r"2 result\(s\) for the column\(s\) \['image'\]. Name one each in output_col"):
        md.ImageFolderDataset(folder).map([T.Decode(), Views([CROP, CROP])], "image")
    with pytest.raises(ValueError, match=r"Views: view 2: Decode: .*decoded already"):
        mapped(folder, [T.Decode(), Views([CROP, [T.Decode()]])])
    with pytest.raises(ValueError, match="two or more views"):
        Views([CROP])
    with pytest.raises(TypeError, match="a list of ops for each view"):
        Views(T.Decode())


def test_a_recipe_whose_views_decode_takes_a_file_and_decodes_it_once(folder, decodings):
    recipe = md.Recipe([Views([[T.Decode(), *view] for view in CORNERS])])
    assert [view.shape for view in (*recipe.predict(folder / "0.jpg"), *recipe.outputs)] == [(8, 8, 3)] * 4
    assert decodings == [(0, 0, 58, 60)]
    with pytest.raises(ValueError, match="its own way back"):
        recipe.to_source(folder / "0.jpg", boxes=[[0, 0, 1, 1]])
