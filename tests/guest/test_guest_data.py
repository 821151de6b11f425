"""hotdesk-data's port, files and folders."""

import base64
import os
import random

import pytest
from data_host import PIECE_BYTES, RESET, Host
from guest_harness import Refused


@pytest.fixture
def host(spawn, tmp_path):
    return Host(spawn, tmp_path)


def test_any_bytes_go_in_and_come_out(host, tmp_path):
    pieces = [random.Random(1).randbytes(PIECE_BYTES), b'\n{"id":1,"op":"close"}\n', b"\0"]
    handle = host.call("open", path="file", mode="wb")["handle"]
    for piece in pieces:
        assert host.call("write", piece, handle=handle)["count"] == len(piece)
    host.call("close", handle=handle)
    assert (tmp_path / "file").read_bytes() == b"".join(pieces)
    handle = host.call("open", path="file", mode="rb")["handle"]
    host.call("seek", handle=handle, offset=PIECE_BYTES)
    assert host.call("read", handle=handle, count=100)["payload"] == b"".join(pieces[1:])
    assert host.call("read", handle=handle, count=100)["payload"] == b""


def test_a_request_that_was_cut_anywhere_is_dropped_and_the_next_is_understood(host, tmp_path):
    handle = host.call("open", path="file", mode="wb")["handle"]
    whole = host.encode("write", b"x" * PIECE_BYTES, handle=handle)
    line_bytes = whole.index(b"\n")
    for size in 1, line_bytes, line_bytes + 1, line_bytes + 2, len(whole) - 2, len(whole) - 1:
        host.socket.sendall(whole[:size] + RESET)
        assert host.call("write", b"!", handle=handle, id=2)["id"] == 2
    assert (tmp_path / "file").read_bytes() == b"!" * 6


def test_a_command_holds_up_no_other_request(host, tmp_path):
    os.mkfifo(tmp_path / "gate")
    host.socket.sendall(host.encode("exec", argv=["cat", "gate"], max_bytes=9, id=7))
    reply = host.call("exec", command="cat; printf err >&2", max_bytes=9,
                      input=base64.b64encode(b"\0\xff").decode())
    assert (reply["payload"], reply["stdout_bytes"]) == (b"\0\xfferr", 2)
    (tmp_path / "gate").write_text("late")
    reply = host.receive()
    assert (reply["id"], reply["payload"]) == (7, b"late")


def test_files_that_nobody_closes_give_way_to_those_in_use(host):
    used, forgotten = (host.call("open", path="/dev/zero")["handle"] for _ in range(2))
    for _ in range(300):
        host.call("open", path="/dev/null")
        assert host.call("read", handle=used, count=1)["payload"] == b"\0"
    with pytest.raises(Refused, match="no longer open"):
        host.call("read", handle=forgotten, count=1)


def test_a_folder_is_listed_in_pages_by_name(host, tmp_path):
    for name in b"b", b"a\xff", "é".encode(), b"c":
        open(os.fsencode(tmp_path) + b"/" + name, "w").close()
    first = host.call("list", path=".", count=2)
    assert [(entry["name"], "unreadable" in entry) for entry in first["entries"]] == [
        ("a\ufffd", True), ("b", False)]
    second = host.call("list", path=".", count=2, after="b")
    assert [entry["name"] for entry in second["entries"]] == ["c", "é"]
    assert (first["more"], second["more"]) == (True, False)


def test_a_placed_file_appears_whole_and_no_link_is_followed(host, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "old").write_text("old")
    host.call("place", path="to", name="folder", type="symlink", target=str(outside))
    host.call("place", path="to", name="file", type="symlink", target=str(outside / "old"))
    for fields in [{"name": "folder/new", "type": "file"},
                   {"name": "new", "type": "link", "target": "folder/old"}]:
        with pytest.raises(Refused, match="could escape"):
            host.call("place", path="to", **fields)

    handle = host.call("open", path="to", mode="draft")["handle"]
    host.call("write", b"first ", handle=handle)
    assert (tmp_path / "to/file").is_symlink()
    host.call("place", b"last", path="to", name="file", type="file", handle=handle, mode=0o4750,
              modified_ms=5000)
    status = (tmp_path / "to/file").lstat()
    assert (status.st_mode, status.st_mtime) == (0o100750, 5)
    assert (tmp_path / "to/file").read_text() == "first last"
    assert sorted(os.listdir(tmp_path / "to")) == ["file", "folder"]
    assert [path.read_text() for path in outside.iterdir()] == ["old"]


@pytest.mark.parametrize("op, fields, words", [
    ("open", {"path": "missing"}, "missing: No such file or directory"),
    ("open", {"path": 7}, "No such file"),
    ("close", {"handle": 0}, "no longer open"),
    ("exec", {"argv": [], "max_bytes": 1}, "argv must list"),
    ("exec", {"argv": ["/missing"], "max_bytes": 1}, "cannot run /missing"),
    ("exec", {"argv": ["true"], "cwd": "/dev/null", "max_bytes": 1}, "null: Not a directory"),
    ("list", {"path": "missing", "count": 1}, "missing: No such file or directory"),
    ("place", {"path": ".", "name": "../x", "type": "file"}, "could escape"),
    ("output", {"process": "none"}, "no process none"),
    ("dance", {}, "unknown op"),
])
def test_a_bad_request_is_refused_with_its_cause(host, op, fields, words):
    with pytest.raises(Refused, match=words):
        host.call(op, **fields)
