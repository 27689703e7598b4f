"""No validation row reaches training, whatever else differs between two programs."""

import shutil

import numpy as np
import pytest

import minddata as md
from tests.datasets.source_files import voc
from tests.pipelines import numbers, values


def add(root, numbers, ending="jpg"):
    for number in numbers:
        (root / "abcde"[number % 5]).mkdir(parents=True, exist_ok=True)
        (root / "abcde"[number % 5] / f"{number}.{ending}").write_text(str(number))
    return root


def files_in(data):
    return [int(row[0].tobytes()) for row in data]


def validation(data, **options):
    return set(files_in(data.split([0.8, 0.2], **options)[1]))


@pytest.fixture
def root(tmp_path):
    return add(tmp_path / "photos", range(200))


@pytest.mark.parametrize("options", [{}, {"stratify": "label"}])
def test_a_split_depends_on_names_and_its_own_seed_alone(root, tmp_path, monkeypatch, options):
    expected = validation(md.ImageFolderDataset(root), **options)
    assert len(expected) == 40
    md.config.set_seed(3)
    monkeypatch.chdir(tmp_path)
    for source in root, "./photos/", shutil.copytree(root, "copy"), shutil.make_archive("packed", "zip", root):
        assert validation(md.ImageFolderDataset(source, shuffle=False), **options) == expected
    assert validation(md.ImageFolderDataset(root).shuffle(50), **options) == expected
    assert validation(md.ImageFolderDataset(root).filter(lambda *_: True), **options) == expected
    assert len(validation(md.ImageFolderDataset(root), seed=1, **options) & expected) < 20


def test_a_table_of_the_same_files_is_split_alike(root):
    (root / "t.csv").write_text("image\n" + "".join(f"{'abcde'[n % 5]}/{n}.jpg\n" for n in reversed(range(200))))
    assert validation(md.TableDataset(root / "t.csv")) == validation(md.ImageFolderDataset(root))


@pytest.mark.parametrize(("options", "most"), [({}, 1), ({"stratify": "label"}, 2)])
def test_an_added_file_moves_only_the_rows_at_the_cut(root, options, most):
    before = validation(md.ImageFolderDataset(root), **options)
    for number in range(200, 220):
        after = validation(md.ImageFolderDataset(add(root, [number])), **options)
        assert len((before ^ after) - {number}) <= most
        before = after


def test_an_added_group_moves_at_most_one_other():
    def groups(count):
        data = md.NumpySlicesDataset({"site": np.arange(count).repeat(4)})
        return set(values(data.split([0.8, 0.2], group="site")[1]))

    assert all(len((groups(count) ^ groups(count + 1)) - {count}) <= 1 for count in range(40, 60))


@pytest.mark.parametrize("options", [{}, {"group": "site"}, {"stratify": "site"}, {"randomize": False}])
def test_rows_of_one_file_stay_together(root, options):
    rows = (f"{'abcde'[n % 5]}/{n}.jpg,{(n + again) // 4}\n" for again in range(2) for n in range(200) if n % 8 < 6)
    (root / "t.csv").write_text("image,site\n" + "".join(rows))
    parts = md.TableDataset(root / "t.csv", columns=["site"], shuffle=False).split([0.8, 0.2], **options)
    train, held_out = map(files_in, parts)
    assert not {*train} & {*held_out}
    assert len(held_out) == pytest.approx(60, abs=6)


def test_what_cannot_be_split_safely_is_refused(root, tmp_path):
    with pytest.raises(ValueError, match="Split before mosaic"):
        md.VOCDataset(voc(tmp_path / "voc"), "Detection").mosaic(8).split([0.5, 0.5])
    with pytest.raises(ValueError, match="Split before batch"):
        numbers(20).batch(2).split([0.5, 0.5])
    with pytest.raises(ValueError, match="shuffle=False"):
        md.ImageFolderDataset(root).split([0.5, 0.5], randomize=False)


def test_parts_of_two_folders_are_zipped_only_if_they_pair_up(root, tmp_path):
    def part(folder):
        return md.ImageFolderDataset(folder).project("image").split([0.8, 0.2])[0]

    pairs = part(root).zip(part(shutil.copytree(root, tmp_path / "copy")).rename("image", "mask"))
    assert all(image.tobytes() == mask.tobytes() for image, mask in pairs)
    with pytest.raises(ValueError, match="Zip the whole datasets"):
        part(root).zip(part(add(tmp_path / "masks", range(200), "png")).rename("image", "mask"))


def test_take_beside_skip_is_refused_on_rows_that_are_shuffled_anew():
    data = numbers(200, shuffle=True)
    data.map(abs).take(160)
    assert len(data.skip(8).take(8)) == 8
    with pytest.raises(ValueError, match="Use split"):
        data.skip(160).batch(8)
    ordered = numbers(5)
    assert (values(ordered.take(3)), values(ordered.skip(3))) == ([0, 1, 2], [3, 4])
