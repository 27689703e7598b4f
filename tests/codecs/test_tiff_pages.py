import io

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

from minddata import DataError, vision

pytestmark = pytest.mark.filterwarnings("error")

BANDS = np.random.default_rng(0).integers(0, 65536, (13, 20, 30), np.uint16)


def decoded(file, **options):
    return vision.Decode(mode="unchanged", **options)(file)


def written(pages, later_type=0, **options):
    file = io.BytesIO()
    with tifffile.TiffWriter(file, **options) as writer:
        for number, page in enumerate(pages):
            writer.write(page, compression="zlib", subfiletype=later_type if number else 0)
    return file.getvalue()


def test_several_pages_need_all_pages(tmp_path):
    (path := tmp_path / "bands.tif").write_bytes(written(BANDS))
    for read in (vision.read_image, vision.Compose([vision.read_file, vision.Decode(mode="unchanged")])):
        with pytest.raises(DataError, match=r"all_pages=True.*all_pages=False") as caught:
            read(path)
        assert type(caught.value) is DataError  # The file is not bad.
    assert_array_equal(decoded(written(BANDS), all_pages=False)[..., 0], BANDS[0])


@pytest.mark.parametrize("options", [{}, {"bigtiff": True}, {"byteorder": ">"}])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float32"])
def test_all_pages_become_channels(options, dtype):
    bands = BANDS.astype(dtype)
    assert_array_equal(decoded(written(bands, **options), all_pages=True), np.dstack(bands), strict=True)


def test_an_overview_is_no_page():
    file = written([BANDS[0], BANDS[0, ::2, ::2]], later_type=1)
    assert decoded(file).shape == decoded(file, all_pages=True).shape == (20, 30, 1)


def test_pages_that_lead_in_a_circle_are_read_once():
    file = bytearray(written(BANDS[:2]))
    with tifffile.TiffFile(io.BytesIO(file)) as tiff:
        link = tiff.pages.next_page_offset
    file[link : link + 4] = file[4:8]
    assert decoded(file, all_pages=True).shape == (20, 30, 2)


def test_pages_that_cannot_be_read_together():
    with pytest.raises(DataError, match=r"1 is uint16 \(20, 30, 1\) and 2 is uint16 \(9, 30, 1\)"):
        decoded(written([BANDS[0], BANDS[1, :9]]), all_pages=True)
    with pytest.raises(DataError, match="in 13 bands, over the limit"):
        decoded(written(BANDS), all_pages=True, max_pixels=1200)
    with pytest.raises(ValueError, match='needs mode="unchanged"'):
        vision.Decode(all_pages=True)
    cut = written(BANDS[:2])[: len(written(BANDS[:1])) + 20]
    assert_array_equal(decoded(cut)[..., 0], BANDS[0])
    with pytest.raises(DataError, match="truncated"):
        decoded(cut, all_pages=True)
