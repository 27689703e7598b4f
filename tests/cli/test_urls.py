"""Tables of URLs, served from 127.0.0.1."""

import hashlib
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import minddata as md
from minddata.datasets.listing.tables.urls import url_name
from tests.formats.hosts import dead_host, image_host
from tests.jobs.folders import HTML, Stop, contents, encoded, pixels, prepared, stop_after

RUN = "--image-column", "url", "--column", "caption", "--op", "Decode", "--shard-size", 3, "--allow-private"


@pytest.fixture
def host(minddata):
    with image_host() as server:
        yield server


def table(host, numbers, *more):
    rows = [f"{host.url}/get?n={number}&key=SECRET,picture {number}" for number in numbers]
    Path("urls.csv").write_text("\n".join(["url,caption", *rows, *more]))


def asked(host):
    """The numbers that were requested since the last call."""
    numbers = sorted(int(path.partition("n=")[2].partition("&")[0]) for path in host.requests)
    host.requests.clear()
    return numbers


def names(out):
    """By each image's number, which its caption and its pixels must agree on."""
    rows = {int(row["caption"][1].split()[1]): (path, row["image"][1]) for path, row in prepared(out).items()}
    assert all(image == pixels(number).tolist() for number, (_, image) in rows.items())
    return {number: path for number, (path, _) in rows.items()}


def dataset(**options):
    return md.TableDataset("urls.csv", image="url", shuffle=False, **{"allow_private": True, **options})


def test_a_dataset_asks_for_nothing_until_it_is_read(host):
    table(host, range(5))
    data = pickle.loads(pickle.dumps(dataset(columns=["caption", "url"], decode=True)))
    assert (len(data), len(data.split([3, 2])[1]), host.requests) == (5, 2, [])
    ((images, captions, urls),) = data.batch(5)
    np.testing.assert_array_equal(images, [pixels(number) for number in range(5)])
    assert (captions[4], urls[4], asked(host)) == ("picture 4", f"{host.url}/get", [0, 1, 2, 3, 4])


def test_masks_may_be_urls_too(host):
    host.answers = {9: encoded(np.full((6, 8), 2, np.uint8))}
    Path("urls.csv").write_text("url,label\n" + f"{host.url}/a?n=1,{host.url}/m.png?n=9\n" * 2)
    md.preprocess(dataset(), "out", [md.vision.Decode()])
    assert [row["mask"][1] for row in prepared("out").values()] == [[[2] * 8] * 6] * 2


def test_a_later_run_asks_only_for_what_failed(minddata, host):
    flags = *RUN, "--format", "png"
    table(host, range(9))
    host.answers = {1: 403, 2: 404, 4: HTML, 7: 404}
    assert minddata("run", "urls.csv", "out", *flags).status == 3
    assert asked(host) == [0, *range(9)]  # The ops are tried on the first row.
    causes = [json.loads(line)["cause"] for line in Path("out/skipped.jsonl").read_text().splitlines()]
    assert causes[:2] == ["not downloaded: 403 Forbidden", "not downloaded: 404 Not Found"]
    assert "HTML" in causes[2]

    host.answers = {0: 404, 2: 404, 7: 404}
    assert minddata("run", "urls.csv", "out", *flags).status == 3
    assert set(asked(host)) == {1, 2, 4, 7}
    assert sorted(names("out")) == [0, 1, 3, 4, 5, 6, 8]

    host.answers = {}
    for part in "1/2", "0/2":
        minddata("run", "urls.csv", "out", *flags, "--part", part)
    assert set(asked(host)) == {2, 7}
    assert minddata("run", "urls.csv", "out", *flags).status == 0
    assert not asked(host)
    minddata("run", "urls.csv", "clean", *flags)
    assert contents("out") == contents("clean")


def test_a_stopped_job_goes_on(host):
    table(host, range(9))
    with pytest.raises(Stop):
        md.preprocess(dataset(columns="caption"), "out", [md.vision.Decode()], shard_size=3, on_progress=stop_after(4))
    host.answers = dict.fromkeys(range(3), 404)
    summary = md.preprocess(dataset(columns="caption"), "out", [md.vision.Decode()], shard_size=3)
    assert (summary.processed, sorted(names("out"))) == (6, list(range(9)))


def test_rows_keep_their_names_through_an_update_and_no_query_is_kept(minddata, host):
    table(host, [1, 2, 3, 4])
    host.answers = {3: 404}
    first = minddata("run", "urls.csv", "out", *RUN, "--column", "url")
    before, host.answers = names("out"), {}
    asked(host)
    with dead_host() as dead:
        table(host, [5, 4, 3, 2], f"{dead}/a?key=SECRET,gone", "www.test/a?key=SECRET,no scheme")
        second = minddata("run", "urls.csv", "out", *RUN, "--column", "url", "--update")
    after = names("out")
    assert (second.status, asked(host), sorted(after)) == (3, [3, 5], [2, 3, 4, 5])
    assert (after[2], after[4]) == (before[2], before[4])
    assert "no connection to 127.0.0.1: refused" in second.out + second.err
    assert "SECRET" not in str([first, second, contents("out")])

    Path("urls.csv").write_text(Path("urls.csv").read_text().replace("picture 4", "drawing 4"))
    assert "1 changed" in minddata("run", "urls.csv", "out", *RUN, "--column", "url").err


def test_private_addresses_need_the_flag(minddata, host):
    table(host, [1, 2])
    result = minddata("run", "urls.csv", "out", *RUN[:-1])
    assert (result.status, host.requests) == (1, [])
    assert "pass --allow-private" in result.err
    assert minddata("preview", "urls.csv", "--image-column", "url", "--op", "Decode", "--allow-private").status == 0
    assert minddata("check", "urls.csv", "--image-column", "url", "--allow-private").status == 0


def test_a_text_file_of_urls(minddata, host):
    Path("urls.txt").write_text(f"{host.url}/a,b.png?n=1\r\n\r\n{host.url}/c.png\r\n")
    assert minddata("run", "urls.txt", "out", "--op", "Decode", "--allow-private").status == 0
    assert [row["image"][1] for row in prepared("out").values()] == [pixels(1).tolist(), pixels(0).tolist()]


def reached(cells, root=None):
    Path("src/t.csv").write_text("\n".join(["image", *cells]))
    md.config.set_error_samples_mode(md.config.ErrorSamplesMode.SKIP)
    data = md.TableDataset("src/t.csv", root, shuffle=False, allow_private=True, decode=True)
    known = [pixels(number).tolist() for number in range(10)]
    return [known.index(image.tolist()) for (image,) in data]


@pytest.mark.filterwarnings("ignore")
def test_which_local_files_a_table_reaches(host, tmp_path):
    paths = [
        "cats/0000.png",
        f"{tmp_path}/src/cats/0001.png",
        "../src/dogs/0002.png",
        f"file://{tmp_path}/src/dogs/0003.png",
    ]
    url = f"{host.url}/a?n=9"
    assert reached(paths) == [0, 1, 2]
    assert reached([url, *paths]) == [9]
    assert reached([url, *paths], "src") == [9, 0, 1, 2]
    outside = [
        "../dogs/0002.png",
        "..\\dogs\\0002",
        f"{tmp_path}/src/dogs/0003.png",
        f"{tmp_path}/src/cats/../dogs/0003.png",
    ]
    assert reached(["0000.png", paths[1], *outside], "src/cats") == [0, 1]
    with pytest.raises(ValueError, match="line 2: this path leads out of src/cats"):
        reached(outside, "src/cats")


def test_names_are_fit_for_files():
    mark = hashlib.sha256(b"a.test/b/c.jpg?w=3").hexdigest()[:16]
    assert url_name("HTTPS://me:word@A.test/b/c.jpg?w=3#top") == f"a.test/b/c~{mark}.jpg"
    assert url_name("http://a.test:81/b%20c") == "a.test_81/b%20c"
    odd = [
        "",
        "/..",
        "/../..",
        "//a",
        "/_a",
        "/.a",
        "/a/",
        "/a\\b",
        "/a\0",
        "/" + "é" * 999,
        "/" + "a/" * 999,
        "/a?",
        "/a",
    ]
    found = [url_name(f"http://h{path}") for path in odd]
    parts = [part for name in found for part in name.split("/")]
    assert len(set(found)) == len(odd)
    assert all(0 < len(part.encode()) < 240 and part[0] != "." and not {"\\", "\0"} & set(part) for part in parts)


def test_a_timeout_of_zero_is_refused_and_not_ignored(minddata):
    Path("urls.txt").write_text("http://127.0.0.1:1/a.jpg")
    result = minddata("check", "urls.txt", "--download-timeout", 0)
    assert (result.status, "timeout must be above 0" in result.err) == (1, True)
