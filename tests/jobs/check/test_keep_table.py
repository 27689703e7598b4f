import csv
import shutil
from pathlib import Path

import pytest
from PIL import Image, ImageFilter, ImageOps

import minddata as md
from minddata import vision
from tests.jobs.check.sets import scene, write


def cells_of(table):
    with table.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def contents_of(data):
    return [(image.tobytes(), int(label)) for image, label in data]


def test_what_is_worth_keeping(tmp_path):
    train = {
        "a/1 small.png": scene(1, 36),
        "a/2 grey.png": scene(1, 96).convert("L"),
        "a/3 best.png": scene(1),
        "a/4 same.png": scene(1),
        "a/bad.png": b"",
        "a/conflict.png": scene(2),
        "a/leak.png": scene(3),
        "b/blank.png": Image.new("L", (48, 48)),
        "b/conflict.png": scene(2),
        "b/tiny.png": scene(4, 12),
        "c/soft.png": scene(5, 96).filter(ImageFilter.GaussianBlur(5)),
        "stray.png": scene(6),
    }
    val = write(tmp_path / "other", {"x.png": ImageOps.mirror(scene(3))})
    result = md.check(write(tmp_path / "set", train), against=val)
    causes = ["repeated"] * 3 + ["bad", "with conflicting labels", "leaked", "blank", "with conflicting labels", "tiny"]
    assert [each["cause"] for each in result.to_dict()["not_worth_keeping"]] == [*causes, "without a class"]
    result.save_keep(tmp_path / "keep.csv")
    assert cells_of(tmp_path / "keep.csv") == [
        ["image", "label", "minddata_class_number", "width", "height", "blurry"],
        ["set/a/3 best.png", "a", "0", "48", "48", "0"],
        ["set/c/soft.png", "c", "2", "96", "96", "1"],
        ["", "b", "1", "", "", ""],
    ]


@pytest.mark.parametrize("place", ["set/keep.csv", "keep.csv", "elsewhere/deep/keep.csv", "link/../keep.csv"])
def test_the_table_gives_the_same_rows_and_classes_from_anywhere(tmp_path, monkeypatch, place):
    names = [" lead", "'quoted'", "+1", "-2", "007", "=SUM(A1)", "@home", "[a, b]", "a.png", 'c,"d";\ne', "trail ", "é"]
    files = {f"{name}/={number}.png": scene(number) for number, name in enumerate(names)}
    write(tmp_path / "set", {"!first/bad.png": b"", **files, "ü last/bad.png": b""})
    (tmp_path / "elsewhere/deep").mkdir(parents=True)
    (tmp_path / "link").symlink_to("elsewhere/deep")
    monkeypatch.chdir(tmp_path)
    md.check("set").save_keep(place)
    table = (tmp_path / place).resolve()
    assert not [cell for row in cells_of(table) for cell in row if cell.lstrip().startswith(tuple("=+-@"))]
    monkeypatch.chdir("elsewhere")
    kept, whole = md.TableDataset(table, shuffle=False), md.ImageFolderDataset(tmp_path / "set", shuffle=False)
    assert kept.get_class_indexing() == whole.get_class_indexing()
    assert contents_of(kept) == [row for row in contents_of(whole) if row[0]]
    assert md.preprocess(table, "out", [vision.Resize(4)], format="png").count == len(names)
    assert Path("out/@home").is_dir()
    assert md.PreparedDataset("out").get_class_indexing() == whole.get_class_indexing()


def test_given_numbers_and_a_set_without_classes(tmp_path):
    write(tmp_path / "set", {"a/1.png": scene(1), "b/2.png": scene(2), "c/3.png": scene(3)})
    given = {"a": 7, "b": 2, "c": 7}
    md.check(md.ImageFolderDataset(tmp_path / "set", class_indexing=given)).save_keep(tmp_path / "given.csv")
    data = md.TableDataset(tmp_path / "given.csv")
    assert (data.get_class_indexing(), list(data.labels())) == (given, [7, 2, 7])
    md.check(tmp_path / "set/a").save_keep(tmp_path / "plain.csv")
    assert md.TableDataset(tmp_path / "plain.csv").get_col_names() == ["image"]


def test_what_a_table_cannot_hold_is_refused(tmp_path):
    write(tmp_path, {"set/a/1.png": scene(1), "t.csv": b"image,age\nset/a/1.png,3", "odd/a\\b.png": scene(1)})
    for source, min_side, message in [
        (shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "set"), 0, "Unpack or download them first"),
        (md.TableDataset(tmp_path / "t.csv", columns=["age"]), 0, "would lose: age"),
        (tmp_path / "odd", 0, "Rename it"),
        (tmp_path / "set", 99, r"no file is worth keeping \(1 tiny\)"),
    ]:
        with pytest.raises(ValueError, match=message):
            md.check(source, min_side=min_side).save_keep(tmp_path / "keep.csv")
    assert not (tmp_path / "keep.csv").exists()


@pytest.mark.parametrize(
    ("row", "outcome"),
    [
        ("1.png,dog,", [3, 5]),
        ("1.png,dog,5.0", [3, 5]),
        ("1.png,dog,3", "line 4: 'dog' has the minddata_class_number 3 here, but 5 above"),
        ("1.png,fox,", "line 4: no row gives 'fox' a minddata_class_number"),
        ("1.png,fox,x", "line 4: minddata_class_number must be a whole number"),
    ],
)
def test_an_edited_table(tmp_path, row, outcome):
    table = f"image,label,minddata_class_number\n,dog,5\n1.png,cat,3\n{row}"
    write(tmp_path, {"1.png": scene(1), "t.csv": table.encode()})
    if isinstance(outcome, str):
        with pytest.raises(ValueError, match=outcome):
            md.TableDataset(tmp_path / "t.csv")
    else:
        assert list(md.TableDataset(tmp_path / "t.csv").labels()) == outcome
