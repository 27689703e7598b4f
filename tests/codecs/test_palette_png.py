import io

import numpy as np
import pytest
from PIL import Image

from minddata import codecs
from minddata.codecs.containers import png
from minddata.core.errors import BadFileError
from tests.datasets.source_files import noise

LABELS = noise(0, 300, 301)


def saved(labels=LABELS, **options):
    image = Image.frombytes("P", labels.shape[::-1], labels.tobytes())
    image.putpalette(noise(1, 768).tobytes())
    image.save(file := io.BytesIO(), "PNG", **options)
    return np.frombuffer(file.getvalue(), np.uint8)


@pytest.mark.parametrize("options", [{}, {"transparency": 3, "dpi": (72, 72)}])
def test_plain_indices_need_no_library(options):
    file = saved(**options)
    assert file.tobytes().count(b"IDAT") > 1
    np.testing.assert_array_equal(png.read_unfiltered(file, codecs.probe(file)), LABELS[..., None], strict=True)


def test_other_files_go_to_pillow():
    np.testing.assert_array_equal(codecs.decode(saved(LABELS % 16, bits=4), mode="index"), LABELS % 16)


def test_damage_is_judged_as_by_pillow(monkeypatch):
    def outcome(file):
        try:
            return codecs.decode(file, mode="index").tobytes()
        except BadFileError as error:
            return str(error)

    rng, whole = np.random.default_rng(0), saved(LABELS[:20, :20])
    files = [np.where(rng.random(len(whole)) < 0.001, rng.integers(256), whole).astype(np.uint8) for _ in range(300)]
    ours = list(map(outcome, files))
    monkeypatch.setattr(png, "read_unfiltered", lambda *_: None)
    assert ours == list(map(outcome, files))
