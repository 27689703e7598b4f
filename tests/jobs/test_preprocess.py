import json
import os
import random

import numpy as np
import pytest
from PIL import Image

import minddata as md
from minddata import transforms as T
from minddata.recipes import Recipe
from tests.jobs.folders import HTML, RANDOM_OPS, contents, encoded, images, pixels, stacked, tar, write
from tests.pipelines import SAMPLES, our_threads

AS_IS = [T.Decode()]


def test_shards_hold_the_images_in_sorted_order(tmp_path):
    files = {"b/2.png": pixels(0), "b/deep/1.png": pixels(1), "a/9.png": pixels(2), "top.png": pixels(3)}
    src, out = write(tmp_path / "src", {**files, "notes.txt": b"x", ".hidden.png": pixels(4)}), tmp_path / "out"
    summary = md.preprocess(src, out, [T.Rescale(0.5, 1)], dtype="float16", shard_size=3)

    order = ["a/9.png", "b/2.png", "b/deep/1.png", "top.png"]
    assert (summary.complete, summary.count, summary.shape, summary.dtype) == (True, 4, (6, 8, 3), "float16")
    assert sorted(os.listdir(out)) == [
        ".minddata",
        *("image-00000.npy", "image-00001.npy", "label-00000.npy", "label-00001.npy"),
        *("manifest.json", "shard-00000.json", "shard-00001.json"),
    ]
    np.testing.assert_array_equal(stacked(out), np.float16([files[name] * 0.5 + 1 for name in order]), strict=True)
    np.testing.assert_array_equal(stacked(out, "label"), np.int32([0, 1, 1, -1]), strict=True)
    assert json.loads((out / "shard-00000.json").read_text())["paths"] == order[:3]
    manifest = json.loads((out / "manifest.json").read_text())
    assert manifest["ops"] == ["Decode()", "Rescale(0.5, 1.0)", "TypeCast('float16')"]
    assert (manifest["version"], manifest["classes"], manifest["seed"]) == (3, ["a", "b"], 0)
    assert (manifest["image"]["shape"], manifest["image"]["dtype"]) == ([6, 8, 3], "float16")
    assert manifest["libraries"]["numpy"] == np.__version__
    assert not our_threads()


def test_the_default_is_the_imagenet_recipe(tmp_path):
    md.preprocess(SAMPLES / "people", tmp_path)
    with Image.open(SAMPLES / "people" / "astronaut.jpg") as image:
        assert image.width == image.height
        crop = np.asarray(image.resize((256, 256), Image.Resampling.BILINEAR))[16:240, 16:240]
    expected = (crop / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    np.testing.assert_allclose(stacked(tmp_path)[0], expected.transpose(2, 0, 1), atol=1e-5)


@pytest.mark.parametrize("preset", ["imagenet-train", "resnet50-nhwc4"])
def test_neither_workers_nor_kernels_change_a_byte(tmp_path, preset):
    src, results = SAMPLES / "everyday", []
    for workers, optimize in (1, "off"), (2, "always"), (8, "always"):
        out = tmp_path / str(workers)
        md.preprocess(src, out, preset, dtype="float16", seed=3, shard_size=4, workers=workers, optimize=optimize)
        results.append(contents(out))
    assert results[0] == results[1] == results[2]


def test_draws_depend_on_the_seed_and_the_path_alone(tmp_path):
    def crops(name, paths, **options):
        src = write(tmp_path / name, {path: pixels(0, 40, 40) for path in paths})
        md.preprocess(src, tmp_path / f"{name}-out", RANDOM_OPS, **options)
        return dict(zip(paths, (row.tobytes() for row in stacked(tmp_path / f"{name}-out")), strict=True))

    md.config.set_seed(99)
    first = crops("first", ["b.png", "c.png", "d.png"])
    md.config.set_seed(None)
    assert len(set(first.values())) == 3
    assert crops("more", ["a.png", "b.png", "c.png", "d.png"], shard_size=1).items() > first.items()
    assert not set(crops("seeded", ["b.png", "c.png", "d.png"], seed=1).values()) & set(first.values())


def test_callables_find_the_global_generators_seeded(tmp_path):
    src = write(tmp_path / "src", images(6))
    for workers in 1, 4:
        md.preprocess(src, tmp_path / str(workers), [lambda x: np.float32(random.random())], workers=workers)
    assert contents(tmp_path / "1") == contents(tmp_path / "4")
    assert len(set(stacked(tmp_path / "1"))) == 6


def test_a_recipe_with_sub_recipes(tmp_path):
    recipe = Recipe([T.Call("half"), T.Call("half")], recipes={"half": [T.Rescale(0.5, 0)]})
    md.preprocess(write(tmp_path / "src", images(1)), tmp_path / "out", recipe)
    np.testing.assert_array_equal(stacked(tmp_path / "out"), [pixels(0) / 4])


def test_bad_files_are_listed_and_leave_no_gap(tmp_path):
    files = {"a/0.png": b"", "a/1.png": HTML, "a/2.png": pixels(2), "a/3.png": pixels(3, 2, 2), "b/4.png": pixels(4)}
    src, out = write(tmp_path / "src", files), tmp_path / "out"
    (src / "b" / "5.png").symlink_to("nowhere")
    summary = md.preprocess(src, out, [T.Crop((0, 0), 4)], shard_size=2, on_error="skip-all")

    lines = [json.loads(line) for line in (out / "skipped.jsonl").read_text().splitlines()]
    assert {line["path"]: line["cause"] for line in lines} == summary.skipped
    assert list(summary.skipped) == ["a/0.png", "a/1.png", "a/3.png", "b/5.png"]
    assert all(
        word in cause for word, cause in zip(["empty", "HTML", "Crop", "link"], summary.skipped.values(), strict=True)
    )
    assert np.load(out / "image-00000.npy").shape == (0, 4, 4, 3)
    np.testing.assert_array_equal(stacked(out), [pixels(2)[:4, :4], pixels(4)[:4, :4]])
    assert stacked(out, "label").tolist() == [0, 1]


def test_on_error_fail_stops_and_skip_goes_on_from_there(tmp_path):
    src, out = write(tmp_path / "src", {**images(4), "dogs/0003.png": HTML}), tmp_path / "out"
    with pytest.raises(md.DataError, match=r"dogs/0003.png: Decode: .*HTML.*--on-error skip"):
        md.preprocess(src, out, AS_IS, shard_size=2, on_error="fail")
    assert md.preprocess(src, out, AS_IS, shard_size=2).processed == 2
    with pytest.raises(md.DataError, match=r"dogs/0003\.png"):
        md.preprocess(src, out, AS_IS, shard_size=2, on_error="fail")


@pytest.mark.parametrize(
    ("ops", "options", "message"),
    [
        ([T.Crop((0, 0), 100)], {}, "does not fit"),
        ([T.Crop((0, 0), 100)], {"on_error": "skip-all"}, "all 4 sample"),
        ([T.Crop((0, 0), 100)], {"part": (1, 2), "shard_size": 1, "on_error": "skip-all"}, "all 4 sample"),
        ([lambda x: missing], {}, "NameError"),  # noqa: F821
        ([lambda x: ()], {}, "no tensor"),
        ([lambda x: (x, x * 1j)], {}, '"output_1" is complex128'),
        ([lambda x: "cat"], {}, "writes numbers"),
        ([T.ToTensor()], {"format": "png"}, "uint8 pixels with channels last"),
        ([T.HWC2CHW()], {"format": "jpg"}, "uint8 pixels with channels last"),
    ],
)
def test_a_mistake_in_the_ops_writes_nothing(tmp_path, ops, options, message):
    with pytest.raises(md.DataError, match=message):
        md.preprocess(write(tmp_path / "src", images(4)), tmp_path / "out", ops, **options)
    assert not (tmp_path / "out").exists()


def test_an_op_that_fails_on_sound_files_stops_the_job(tmp_path):
    src = write(tmp_path / "src", {"a.png": pixels(0), **{f"b{n}.png": pixels(n, 2, 2) for n in range(19)}})
    with pytest.raises(md.DataError, match=r"b0\.png: Crop.*--on-error skip-all"):
        md.preprocess(src, tmp_path / "out", [T.Crop((0, 0), 4)])
    assert md.preprocess(src, tmp_path / "out", [T.Crop((0, 0), 4)], on_error="skip-all").count == 1
    with pytest.raises(md.DataError, match="is sound"):
        md.preprocess(src, tmp_path / "out", [T.Crop((0, 0), 4)])


def test_a_long_run_of_failures_late_in_a_sound_job_is_skipped(tmp_path):
    small = encoded(pixels(0, 2, 2))
    src = write(tmp_path / "src", {"a.png": pixels(0), **{f"b{n}.png": small for n in range(239)}})
    for index in 1, 0:
        summary = md.preprocess(
            src, tmp_path / "out", [T.Crop((0, 0), 4)], shard_size=120, part=(index, 2), on_error="skip-all"
        )
    assert (summary.complete, summary.count, len(summary.skipped)) == (True, 1, 239)


def test_differing_shapes_fail_with_a_way_out_that_needs_no_overwrite(tmp_path):
    src = write(tmp_path / "src", {"1.png": pixels(1), "2.png": pixels(2, 3, 8)})
    with pytest.raises(md.DataError, match=r"2.png: .*\(3, 8, 3\).*\(6, 8, 3\).*webdataset"):
        md.preprocess(src, tmp_path / "out", AS_IS)
    assert md.preprocess(src, tmp_path / "out", AS_IS, format="webdataset").shape == (None, 8, 3)


@pytest.mark.parametrize("change", [os.remove, lambda path: path.write_bytes(b"other")])
def test_a_file_that_changes_during_the_run_is_not_skipped(tmp_path, change):
    src = write(tmp_path / "src", images(2))
    (last := src / "dogs" / "0001.png").with_name("flag").touch()

    def meddle(image):
        if last.with_name("flag").exists():
            last.with_name("flag").unlink()
            change(last)
        return image

    with pytest.raises(OSError, match=r"0001\.png: changed or vanished"):
        md.preprocess(src, tmp_path / "out", [meddle])


def test_output_inside_the_source_is_not_read_back(tmp_path):
    src = write(tmp_path, images(4))
    assert md.preprocess(src, src / "out", AS_IS, format="png").count == 4
    assert md.preprocess(src, src / "out", AS_IS, format="png").processed == 0
    with pytest.raises(ValueError, match="both the source and the output"):
        md.preprocess(src, src / "cats" / "..", AS_IS)
    with pytest.raises(ValueError, match="must not lie in the output"):
        md.preprocess(src / "cats", src, AS_IS, format="png")


@pytest.mark.parametrize("source", ["", "*.tar", "s-{08..09}.tar"])
def test_the_source_may_be_webdataset_shards(tmp_path, source):
    shards = {
        "s-08.tar": tar([("x/b.png", encoded(pixels(0))), ("x/b.cls", b"7\n"), ("x/b.txt", b"hi"), ("a.jpg", HTML)]),
        "s-09.tar": tar([("./c.png", encoded(pixels(1))), ("../up.png", encoded(pixels(2)))]),
    }
    src, out = write(tmp_path / "src", shards), tmp_path / "out"
    summary = md.preprocess(src / source, out, AS_IS)
    np.testing.assert_array_equal(stacked(out), [pixels(0), pixels(1), pixels(2)])
    assert stacked(out, "label").tolist() == [7, -1, -1]
    paths = ["s-08.tar/x/b.png", "s-09.tar/c.png", "s-09.tar/up.png"]
    assert json.loads((out / "shard-00000.json").read_text())["paths"] == paths
    assert list(summary.skipped) == ["s-08.tar/a.jpg"]


def test_a_jobs_own_shards_serve_as_a_source(tmp_path):
    md.preprocess(write(tmp_path / "src", images(2)), tmp_path / "tars", AS_IS, format="webdataset")
    md.preprocess(tmp_path / "tars", tmp_path / "out", [T.Rescale(2, 0)])
    np.testing.assert_array_equal(stacked(tmp_path / "out"), [pixels(0) * 2.0, pixels(1) * 2.0])
    assert stacked(tmp_path / "out", "label").tolist() == [0, 1]


@pytest.mark.parametrize(
    "options",
    [
        {"format": "tfrecord"},
        {"shard_size": 0},
        {"seed": -1},
        {"part": (3, 3)},
        {"part": "0/3"},
        {"on_error": "ignore"},
        {"dtype": "uint8"},
        {"quality": 80},
        {"workers": 0},
        {"optimize": "yes"},
    ],
    ids=str,
)
def test_wrong_arguments_are_named(tmp_path, options):
    with pytest.raises((TypeError, ValueError), match=f"^{next(iter(options))} "):
        md.preprocess(SAMPLES, tmp_path / "out", **options)


def test_failures_between_good_files_never_add_up_to_a_mistake(tmp_path):
    files = [encoded(np.full((1, 1, 3), level, np.uint8)) for level in (0, 1)]
    write(tmp_path / "src", {f"{number:03}.png": files[number % 2] for number in range(240)})
    summary = md.preprocess(
        tmp_path / "src", tmp_path / "out", [lambda x: x.nothing if x.any() else x], on_error="skip-all"
    )
    assert (summary.count, len(summary.skipped)) == (120, 120)
