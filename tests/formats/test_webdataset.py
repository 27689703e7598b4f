"""WebDataset shards of pictures, and shards as a job's source."""

import io
import json
import tarfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import minddata as md
from minddata import vision as v
from tests.jobs.folders import encoded, images, pixels, tar, write

MASK = pixels(2)[..., 0] % 5
MEMBERS = {
    "0.jpg": encoded(pixels(0)),
    "0.txt": "a café".encode(),
    "0.json": b'{"url": "x",  "width": 8}',
    "0.seg.png": encoded(MASK),
    "0.clip.npy": b"any bytes",
    "1.png": encoded(pixels(1)),
    "1.seg.png": encoded(MASK),
}


def members_of(out):
    found = {}
    for shard in sorted(out.glob("*.tar")):
        with tarfile.open(shard) as archive:
            found |= {member.name.lstrip("0"): archive.extractfile(member).read() for member in archive}
    return found


def opened(data, format):
    return np.asarray(Image.open(io.BytesIO(data), formats=[format]))


@pytest.mark.parametrize(("encode", "format"), [("jpg", "JPEG"), ("png", "PNG"), ("webp", "WEBP")])
def test_pictures_are_members_and_read_back(tmp_path, encode, format):
    src = write(tmp_path / "src", images(2))
    md.preprocess(src, tmp_path / "out", format="webdataset", encode=encode)
    members = members_of(tmp_path / "out")
    assert list(members)[3:] == [f"1.{encode}", "1.cls", "1.json"]
    for data in md.PreparedDataset(tmp_path / "out"), md.TarDataset(tmp_path / "out", decode=True, shuffle=False):
        image, label, *_ = list(data)[1]
        assert (image.tolist(), label) == (opened(members[f"1.{encode}"], format).tolist(), 1)
    with pytest.raises(FileExistsError, match=f"encode: {encode} then, npy now"):
        md.preprocess(src, tmp_path / "out", [v.Decode(to_srgb=True)], format="webdataset")


def test_no_member_is_lost_and_a_mask_moves_with_its_image(tmp_path):
    src, out = write(tmp_path / "src", {"a.tar": tar(MEMBERS.items())}), tmp_path / "out"
    md.preprocess(src, out, [v.HorizontalFlip()], format="webdataset", encode="png")
    for _ in range(2):
        members = members_of(out)
        first = next(name.partition(".")[0] for name in members if name.endswith("clip.npy"))
        for extension in "txt", "json", "clip.npy":
            assert members[f"{first}.{extension}"] == MEMBERS[f"0.{extension}"]
        assert_array_equal(opened(members[f"{first}.seg.png"], "PNG"), MASK[:, ::-1])
        assert_array_equal(opened(members[f"{first}.png"], "PNG"), pixels(0)[:, ::-1])
        write(src, {"a.tar": tar((name, data) for name, data in MEMBERS.items() if name[0] == "0")})
        assert md.preprocess(src, out, update=True).processed == 0
    assert md.PreparedDataset(out).get_col_names() == ["image", "label", "caption", "json", "mask", "clip.npy", "path"]


def test_a_sample_without_a_member_gets_only_an_empty_caption(tmp_path):
    md.preprocess(write(tmp_path, {"a.tar": tar(MEMBERS.items())}) / "a.tar", tmp_path / "out", format="webdataset")
    assert {name: len(data) > 0 for name, data in members_of(tmp_path / "out").items() if name[0] == "1"} == {
        "1.npy": True,
        "1.cls": True,
        "1.txt": False,
        "1.seg.png": True,
    }


@pytest.mark.parametrize("format", ["parquet", "jpg"])
def test_captions_reach_other_formats(tmp_path, format):
    md.preprocess(write(tmp_path, {"a.tar": tar(MEMBERS.items())}) / "a.tar", tmp_path / "out", format=format)
    name = "metadata.jsonl" if format == "jpg" else "*.parquet"
    data = md.TableDataset(tmp_path / "out" / name, columns=["caption"], shuffle=False)
    assert [str(row[-1]) for row in data] == ["a café", ""]


def test_a_tables_caption_is_a_txt_member(tmp_path):
    write(tmp_path, {"t.csv": b"image,Caption,note\na.png,a cat,7x\n", "a.png": pixels(0)})
    data = md.TableDataset(tmp_path / "t.csv", columns=["Caption", "note"])
    md.preprocess(data, tmp_path / "out", format="webdataset", encode="jpg")
    members = members_of(tmp_path / "out")
    assert (members[".txt"], json.loads(members[".note.json"])) == (b"a cat", "7x")


def test_our_own_bookkeeping_is_no_column(tmp_path):
    md.preprocess(write(tmp_path / "src", images(2)), tmp_path / "tars", format="webdataset", encode="png")
    md.preprocess(tmp_path / "tars", tmp_path / "out")
    assert md.PreparedDataset(tmp_path / "out").get_col_names() == ["image", "label", "path"]


def test_arrays_that_lie_on_the_image_are_refused(tmp_path):
    write(tmp_path, {"a.tar": tar([("0.png", encoded(pixels(0))), ("0.boxes.npy", b"x")])})
    with pytest.raises(ValueError, match=r"0\.boxes\.npy seems to lie on its image.*--as-pictures"):
        md.preprocess(tmp_path / "a.tar", tmp_path / "out")


@pytest.mark.peers
def test_the_webdataset_library_reads_pictures_and_captions(tmp_path):
    import webdataset

    src = write(tmp_path, {"a.tar": tar(list(MEMBERS.items())[:4])}) / "a.tar"
    md.preprocess(src, tmp_path / "out", format="webdataset", encode="png")
    shards = webdataset.WebDataset(str(tmp_path / "out/shard-00000.tar"), shardshuffle=False)
    [(image, mask, caption, facts)] = shards.decode("rgb8").to_tuple("png", "seg.png", "txt", "json")
    assert (image.tolist(), mask[..., 0].tolist()) == (pixels(0).tolist(), MASK.tolist())
    assert (caption, facts) == ("a café", {"url": "x", "width": 8})
