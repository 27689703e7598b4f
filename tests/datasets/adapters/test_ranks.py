import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.peers


def on_two_ranks(scenario, folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "WORLD_SIZE": "2", "GLOO_SOCKET_IFNAME": "lo"}
    command = [sys.executable, Path(__file__).with_name("ranks.py"), scenario, folder]
    environments = [os.environ | shared | {"RANK": rank, "LOCAL_RANK": rank} for rank in "01"]
    ranks = [subprocess.Popen(command, env=env, cwd=folder, stdout=subprocess.PIPE, text=True) for env in environments]
    try:
        outputs = [rank.communicate(timeout=200)[0] for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()
    assert [rank.returncode for rank in ranks] == [0, 0]
    first, second = (json.loads(output.splitlines()[-1]) for output in outputs)
    return {name: (first[name], second[name]) for name in first}


def rows(*shares):
    return sorted(row for share in shares for batch in share for row in batch)


def test_a_plain_loop(tmp_path):
    found = on_two_ranks("plain", tmp_path)
    assert (found["length"], found["samples"]) == ((3, 3), (11, 11))
    for first, second in zip(*found["epochs"], strict=True):
        assert (len(rows(first)), len(rows(second)), set(rows(first, second))) == (6, 6, set(range(11)))
    assert found["epochs"][0][0] != found["epochs"][0][1]
    assert [rows(*epoch) for epoch in zip(*found["built anew"], strict=True)] == [list(range(30))] * 2
    assert rows(found["built anew"][0][0]) != rows(found["built anew"][0][1])
    assert found["exact"] == ([[0, 2], [4]], [[1, 3]])
    assert found["whole"] == ([0, 1, 2], [0, 1, 2])
    for name in "torch sampler", "torch shards", "own shards":
        assert rows(found[name]) == list(range(10)), name
    assert found["resumed"] == found["rest"]
    assert list(map(len, found["rest"])) == [1, 1]


def assert_is_as_a_data_loader(found, *names):
    """Each entry has, for each rank, our loader's result and then PyTorch's."""
    for name in names:
        for ours, theirs in found[name]:
            assert ours == theirs, name
            assert ours, name


def assert_are_new_whole_epochs(shares, count):
    assert [rows(*epoch) for epoch in zip(*shares, strict=True)] == [list(range(count))] * 2
    assert rows(shares[0][0]) != rows(shares[0][1])


def test_seeds_samplers_and_bad_samples(tmp_path):
    found = on_two_ranks("seeds_and_bad_samples", tmp_path)
    for first, second, again in found["seeded"]:
        assert first == again != second
    assert sorted(x // 1000 for seeded in found["seeded"] for x in seeded[1]) == list(range(8))
    assert_is_as_a_data_loader(found, "repeated")
    assert found["skipped"] == ([[0], [0], [8, 10]], [[1, 3], [5, 7], [11]])
    assert found["resumed"] == found["rest"] == ([[8, 10], [12, 14]], [[9, 11], [13, 15]])


def test_lightning_and_fabric(tmp_path):
    found = on_two_ranks("with_lightning", tmp_path)
    first, second = found["whole"]
    assert_are_new_whole_epochs([[first[:4], first[4:]], [second[:4], second[4:]]], 16)
    assert found["resumed"] == (first[3:], second[3:])
    assert found["one replica"][0] == found["one replica"][1]
    assert rows(found["one replica"][0][:8]) == list(range(16))
    first, second = found["overfitted"]
    assert (first[:2], second[:2], len(set(rows(first, second)))) == (first[2:], second[2:], 8)
    assert_is_as_a_data_loader(found, "not injected", "predicted", "validated", "fabric")
    assert_are_new_whole_epochs(found["fabric's epochs"], 12)


def test_accelerate(tmp_path):
    found = on_two_ranks("with_accelerate", tmp_path)
    found["trained"] = [case for cases in found["trained"] for case in cases]
    assert_is_as_a_data_loader(found, "trained", "split", "uneven")
    assert_are_new_whole_epochs(found["epochs"], 24)
    assert found["resumed"] == tuple(epochs[1][2:] for epochs in found["epochs"])
    assert found["one replica"][0] == found["one replica"][1]
    assert rows(found["one replica"][0]) == list(range(24))
    for unprepared, shared_out_twice in found["refusals"]:
        assert "loop over accelerator.prepare(loader)" in unprepared
        assert "Leave the loader out of prepare" in shared_out_twice
    assert found["skipped"] == ([[0], [4, 5], [8, 9], [13]], [[2, 3], [7], [10, 11], [14, 15]])


def test_hugging_faces_trainer(tmp_path):
    found = on_two_ranks("with_trainer", tmp_path)
    assert_is_as_a_data_loader(found, "runs")
    assert found["runs"][0][0][2] == list(range(19))
    assert set(rows(*(whole[:5] for whole in found["whole"]))) == set(range(19))
    for whole, resumed in zip(found["whole"], found["resumed"], strict=True):
        assert resumed == [whole[step:] for step in (2, 5, 7)]
