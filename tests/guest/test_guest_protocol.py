"""What the programs for Linux and for Windows must both do."""

import base64
import os
import random
import socket

import pytest
from guest_harness import Refused, distinct_characters, eventually
from guest_systems import (KEY_A, KEY_C, KEY_CAPS_LOCK, KEY_CONTROL, KEY_V, NEEDS_WINE, Linux,
                           Windows)

ASCII = "".join(map(chr, range(32, 127)))
UNICODE = "ÉéÑñŘřßÿµ請求書𠮷👍🏽€"
PIECE_BYTES = 256 << 10


@pytest.fixture(scope="module", params=[Linux, pytest.param(Windows, marks=NEEDS_WINE)],
                ids=["linux", "windows"])
def system(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("system")) as made:
        yield made.start()


@pytest.fixture
def editor(system, tmp_path):
    """Opens a focused editor, and gives a function that checks all that it has received."""
    processes = []

    def start(name="letter.txt"):
        def expect(text):
            eventually(lambda: len(system.edited(tmp_path / name)) >= len(text))
            assert system.edited(tmp_path / name) == text

        processes.append(system.open_editor(tmp_path / name))
        system.focus(name)
        return expect

    yield start
    for process in processes:
        process.kill()
    eventually(lambda: not system.window(".txt"))


def run(system, linux, windows, op="exec", **fields):
    line = {"linux": linux, "windows": windows}[system.name]
    return system.data.call(op, **{"command": line, "max_bytes": 1000, **fields})


def test_hello_names_the_capabilities(system):
    hello = system.control.call("hello")
    assert hello["version"] == 1
    assert {"clipboard", "windows", "unicode"} <= set(hello["capabilities"])


@pytest.mark.parametrize("line", [
    b'{"id":1,"op":"hel', b"\xff\0", b"[1]", b'{"op":"hello"}', b'{"id":1.5,"op":"hello"}',
    b"[" * 100_000, b'{"id":1,"op":"hello"}' + b" " * (8 << 20),
], ids=["cut", "binary", "array", "no id", "fraction", "deep", "long"])
def test_broken_lines_are_skipped(system, line):
    system.control.write(line + b"\n")
    assert system.control.call("hello")["version"] == 1
    assert system.control.replies == {}


@pytest.mark.parametrize("op, fields, words", [
    ("請" * 100, {}, "unknown op"),
    ("type", {"text": 5}, "text must be a string"),
    ("type", {"text": "a\x1b"}, "U.001B at offset 1"),
    ("type", {"text": "a" * 257}, "at most 256 characters"),
    ("scroll", {"dx": 1001}, "dx must be an integer from -1000 to 1000"),
    ("screen", {"width": 1, "height": 480}, "width must be an integer from 640"),
    ("focus", {"window": 12345}, "there is no window 12345"),
    ("clipboard_set", {"text": "a" * (2 << 20) + "a"}, "2097152"),
], ids=lambda value: value[:12] if isinstance(value, str) else "")
def test_a_bad_request_is_told_why(system, op, fields, words):
    with pytest.raises(Refused, match=words):
        system.control.call(op, **fields)


def test_any_text_is_typed_in_order_with_the_keyboards_keys(system, editor):
    expect = editor()
    text = ASCII + UNICODE + distinct_characters(40) + "".join(random.Random(1).sample(ASCII, 90))
    assert system.press(KEY_A)["types_layout"]
    system.type(text)
    system.press(KEY_A)
    expect(f"a{text}a")


def test_caps_lock_is_reported_and_changes_no_text(system, editor):
    expect = editor()
    assert system.press(KEY_CAPS_LOCK)["caps_lock"]
    system.type("aBé1")
    system.press(KEY_A)
    assert not system.press(KEY_CAPS_LOCK)["caps_lock"]
    expect("aBé1A")


def test_the_clipboard_goes_both_ways(system, editor):
    expect = editor()
    system.control.call("clipboard_set", text=UNICODE + '"\\')
    system.press(KEY_CONTROL, KEY_V)
    expect(UNICODE + '"\\')
    system.type("!")
    system.press(KEY_CONTROL, KEY_A)
    system.press(KEY_CONTROL, KEY_C)
    assert system.control.call("clipboard_get") == {"text": UNICODE + '"\\!'}
    for text in ["one\ntwo\t\x01", "請" * 100_000, ""]:
        system.control.call("clipboard_set", text=text)
        assert system.control.call("clipboard_get") == {"text": text}


def test_windows_are_listed_bottom_first_and_take_the_focus(system, editor):
    expect = {name: editor(name) for name in ["first.txt", "second.txt"]}
    for name in expect:
        system.focus(name)
        *others, top = system.control.call("windows")["windows"]
        assert name in top["title"] and top["focused"] and not top["minimized"] and top["pid"] > 0
        assert others and not any(window["focused"] for window in others)
        x0, y0, x1, y1 = top["box"]
        assert system.click(top["box"])["pointer"] == [(x0 + x1) // 2, (y0 + y1) // 2]
        system.type(name)
        expect[name](name)


def test_a_file_goes_in_and_out_unchanged(system, tmp_path):
    data, file, content = system.data, tmp_path / "請求書 1.bin", os.urandom(PIECE_BYTES) + b"\r\n\x1a"
    handle = data.call("open", path=system.path(file), mode="wb")["handle"]
    for piece in content[:PIECE_BYTES], content[PIECE_BYTES:]:
        assert data.call("write", piece, handle=handle) == {"count": len(piece)}
    data.call("close", handle=handle)
    assert file.read_bytes() == content
    handle = data.call("open", path=system.path(file), mode="rb")["handle"]
    data.call("seek", handle=handle, offset=1)
    pieces = [data.call("read", handle=handle, count=PIECE_BYTES)["payload"] for _ in range(3)]
    assert pieces == [content[1:-2], content[-2:], b""]
    data.call("close", handle=handle)
    with pytest.raises(Refused, match="no longer open"):
        data.call("read", handle=handle, count=1)
    with pytest.raises(Refused, match="^not_found"):
        data.call("open", path=system.path(tmp_path / "absent"), mode="rb")


def test_a_payload_that_was_cut_is_dropped(system, tmp_path):
    handle = system.data.call("open", path=system.path(tmp_path / "cut"), mode="wb")["handle"]
    system.data.write(b'{"id":1,"op":"write","handle":%d,"bytes":9000}\nhalf' % handle)
    system.data.write(b"#" * (system.data.frame_bytes + 1) + b"\n")
    system.data.call("close", handle=handle)
    assert (tmp_path / "cut").read_bytes() == b""


def test_entries_are_placed_in_a_folder_and_listed(system, tmp_path):
    data, top = system.data, system.path(tmp_path / "new/top")
    entry = {"path": top, "mode": 0o644, "modified_ms": 1_500_000_000_000}
    data.call("place", name="", type="directory", **entry)
    data.call("place", b"old", name="b", type="file", **entry)
    handle = data.call("open", path=top, mode="draft")["handle"]
    data.call("write", b"first ", handle=handle)
    data.call("place", b"last", name="b", type="file", handle=handle, **entry)
    data.call("place", b"", name="a/deep/é", type="file", **entry)
    data.call("close", handle=data.call("open", path=top, mode="draft")["handle"])
    assert (tmp_path / "new/top/b").read_bytes() == b"first last"
    assert (tmp_path / "new/top/a/deep/é").read_bytes() == b""
    first = data.call("list", path=top, count=1)
    assert [(e["name"], e["type"]) for e in first["entries"]] == [("a", "directory")]
    assert first["more"]
    assert data.call("list", path=top, after="a", count=1) == {"more": False, "entries": [
        {"name": "b", "type": "file", "bytes": 10, "modified_ms": entry["modified_ms"],
         "mode": 0o644}]}
    with pytest.raises(Refused, match="^invalid_request"):
        data.call("place", b"x", name="../out", type="file", **entry)
    with pytest.raises(Refused, match="^not_found"):
        data.call("list", path=system.path(tmp_path / "absent"), count=1)


def test_a_command_gives_its_output_and_status(system, tmp_path):
    (tmp_path / "here").touch()
    reply = run(system, 'ls; echo "$WORD" >&2; exit 3', "dir /b& echo %WORD%>&2& exit 3",
                cwd=system.path(tmp_path), env={"WORD": "two words"})
    out, err = reply["payload"][:reply["stdout_bytes"]], reply["payload"][reply["stdout_bytes"]:]
    assert (out.strip(), err.strip(), reply["exit_code"]) == (b"here", b"two words", 3)
    reply = run(system, "grep b", "find \"b\"", input=base64.b64encode(b"a\r\nbcd\r\n").decode(),
                max_bytes=2)
    assert (reply["payload"], reply["truncated"], reply["timed_out"]) == (b"bc", True, False)
    with pytest.raises(Refused, match="^not_found"):
        run(system, "true", "exit", cwd=system.path(tmp_path / "absent"))
    with pytest.raises(Refused, match="cannot run nonesuch"):
        system.data.call("exec", argv=["nonesuch"], max_bytes=1)


def test_a_command_is_ended_at_its_time_out_and_holds_up_no_other(system):
    line = {"linux": "sleep 600", "windows": "regedit"}[system.name]
    slow = system.data.send("exec", command=line, max_bytes=1, timeout_ms=2000)
    assert system.data.call("processes")
    reply = system.data.receive(slow)
    assert (reply["timed_out"], reply["exit_code"]) == (True, 137)
    eventually(lambda: not system.window("Registry Editor"))


def test_a_process_takes_input_and_can_be_ended(system):
    def output(**fields):
        return system.data.call("output", process="one", stdout=0, stderr=0, max_bytes=1000,
                                wait_ms=1000, **fields)

    assert run(system, "sh", "cmd", "start", process="one")["running"]
    system.data.call("input", process="one", input=base64.b64encode(b"echo marco\n").decode())
    eventually(lambda: b"marco" in output()["payload"])
    assert [p["running"] for p in system.data.call("processes")["processes"]] == [True]
    assert system.data.call("kill", process="one", signal="KILL")["exit_code"] == 137
    assert b"marco" in output()["payload"]
    with pytest.raises(Refused, match="^conflict"):
        system.data.call("input", process="one", input="YQ==")
    with pytest.raises(Refused, match="^not_found"):
        system.data.call("kill", process="two", signal="KILL")


def test_a_port_carries_bytes_both_ways(system):
    data = system.data
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        data.call("connect", connection=7, port=port, alone=True)
        peer = server.accept()[0]
    with peer:
        waiting = data.send("receive", connection=7, count=100)
        assert data.call("send", b"ping\0", connection=7) == {"count": 5}
        data.call("send", connection=7)
        assert peer.makefile("rb").read() == b"ping\0"
        peer.sendall(b"pong")
        assert data.receive(waiting)["payload"] == b"pong"
    assert data.call("receive", connection=7, count=100)["ended"]
    data.call("disconnect", connection=7)
    with pytest.raises(Refused, match="closed"):
        data.call("receive", connection=7, count=0)
    with pytest.raises(Refused, match="refused"):
        data.call("connect", connection=8, port=port)
