"""The processes that hotdesk-data keeps."""

import base64
import os

import pytest
from data_host import Host
from guest_harness import Refused

MIB = 1 << 20


@pytest.fixture
def host(spawn, tmp_path):
    return Host(spawn, tmp_path)


def read(host, name, offset=0, **fields):
    return host.call("output", process=name, stdout=offset, stderr=0,
                     **{"max_bytes": MIB, "wait_ms": 60000, **fields})


def read_until(host, name, is_enough, **fields):
    """The last reply, and all of stdout."""
    output = b""
    while True:
        reply = read(host, name, len(output), **fields)
        assert reply["stdout"] == len(output)
        output += reply["payload"][:reply["stdout_bytes"]]
        if is_enough(reply, output):
            return reply, output


def read_all(host, name, **fields):
    return read_until(host, name, lambda reply, _: not reply["running"] and not reply["more"],
                      **fields)


def write(host, name, data, **fields):
    host.call("input", process=name, input=base64.b64encode(data).decode(), **fields)


def test_a_reader_that_keeps_asking_loses_nothing(host):
    host.call("start", process="a", argv=["seq", "1000000"])
    reply, output = read_all(host, "a", max_bytes=100_000)
    assert output == "".join(f"{n}\n" for n in range(1, 1000001)).encode()
    assert reply["exit_code"] == 0


def test_input_waits_within_a_limit_until_it_is_read(host, tmp_path):
    os.mkfifo(tmp_path / "gate")
    host.call("start", process="a", command="cat gate; wc -c")
    write(host, "a", bytes(4 * MIB))
    with pytest.raises(Refused, match="4 MiB may wait"):
        write(host, "a", bytes(MIB))
    write(host, "a", b"x", close=True)
    with pytest.raises(Refused, match="input is closed"):
        write(host, "a", b"x")
    (tmp_path / "gate").write_text("")
    assert int(read_all(host, "a")[1]) == 4 * MIB + 1


def test_a_kill_reaches_every_job_of_a_terminal(host, tmp_path):
    os.mkfifo(tmp_path / "held")
    host.call("start", process="a", terminal={"rows": 24, "columns": 80},
              command="set -m; trap '' HUP; sleep 999 > held & wait")
    with open(tmp_path / "held") as held:
        assert host.call("kill", process="a", signal="KILL")["exit_code"] == 137
        assert held.read() == ""


def test_a_kill_reaches_children_that_have_outlived_the_process(host, tmp_path):
    os.mkfifo(tmp_path / "held")
    host.call("start", process="a", command="sleep 999 > held &")
    with open(tmp_path / "held") as held:
        assert read_all(host, "a")[0]["exit_code"] == 0
        assert host.call("kill", process="a", signal="KILL")["exit_code"] == 0
        assert held.read() == ""


def test_the_oldest_process_that_has_ended_makes_room(host):
    for number in range(64):
        host.call("start", process=f"p{number}", argv=["cat"])
    with pytest.raises(Refused, match="64 processes"):
        host.call("start", process="new", argv=["cat"])
    for name in "p9", "p3":
        host.call("kill", process=name, signal="KILL")
    host.call("start", process="new", argv=["cat"])
    names = [state["process"] for state in host.call("processes")["processes"]]
    assert names == [f"p{number}" for number in range(64) if number != 3] + ["new"]


@pytest.mark.skipif(os.geteuid() != 0, reason="changing to another user needs root")
def test_only_a_command_that_asks_for_root_has_any_of_it(spawn):
    host = Host(spawn, "/", "--user", "nobody")
    script = "grep -E '^(Uid|CapPrm)' /proc/self/status"
    for root, user in (False, b"65534"), (True, b"0"), (False, b"65534"):
        words = host.call("exec", command=script, root=root, max_bytes=999)["payload"].split()
        assert words[1:5] == [user] * 4 and (int(words[6], 16) != 0) == root
    host.call("start", process="a", argv=["cat"], root=True)
    for path in "/etc/shadow", "/proc/self/mem":
        with pytest.raises(Refused, match="Permission denied"):
            host.call("open", path=path)
    with pytest.raises(Refused, match='the permission "root"'):
        write(host, "a", b"x")
    assert host.call("kill", process="a", signal="KILL", root=True)["exit_code"] == 137
