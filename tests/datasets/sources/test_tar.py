import gzip
import io
import os
import random
import tarfile
import warnings
import zlib

import numpy as np
import pytest

import minddata as md
from minddata import transforms as T
from minddata.jobs.inputs import list_inputs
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
        (tar([("1.cls", b"\xff1")]), "must hold a class's number, but byte 0 is not UTF-8 text"),
        (tar([("1.png", b""), ("1.png", b"")]), "two members"),
    ],
    ids=range(8),
)
def test_a_bad_shard_is_refused(tmp_path, content, cause):
    with pytest.raises(ValueError, match=rf"a\.tar: .*{cause}"):
        md.TarDataset(write(tmp_path, {"a.tar": content}))


def test_what_is_not_there_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"no \.tar files"):
        md.TarDataset(tmp_path)
    with pytest.raises(FileNotFoundError, match=r"a\.tar\.gz"):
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


@pytest.mark.parametrize(
    ("pattern", "labels"),
    [
        ("d0/{1,0}.tar", [1, 0]),
        ("d{0..1}/0.tar", [0, 3]),
        ("d{0,1}/{0..2..2}.tar", [0, 2, 3, 5]),
        ("{d0/{0..1},d1/2}.tar", [0, 1, 5]),
        ("{d0/0.tar,d1/0.tar}", [0, 3]),
        ("{c..d}0/1.tar", [6, 1]),
        ("d{0,1}/2*.tar", [2, 5]),
        ("d1/0.tar::d0/{0..1}.tar::../here/c0/1.tar", [3, 0, 1, 6]),
        ("{x}/{0,1}.tar", [7]),
    ],
)
def test_webdatasets_patterns(tmp_path, monkeypatch, pattern, labels):
    files = {f"d{n // 3}/{n % 3}.tar": shard(n) for n in range(6)} | {"c0/1.tar": shard(6), "{x}/{0,1}.tar": shard(7)}
    monkeypatch.chdir(write(tmp_path / "here", files))
    assert [label for _, label in md.TarDataset(pattern, shuffle=False)] == labels
    md.preprocess(pattern, tmp_path / "out", [T.Decode()])
    assert [label for _, label, _ in md.PreparedDataset(tmp_path / "out")] == labels


def packed(tmp_path, names):
    """Each image holds its own place in the tar file, and so does each label."""
    members = [
        (name, b"%d" % n if name.endswith(("cls", "txt")) else encoded(pixels(n))) for n, name in enumerate(names)
    ]
    return write(tmp_path, {"a.tar": tar(members)}) / "a.tar"


UNUSED = "are left out"
GROUPINGS = [
    # Members, columns, each row's image and label as places among the members, and the warning.
    ("cat.0.jpg cat.1.jpg", {"image": "jpg"}, [(0, -1), (1, -1)], None),
    ("a_jpg.rf.01.jpg a_jpg.rf.01.cls a_jpg.rf.02.jpg a_jpg.rf.02.cls", {}, [(0, 1), (2, 3)], None),
    ("a_jpg.rf.af39c.jpg a_jpg.rf.af39c.txt", {"caption": "txt"}, [(0, -1)], None),
    ("my.cat.jpg my.cat.cls my.jpg my.cls", {}, [(0, 1), (2, 3)], None),
    ("a.1.jpg a.1.seg.png a.1.cls a.2.jpg a.2.seg.png a.2.cls", {"mask": "seg.png"}, [(0, 2), (3, 5)], None),
    ("a.jpg b.cls b.jpg a.cls", {}, [(0, 3), (2, 1)], None),
    ("a.jpg b.jpg a.seg.png b.seg.png", {"mask": "seg.png"}, [(0, -1), (1, -1)], None),
    ("a.jpg a.seg.png a.cls b.jpg b.seg.png b.cls", {}, [(0, 2), (3, 5)], f"2 .*a.seg.png.*{UNUSED}"),
    ("a.jpg a.seg.png a.cls", {"image": "jpg"}, [(0, 2)], None),
    ("a.0.jpg a.1.jpg", {"image": "0.jpg", "next": "1.jpg"}, [(0, -1)], None),
    ("my.cat.jpg my.dog.jpg", {"image": "jpg"}, [(0, -1), (1, -1)], None),
    ("a.jpg a.copy.jpg b.png", {"image": "jpg"}, [(0, -1)], f"2 .*{UNUSED}"),
    ("a.jpg a.cls b.jpg b.cls a.jpg a.cls", {}, [(0, 1), (2, 3), (4, 5)], None),
    ("a a.cls b.jpg?width=300", {}, [(0, 1), (2, -1)], None),
    ("a.jpg ../b.jpg .c/d.jpg", {}, [(0, -1), (1, -1)], f"1 .*{UNUSED}"),
    ("a.seg.png a.jpg a.cls b.seg.png b.jpg b.cls", {}, [(1, 2), (4, 5)], f"2 .*a.seg.png.*{UNUSED}"),
    ("a.seg.png a.jpg", {"extra": "seg.png"}, [(1, -1)], None),
    ("a.png a.jpg", {"mask": "png"}, [(1, -1)], None),
    ("a.gt_mask.png a.rgb.png", {"mask": "gt_mask.png"}, [(1, -1)], None),
    ("a.edges.png a.jpg", {"edges": "edges.png"}, [(1, -1)], None),
    ("a.jpg a.small.jpg b.jpg b.small.jpg", {}, [(0, -1), (2, -1)], f"2 .*{UNUSED}"),
    ("a.seg.png b.seg.png", {"image": "seg.png"}, [(0, -1), (1, -1)], None),
    ("with_mask_1.jpg without_mask_1.jpg mask_2.jpg nomask_2.jpg", {}, [(n, -1) for n in range(4)], None),
]


@pytest.mark.parametrize(("names", "columns", "rows", "warning"), GROUPINGS)
def test_which_members_are_a_sample(tmp_path, names, columns, rows, warning):
    warnings.simplefilter("error")
    path, expected = packed(tmp_path, names.split()), [(pixels(n).tolist(), label) for n, label in rows]
    with pytest.warns(UserWarning, match=warning) if warning else warnings.catch_warnings():
        data = md.TarDataset(path, columns=columns, decode=True, shuffle=False)
    assert [(image.tolist(), label) for image, label, *_ in data] == expected
    if not columns:
        # A job makes columns of the further images of a sample, so it warns only of hidden ones.
        warning = warning if "/d.jpg" in names else None
        with pytest.warns(UserWarning, match=warning) if warning else warnings.catch_warnings():
            md.preprocess(path, tmp_path / "out", [T.Decode()])
        assert [(image.tolist(), label) for image, label, *_ in md.PreparedDataset(tmp_path / "out")] == expected


@pytest.mark.parametrize(
    "names",
    [
        "t/cat.0.jpg t/dog.0.jpg t/cat.1.jpg t/cat.jpg",
        "a.0.jpg a.1.jpg a.cls",
        "my.cat.jpg my.dog.jpg",
        "a.jpg a.png",
        "a.jpg b.jpg a.png",
        "a.png a.image.jpg",
        "my.jpg my.cat.jpg your.jpg",
    ],
)
def test_a_sample_whose_image_would_be_a_guess_is_refused(tmp_path, names):
    path = packed(tmp_path, names.split())
    for read in md.TarDataset, list_inputs:
        with pytest.raises(ValueError, match=r'not clear which images are samples.*"image": "jpg".*--as-pictures'):
            read(path)
    every_image = [f"a.tar/{name}" for name in names.split() if not name.endswith("cls")]
    assert list(list_inputs(path, {"as_pictures": True}).paths) == every_image


@pytest.mark.parametrize(
    "names", ["a.seg.png b.seg.png", "a.jpg b.mask.png", "a.jpg a_mask.png", "s/masks/a.png s/images/a.jpg"]
)
def test_a_mask_is_never_a_sample_of_its_own(tmp_path, names):
    packed(tmp_path, names.split())
    for read in md.TarDataset, list_inputs:
        with pytest.raises(ValueError, match=r'a\.tar: .*mask.*columns={"image": .*--as-pictures'):
            read(tmp_path)


@pytest.mark.parametrize(("extension", "column"), [("seg.png", "mask"), ("png", "target")])
def test_a_mask_does_not_stand_in_for_a_missing_image(tmp_path, extension, column):
    path = packed(tmp_path, ["a.jpg", f"a.{extension}", f"b.{extension}"])
    with pytest.raises(md.DataError, match=r"a\.tar/b: .*lacks an image"):
        list(md.TarDataset(path, columns={column: extension}))


def test_masks_in_a_tar_of_folders_are_no_rows_of_a_job(tmp_path):
    with pytest.raises(ValueError, match=r"images and masks.*--mask-suffix=\.seg"):
        list_inputs(packed(tmp_path, ["p/a.jpg", "p/a.seg.png", "q/b.jpg", "q/b.seg.png"]))


def test_an_array_is_the_image_of_its_mask(tmp_path):
    write(tmp_path, {"a.tar": tar([("a.mask.png", encoded(pixels(0))), ("a.npy", npy(pixels(1)))])})
    [(image, _, _)] = md.TarDataset(tmp_path, columns={"mask": "mask.png"})
    np.testing.assert_array_equal(image, pixels(1))


def test_a_tar_that_follows_another_is_not_lost(tmp_path):
    with pytest.raises(ValueError, match=r"a\.tar: a second tar file .*--concatenate"):
        md.TarDataset(write(tmp_path, {"a.tar": shard(0) + shard(1)}))


def test_repeated_keys_keep_their_rows_through_updates(tmp_path):
    def members(*labels):
        return tar(m for n in labels for m in [(f"{n % 10}.png", encoded(pixels(n))), (f"{n % 10}.cls", b"%d" % n)])

    for labels in (10, 11, 20, 21), (10, 11, 20, 21), (10, 11, 20, 21, 30):
        write(tmp_path, {"a.tar": members(*labels)})
        md.preprocess(tmp_path / "a.tar", tmp_path / "out", [T.Decode()], update=True)
        rows = {path.item(): (label, image.tolist()) for image, label, path in md.PreparedDataset(tmp_path / "out")}
        names = ["0.png", "1.png", "0.png#2", "1.png#2", "0.png#3"]
        assert rows == {f"a.tar/{name}": (n, pixels(n).tolist()) for name, n in zip(names, labels, strict=False)}


def test_every_image_is_a_row_or_counted_in_a_warning_unless_the_tar_is_refused(tmp_path):
    md.config.set_error_samples_mode("skip")  # For labels without an image.
    rng = random.Random(0)
    names = [a + b + c for a in "ab" for b in ["", ".0", ".1", ".seg", ".0.seg"] for c in [".jpg", ".png", ".cls"]]
    for _ in range(50):
        chosen = ["z.jpg", *rng.sample(names, rng.randrange(8))]
        with warnings.catch_warnings(record=True, action="always") as caught:
            try:
                found = {image.tobytes() for image, _ in md.TarDataset(packed(tmp_path, chosen))}
            except ValueError as error:
                if "not clear which images" in str(error) or "named as a mask is" in str(error):
                    continue
                raise
        unused = sum(int(str(w.message).split()[0]) for w in caught if UNUSED in str(w.message))
        assert len(found) + unused == sum(not name.endswith("cls") for name in chosen), chosen


def test_a_longer_key_does_not_change_what_a_state_holds(tmp_path):
    data = md.TarDataset(packed(tmp_path, ["a.1.jpg", "b.2.jpg"]), columns={"key": "__key__"}, shuffle=False)
    assert values(data.project("key")) == ["a.1", "b.2"]
    assert f"listing {zlib.crc32(b'ab'):08x}" in data.explain()


def test_a_shard_that_is_replaced_is_not_mixed_up(tmp_path):
    os.utime(packed(tmp_path, ["a.png"]), (1, 1))
    data = md.TarDataset(tmp_path)
    write(tmp_path, {"a.tar": shard(5)})
    with pytest.raises(OSError, match="changed since"):
        list(data)
