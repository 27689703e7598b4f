import json
import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import minddata as md
from minddata import vision
from minddata.datasets.listing.tables import parquet_reader, stored
from tests.datasets.source_files import noise, save_photo
from tests.formats.servers import Handler, serving
from tests.pipelines import as_bytes, encoded

PHOTOS = [encoded(noise(seed, 16, 24, 3), "PNG" if seed == 3 else "JPEG").tobytes() for seed in range(7)]
NAMES = {"info": {"features": {"label": {"names": ["zebra", "ant"], "_type": "ClassLabel"}}}}


def as_on_the_hub(path, numbers, labels=None):
    images = [{"bytes": PHOTOS[number % 7], "path": f"{number}.jpg"} for number in numbers]
    table = pa.table({"image": images, "label": labels or [number % 2 for number in numbers], "n": numbers})
    pq.write_table(table.replace_schema_metadata({"huggingface": json.dumps(NAMES)}), path, row_group_size=10)
    return path


def test_bytes_names_and_classes_as_on_the_hub(tmp_path):
    data = md.TableDataset(path := as_on_the_hub(tmp_path / "a.parquet", [0, 1, 2], [1, 0, -1]), shuffle=False)
    assert data.get_class_indexing() == {"zebra": 0, "ant": 1}
    rows = [(image.tobytes(), label.item(), name.item()) for image, label, name in data.with_path()]
    assert rows == [(PHOTOS[number], label, f"{path}/{number}.jpg") for number, label in enumerate([1, 0, -1])]
    swapped = md.TableDataset(path, class_indexing={"ant": 0, "zebra": 1}, shuffle=False)
    assert [label.item() for _, label in swapped] == [0, 1, -1]


def test_plain_bytes_paths_and_lists(tmp_path):
    save_photo(tmp_path / "a.png")
    columns = {"data": [PHOTOS[0], None], "file": ["a", "a.png"], "tags": [["y", "x"], []]}
    pq.write_table(pa.table(columns), path := tmp_path / "a.parquet")
    by_path = md.TableDataset(path, image="file", label="tags", shuffle=False, decode=True)
    assert [(image.shape, tags.tolist()) for image, tags in by_path] == [((16, 24, 3), [1, 1]), ((16, 24, 3), [0, 0])]
    with pytest.raises(md.DataError, match=r"a\.parquet, row 2: .*empty"):
        list(md.TableDataset(path, image="data", decode=True))


@pytest.mark.parametrize(
    "step",
    [lambda data: data, lambda data: data.split([0.5, 0.5], stratify="label")[0]],
    ids=["whole", "a part"],
)
def test_a_shuffled_epoch_reads_each_group_once_and_holds_few(tmp_path, monkeypatch, step):
    for part in range(2):
        as_on_the_hub(tmp_path / f"train-{part}.parquet", list(range(200 * part, 200 * part + 200)))
    reads, read = [], stored._read
    monkeypatch.setattr(stored, "SHUFFLED_GROUPS", 8)
    monkeypatch.setattr(stored, "_read", lambda group: reads.append((group.name, group.number)) or read(group))
    md.config.set_num_parallel_workers(1)
    source = md.TableDataset(tmp_path / "train-*.parquet", columns="n")
    rows = [(image.tobytes(), number.item()) for image, _, number in step(source)]
    assert all(image == PHOTOS[number % 7] for image, number in rows)
    assert len(set(rows)) == len(rows) == len(step(source))
    assert len({number // 10 for _, number in rows[:20]}) > 3
    assert len(reads) == len(set(reads)) == 40
    assert len(source._node.input.source._images.stored._held) == 16


def test_shards_share_no_row(tmp_path):
    path = as_on_the_hub(tmp_path / "a.parquet", list(range(60)))
    shards = [md.TableDataset(path, columns="n", num_shards=2, shard_id=shard) for shard in range(2)]
    assert sorted(row[2].item() for shard in shards for row in shard) == list(range(60))


def test_blocks_give_the_plain_rows_and_it_pickles(tmp_path):
    data = md.TableDataset(as_on_the_hub(tmp_path / "a.parquet", list(range(200))), shuffle=False)
    data = data.map([vision.Decode(), vision.CenterCrop(8)]).with_path().batch(50)
    md.config.set_optimize("always")
    fast = as_bytes(data)
    md.config.set_optimize("off")
    assert as_bytes(pickle.loads(pickle.dumps(data))) == fast


def test_a_file_that_is_cut_short_or_has_changed(tmp_path):
    data = md.TableDataset(path := as_on_the_hub(tmp_path / "a.parquet", [0, 1]))
    np.fromfile(path, np.uint8)[:-9].tofile(path)
    with pytest.raises(ValueError, match=r"a\.parquet: this is not a whole Parquet file"):
        md.TableDataset(path)
    with pytest.raises(OSError, match="changed since"):
        list(data)


def test_opening_a_remote_file_fetches_no_images(tmp_path):
    class Counting(Handler):
        def send_header(self, keyword, value):
            if keyword == "Content-Length" and self.command == "GET":
                sizes.append(int(value))
            super().send_header(keyword, value)

    images = [{"bytes": noise(number, 100_000).tobytes(), "path": f"{number}.jpg"} for number in range(20)]
    pq.write_table(pa.table({"image": images, "label": [0, 1] * 10}), tmp_path / "a.parquet", row_group_size=2)
    sizes = []
    with serving(tmp_path, Counting) as server:
        data = md.TableDataset(f"{server.url}/a.parquet", shuffle=False)
        assert (len(sizes), sum(sizes) < 300_000) == (1 + 10, True)
        assert [image.tobytes() for image, _ in data] == [image["bytes"] for image in images]
    assert sum(sizes) < 2_300_000


LARGE = {
    "repeated images": ({"image": [bytes(50_000)] * 99}, {}),
    "compressed images": ({"image": [bytes(50_000)] * 99}, {"use_dictionary": False}),
    "repeated labels": ({"image": [b"-"] * 99, "label": ["a" * 50_000] * 99}, {}),
    "repeated in one cell": ({"image": [b"-"], "label": [["a" * 50_000] * 99]}, {}),
    "prefixes": ({"image": ["a" * 50_000] * 99}, {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}),
    "rows": ({"image": [b"-"] * 20_000}, {}),
    "items": ({"image": [b"-"], "label": [[0] * 50_000]}, {}),
}


@pytest.mark.parametrize(("columns", "options"), LARGE.values(), ids=LARGE)
def test_a_small_file_that_unpacks_to_far_more_is_refused(tmp_path, monkeypatch, columns, options):
    monkeypatch.setattr(parquet_reader, "FREE_BYTES", 1 << 20)
    pq.write_table(pa.table(columns), tmp_path / "a.parquet", compression="zstd", **options)
    with pytest.raises((ValueError, OSError), match=r"a\.parquet: it unpacks to more than 100 times its size"):
        list(md.TableDataset(tmp_path / "a.parquet"))


def test_too_many_classes_for_a_vector_in_each_row(tmp_path):
    pq.write_table(pa.table({"image": [b"-"] * 5, "label": [["a"]] * 5}), tmp_path / "a.parquet")
    with pytest.raises(ValueError, match="2,147,483,648 classes in 5 rows"):
        md.TableDataset(tmp_path / "a.parquet", class_indexing={"a": 2**31 - 1})
