import json
import pickle
from pathlib import Path

import fsspec
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import minddata as md
from minddata import vision
from tests.datasets.source_files import save_photo
from tests.pipelines import as_bytes

pytestmark = pytest.mark.filterwarnings("error")

FILES = ["007.jpg", "010.JPG", "1e3.png"]
CLEAN = "id,breed\n007,NA\n010,épagneul\n1e3,NA\n"


@pytest.fixture
def table(tmp_path):
    for seed, name in enumerate(FILES):
        save_photo(tmp_path / "train" / name, seed)

    def make(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        options = {"root": tmp_path / "train", "image": "id", "label": "breed", "shuffle": False} | options
        return md.TableDataset(tmp_path / name, **options)

    return make


def with_labels(*cells):
    return "id;breed\n" + "".join(f"{name};{cell}\n" for name, cell in zip(FILES, cells, strict=False))


def column(data, name):
    return np.array([row[name] for row in data.create_dict_iterator(output_numpy=True)])


def assert_is_clean(data):
    assert data.get_class_indexing() == {"NA": 0, "épagneul": 1}
    assert_array_equal(column(data, "label"), np.int32([0, 1, 0]), strict=True)
    assert [Path(path).name for path in column(data.with_path(), "path")] == FILES


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *(CLEAN.replace(",", separator) for separator in ("\t", ";", "|", ", ")),
        "\ufeffDog survey, 2026;\r\n;\r\nID ;Breed\r\n007;NA\r\n010; épagneul\r\n;\r\n1e3;NA\r\n",
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n").replace("NA", '"NA"').replace("é", "e\u0301"),
        ",id,breed,type\n0,007,NA,id\n1,010,épagneul,id\n2,1e3,NA,id",
        "sep=,\n" + CLEAN.replace("1e3", "id,breed\n1E3.PNG"),
        ',id,note,breed\n0,.\\007.jpg,"a,\nb",NA\n1,010.jpg,,épagneul\n2,1e3,,NA',
    ],
)
def test_a_table_as_people_save_it(table, content):
    assert_is_clean(table(content))


def test_json_lines(table):
    rows = [{"id": "007", "breed": "NA"}, {"breed": "épagneul", "id": "010", "more": {}}, {"id": "1e3", "breed": "NA"}]
    assert_is_clean(table("\r\n\n".join(map(json.dumps, rows)), "table.jsonl"))
    with pytest.raises(ValueError, match=r"table\.jsonl: line 2 is not JSON"):
        table('{}\n{"id": ', "table.jsonl")


def test_several_files_and_the_default_root(table, tmp_path):
    (tmp_path / "a1.csv").write_text("image,label\ntrain/007,NA\n")
    (tmp_path / "a2.csv").write_text("label;image\népagneul;train/010\nNA;train/1e3\n", "utf-8")
    for pattern in "a*.csv", "a{1..2}.csv":
        assert_is_clean(md.TableDataset(tmp_path / pattern, shuffle=False))


def test_behind_a_url(table, tmp_path):
    table(CLEAN.replace("1e3", "1e3.png"))
    store = fsspec.filesystem("memory")
    store.put(str(tmp_path), f"/{tmp_path.name}", recursive=True)
    url = f"memory://{tmp_path.name}"
    assert_is_clean(md.TableDataset(f"{url}/*.csv", f"{url}/train", image="id", label="breed", shuffle=False))
    store.rm(url, recursive=True)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding(table, encoding):
    with pytest.raises(ValueError, match=r"table\.csv: .*encoding="):
        table(CLEAN.encode(encoding))
    assert_is_clean(table(CLEAN.encode(encoding), encoding=encoding))


@pytest.mark.parametrize(
    ("cells", "options", "labels", "classes"),
    [
        (["10", "2", "2.0"], {}, np.int32([10, 2, 2]), {"2": 2, "10": 10}),
        (["1.5", "-2", "1e-2"], {}, np.float32([1.5, -2, 0.01]), {}),
        (["3000000001", "3000000002", "20000001"], {}, np.int64([3000000001, 3000000002, 20000001]), {}),
        (["20000001", "0.5"], {}, np.float64([20000001, 0.5]), {}),
        (["007", "7", "10"], {}, np.int32([0, 2, 1]), {"007": 0, "10": 1, "7": 2}),
        (["b", "a", "b"], {"class_indexing": {"b": 0, "c": 1, "a": 2}}, np.int32([0, 2, 0]), {"b": 0, "c": 1, "a": 2}),
        (["b  a", "", "b"], {"label_separator": " "}, np.float32([[1, 1], [0, 0], [0, 1]]), {"a": 0, "b": 1}),
        (["10, 9", "9", "10"], {"label_separator": ","}, np.float32([[1, 1], [1, 0], [0, 1]]), {"9": 0, "10": 1}),
    ],
)
def test_kinds_of_label(table, cells, options, labels, classes):
    data = table(with_labels(*cells), **options)
    assert_array_equal(column(data, "label"), labels, strict=True)
    assert data.get_class_indexing() == classes


def test_several_label_columns_and_further_ones(table):
    content = "id,a,b,age,weight,code\n007,1,TRUE,3,,1\n010,0.5,false,40,2.5,02\n"
    data = table(content, label=["b", "a"], columns=["age", "weight", "code", "id"])
    assert_array_equal(column(data, "label"), np.float32([[1, 1], [0, 0.5]]), strict=True)
    assert_array_equal(column(data, "age"), np.int64([3, 40]), strict=True)
    assert_array_equal(column(data, "weight"), [np.nan, 2.5])
    assert (column(data, "code").tolist(), column(data, "id").tolist()) == (["1", "02"], ["007", "010"])
    assert table(content, label=None).get_col_names() == ["image"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "it is empty"),
        ("id,breed\n", "no rows"),
        ("file;breed\n007;NA", "no column \"id\", only 'file', 'breed'"),
        ("id,Breed,BREED\n007,a,b", '2 columns named "breed"'),
        (CLEAN + "007,Spaniel, Cocker", "line 5 has more cells"),
        (CLEAN + '007,"NA\n010,NA', "line 5: .*quote"),
        (with_labels("1", "2,5"), "line 3: is 2,5 one label or two"),
        (with_labels("[0, 0, 1]", "[1, 0]"), "line 2: .*looks like a vector"),
        (with_labels("2", "1.200"), r"line 3: is 1\.200 1\.2 or 1200"),
        (with_labels("4,5", "1 200", "1.200,5"), "line 2: is 4,5 one label or two"),
        ("id,breed\ncat,NA", "line 2: there is no image 'cat' .*root"),
    ],
)
def test_a_table_that_cannot_be_read(table, content, words):
    with pytest.raises(ValueError, match=rf"table\.csv.*{words}"):
        table(content)


@pytest.mark.parametrize(
    ("cells", "labels", "classes"),
    [
        (["['rust']", "['dent', 'rust']", "[]"], [[0, 1], [1, 1], [0, 0]], {"dent": 0, "rust": 1}),
        (['"[""a, b""]"', "['c' 'a, b']", ""], [[1, 0], [1, 1], [0, 0]], {"a, b": 0, "c": 1}),
        (["[10 9]", "[9]", "(10,)"], [[1, 1], [1, 0], [0, 1]], {"9": 0, "10": 1}),
        (["[1, 0]", "[0, 1]", "[1, 0]"], [[1, 0], [0, 1], [1, 0]], {}),
        (["[0.5 0.5]", "[1. 0.]", "[0. 1.]"], [[0.5, 0.5], [1, 0], [0, 1]], {}),
    ],
)
def test_lists_that_were_saved_as_text(table, cells, labels, classes):
    data = table(with_labels(*cells))
    assert_array_equal(column(data, "label"), np.float32(labels), strict=True)
    assert data.get_class_indexing() == classes


@pytest.mark.parametrize("gap", ["n/a", "NaN", "NA", "null", "#N/A", "\\N"])
@pytest.mark.parametrize(("separator", "labels"), [(None, [2, 10]), (" ", [[1, 0], [0, 1]])])
def test_a_missing_number_is_a_bad_sample_and_renumbers_nothing(table, gap, separator, labels):
    data = table(with_labels("2", gap, "10"), label_separator=separator)
    assert list(data.get_class_indexing()) == ["2", "10"]
    with pytest.raises(md.DataError, match=r"table\.csv, line 3: its label"):
        list(data)
    md.config.set_error_samples_mode(md.ErrorSamplesMode.SKIP)
    assert column(data, "label").tolist() == labels


def test_a_missing_number_in_a_further_column_is_nan(table):
    data = table("id,age,land\n007,3,NA\n010,n/a,DE\n1e3,-inf,DE\n", label=None, columns=["age", "land"])
    assert_array_equal(column(data, "age"), [3, np.nan, -np.inf], strict=True)
    assert column(data, "land").tolist() == ["NA", "DE", "DE"]


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["1", "l2", "2"], "'l2' is no plain number"),
        (["cat", "cat."], "two classes"),
        (["['a']", "[a, b]"], "lists as text"),
    ],
)
def test_likely_slips_are_refused(table, cells, words):
    with pytest.raises(ValueError, match=f"line 3: .*{words}.*class_indexing"):
        table(with_labels(*cells))
    data = table(with_labels(*cells), class_indexing=dict.fromkeys(cells, 5))
    assert column(data, "label").tolist() == [5] * len(cells)


@pytest.mark.parametrize(
    ("line", "words"),
    [("gone,NA", "there is no image 'gone'"), ("007", "it has no label"), ("two,NA", "may be two.jpg or two.png")],
)
def test_a_bad_row_is_named_and_obeys_the_error_mode(table, tmp_path, line, words):
    for name in "two.jpg", "two.png":
        save_photo(tmp_path / "train" / name)
    data = table(f"{CLEAN}\n{line}")
    with pytest.raises(md.DataError, match=f"table.csv, line 6: .*{words}"):
        list(data)
    md.config.set_error_samples_mode(md.ErrorSamplesMode.SKIP)
    assert_is_clean(data)


def test_blocks_give_the_plain_rows_and_it_pickles(table):
    content = "id,breed,age\n" + "".join(f"{FILES[n % 3]},{'ab'[n % 2]} c,{n}\n" for n in range(200))
    data = table(content, label_separator=" ", columns=["age", "id"]).map([vision.Decode(), vision.Resize((8, 8))])
    data = data.with_path().batch(50)
    md.config.set_optimize("off")
    plain = as_bytes(pickle.loads(pickle.dumps(data)))
    md.config.set_optimize("always")
    assert as_bytes(data) == plain


@pytest.mark.parametrize("ages", [["1", "old", "3"], ["1,5", "2,5", "3,5"], ["1", "2", "\uff13"]])
def test_a_further_column_that_is_nearly_numbers_stays_text_with_a_warning(tmp_path, ages):
    (tmp_path / "a.jpg").write_bytes(b"-")
    (tmp_path / "t.csv").write_text("image;age\n" + "".join(f"a;{age}\n" for age in ages), "utf-8")
    with pytest.warns(UserWarning, match="is no plain number, so its whole column is text"):
        data = md.TableDataset(tmp_path / "t.csv", columns="age", shuffle=False)
    assert [age.item() for _, age in data] == ages
