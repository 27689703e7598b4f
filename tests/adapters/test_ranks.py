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


def test_lightning_shares_the_rows_and_resumes_both_ranks(tmp_path):
    found = on_two_ranks("with_lightning", tmp_path)
    first, second = found["whole"]
    assert rows(first[:4], second[:4]) == rows(first[4:], second[4:]) == list(range(16))
    assert found["resumed"] == (first[3:], second[3:])


def test_accelerate_shares_the_rows_and_resumes_both_ranks(tmp_path):
    found = on_two_ranks("with_accelerate", tmp_path)
    first, second = found["whole"]
    assert rows(first, second) == list(range(12))
    assert found["resumed"] == (first[1:], second[1:])
