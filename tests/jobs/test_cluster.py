"""A real Ray cluster of two nodes, on 127.0.0.1."""

import os
import signal
import threading
import time

import numpy as np
import pytest

import minddata as md
from minddata import transforms as T
from minddata.recipes import Recipe
from tests.formats.hosts import image_host
from tests.jobs.folders import HTML, contents, images, pixels, start, wait_for, write, yolo_set

pytestmark = pytest.mark.cluster

NODE = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 80 << 20}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    # Without this file, Ray asks the clouds' metadata addresses where it runs, even with usage statistics off.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_USAGE_STATS_REPORT_URL", "none")  # Or it reports to its makers that statistics are off.
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Keeps Ray on the loopback address, on Linux too.
        from ray.cluster_utils import Cluster

        cluster = Cluster(initialize_head=True, head_node_args={**NODE, "include_dashboard": False})
        try:
            yield cluster
        finally:
            cluster.shutdown()


@pytest.fixture
def src(tmp_path):
    return write(tmp_path / "src", {**images(24), "cats/0003.png": HTML})


def test_a_dataset_and_its_update_have_the_bytes_of_local_ones(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for count in 5, 8:
        yolo_set(tmp_path / "set", count)
        write(tmp_path, {"set/labels/1.txt": b"0 0.5 0.5 0.%d 0.5" % count})
        for out, ray in ("clean", None), ("out", cluster.address):
            data = md.YoloDataset("set/data.yaml", task="segment")
            summary = md.preprocess(data, out, [T.RandomCrop(4)], shard_size=3, update=True, ray=ray)
            assert (summary.count, summary.processed) == (count, 5 if count == 5 else 4)
        assert contents(tmp_path / "out") == contents(tmp_path / "clean")


def test_urls_are_tried_again_and_updated_as_they_are_locally(cluster, tmp_path):
    with image_host() as host:
        for numbers, host.answers in (range(6), {1: 404}), (range(6), {}), (range(2, 8), {}):
            (tmp_path / "urls.csv").write_text("\n".join(["image", *(f"{host.url}/get?n={n}" for n in numbers)]))
            for out, ray in ("clean", None), ("out", cluster.address):
                data = md.TableDataset(tmp_path / "urls.csv", allow_private=True)
                summary = md.preprocess(data, tmp_path / out, [T.RandomCrop(4)], shard_size=3, update=True, ray=ray)
                assert summary.count == 6 - len(host.answers)
            assert contents(tmp_path / "out") == contents(tmp_path / "clean")
        assert host.requests.count("/get?n=2") == 2


def test_lists_patterns_and_arrays_have_the_bytes_of_local_jobs(cluster, src, tmp_path):
    (src / "list.txt").write_text("\n".join(images(24)))
    (src / "arrays").mkdir()
    np.save(src / "arrays/0.npy", pixels(0))
    for number, name in enumerate(["list.txt", "*/*[0-4].png", "arrays"]):
        for out, ray in (f"clean{number}", None), (f"out{number}", cluster.address):
            md.preprocess(src / name, tmp_path / out, [T.RandomCrop(4)], shard_size=8, ray=ray)
        assert contents(tmp_path / f"out{number}") == contents(tmp_path / f"clean{number}")


def test_a_folders_update_has_the_bytes_of_a_local_one(cluster, src, tmp_path):
    for _ in range(2):
        for out, ray in ("clean", None), ("out", cluster.address):
            md.preprocess(
                src, tmp_path / out, [T.RandomCrop(4)], format="webdataset", shard_size=5, update=True, ray=ray
            )
        assert contents(tmp_path / "out") == contents(tmp_path / "clean")
        write(src, {"ants/1.png": pixels(30), "cats/0001.png": pixels(31)})


def test_a_run_that_loses_a_node_midway_has_the_bytes_of_a_local_one(cluster, src, tmp_path):
    node = cluster.add_node(**NODE)
    driver, doomed, stuck = os.getpid(), str(tmp_path / "doomed"), str(tmp_path / "stuck")

    def halt_on_the_doomed_node(image):
        import ray

        if os.getpid() != driver:
            with open(doomed) as file:
                if file.read() == ray.get_runtime_context().get_node_id():
                    open(stuck, "w").close()
                    time.sleep(600)
            time.sleep(0.05 if os.path.exists(stuck) else 1)
        return image

    def remove_node():
        wait_for(lambda: os.path.exists(stuck))
        cluster.remove_node(node, allow_graceful=False)

    ops, reports = [T.RandomCrop(4), halt_on_the_doomed_node], []
    write(tmp_path, {"doomed": node.node_id.encode()})
    md.preprocess(src, tmp_path / "clean", ops, shard_size=3)
    (killer := threading.Thread(target=remove_node)).start()
    md.preprocess(
        src, tmp_path / "out", ops, shard_size=3, ray=cluster.address, on_progress=lambda *r: reports.append(r)
    )
    killer.join()
    assert os.path.exists(stuck)
    assert reports == [(done, 24) for done in range(3, 25, 3)]
    assert contents(tmp_path / "out") == contents(tmp_path / "clean")


def test_the_command(cluster, src, tmp_path):
    recipe = Recipe([T.Decode(), T.Call("crop")], recipes={"crop": [T.RandomCrop(4)]})
    recipe.save(tmp_path / "recipe.yaml")
    md.preprocess(src, tmp_path / "clean", recipe, shard_size=7)
    command = ["run", "src", "out", "--recipe", "recipe.yaml", "--shard-size", 7, "--ray", cluster.address]

    failing = start(*command, "--on-error", "fail", cwd=tmp_path)
    assert failing.communicate()[1].splitlines()[-1].startswith("Error: cats/0003.png: Decode: this is an HTML page")
    skipping = start(*command, cwd=tmp_path)
    assert "out holds 23 images" in skipping.communicate()[0]
    assert (failing.returncode, skipping.returncode) == (1, 3)
    assert contents(tmp_path / "out") == contents(tmp_path / "clean")


@pytest.mark.parametrize("format", ["yolo", "coco", "parquet"])
def test_tiles_of_an_annotated_set_have_the_bytes_of_a_local_run(cluster, tmp_path, format):
    source = yolo_set(tmp_path / "set")
    for out, ray in ("clean", None), ("out", cluster.address):
        md.preprocess(source, tmp_path / out, format=format, tiles=8, shard_size=3, ray=ray)
    assert contents(tmp_path / "out") == contents(tmp_path / "clean")


def test_retries_are_finite(cluster, src, tmp_path):
    driver, attempts = os.getpid(), str(tmp_path / "attempts")

    def crash(image):
        if os.getpid() != driver:
            open(f"{attempts}-{os.getpid()}", "w").close()
            os.kill(os.getpid(), signal.SIGKILL)
        return image

    with pytest.raises(OSError, match="Ray: a task failed"):
        md.preprocess(src, tmp_path / "out", [crash], ray=cluster.address)
    assert len(list(tmp_path.glob("attempts-*"))) == 4


def test_tasks_that_no_node_could_run_are_refused(cluster, src, tmp_path):
    with pytest.raises(ValueError, match="no node has over 1"):
        md.preprocess(src, tmp_path / "out", [T.Decode()], ray=cluster.address, workers=2)
