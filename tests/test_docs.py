"""Every example in the README and the manual runs, page by page, in a folder that holds the samples.

A block with `marker="peers"`, or another of the project's markers, runs only under that one, among its page's others.
"""

import multiprocessing
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from minddata import vision
from tests import page_runner

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"^```(python|sh|yaml|text(?= +title))(?: +title=\"([^\"]+)\")?(?: +marker=\"(\w+)\")?\n(.*?)^```$",
    re.MULTILINE | re.DOTALL,
)


def program_of(page, marker):
    """One Python program that does what the page's blocks do. A block with a title is a file of that name."""
    lines = ["import minddata.cli, sys"]
    for language, title, needed, text in BLOCK.findall(page.read_text("utf-8")):
        if needed not in ("", marker):
            continue
        if title:
            lines.append(f"open({title!r}, 'w').write({text!r})")
        elif language == "python":
            lines.append(text)
        elif language == "sh":
            commands = (shlex.split(line, comments=True) for line in text.replace("\\\n", " ").splitlines())
            lines += [COMMAND.format(words) for words in commands if words[:1] == ["minddata"]]
    return "\n".join(lines)


COMMAND = """
sys.argv = {!r}
try:
    minddata.cli.main()
except SystemExit as _exit:
    assert not _exit.code, sys.argv
"""


RUNS = [
    pytest.param(
        page, marker, id=f"{page.name} {marker}".strip(), marks=[getattr(pytest.mark, marker)] if marker else []
    )
    for page in PAGES
    for marker in sorted({block[2] for block in BLOCK.findall(page.read_text("utf-8"))})
]


@pytest.mark.parametrize(("page", "marker"), RUNS)
def test_the_examples_run(page, marker, tmp_path):
    for folder in "samples", "transforms", "datasets":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / "page.py").write_text(program_of(page, marker), "utf-8")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([page_runner.__name__])
    process = context.Process(target=page_runner.run, args=[str(tmp_path)])
    process.start()
    process.join(300)
    process.kill()
    assert process.exitcode == 0, (tmp_path / "output.txt").read_text("utf-8", "replace")[-3000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)\s]+))?\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], file


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_page_on_resizing_and_padding_names_each_such_op_with_its_true_size():
    page = (ROOT / "docs/resize-and-pad.md").read_text("utf-8")
    such_ops = [name for name in vision.__all__ if re.search("Resize|Pad", name) and not name.endswith("WithBBox")]
    assert [name for name in such_ops if not re.search(rf"`{name}\b", page)] == []
    examples = re.findall(r"\| `([^`]+)` \| (\d+) . (\d+) \|", page)
    assert len(examples) > 20
    for call, height, width in examples:
        results = eval(call, dict(vars(vision)))(np.zeros((300, 400, 3), np.uint8))
        image = results[0] if isinstance(results, tuple) else results
        assert image.shape[:2] == (int(height), int(width)), call
