import subprocess
import sys

from tests.codecs.image_files import saved, smooth

SCRIPT = """
import sys, warnings
from minddata.codecs import decode, quiet_codecs, read_bytes
data = read_bytes(sys.argv[1])
try:
    with quiet_codecs():
        decode(data)
        warnings.warn_explicit("from Pillow", UserWarning, "x.py", 1, module="PIL.TiffImagePlugin")
        print("inside", file=sys.stderr)
        raise KeyError
except KeyError:
    print("after", file=sys.stderr)
decode(data)
"""


def test_only_the_codecs_are_silenced_and_only_inside_the_block(tmp_path):
    content = saved(smooth(), "JPEG").tobytes()
    (tmp_path / "a.jpg").write_bytes(content[:20] + b"stray" + content[20:])
    result = subprocess.run([sys.executable, "-c", SCRIPT, tmp_path / "a.jpg"], capture_output=True, text=True)
    inside, after, warning = result.stderr.splitlines()
    assert (inside, after) == ("inside", "after")
    assert "extraneous bytes" in warning
