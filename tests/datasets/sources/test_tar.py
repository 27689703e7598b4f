import gzip
import io
import random
import tarfile

import numpy as np
import pytest

import minddata as md
from minddata import transforms as T
from tests.jobs.folders import HTML, encoded, images, pixels, tar, write
from tests.pipelines import values


def shard(*numbers):
    return tar(m for n in numbers for m in [(f"{n}.PNG", encoded(pixels(n))), (f"{n}.cls", b"%d" % n)])


def npy(array, **options):
    file = io.BytesIO()
    np.save(file, array, **options)
    return file.getvalue()


def test_every_way_to_name_shards(tmp_path):
    write(tmp_path, {"s-09.tar": shard(0, 1), "s-10.tar": shard(2), "._s-09.tar": b"litter", "notes.txt": b""})
    files = [tmp_path / "s-09.tar", str(tmp_path / "s-10.tar")]
    for source in tmp_path, tmp_path / "*.tar", tmp_path / "s-{09..10}.tar", files:
        data = md.TarDataset(source, shuffle=False)
        assert [(image.tobytes(), label) for image, label in data] == [(encoded(pixels(n)), n) for n in range(3)]


def test_it_shuffles_and_shards_by_sample(tmp_path):
    write(tmp_path, {"a.tar": shard(*range(20))})
    halves = [values(md.TarDataset(tmp_path, num_shards=2, shard_id=half).project("label")) for half in (0, 1)]
    assert sorted(halves[0] + halves[1]) == list(range(20))
    assert halves[0] != sorted(halves[0])


@pytest.mark.parametrize("format", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_more_columns_and_long_names(tmp_path, format):
    key = "v1.0/" + "é" * 90
    members = [("README.md", b"#"), (f"{key}.jpg", encoded(pixels(0))), ("v1.0/._x.jpg", b"litter")]
    members += [
        (f"{key}.seg.png", b"mask"),
        (f"{key}.txt", "\ufeffun chat noir".encode()),
        (f"{key}.npy", npy([[1, 2]])),
    ]
    write(tmp_path, {"a.tar": tar(members, format)})
    columns = {"mask": "seg.png", "caption": ".txt", "boxes": "npy", "key": "__key__"}
    [row] = md.TarDataset(tmp_path, columns=columns, decode=True).create_dict_iterator()
    assert {name: value.tolist() for name, value in row.items()} == {
        "image": pixels(0).tolist(),
        "label": -1,
        "mask": list(b"mask"),
        "caption": "un chat noir",
        "boxes": [[1, 2]],
        "key": key,
    }


def test_it_reads_a_jobs_shards(tmp_path):
    md.preprocess(write(tmp_path / "src", images(2)), tmp_path / "out", [T.Rescale(2, 0)], format="webdataset")
    [(batch, labels)] = md.TarDataset(tmp_path / "out", shuffle=False).batch(2)
    np.testing.assert_array_equal(batch, [pixels(0) * 2.0, pixels(1) * 2.0])
    assert labels.tolist() == [0, 1]


@pytest.mark.parametrize(("member", "cause"), [(("1.png", HTML), "HTML"), (("1.cls", b"1"), "lacks an image")])
def test_a_bad_sample_is_named_and_can_be_skipped(tmp_path, member, cause):
    data = md.TarDataset(write(tmp_path, {"a.tar": tar([member]), "b.tar": shard(2)}), decode=True)
    with pytest.raises(md.DataError, match=rf"a\.tar/1: .*{cause}"):
        list(data)
    md.config.set_error_samples_mode("skip")
    assert [label for _, label in data] == [2]


def test_an_array_is_never_unpickled(tmp_path):
    write(tmp_path, {"a.tar": tar([("1.npy", npy(np.array([{}]), allow_pickle=True))])})
    with pytest.raises(md.DataError, match=r"not a readable \.npy"):
        list(md.TarDataset(tmp_path))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (HTML, "not a whole, uncompressed tar"),
        (gzip.compress(shard(1)), "not a whole, uncompressed tar"),
        (shard(1, 2)[:700], "not a whole"),
        (shard(1, 2)[:2048], "cut short"),
        (shard(1, 2)[:2048] + b"x" + shard(1, 2)[2049:], "damaged at byte 2,048"),
        (tar([("1.cls", b"cat")]), "must hold a class's number, but holds 'cat'"),
        (tar([("1.png", b""), ("1.png", b"")]), "two members"),
    ],
    ids=range(7),
)
def test_a_bad_shard_is_refused(tmp_path, content, cause):
    with pytest.raises(ValueError, match=rf"a\.tar: .*{cause}"):
        md.TarDataset(write(tmp_path, {"a.tar": content}))


def test_what_is_not_there_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"no \.tar files"):
        md.TarDataset(tmp_path)
    with pytest.raises(ValueError, match="compressed"):
        md.TarDataset(tmp_path / "a.tar.gz")
    with pytest.raises(FileNotFoundError, match=r"1\.tar"):
        md.TarDataset(write(tmp_path, {"0.tar": shard(0)}) / "{0..1}.tar")
    with pytest.raises(ValueError, match="between 1 and"):
        md.TarDataset(tmp_path / "{0..99999999999}.tar")
    with pytest.raises(ValueError, match=r"no sample has a \.txt member"):
        md.TarDataset(tmp_path, columns={"caption": "txt"})


def test_an_altered_shard_is_read_or_refused(tmp_path):
    rng, whole, refused = random.Random(0), tar([("é" * 60 + ".png", b"abc"), ("1.png", b"d"), ("1.cls", b"1")]), 0
    for _ in range(150):
        content = bytearray(whole[: rng.choice([len(whole), rng.randrange(5000)])])
        for _ in range(2 * bool(content)):
            content[rng.randrange(min(len(content), 4096))] = rng.randrange(256)
        try:
            md.TarDataset(write(tmp_path, {"a.tar": bytes(content)}))
        except ValueError:
            refused += 1
    assert 0 < refused < 150
