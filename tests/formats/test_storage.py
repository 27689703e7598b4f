import multiprocessing

import pytest

from minddata.formats.storage import LocalFolder


def test_a_forked_child_does_not_prolong_a_lock(tmp_path):
    folder, context = LocalFolder(str(tmp_path)), multiprocessing.get_context("fork")
    finished = context.Event()
    with folder.lock("job"):
        (child := context.Process(target=finished.wait)).start()
        with pytest.raises(BlockingIOError), folder.lock("job", wait=False):
            pass
    try:
        with folder.lock("job", wait=False):
            assert child.is_alive()
    finally:
        finished.set()
        child.join()
