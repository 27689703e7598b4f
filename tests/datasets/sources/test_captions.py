import json
import shutil

import numpy as np
import pytest

import minddata as md
from minddata.datasets.sources import captions

CAPTION = {"caption": "txt"}
WRITTEN = {"cats/a.1": "a cat\n", "cats/b": "\ufeffzwei Kätzchen\nim Korb\r\n", "dogs/c": ""}


@pytest.fixture
def folder(tmp_path):
    for stem, text in WRITTEN.items():
        path = tmp_path / "set" / "train" / stem
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy("datasets/tiny/images/train/cat.jpg", f"{path}.jpg")
        path.with_name(f"{path.name}.txt").write_bytes(text.encode())
    return tmp_path / "set" / "train"


def read(path, **options):
    return md.ImageFolderDataset(path, columns=CAPTION, shuffle=False, **options)


@pytest.mark.parametrize(("kind", "inside"), [(None, ""), ("tar", ""), ("zip", ""), ("tar", "/train")])
def test_each_image_gets_the_text_beside_it(folder, kind, inside):
    path = shutil.make_archive(folder.parent, kind, folder.parent) + inside if kind else folder
    data = read(path).map([md.vision.Decode(), md.vision.Resize((8, 8))]).batch(3)
    ((_, labels, texts),) = data
    assert texts.tolist() == ["a cat", "zwei Kätzchen\nim Korb", ""]
    assert labels.tolist() == read(path).labels().tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "does not exist"), (b"\xff", "not UTF-8"), (b"a" * 101, "too large")]
)
def test_a_missing_or_bad_caption_is_a_bad_sample(folder, content, cause, monkeypatch):
    monkeypatch.setattr(captions, "MAX_TEXT_BYTES", 100)
    (folder / "cats/b.txt").write_bytes(content) if content else (folder / "cats/b.txt").unlink()
    with pytest.raises(md.DataError, match=rf"b\.jpg: b\.txt beside it: .*{cause}"):
        list(read(folder))
    md.config.set_error_samples_mode(md.ErrorSamplesMode.SKIP)
    assert [text.item() for *_, text in read(folder)] == ["a cat", ""]


def test_a_folder_without_captions_is_refused():
    with pytest.raises(ValueError, match=r"no image has a \.txt file beside it"):
        read("samples")


def test_a_job_notices_a_changed_caption(folder, tmp_path):
    ops, out = [md.vision.Decode(), md.vision.Resize((8, 8))], tmp_path / "out"
    md.preprocess(read(folder), out, ops)
    (folder / "dogs/c.txt").write_text("a dog")
    md.preprocess(read(folder), out, ops, update=True)
    assert [row["caption"].item() for row in md.PreparedDataset(out, shuffle=False).create_dict_iterator()][
        2
    ] == "a dog"


def test_callables_get_text_as_str():
    data = md.NumpySlicesDataset({"text": ["[1]", "[2, 3]", "no"]}, shuffle=False).filter(lambda x: x.startswith("["))
    assert [x.tolist() for (x,) in data.map(json.loads)] == [[1], [2, 3]]
    joined = data.batch(2, per_batch_map=lambda texts, _: (["".join(texts)],))
    assert [x.tolist() for (x,) in joined] == [["[1][2, 3]"]]


@pytest.mark.parametrize("as_text", [str, lambda x: x.item(), lambda x: x.tolist(), lambda x: np.asarray(x)[()]])
def test_callables_that_expect_an_array_of_one_text_still_work(as_text):
    data = md.NumpySlicesDataset({"text": ["a cat"]}).map(lambda x: as_text(x).upper())
    assert [x.item() for (x,) in data] == ["A CAT"]
