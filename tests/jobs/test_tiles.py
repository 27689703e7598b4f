import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import minddata as md
from minddata import codecs
from minddata import vision as v
from minddata.jobs.inputs import list_inputs
from minddata.jobs.inputs.tiles import TileInputs
from tests.jobs.folders import HTML, contents, encoded, masked_set, pixels, write


@pytest.fixture
def src(tmp_path):
    return write(tmp_path / "src", {"a/1.png": pixels(1, 6, 8), "a/bad.png": HTML, "b/2.png": pixels(2, 3, 4)})


def test_a_row_for_each_tile_with_its_label_and_a_name_that_says_where(src, tmp_path):
    summary = md.preprocess(src, tmp_path / "out", format="png", tiles=(4, 6), overlap=2, shard_size=3)
    assert list(summary.skipped) == ["a/bad.png#top=0,left=0"]
    corners = [(0, 0), (0, 2), (2, 0), (2, 2)]
    expected = [(pixels(1)[y : y + 4, x : x + 6].tolist(), 0, f"a/1.png#top={y},left={x}") for y, x in corners]
    expected += [(np.pad(pixels(2, 3, 4), [(0, 1), (0, 2), (0, 0)]).tolist(), 1, "b/2.png#top=0,left=0")]
    assert [(image.tolist(), label, path) for image, label, path in md.PreparedDataset(tmp_path / "out")] == expected
    assert {"a/1_2_0.png", "b/2_0_0.png"} < set(contents(tmp_path / "out"))


def test_an_update_keeps_the_tiles_and_redoes_only_changed_ones(src, tmp_path):
    out = tmp_path / "out"
    md.preprocess(src, out, format="png", tiles=4)
    with pytest.raises(FileExistsError, match="tiles: 4 x 4 with an overlap of 0 x 0 then, 5 x 5"):
        md.preprocess(src, out, format="png", tiles=5)
    changed = pixels(1)
    changed[0, 0] += 1
    write(src, {"a/1.png": changed})
    assert md.preprocess(src, out, update=True).processed == 1
    assert_array_equal(codecs.decode(codecs.read_bytes(out / "a/1_0_0.png")), changed[:4, :4])


def test_an_image_is_decoded_as_the_ops_say_and_not_for_each_tile(tmp_path, monkeypatch):
    deep = np.arange(40 * 40, dtype=np.uint16).reshape(40, 40) * 30
    src, decode, calls = write(tmp_path / "src", {"a.png": encoded(deep)}), codecs.decode, []
    monkeypatch.setattr(codecs, "decode", lambda data, **options: calls.append(1) or decode(data, **options))
    md.preprocess(src, tmp_path / "out", [v.Decode(mode="unchanged"), v.HorizontalFlip()], tiles=4)
    assert_array_equal(np.load(tmp_path / "out/image-00000.npy")[11, ..., 0], deep[4:8, 7:3:-1], strict=True)
    assert len(calls) <= 2


def test_masks_are_cut_too_and_the_inputs_can_be_sent_away(tmp_path):
    data = md.SegmentationDataset(*masked_set(tmp_path / "set", 2))
    md.preprocess(data, tmp_path / "out", [v.Decode()], tiles=4)
    assert [(image[..., 0] == mask).all() for image, mask, _ in md.PreparedDataset(tmp_path / "out")] == [True] * 8
    inputs = TileInputs(list_inputs(data), v.Tiles(4), [v.Decode()], 0)
    assert pickle.loads(pickle.dumps(inputs)).checksum_at(5) == inputs.checksum_at(5) != inputs.checksum_at(4)
