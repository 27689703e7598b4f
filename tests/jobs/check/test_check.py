from unittest.mock import ANY

import pytest

from minddata.jobs.check import examine
from minddata.jobs.check.examine import check_files
from minddata.jobs.inputs import list_inputs
from tests.codecs.image_files import noise, saved, smooth
from tests.pipelines import our_threads


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_bytes(content)
    return list_inputs(root)


def test_a_file_is_not_bad_for_its_depth_or_for_stray_bytes(tmp_path):
    stray = saved(smooth(), "JPEG").tobytes()[:-2] + b"stray bytes\xff\xd9"
    inputs = write(tmp_path, {"stray.jpg": stray, "xray.png": saved(noise(1, "u2") >> 4, "PNG")})
    assert list(check_files(inputs, workers=1).bad()) == []


@pytest.mark.parametrize("workers", [1, 3])
def test_report(tmp_path, workers):
    plain, small = saved(noise(), "PNG"), saved(noise()[:5, :7], "BMP")
    opaque = noise(4)
    opaque[..., 3] = 255
    files = {
        "a/1.png": plain,
        "a/2.bmp": small,
        "a/3.bmp": small,
        "a/clear.png": saved(noise(4), "PNG"),
        "a/notes.txt": b"",
        "b/1.jpg": plain,
        "b/opaque.png": saved(opaque, "PNG"),
        "b/turned.webp": saved(smooth(), "WEBP", orientation=6),
        "c/cut.png": plain[:200],
        "c/empty 1.jpg": b"",
        "c/empty 2.jpg": b"",
        "loose.bmp": small,
    }
    progress = []
    report = check_files(write(tmp_path, files), workers=workers, on_progress=progress.append)
    assert progress[-1] == 11
    assert report.summary() == {
        "version": 1,
        "root": str(tmp_path),
        "counts": {
            "files": 11,
            "good": 8,
            "bad": 3,
            "left_out": 1,
            "unlabelled": 1,
            "rotated": 1,
            "transparent": 1,
            "tiny": 3,
            "blank": 0,
            "blurry": ANY,
            "extra_copies": 3,
            "duplicate_groups": 2,
            "duplicate_groups_across_classes": 1,
        },
        "formats": {"png": 4, "webp": 1, "bmp": 3},
        "classes": {"a": 4, "b": 3, "c": 0},
        "sizes": {
            "width": {"min": 7, "median": 48, "max": 56},
            "height": {"min": 5, "median": 40, "max": 56},
            "distinct": 3,
            "most_common": [
                {"width": 56, "height": 40, "count": 4},
                {"width": 7, "height": 5, "count": 3},
                {"width": 40, "height": 56, "count": 1},
            ],
        },
        "min_side": 20,
    }
    assert list(report.paths("rotated")) == ["b/turned.webp"]
    assert list(report.paths("transparent")) == ["a/clear.png"]
    assert list(report.duplicates()) == [
        {"paths": ["a/1.png", "b/1.jpg"], "across_classes": True},
        {"paths": ["a/2.bmp", "a/3.bmp", "loose.bmp"], "across_classes": False},
    ]
    assert [(entry["path"], entry["cause"].split(":")[0]) for entry in report.bad()] == [
        ("c/cut.png", "truncated"),
        ("c/empty 1.jpg", "the file is empty"),
        ("c/empty 2.jpg", "the file is empty"),
    ]


def test_a_jpeg_that_was_cut_and_given_a_new_end_is_bad(tmp_path):
    whole = saved(noise(), "JPEG").tobytes()
    report = check_files(write(tmp_path, {"cut.jpg": whole[:-500] + b"\xff\xd9", "whole.jpg": whole}), workers=1)
    assert [entry["path"] for entry in report.bad()] == ["cut.jpg"]


def test_a_fault_that_is_not_the_files_stops_every_thread(tmp_path, monkeypatch):
    monkeypatch.setattr(examine, "probe", lambda data: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        check_files(write(tmp_path, {"a.png": b"x", "b.png": b"y"}), workers=2)
    assert not our_threads()
