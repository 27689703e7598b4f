"""Each format is read here by its standard tool alone."""

import errno
import fcntl
import io
import json
import os
import tarfile

import numpy as np
import pytest
import xxhash
from PIL import Image
from safetensors.numpy import load_file

import minddata as md
from minddata import transforms as T
from minddata.formats.storage import LocalFolder
from tests.jobs.folders import FORMATS, HTML, contents, encoded, images, pixels, write

AS_IS = [T.Decode()]


def run(tmp_path, files, ops=AS_IS, **options):
    md.preprocess(write(tmp_path / "src", files), tmp_path / "out", ops, **options)
    return tmp_path / "out"


@pytest.mark.parametrize("bad", [0, 1, 11])
def test_npy_is_what_numpy_would_save(tmp_path, bad):
    files = images(12)
    out = run(tmp_path, {**files, **dict.fromkeys(list(files)[:bad], HTML)})
    expected = io.BytesIO()
    np.save(expected, np.stack(list(files.values())[bad:]))
    assert (out / "image-00000.npy").read_bytes() == expected.getvalue()


@pytest.mark.parametrize("direct_writes", ["work", "are refused", "do not exist"])
def test_a_shard_that_goes_to_disk_while_it_grows_and_has_a_row_skipped(tmp_path, monkeypatch, direct_writes):
    def refusing(descriptor, data, write=os.write):
        if fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_DIRECT:
            raise OSError(errno.EINVAL, "Invalid argument")
        return write(descriptor, data[:100_001])

    if direct_writes == "are refused":
        monkeypatch.setattr(os, "write", refusing)
    elif direct_writes == "do not exist":
        monkeypatch.delattr(os, "O_DIRECT")
    large = {f"{number}.bmp": encoded(pixels(number, 1201, 1201), "BMP") for number in range(4)}
    out = run(tmp_path, {**large, "1.bmp": HTML})
    np.testing.assert_array_equal(np.load(out / "image-00000.npy"), [pixels(n, 1201, 1201) for n in (0, 2, 3)])
    stored = json.loads((out / "shard-00000.json").read_text())["files"][0]
    assert stored["checksum"] == xxhash.xxh3_64_hexdigest((out / "image-00000.npy").read_bytes())


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "uint8", "int16", "bool"])
def test_safetensors(tmp_path, dtype):
    files = {"a/0.png": HTML, "a/1.png": HTML, "a/2.png": pixels(2), "a/3.png": HTML, "b/4.png": pixels(4)}
    out = run(tmp_path, files, [T.Crop((0, 0), 3), T.TypeCast(dtype)], format="safetensors", shard_size=2)
    shards = [load_file(path) for path in sorted(out.glob("*.safetensors"))]
    assert [shard["label"].tolist() for shard in shards] == [[], [0], [1]]
    expected = np.array([pixels(2)[:3, :3], pixels(4)[:3, :3]], dtype)
    np.testing.assert_array_equal(np.concatenate([shard["image"] for shard in shards]), expected, strict=True)


RAGGED = {"a/x.y.png": pixels(0), "a/zbad.png": HTML, "b/é 1.png": pixels(1, 9, 2)}


def test_webdataset_is_a_plain_tar(tmp_path):
    with tarfile.open(run(tmp_path, RAGGED, format="webdataset") / "shard-00000.tar") as archive:
        members = {member.name: archive.extractfile(member).read() for member in archive}
    assert list(members) == [f"00000000{key}.{kind}" for key in (0, 2) for kind in ("npy", "cls", "json")]
    np.testing.assert_array_equal(np.load(io.BytesIO(members["000000002.npy"])), pixels(1, 9, 2))
    assert (members["000000002.cls"], json.loads(members["000000002.json"])) == (b"1", {"path": "b/é 1.png"})


@pytest.mark.peers
def test_the_webdataset_library_reads_our_shards_and_we_read_its(tmp_path):
    import webdataset

    shards = sorted(map(str, run(tmp_path, RAGGED, format="webdataset", shard_size=1).glob("*.tar")))
    samples = list(webdataset.WebDataset(shards, shardshuffle=False).decode())
    assert [(s["cls"], s["json"]["path"]) for s in samples] == [(0, "a/x.y.png"), (1, "b/é 1.png")]
    assert [s["npy"].tolist() for s in samples] == [pixels(0).tolist(), pixels(1, 9, 2).tolist()]

    with webdataset.TarWriter(str(tmp_path / "theirs.tar")) as writer:
        writer.write({"__key__": "one", "png": pixels(5), "cls": 3, "txt": "a cat"})
    [(image, label, caption)] = md.TarDataset(tmp_path / "theirs.tar", decode=True, columns={"caption": "txt"})
    assert (image.tolist(), label, caption) == (pixels(5).tolist(), 3, "a cat")


@pytest.mark.peers
def test_torch_maps_our_safetensors_whatever_the_row_count(tmp_path):
    from safetensors.torch import load_file

    shard = load_file(
        run(tmp_path, images(3), [T.TypeCast("float64")], format="safetensors") / "shard-00000.safetensors"
    )
    assert (shard["image"][2].tolist(), shard["label"].tolist()) == (pixels(2).tolist(), [0, 0, 1])


def test_files_png_and_jpg_mirror_the_source(tmp_path):
    flat = np.full((8, 8, 3), (200, 30, 90), np.uint8)
    files = {"a/1.png": pixels(0), "a/1.jpg": encoded(pixels(1)), "b/c/2": flat}
    as_npy, as_png, as_jpg = (run(tmp_path / name, files, format=name) for name in ("files", "png", "jpg"))
    for source, png, image in ("a/1.png", "a/1.png", pixels(0)), ("a/1.jpg", "a/1.jpg.png", pixels(1)):
        np.testing.assert_array_equal(np.load(as_npy / f"{source}.npy"), image)
        with Image.open(as_png / png, formats=["PNG"]) as file:
            np.testing.assert_array_equal(file, image)
    assert sorted(name for name in contents(as_jpg) if name.endswith("jpg")) == ["a/1.jpg", "a/1.png.jpg", "b/c/2.jpg"]
    with Image.open(as_jpg / "b/c/2.jpg", formats=["JPEG"]) as file:
        np.testing.assert_allclose(np.asarray(file, int), flat, atol=2)


def test_any_spelling_of_a_jpegs_ending_stays(tmp_path):
    out = run(tmp_path, dict.fromkeys(["a.JPEG", "a.jpg", "b.JPG"], pixels(0)), format="jpeg")
    assert {"a.JPEG", "a.jpg", "b.JPG"} < set(contents(out))


@pytest.mark.parametrize("mode", ["rgb", "gray"])
def test_webp(tmp_path, mode):
    out = run(tmp_path, {"a.png": np.full((8, 8, 3), 90, np.uint8)}, [T.Decode(mode=mode)], format="webp", quality=99)
    with Image.open(out / "a.png.webp", formats=["WEBP"]) as file:
        np.testing.assert_allclose(np.asarray(file, int), 90, atol=1)
    assert next(iter(md.PreparedDataset(out)))[0].shape == (8, 8, 3 if mode == "rgb" else 1)


def test_quality_reaches_the_encoder(tmp_path):
    with Image.open(run(tmp_path, {"1.jpg": pixels(0)}, format="jpg", quality=100) / "1.jpg") as file:
        assert set(file.quantization[0]) == {1}


@pytest.mark.parametrize("format", ["files", "png"])
def test_no_two_images_get_one_name(tmp_path, format):
    names = [
        "a",
        "a.png",
        "a.jpg",
        "a.jpg.png",
        "A.JPG",
        "b.jpg",
        "b.jpg.png/1.png",
        "b.jpg.npy/1.png",
        "é" * 125 + ".jpg",
    ]
    files = {name: pixels(number) for number, name in enumerate(names)}
    out = run(tmp_path, files, format=format, shard_size=2)
    written = [name for name in contents(out) if name.endswith((".png", ".npy"))]
    assert len({name.casefold() for name in written}) == len(names)
    assert {str(path): image.tolist() for image, _, path in md.PreparedDataset(out)} == {
        name: image.tolist() for name, image in files.items()
    }
    md.preprocess(tmp_path / "src", out, AS_IS, overwrite=True)
    assert sorted(os.listdir(out)) == [
        ".minddata",
        "image-00000.npy",
        "label-00000.npy",
        "manifest.json",
        "shard-00000.json",
    ]


@pytest.mark.parametrize("format", FORMATS)
def test_records_hold_each_files_xxh3(tmp_path, format):
    out = run(tmp_path, {**images(3), "cats/0001.png": HTML}, format=format, shard_size=2)
    files = [file for path in out.glob("shard-*.json") for file in json.loads(path.read_text())["files"]]
    assert len(files) >= 2
    for file in files:
        content = (out / file["name"]).read_bytes()
        assert (file["size"], file["checksum"]) == (len(content), xxhash.xxh3_64_hexdigest(content))


@pytest.mark.parametrize("name", ["../x", "a/../../x", "/x"])
def test_a_stored_name_cannot_lead_out_of_the_folder(tmp_path, name):
    with pytest.raises(ValueError, match="leads out"):
        LocalFolder(str(tmp_path)).read(name)
