import onnx
from typer.testing import CliRunner

from minddata.cli import app
from minddata.recipes import Recipe


def test_show_prints_each_step_and_what_is_fused(lines_of):
    assert lines_of("show", "--op", "Resize((4, 6))", "--op", "CLAHE", "--op", "ToTensor") == [
        "Inputs",
        "image: uint8 (?,)",
        "Steps",
        "Decode() -> uint8 (?, ?, 3) decoding: fused",
        "Resize([4, 6]) -> uint8 (4, 6, 3) resampling: fused",
        "CLAHE() -> uint8 (4, 6, 3) plain",
        "ToTensor() -> float32 (3, 4, 6) lookup: fused",
        "Outputs",
        "output: float32 (3, 4, 6), CHW, 288 bytes",
    ]


def test_show_exports_to_onnx_what_it_can(minddata, tmp_path):
    assert minddata("show", "imagenet", "--save", "r.onnx").status == 0
    assert [each.name for each in onnx.load(tmp_path / "r.onnx").graph.input] == ["image"]
    for preset, name in ("imagenet-train", "t.onnx"), ("imagenet", "r.pb"):
        assert (minddata("show", preset, "--save", name).status, (tmp_path / name).exists()) == (2, False)


def test_show_saves_a_preset_but_never_over_a_file(lines_of, tmp_path):
    assert lines_of("show", "letterbox-640", "--save", "mine.yaml") == lines_of("show", "mine.yaml")
    assert CliRunner().invoke(app, ["show", "imagenet", "--save", "mine.yaml"]).exit_code == 2
    assert Recipe.load(tmp_path / "mine.yaml") == Recipe.preset("letterbox-640")


def test_show_prints_a_files_text_as_text(lines_of, tmp_path):
    text = 'version: 2\ninputs: [{name: "[red]\\e[2J"}]\nrecipes: {f: [Invert]}\nsteps: [Call: f]'
    (tmp_path / "a.yaml").write_text(text)
    lines = lines_of("show", "a.yaml")
    assert lines[1].startswith("[red]\\x1b[2J: ")
    assert lines[4:6] == ["Sub-recipe f", "Invert()"]
