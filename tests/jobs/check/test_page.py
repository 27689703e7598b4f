import base64
import io
from html.parser import HTMLParser

import numpy as np
from PIL import Image

import minddata as md
from minddata.jobs.check import page
from tests.jobs.check.sets import scene, write

MARKUP = "<script>\"'&amp;<img src=x onerror=y>"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.pictures = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if source := dict(attributes).get("src"):
            jpeg = base64.b64decode(source.removeprefix("data:image/jpeg;base64,"), validate=True)
            self.pictures.append(np.array(Image.open(io.BytesIO(jpeg)), int))

    def handle_data(self, data):
        self.texts.append(data)


def test_the_page_shows_both_sides_of_a_leak_and_names_stay_text(tmp_path):
    train = write(tmp_path / MARKUP, {f"{MARKUP}/{MARKUP}.png": scene(1), "b/bad.png": b"<html>", "b/2.png": scene(2)})
    result = md.check(train, against=write(tmp_path / "val", {"x.png": scene(1, 96)}))
    result.save_html(tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text("utf-8")
    shown = Page(html)
    assert {"Leaks: 1", "Bad files: 1", MARKUP, f"{MARKUP}/{MARKUP}.png", f"{tmp_path}/val/x.png"} <= set(shown.texts)
    assert shown.tags.isdisjoint({"script", "link", "a"})
    for picture, side in zip(shown.pictures, (48, 96), strict=True):
        assert abs(picture - np.array(scene(1, side))).mean() < 20
    assert result._repr_html_().partition("<style>")[2].removesuffix("</div>") in html
    assert (result.ok, repr(result)) == (False, "3 images checked: 2 good, 1 bad, 1 also in the other set.")


def test_a_faulty_box_is_framed_also_outside_its_image(tmp_path):
    files = {"images/a.png": Image.new("L", (240, 240), 90), "labels/a.txt": b"0 0.75 0.5 0.6 0.5"}
    write(tmp_path, {**files, "data.yaml": b"train: images\nnames: [cat]"})
    shown = Page(md.check(tmp_path / "data.yaml")._repr_html_())
    assert "the box (108, 60) to (252, 180) reaches outside the image of 240 x 240" in shown.texts
    red, green, _ = shown.pictures[0][140, page.SIDE_WITH_LABELS // 2 - 120 + 253]
    assert red - green > 120


def test_a_bad_row_shows_what_it_has(tmp_path):
    scene(1, 128).save(whole := io.BytesIO(), "JPEG")
    files = {"images/a.png": scene(2), "labels/a.txt": b"0 0.5", "images/cut.jpg": whole.getvalue()[:-500]}
    write(tmp_path, {**files, "labels/cut.txt": b"0 .5 .5 .5 .5", "data.yaml": b"train: images\nnames: [cat]"})
    sound, cut = Page(md.check(tmp_path / "data.yaml")._repr_html_()).pictures
    assert abs(sound - np.array(scene(2))).mean() < 20
    assert abs(cut - np.array(scene(1, 128)))[:64].mean() < 20


def test_a_file_that_a_table_may_not_reach_is_not_shown(tmp_path):
    table = f"image\n1.png\n{tmp_path}/private.png\n../private.png".encode()
    write(tmp_path, {"set/1.png": scene(1), "private.png": scene(2), "t.csv": table})
    shown = Page(md.check(md.TableDataset(tmp_path / "t.csv", tmp_path / "set"))._repr_html_())
    assert ("Bad files: 2" in shown.texts, shown.pictures) == (True, [])


def test_the_page_does_not_grow_with_the_set(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "MAX_PICTURES", 8)
    monkeypatch.setattr(page, "MAX_BARS", 4)
    files = {f"{number}/{copy}.png": scene(number) for number in range(6) for copy in range(2 if number else 9)}
    shown = Page(md.check(write(tmp_path, files))._repr_html_())
    assert len(shown.pictures) == 8
    assert {"Duplicates: 6", "and 3 more", "2 of middling size are not shown."} <= set(shown.texts)
