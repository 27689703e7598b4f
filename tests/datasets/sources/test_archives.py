import gzip
import pickle
import shutil
import tarfile
import zipfile

import pytest

import minddata as md
from minddata import vision
from tests.datasets.source_files import noise, save_photo
from tests.pipelines import as_bytes, encoded

pytestmark = pytest.mark.filterwarnings("error")

PHOTO = encoded(noise(0, 16, 24, 3)).tobytes()


@pytest.fixture(scope="module")
def pets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archives") / "pets"
    for number in range(90):
        save_photo(
            folder / ["cats", "dögs", "dögs/old"][number % 3] / f"{number}.{'png' if number == 7 else 'jpg'}", number
        )
    (folder / "cats/bare").write_bytes(PHOTO)
    (folder / "cats/._1.jpg").write_bytes(b"")
    (folder / "README").write_text("Pets")
    return folder


def zipped(path, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def batches(source):
    return md.ImageFolderDataset(source, shuffle=False).map([vision.Decode(), vision.CenterCrop(8)]).batch(45)


@pytest.mark.parametrize("is_wrapped", [False, True])
@pytest.mark.parametrize("kind", ["stored", "zip", "tar", "gztar", "bztar", "xztar"])
def test_an_archive_gives_the_rows_of_its_folder(pets, tmp_path, kind, is_wrapped):
    start = pets.parent if is_wrapped else pets
    if kind == "stored":
        members = {str(path.relative_to(start)): path.read_bytes() for path in pets.rglob("*") if path.is_file()}
        path = zipped(tmp_path / "a.zip", members | {"__MACOSX/pets/1.jpg": b""}, zipfile.ZIP_STORED)
    else:
        path = shutil.make_archive(tmp_path / "a", kind, start)
    data, expected = batches(path), as_bytes(batches(pets))
    assert data.get_class_indexing() == {"cats": 0, "dögs": 1}
    assert as_bytes(pickle.loads(pickle.dumps(data))) == expected
    md.config.set_optimize("always")
    assert as_bytes(data) == expected
    assert len(list(tmp_path.iterdir())) == 1


def test_names_from_other_systems(tmp_path):
    path = zipped(tmp_path / "a.zip", {"../cats/1.jpg": PHOTO, "/dXXgs\\2.jpg": PHOTO})
    path.write_bytes(path.read_bytes().replace(b"dXXgs", "dögs".encode()))  # As macOS writes it, without the flag.
    paths = [row[2].item() for row in md.ImageFolderDataset(path, shuffle=False).with_path()]
    assert paths == [f"{path}/cats/1.jpg", f"{path}/dögs/2.jpg"]


@pytest.mark.parametrize(
    ("place", "damage", "words"),
    [
        (14, b"\0\0\0\0", "corrupt"),
        (24, b"\0\0\0\xf0", "too large"),
        (24, b"\x09\0\0\0", "corrupt"),
        (42, b"\x01", "corrupt"),
    ],
    ids=["checksum", "huge", "larger than it says", "misplaced"],
)
def test_a_bad_member_is_a_bad_sample(tmp_path, place, damage, words):
    path = zipped(tmp_path / "a.zip", {"1.jpg": PHOTO, "2.jpg": PHOTO})
    content = bytearray(path.read_bytes())
    start = content.index(b"PK\1\2") + place + 2 * (place == 14)
    content[start : start + len(damage)] = damage
    path.write_bytes(content)
    with pytest.raises(md.DataError, match=rf"a\.zip/1\.jpg: .*{words}"):
        list(md.ImageFolderDataset(path))
    md.config.set_error_samples_mode(md.ErrorSamplesMode.SKIP)
    assert [image.tobytes() for image, _ in md.ImageFolderDataset(path)] == [PHOTO]


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar"])
def test_an_archive_that_is_cut_short_or_has_changed(pets, tmp_path, kind):
    data = md.ImageFolderDataset(path := shutil.make_archive(tmp_path / "a", kind, pets))
    with open(path, "r+b") as file:
        file.truncate(20_000)
    with pytest.raises(ValueError, match=r"/a\..*not a whole"):
        md.ImageFolderDataset(path)
    with pytest.raises(OSError, match="changed since"):
        list(data)


def test_a_huge_member_is_refused_from_its_header(tmp_path):
    (entry := tarfile.TarInfo("a.jpg")).size = 1 << 32
    (tmp_path / "a.tgz").write_bytes(gzip.compress(entry.tobuf() + bytes(1 << 20)))
    with pytest.raises(ValueError, match=r"a\.tgz: a\.jpg has 4,294,967,296 bytes"):
        md.ImageFolderDataset(tmp_path / "a.tgz")


def test_a_rare_method_is_named(tmp_path):
    with pytest.raises(ValueError, match="rare method"):
        md.ImageFolderDataset(zipped(tmp_path / "a.zip", {"1.jpg": PHOTO}, zipfile.ZIP_LZMA))


@pytest.mark.parametrize("optimize", ["off", "always"])
def test_compressed_shards(tmp_path, optimize):
    md.config.set_optimize(optimize)
    for number, kind in enumerate(["gztar", "tar", "xztar"]):
        save_photo(tmp_path / f"{number}/{number}.jpg", number)
        (tmp_path / f"{number}/{number}.cls").write_text(str(number))
        shutil.make_archive(tmp_path / f"shards/{number}", kind, tmp_path / str(number))
    rows = [(image.tobytes(), label.item()) for image, label in md.TarDataset(tmp_path / "shards", shuffle=False)]
    assert rows == [((tmp_path / f"{number}/{number}.jpg").read_bytes(), number) for number in range(3)]
    md.preprocess(tmp_path / "shards", tmp_path / "out", [md.vision.Resize((2, 2))])
    written = [(label.item(), path.item()) for _, label, path in md.PreparedDataset(tmp_path / "out")]
    assert written == [(0, "0.tar.gz/0.jpg"), (1, "1.tar/1.jpg"), (2, "2.tar.xz/2.jpg")]
