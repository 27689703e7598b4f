import numpy as np
import pytest
from PIL import Image, ImageFilter

import minddata as md
from tests.jobs.check.sets import scene, write
from tests.pipelines import SAMPLES


def test_tiny_blank_and_blurry_images(tmp_path):
    photo = Image.open(SAMPLES / "everyday/coffee.jpg").resize((240, 160))
    soft = photo.filter(ImageFilter.GaussianBlur(4))
    portrait, dot = soft.copy(), Image.new("L", (64, 64), 255)
    portrait.paste(photo.crop((100, 60, 140, 100)), (100, 60))
    dot.putpixel((9, 9), 0)
    files = {
        "blank.png": Image.fromarray(
            np.random.default_rng(0).integers((200, 20, 90), (203, 23, 93), (64, 64, 3), np.uint8)
        ),
        "dark.png": photo.point(lambda level: level // 8),
        "deep.png": Image.fromarray(np.asarray(photo.convert("L")).astype(np.uint16) * 4),
        "dot.png": dot,
        "portrait.png": portrait,
        "soft.png": soft,
        "strip.png": photo.resize((240, 31)),
    }
    result = md.check(write(tmp_path, files))
    report = result.to_dict()
    assert (report["tiny"], report["blank"], report["blurry"]) == (["strip.png"], ["blank.png"], ["soft.png"])
    assert result.ok
    size = (tmp_path / "strip.png").stat().st_size
    assert report["files"][-1] == {"path": "strip.png", "format": "png", "width": 240, "height": 31, "bytes": size}


def test_small_is_normal_among_small_images(tmp_path):
    write(tmp_path, {"a.png": scene(0, 28), "b.png": scene(1, 28), "c.png": scene(2, 27), "d.png": scene(3, 1)})
    assert md.check(tmp_path).to_dict()["tiny"] == ["d.png"]
    assert md.check(tmp_path, min_side=28).to_dict()["tiny"] == ["c.png", "d.png"]
    assert md.check(tmp_path, min_side=0).to_dict()["tiny"] == []


def test_what_check_cannot_take(tmp_path):
    write(tmp_path, {"a/1.png": scene(0)})
    with pytest.raises(ValueError, match="before any decoding"):
        md.check(md.ImageFolderDataset(tmp_path, decode=True))
    with pytest.raises(ValueError, match="min_side"):
        md.check(tmp_path, min_side=-1)
