import json
import os
import sys
import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import minddata as md
from minddata.cli.terminal import progress_bar, say
from minddata.datasets.listing.files import FileList
from minddata.kernels.calls import CHECK
from tests.jobs.folders import HTML, contents, encoded, images, pixels, stacked, write, yolo_set
from tests.pipelines import SAMPLES, picture


def test_it_says_the_size_before_and_the_result_after(minddata, tmp_path):
    status, out, err = minddata("run", SAMPLES / "space", "out", "--preset", "resnet50-nhwc4", "--dtype", "float16")
    first, last = out.splitlines()
    assert (status, err, first) == (0, "", "2 images to float16 (224, 224, 4): 803.2 kB of npy in out")
    assert last.endswith(" images/s: out holds 2 images, float16 (224, 224, 4).")
    assert stacked(tmp_path / "out").nbytes == 2 * 224 * 224 * 4 * 2


def test_the_command_and_the_function_are_one_job(minddata, tmp_path):
    ops = [md.transforms.RandomCrop(4)]
    md.preprocess("src", "out", ops, dtype="float16", seed=5, shard_size=3, format="safetensors")
    options = ["--op", "RandomCrop(4)", "--dtype", "float16", "--seed", 5, "--shard-size", 3, "--format", "safetensors"]
    assert minddata("run", "src", "out", *options) == (0, "Nothing to do: out holds 4 images, float16 (4, 4, 3).\n", "")


def test_skipped_files_give_status_3_and_stay_plain_text(minddata, tmp_path):
    write(tmp_path / "src", {"[red]\x1b[2J.png": HTML, os.fsdecode(b"\xff.png"): b""})
    for _ in range(2):
        status, out, _ = minddata("run", "src", "out", "--op", "ToTensor")
        assert status == 3
        assert "Skipped 2 files, listed in out/skipped.jsonl:\n  [red]\\x1b[2J.png: Decode: this is an HTML page" in out
        assert "\\udcff.png" in out
    status, _, err = minddata("run", "src", "other", "--op", "ToTensor", "--on-error", "fail")
    assert status == 1
    assert err.startswith("Error: [red]\\x1b[2J.png: Decode: this is an HTML page")


def test_strict_refuses_a_damaged_scan_and_the_codec_keeps_quiet(minddata, tmp_path):
    jpeg = encoded(picture(np.random.default_rng(0), 64, 64), "JPEG")
    write(tmp_path / "src", {"cut.jpg": jpeg.replace(b"\0\x40\0\x40", b"\0\x30\0\x40", 1)})  # Blocks are left over.
    assert minddata("run", "src", "lax", "--op", "CenterCrop(4)")[::2] == (0, "")
    assert minddata("run", "src", "strict", "--op", "CenterCrop(4)", "--strict")[::2] == (3, "")
    assert json.loads((tmp_path / "strict" / "skipped.jsonl").read_text())["path"] == "cut.jpg"


def test_draft_changes_pixels_a_little(minddata, tmp_path):
    for name, options in ("exact", []), ("draft", ["--draft"]):
        minddata("run", SAMPLES / "space", name, "--op", "Resize([32, 32], antialias=True)", *options)
    assert 0 < np.abs(stacked(tmp_path / "exact").astype(int) - stacked(tmp_path / "draft")).mean() < 2


def test_profile_names_the_stages_and_the_bottleneck(minddata):
    _, out, _ = minddata("run", "src", "out", "--op", "Pad(1)", "--profile", "--optimize", "off")
    stages = {line.split()[0] for line in out.splitlines() if line}
    assert {"read", "Decode", "Pad", "write", "Bottleneck:"} <= stages
    assert "4 samples at" in out


def test_parts_verify_and_repair(minddata, tmp_path):
    command = ["run", "src", "out", "--op", "ToTensor", "--shard-size", 2]
    assert minddata(*command, "--part", "1/2").out.endswith("The other parts have 1 shard to go.\n")
    assert minddata("verify", "out")[:2] == (
        1,
        "out is unfinished: 1 of 2 shards to go. Run its job again to finish it.\n",
    )
    assert minddata(*command).out.startswith("Going on: 2 of 4 are done already.")
    assert minddata("verify", "out") == (0, "out is sound: 4 images in 2 shards.\n", "")

    sound = contents(tmp_path / "out")
    write(tmp_path / "out", {"image-00001.npy": sound["image-00000.npy"]})
    status, out, _ = minddata("verify", "out")
    assert (status, out.splitlines()[0]) == (1, "Shard 1: image-00001.npy does not match its checksum")
    assert minddata(*command).status == 0
    assert contents(tmp_path / "out") == sound


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "nowhere", "out"], "nowhere: no such folder."),
        (["run", "empty", "out"], "empty: no images found"),
        (["run", "src", "src/cats/0000.png"], "src/cats/0000.png: this is a file, not a folder."),
        (["run", "src", "out", "--op", "Crop([0, 0], 99)"], "cats/0000.png: Crop: "),
        (["run", "nonsense://x", "out"], "nonsense://x: Protocol not known"),
        (["verify", "src"], "src: not a folder that `minddata run` wrote"),
        (["check", "nowhere"], "nowhere: no such folder."),
    ],
)
def test_a_failure_is_one_line_and_status_1(minddata, tmp_path, arguments, message):
    (tmp_path / "empty").mkdir()
    status, _, err = minddata(*arguments)
    assert (status, err.count("\n")) == (1, 1)
    assert err.startswith(f"Error: {message}")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "options",
    [
        ["--part", "3/3"],
        ["--part", "1"],
        ["--format", "tfrecord"],
        ["--shard-size", "0"],
        ["--quality", "50"],
        ["--op", "Nonsense"],
        ["--op", "FiveCrop(2)", "--dtype", "float16"],
        ["--profile", "--ray", "127.0.0.1:1"],
    ],
    ids=" ".join,
)
def test_wrong_usage_is_status_2(minddata, options):
    assert minddata("run", "src", "out", *options).status == 2


def test_a_warning_is_one_line(minddata):
    minddata("run", "src", "earlier")
    os.rename("earlier", "src/earlier")
    _, _, err = minddata("run", "src", "out")
    assert (err.count("\n"), err[:9]) == (1, "Warning: ")


def test_text_printed_above_a_live_bar_stays_plain(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    with progress_bar() as bar:
        assert bar.live.is_started
        say("[red]a\x1b[2J", sys.stderr)
    assert "[red]a\\x1b[2J" in capsys.readouterr().err


def test_version(minddata):
    assert minddata("--version") == (0, f"minddata {md.__version__}\n", "")


def test_a_job_inside_its_source_is_no_class(minddata, tmp_path):
    write(tmp_path / "pets", {"cats/1.png": next(iter(images(1).values()))})
    (tmp_path / "pets/cats/manifest.json").write_text("{}")
    assert minddata("run", "pets", "pets/small", "--op", "Resize(4)", "--format", "jpg").status == 0
    with pytest.warns(UserWarning, match="leaving out pets/small"):
        assert md.ImageFolderDataset("pets").get_class_indexing() == {"cats": 0}
    assert len(md.ImageFolderDataset("pets/small")) == 1

    root = tmp_path / "pets"
    paths = [path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file()]
    with pytest.warns(UserWarning, match="leaving out s3://pets/small"):
        files = FileList.from_paths("s3://pets", paths, read_start=lambda path, size: (root / path).read_bytes()[:size])
    assert list(files) == ["cats/1.png"]


def test_tensors_as_the_source(minddata):
    minddata("run", "src", "out")
    assert "Read it with PreparedDataset" in minddata("run", "out", "again").err


def test_images_beside_class_folders_are_counted(minddata, tmp_path):
    image = next(iter(images(1).values()))
    write(tmp_path / "pets", {"1.png": image, "2.png": image})
    assert "label -1" not in minddata("run", "pets", "flat").out
    write(tmp_path / "pets", {"cats/1.png": image})
    assert "Giving the label -1 to 2 images beside the class folders." in minddata("run", "pets", "out").out


def test_pictures_are_only_decoded_unless_ops_are_named(minddata):
    assert minddata("run", "src", "out", "--format", "png").status == 0
    assert next(iter(md.PreparedDataset("out")))[0].tolist() == pixels(0).tolist()
    assert "files format" in minddata("run", "src", "floats", "--format", "png", "--preset", "imagenet").err


def test_ops_follow_a_preset_and_shrink_never_enlarges(minddata, tmp_path):
    write(tmp_path / "large", {"a.png": pixels(0, 30, 2048), "b.png": pixels(1)})
    assert minddata("run", "large", "out", "--preset", "shrink", "--op", "Pad(1)", "--format", "png").status == 0
    small, same = (image[1:-1, 1:-1] for image, *_ in md.PreparedDataset("out"))
    np.testing.assert_array_equal(small, Image.fromarray(pixels(0, 30, 2048)).resize((1024, 15), Image.BICUBIC))
    np.testing.assert_array_equal(same, pixels(1))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--encode jpg", "the npy format encodes as npy, not as jpg"),
        ("--format parquet --encode npy", "encodes as jpg or png or webp"),
        ("--format webdataset --encode gif", "encode must be one of"),
        ("--format webdataset --quality 80", "quality is for jpg and webp, not for npy"),
        ("--overlap 4", "Give their size too"),
        ("--tiles 4 --overlap 4", "overlap"),
    ],
)
def test_output_flags_that_do_not_go_together(minddata, flags, message):
    status, _, err = minddata("run", "src", "out", *flags.split())
    assert status == 2
    assert message in " ".join(err.replace("│", " ").split())


@pytest.mark.parametrize(
    "command", [["check"], ["run", "out", "--strict"], ["stats", "--strict"], ["preview", "--strict"]]
)
def test_compiling_is_done_on_the_main_thread_and_announced(minddata, monkeypatch, command):
    threads, load = [], CHECK.load

    def slow_load():
        threads.append(threading.current_thread())
        time.sleep(0.1)
        return load()

    monkeypatch.setattr("minddata.cli.terminal.CHECK", SimpleNamespace(load=slow_load))
    monkeypatch.setattr("minddata.cli.terminal.A_MOMENT", 0)
    status, _, err = minddata(command[0], SAMPLES / "space", *command[1:])
    assert (status, threads, err.count("Compiling")) == (0, [threading.main_thread()], 1)


def test_ctrl_c_while_compiling_releases_the_workers(minddata, monkeypatch):
    def interrupted():
        raise KeyboardInterrupt

    monkeypatch.setattr(CHECK, "load", interrupted)
    assert minddata("check", SAMPLES).status == 130


def test_check_says_that_a_damaged_scan_needs_strict(minddata, tmp_path):
    jpeg = (SAMPLES / "everyday/cat.jpg").read_bytes()
    write(tmp_path / "bad", {"1.jpg": jpeg[:-9] + b"\xff\0" * 6 + jpeg[-9:]})
    assert "`run` skips it only with --strict" in minddata("check", "bad").out
    assert minddata("run", "bad", "out").status == 0


@pytest.fixture
def detr(tmp_path):
    fields = {"image_processor_type": "DetrImageProcessor", "size": 12, "max_size": 16, "pad_size": 16}
    return write(tmp_path / "detr", {"preprocessor_config.json": json.dumps(fields).encode()})


def test_a_models_mask_is_written_too(minddata, detr, tmp_path):
    status, out, _ = minddata("run", "src", "out", "--model", detr, "--dtype", "float16")
    assert (status, out.splitlines()[1]) == (0, "With the column mask.")
    assert stacked(tmp_path / "out").dtype == np.float16
    assert stacked(tmp_path / "out", "mask").tolist() == [[[1] * 16] * 12 + [[0] * 16] * 4] * 4
    assert minddata("verify", "out").status == 0


def test_a_model_with_a_mask_previews_beside_boxes(minddata, detr, tmp_path):
    assert minddata("preview", yolo_set(tmp_path / "set"), "--model", detr, "--out", "sheet.png").status == 0
    assert (tmp_path / "sheet.png").read_bytes().startswith(b"\x89PNG")


def test_an_update_without_ops_uses_those_that_out_holds(minddata, tmp_path):
    assert minddata("run", "src", "out", "--op", "Resize(4)", "--format", "jpg", "--shard-size", "2").status == 0
    write(tmp_path / "src", images(5))
    assert minddata("run", "src", "out", "--update").status == 0
    assert [image.shape[0] for image, *_ in md.PreparedDataset("out")] == [4] * 6
    assert len(list((tmp_path / "out").rglob("*.jpg"))) == 6
