"""Running the shard function as Ray tasks."""

import functools
import itertools
import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import replace
from typing import Any

from minddata.codecs import quiet_codecs
from minddata.core.errors import DataError
from minddata.formats.manifest import read_manifest
from minddata.jobs.inputs.files import FileInputs
from minddata.jobs.planning.plan import library_versions
from minddata.jobs.writing.shard import OnProgress, ShardWriter

RETRIES = 3
"""How often Ray repeats a task whose process or node is lost."""
TASKS_A_SLOT = 2


def write(address: str, writer: ShardWriter, shards: Iterable[int], files: int, on_progress: OnProgress) -> None:
    """Each task takes `writer.workers` CPUs, and the source and the output must be reachable from every node."""
    with _connection(address) as ray:
        largest = max(node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"])
        if 0 < largest < writer.workers:
            raise ValueError(
                f"each task needs {writer.workers} CPUs, but no node has over {largest:g}. Use fewer workers."
            )
        task = ray.remote(num_cpus=writer.workers, max_retries=RETRIES)(_write_shard)
        shards, running = iter(shards), dict[Any, int]()
        # A dataset cannot be cut into parts, so each process fetches all of it, once.
        # The reference is in a list, since Ray would otherwise fetch it for every task.
        whole = None if isinstance(writer.inputs, FileInputs) else [ray.put((writer, os.getcwd()))]
        try:
            while True:
                slots = max(int(ray.cluster_resources().get("CPU", 0)) // writer.workers, 1)
                for shard in itertools.islice(shards, max(TASKS_A_SLOT * slots - len(running), 0)):
                    count = len(writer.division.to_compute(shard))
                    started = task.remote(whole or _for_shard(writer, shard), shard, max(files // slots, count))
                    running[started] = count
                if not running:
                    return
                ready, _ = ray.wait(list(running), timeout=1)
                for finished in ready:
                    count = running.pop(finished)
                    if isinstance(result := ray.get(finished), Exception):
                        raise result
                    on_progress(count, result)
                    files -= count
        except ray.exceptions.RayError as error:
            cause = str(error).strip().splitlines()[-1]
            raise OSError(f"Ray: a task failed: {cause} Run the same command again to go on.") from error
        finally:
            for unfinished in running:
                ray.cancel(unfinished, force=True)


@contextmanager
def _connection(address: str) -> Iterator[Any]:
    """A program that has connected to Ray itself keeps its connection."""
    try:
        import ray
    except ImportError:
        raise ImportError("running on Ray needs the ray package: pip install 'minddata[ray]'") from None
    with ExitStack() as stack:
        if not ray.is_initialized():
            stack.callback(ray.shutdown)
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        yield ray


def _for_shard(writer: ShardWriter, shard: int) -> ShardWriter:
    """The writer cut down to one shard's inputs, which makes it small enough to send with each task."""
    assert isinstance(writer.inputs, FileInputs)
    indices = writer.division.indices(shard)
    return replace(writer, inputs=writer.inputs.part(indices), division=writer.division.part(indices))


@functools.lru_cache(1)
def _fetched(reference: Any) -> tuple[ShardWriter, str]:
    import ray

    fetched: tuple[ShardWriter, str] = ray.get(reference)
    return fetched


def _write_shard(given: ShardWriter | list[Any], shard: int, files: int) -> int | Exception:
    """Write one shard, and return how many files it skipped.

    Our own errors are returned rather than raised, so that they arrive without Ray's wrapping.
    """
    writer, folder = _fetched(given[0]) if isinstance(given, list) else (given, ".")
    skipped: list[int] = []
    try:
        if library_versions() != writer.manifest.libraries:
            raise OSError(f"a Ray node has {library_versions()}, but the job needs {writer.manifest.libraries}.")
        if read_manifest(writer.out) is None:
            raise OSError(f"{writer.out.location}: a Ray node cannot see this folder. Use shared storage or a URL.")
        with quiet_codecs(), chdir(folder if os.path.isdir(folder) else "."):  # A dataset's paths may be relative.
            writer.write([shard], files, lambda _, count: skipped.append(count))
    except (DataError, OSError) as error:
        return error
    return sum(skipped)
