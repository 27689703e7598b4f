"""Small archives that would spin, or fill memory or the disk."""

import gzip
import os
import tarfile
import zipfile

import pytest

import minddata as md
from minddata.core.errors import BadFileError
from minddata.datasets.listing import archives
from minddata.formats import unpacking
from tests.jobs.folders import encoded, pixels, tar, write

PHOTO = encoded(pixels(0))
END = tar([("z.png", PHOTO)])


def header(name, size=0, kind=tarfile.REGTYPE):
    entry = tarfile.TarInfo(name)
    entry.size, entry.type = size, kind
    return entry.tobuf(tarfile.GNU_FORMAT)


def extended(kind, data):
    return header("x", len(data), kind) + data + bytes(-len(data) % 512)


BAD_STARTS = {
    "negative size": (header("a.txt") + header("b.txt", -512), "damaged at byte 512"),
    "negative pax size": (header("a.txt") + extended(tarfile.XHDTYPE, b"14 size=-1536\n"), "damaged"),
    "size beyond any file": (header("a.txt", 1 << 80), "damaged|the limit is"),
    "chained long names": (extended(tarfile.GNUTYPE_LONGNAME, b"a.txt") * 400, "limit for one member"),
    "huge long name": (header("x", 1 << 40, tarfile.GNUTYPE_LONGNAME), "limit for one member"),
    "huge pax header": (header("x", 1 << 40, tarfile.XHDTYPE), "limit for one member"),
    "huge global header": (header("x", 1 << 40, tarfile.XGLTYPE), "limit for one member"),
    "many pax records": (extended(tarfile.XHDTYPE, b"6 a=b\n" * 2000), "limit for one member"),
    "long path": (extended(tarfile.GNUTYPE_LONGNAME, b"a" * 500_000), "limit of 4,096 bytes"),
    "deep path": (header("a/" * 101 + "a.png"), "100 folders"),
}


@pytest.mark.parametrize("case", BAD_STARTS)
@pytest.mark.parametrize("ending", ["tar", "tgz"])
def test_a_tar_with_a_bad_header_is_refused_briefly(tmp_path, case, ending):
    start, cause = BAD_STARTS[case]
    write(tmp_path, {f"a.{ending}": start + END if ending == "tar" else gzip.compress(start + END)})
    for source in md.TarDataset, md.ImageFolderDataset:
        with pytest.raises(ValueError, match=rf"a\.{ending}: .*({cause})") as caught:
            source(tmp_path / f"a.{ending}")
        assert len(str(caught.value)) < 300 + len(str(tmp_path))


@pytest.mark.parametrize("format", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_the_headers_of_real_tars_are_read(tmp_path, format):
    name = "/".join(["é" * 30] * 3) + "/a.png"
    write(tmp_path, {"a.png": PHOTO})
    with tarfile.open(tmp_path / "a.tar", "w", format=format, pax_headers={"comment": "from git archive"}) as archive:
        archive.add(tmp_path, "empty", recursive=False)
        entry = archive.gettarinfo(tmp_path / "a.png", name)
        entry.pax_headers = {"SCHILY.xattr.note": "1" * 500_000 + "\n9 path=b\n", "size": str(len(PHOTO))}
        with open(tmp_path / "a.png", "rb") as file:
            archive.addfile(entry, file)
    [(image, _, key)] = md.TarDataset(tmp_path / "a.tar", columns={"key": "__key__"})
    assert (image.tobytes(), key) == (PHOTO, name.removesuffix(".png"))


def test_compressed_tars_unpack_only_so_far(tmp_path, monkeypatch):
    monkeypatch.setattr(unpacking, "FREE_BYTES", 1 << 20, raising=False)
    zeros = gzip.compress(tar([("a.bin", bytes(700_000)), ("a.png", PHOTO)]))
    noise = gzip.compress(tar([("a.bin", os.urandom(2 << 20)), ("a.png", PHOTO)]), 1)
    write(tmp_path, {"0.tgz": zeros, "1.tgz": zeros, "noise.tgz": noise})
    assert len(md.TarDataset([tmp_path / "0.tgz", tmp_path / "noise.tgz"])) == 2
    with pytest.raises(ValueError, match=r"1\.tgz: .*100 times its size.*decompress it to a \.tar"):
        md.TarDataset(tmp_path / "{0,1}.tgz")


def test_a_small_compressed_tar_has_only_so_many_members(tmp_path, monkeypatch):
    monkeypatch.setattr(unpacking, "FREE_MEMBERS", 10, raising=False)
    write(tmp_path, {"a.tgz": gzip.compress(header("a.txt") * 200 + END)})
    with pytest.raises(ValueError, match=r"a\.tgz: .*limit of \d+ members"):
        md.ImageFolderDataset(tmp_path / "a.tgz")


@pytest.mark.parametrize("overstates", [False, True])
def test_a_member_that_inflates_too_far_is_a_bad_sample(tmp_path, monkeypatch, overstates):
    monkeypatch.setattr(archives, "FREE_INFLATED_BYTES", 100_000, raising=False)
    members = {"1.png": bytes(200_000), "2.png": bytes(100_000), "3.png": os.urandom(200_000)}
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
        archive.getinfo("1.png").compress_size += 100_000 * overstates
    with pytest.raises(BadFileError, match=r"a\.zip/1\.png: .*too large.*unpack the zip"):
        list(md.ImageFolderDataset(tmp_path / "a.zip"))
    md.config.set_error_samples_mode("skip")
    kept = [image.tobytes() for image, _ in md.ImageFolderDataset(tmp_path / "a.zip", shuffle=False)]
    assert kept == [members["2.png"], members["3.png"]]


def test_a_deep_path_in_a_zip_is_refused_briefly(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a/" * 30_000 + "1.png", PHOTO)
    with pytest.raises(ValueError, match=r"a\.zip: the path that starts with '[a/]{40}' .*100 folders"):
        md.ImageFolderDataset(tmp_path / "a.zip")


@pytest.mark.parametrize("optimize", ["off", "always"])
def test_a_compressed_tar_is_read_without_the_calls_that_windows_lacks(tmp_path, monkeypatch, optimize):
    md.config.set_optimize(optimize)
    monkeypatch.delattr(os, "pread", raising=False)
    monkeypatch.setattr(unpacking, "DESCRIPTORS", str(tmp_path / "none"), raising=False)
    files = [encoded(pixels(number, 100, 100)) for number in range(5)]
    write(tmp_path, {"a.tgz": gzip.compress(tar((f"{n}.png", file) for n, file in enumerate(files)), 1)})
    for source in md.TarDataset, md.ImageFolderDataset:
        assert [image.tobytes() for image, _ in source(tmp_path / "a.tgz", shuffle=False)] == files
