import json
from pathlib import Path

from tests.jobs.check.sets import scene, write


def test_a_leak_or_a_bad_file_in_the_other_set_fails_the_check(minddata, tmp_path):
    write(tmp_path, {"one/1.png": scene(1), "one/2.png": scene(1), "other/3.png": scene(3), "other/4.png": scene(3)})
    assert minddata("check", "one", "--against", "other").status == 0
    write(tmp_path, {"other/4.png": b""})
    status, out, _ = minddata("check", "one", "--against", "other")
    assert status == 3
    assert "Bad files in the other set\n  other/4.png: the file is empty\n" in out
    write(tmp_path, {"other/4.png": scene(1)})
    status, out, _ = minddata("check", "one", "--against", "other", "--json")
    assert (status, json.loads(out)["counts"]["leaked"], json.loads(out)["bad_in_against"]) == (3, 2, [])


def test_no_file_of_the_users_is_replaced_unasked(minddata, tmp_path):
    write(tmp_path, {"set/1.png": scene(1), "set/2.png": scene(1), "set/3.png": scene(3, 40)})
    status, out, err = minddata("check", "set", "--keep", "k.csv", "--html", "r.html", "--min-side", "41", "--json")
    assert (status, json.loads(out)["tiny"]) == (0, ["3.png"])
    assert "k.csv keeps 1 of 3, and leaves out 1 tiny, 1 repeated." in err
    assert minddata("check", "set", "--html", "r.html").status == 0
    for flag, path in ("--keep", Path("k.csv")), ("--html", Path("r.html")):
        path.write_bytes(edited := b"mine" + path.read_bytes())
        status, out, err = minddata("check", "set", flag, path)
        assert (status, out, "--overwrite" in err, path.read_bytes()) == (1, "", True, edited)
        assert minddata("check", "set", flag, path, "--overwrite").status == 0
        assert not path.read_bytes().startswith(b"mine")
        assert "must name a file that ends in" in minddata("check", "set", flag, "set/1.png", "--overwrite").err
