import numpy as np

import minddata as md
from minddata import vision
from tests.displays import MARKUP, OUR_TAGS, Shown


def folder(root, *classes):
    """Its files are empty, so reading one would fail."""
    for name in classes:
        (root / name).mkdir()
        for file in "1.jpg", "2.jpg", "3.jpg":
            (root / name / file).touch()
    return md.ImageFolderDataset(root)


def test_it_shows_rows_classes_columns_and_steps(tmp_path):
    data = folder(tmp_path, "cat", "dog").map([vision.Decode(), vision.RandomResizedCrop(8)]).batch(4).repeat()
    assert repr(data).splitlines() == [
        "Dataset: 2 batches, repeated without end",
        "2 classes: cat, dog",
        "Columns",
        "  image  uint8 (4, 8, 8, 3)",
        "  label  int32 (4,)",
        "Steps",
        f"  ImageFolderDataset in {tmp_path}, 6 rows",
        "  shuffled in each epoch",
        "  map(image)",
        "    Decode()",
        "    RandomResizedCrop(8)",
        "  batch(4)",
        "  repeat()",
    ]
    texts = Shown(data).texts
    assert {"2 classes: cat, dog", "image", "uint8 (4, 8, 8, 3)"} <= set(texts)
    assert "RandomResizedCrop(8)" in texts[-1]


def test_roles_and_joined_datasets():
    one = md.NumpySlicesDataset({"x": np.zeros((1, 4, 4)), "at": np.zeros((1, 2, 4))}, shuffle=False)
    data = (one + one.take(1)).with_roles(x="image", at="boxes").augment([vision.HorizontalFlip()])
    assert [" ".join(line.split()) for line in repr(data).splitlines()[2:]] == [
        "x float64 (4, 4) image",
        "at float64 (?, 4) boxes as xyxy",
        "Steps",
        "- NumpySlicesDataset, 1 row",
        "in order",
        "- NumpySlicesDataset, 1 row",
        "in order",
        "take(1)",
        "concat of 2",
        "with_roles(x=image, at=boxes)",
        "augment(x, at)",
        "HorizontalFlip()",
    ]


def test_a_stream_is_not_read():
    calls = []

    class Rows:
        def __iter__(self):
            calls.append("iter")
            return iter([1, 2, 3])

        def __len__(self):
            calls.append("len")
            return 3

    data = md.GeneratorDataset(Rows(), "x")
    kept = data.filter(lambda x: x > 1)
    calls.clear()
    assert "rows not counted yet" in repr(data)
    assert ": rows not counted yet" in Shown(kept).texts
    assert calls == []
    assert len(kept) == 2
    assert repr(kept).startswith("Dataset: 2 rows")


def test_names_stay_text(tmp_path):
    data = folder(tmp_path, MARKUP, "a\x1b[2J").rename("image", f"{MARKUP} https://me:word@host/a?key=1")
    shown = Shown(data)
    assert shown.tags <= OUR_TAGS
    assert {f"2 classes: {MARKUP}, a\\x1b[2J", f"{MARKUP} https://host/a"} <= set(shown.texts)
    assert not any(secret in repr(data) + data._repr_html_() for secret in ("word@", "key=1", "\x1b"))


def test_a_large_pipeline_is_cut_short():
    data = md.NumpySlicesDataset({f"column {number}": [0] for number in range(100)})
    lines = repr(data.concat([data] * 200)).splitlines()
    assert len(lines) < 110
    assert lines[-1] == "  concat of 201"
    assert "  and 60 more" in lines
