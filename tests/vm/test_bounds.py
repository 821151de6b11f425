"""Each stated limit on input: the largest that is legal is taken, and more is refused."""

import json
import subprocess
import tarfile
from collections import namedtuple

import pytest
import websocket
from bounded import GIB, KIB, MIB, capped, declare, service  # noqa: F401
from harness import Closed, Refusal, count, refusal
from received_input import action, key, typing

pytest_plugins = ["received_input"]

CAP_MIB = 96  # a few copies of the longest body, with the sanitizer's overhead
LARGE, INVALID = "too_large", "invalid_request"

# `send(desktop, amount)` must fail at `most + 1` and at `far`, with a message that has `words`.
Limit = namedtuple("Limit", "name most far code words send")


def stored(value, desktop):
    return value.format(D=desktop.path, I=f"/v1/identities/{desktop.caller.name}")


def by_admin(method, path, body):
    return lambda d, n: d.caller.service.admin.call(method, stored(path, d), body(n))


def by_agent(method, path, body):
    return lambda d, n: d.caller.call(method, stored(path, d), body(n))


def by_query(path, query):
    return lambda d, n: d.caller.service.admin.get(stored(path, d), **query(n))


def on_socket(message, scope="control"):
    def send(desktop, amount):
        with desktop.connect(scope) as socket:
            socket.send(**message(amount))
            reply = socket.find(lambda message: "event" not in message)
        if not reply["ok"]:
            raise Refusal(0, reply["error"])
    return send


def checked(*actions, **request):
    """For what would take too long to run. All actions are checked before the first runs, and
    that one fails. Those that follow it would show in the guest."""
    def send(desktop, amount):
        first = action("focus_window", id=1)  # a title would be waited for
        body = {name: value(amount) for name, value in request.items()}
        made = [each(amount) for each in actions]
        reply = desktop.post("actions", **{"actions": [first, key("a"), *made], **body})
        assert reply["error"]["code"] == "not_found"
    return send


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


def to_mcp(value):
    def send(desktop, amount):
        body = {"jsonrpc": "2.0", "method": "ping", "params": {"x": value(amount)}, "id": "mine"}
        reply = json.loads(desktop.caller.raw("POST", "/mcp", body)[2])
        assert reply["id"] == "mine"
        if "error" in reply:
            raise Refusal(0, reply["error"])
    return send


def command(argv=lambda n: ["true"], field=None):
    return lambda d, n: d.exec(*argv(n), **({field: n} if field else {}))


def secret(field):
    return by_admin("PUT", "{I}/secrets/s", lambda n: {"value": "v", field: "x" * n})


def undone(send, method, path):
    def both(desktop, amount):
        send(desktop, amount)
        desktop.caller.service.admin.call(method, stored(path, desktop))
    return both


def freeze_another(desktop, amount):
    owner = desktop.caller.service
    owner.admin.post(f"/v1/identities/{owner.identity().name}/freeze", reason="x" * amount)


def read_path(desktop, amount):
    assert desktop.read("/" * (amount - len("dev/null")) + "dev/null") == b""


LIMITS = [
    Limit("values in a body", 65536, MIB, LARGE, "65536", by_agent(
        "POST", "{D}/actions", lambda n: b'{"id":[' + b"0," * (n - 4) + b"0]}")),
    Limit("depth of a body", 64, 500, LARGE, "64 deep",
          by_agent("POST", "{D}/actions", lambda n: {"id": nested(n - 1)})),
    Limit("values in a message", 65536, MIB, LARGE, "65536",
          on_socket(lambda n: {"ping": [0] * (n - 5)})),
    Limit("depth of a message", 64, 500, LARGE, "64 deep",
          on_socket(lambda n: {"ping": nested(n - 1)})),
    Limit("values in MCP", 65536, MIB, -32600, "65536", to_mcp(lambda n: [0] * (n - 11))),
    Limit("depth in MCP", 64, 500, -32600, "64 deep", to_mcp(lambda n: nested(n - 2))),
    Limit("id", 256, MIB, INVALID, "256", on_socket(lambda n: {"ping": 1, "id": "x" * n})),
    Limit("idempotency key", 256, MIB, LARGE, "256", checked(idempotency_key=lambda n: "x" * n)),
    Limit("page", 1000, 1 << 70, INVALID, "1000", by_query("/v1/desktops", lambda n: {"limit": n})),

    Limit("actions", 256, 10000, LARGE, "256", checked(
        actions=lambda n: [action("focus_window", title="no such window")] + [key("a")] * (n - 1))),
    Limit("text", 65536, 3 * MIB, LARGE, "65536", checked(lambda n: typing("a" * n))),
    Limit("bytes of key names", 4096, MIB, LARGE, "4096", checked(lambda n: key("a".ljust(n)))),
    Limit("keys in a chord", 8, 2000, INVALID, "8", checked(lambda n: key("+".join("a" * n)))),
    Limit("keys in an action", 128, 1300, LARGE, "128", checked(lambda n: key("F1 " * n))),
    Limit("title", 4096, MIB, LARGE, "4096",
          checked(lambda n: action("focus_window", title="x" * n))),
    Limit("message", 4096, MIB, LARGE, "4096",
          checked(lambda n: action("ask_human", message="x" * n))),
    Limit("text to find", 4096, MIB, LARGE, "4096",
          checked(lambda n: action("wait_for_text", text="x" * n))),
    Limit("languages", 4, 15, INVALID, "language",
          checked(lambda n: action("read_text", language="+".join(["eng"] * n)))),
    Limit("occurrence", 100, 1 << 60, INVALID, "100",
          checked(lambda n: action("click_text", text="x", occurrence=n))),
    Limit("repeat", 1000, 1 << 60, INVALID, "1000", checked(lambda n: key("a", repeat=n))),
    Limit("notches", 1000, 1 << 60, INVALID, "1000",
          checked(lambda n: action("scroll", scroll_direction="up", scroll_amount=n))),
    Limit("points", 1000, 20000, INVALID, "1000",
          checked(lambda n: action("left_click_drag", path=[[1, 1]] * n))),
    Limit("clicks", 10, 1 << 60, INVALID, "10", checked(lambda n: action("click", count=n))),
    Limit("duration", 300, 1e300, INVALID, "300", checked(lambda n: action("wait", duration=n))),
    Limit("timeout", 3600000, 1 << 60, INVALID, "3600000",
          checked(lambda n: action("wait_for_change", timeout_ms=n))),
    Limit("size", 4096, 1 << 40, INVALID, "4096", checked(size=lambda n: [n, n])),
    Limit("quiet", 60000, 1 << 60, INVALID, "60000",
          checked(observe=lambda n: {"settle": False, "quiet_ms": n})),
    Limit("settling", 300000, 1 << 60, INVALID, "300000",
          checked(observe=lambda n: {"settle": False, "timeout_ms": n})),
    Limit("fps", 60, 1 << 60, INVALID, "60", on_socket(lambda n: {"stream": {"fps": n}})),
    Limit("raw events", 256, 10000, INVALID, "256",
          on_socket(lambda n: {"input": [{"key": 97, "down": False}] * n})),

    Limit("arguments", 4096, 60000, LARGE, "4096", command(lambda n: ["true"] * n)),
    Limit("an argument", 128 * KIB - 1, 4 * MIB, LARGE, "128 KiB",
          command(lambda n: ["true", "x" * n])),
    Limit("all arguments", MIB, 4 * MIB, LARGE, "1 MiB",
          command(lambda n: ["true", *["x" * 4096] * ((n - 4) // 4096), "x" * ((n - 4) % 4096)])),
    Limit("command's time", 86400000, 1 << 60, INVALID, "86400000", command(field="timeout_ms")),
    Limit("command's output", 4 * MIB, 1 << 60, INVALID, str(4 * MIB),
          command(field="max_output_bytes")),
    Limit("path", 4095, 8000, INVALID, "4095", read_path),
    Limit("clipboard", 2 * MIB, 15 * MIB, LARGE, str(2 * MIB),
          by_agent("PUT", "{D}/clipboard", lambda n: {"text": "x" * n})),

    Limit("name", 64, 1000, INVALID, "64",
          by_admin("POST", "/v1/identities", lambda n: {"name": "x" * n})),
    Limit("label", 256, MIB, LARGE, "256",
          by_agent("POST", "{D}/snapshots", lambda n: {"label": "x" * n, "durable": False})),
    Limit("holder", 128, 1000, INVALID, "128",
          by_agent("POST", "{D}/urls", lambda n: {"scope": "view", "holder": "x" * n})),
    Limit("life of a URL", 604800, 1 << 60, INVALID, "604800",
          by_agent("POST", "{D}/urls", lambda n: {"scope": "view", "expires_in": n})),
    Limit("secret", 4096, 60 * KIB, LARGE, "4096", secret("value")),
    Limit("window", 256, 60 * KIB, LARGE, "256", secret("window")),
    Limit("reason to freeze", 256, MIB, LARGE, "256", freeze_another),
    Limit("reason to hold", 1024, MIB, LARGE, "1024", undone(
        by_admin("PUT", "{D}/hold", lambda n: {"reason": "x" * n}), "DELETE", "{D}/hold")),
    Limit("rules", 256, 60000, INVALID, "256", by_admin(
        "PUT", "{I}/network", lambda n: {"allow": [f"127.0.0.1:{i + 1}" for i in range(n)]})),
    Limit("services", 64, 30000, INVALID, "64", by_admin(
        "PUT", "{I}/network",
        lambda n: {"services": {f"s{i}.internal:80": "127.0.0.1:1" for i in range(n)}})),
]


@pytest.fixture
def untouched(logger):
    """A desktop whose guest must receive nothing."""
    yield logger.desktop
    assert logger.events().story == ""


@pytest.fixture
def desktop(shared_logger):
    return shared_logger[0].desktop


@pytest.mark.parametrize("limit", LIMITS, ids=lambda limit: limit.name)
def test_the_most_is_taken_and_more_is_refused(untouched, limit):
    limit.send(untouched, limit.most)
    with capped(untouched.caller.service, CAP_MIB):
        for amount in (limit.most + 1, limit.far):
            refused = refusal(limit.send, untouched, amount)
            assert refused.code == limit.code and limit.words in refused.message


@pytest.mark.parametrize("method, path, most, words", [
    ("POST", "/v1/desktops", 16 * MIB, str(16 * MIB)),
    ("POST", "/mcp", 16 * MIB, str(16 * MIB)),
    ("POST", "{D}/actions", 4 * MIB, str(4 * MIB)),
    ("PUT", "{I}/secrets/s", 64 * KIB, str(64 * KIB)),
    ("PUT", "{D}/files?path=large", 16 * GIB, "16 GiB"),
])
def test_a_body_is_refused_on_its_declared_length(desktop, method, path, most, words):
    admin, path = desktop.caller.service.admin, stored(path, desktop)
    with capped(admin.service, 8):
        declare(admin, method, path, most).close()
        for size in (most + 1, 1 << 50):
            refused = refusal(declare, admin, method, path, size)
            assert refused.code == LARGE and words in refused.message


def test_a_message_is_refused_on_its_declared_length(desktop):
    with desktop.connect() as socket:
        socket.ws.send('{"id": 1, "ping": 1}'.ljust(4 * MIB))
        assert socket.reply(1)["ok"]
        with capped(desktop.caller.service, 8), pytest.raises(Closed, match=f"1009.*{4 * MIB}"):
            first = bytes([0x80 | websocket.ABNF.OPCODE_TEXT, 0xFF])
            socket.ws.sock.sendall(first + (200 * MIB).to_bytes(8, "big") + b"mask" + b"m")
            socket.reply(None)


@pytest.mark.parametrize("piece", [b"[", b"0,", b"{},", b'"":0,', b'"\\u0041",'])
def test_a_body_of_tiny_values_is_never_built(desktop, piece):
    body = b'{"a":[' + piece * (16 * MIB // len(piece) - 8)
    with capped(desktop.caller.service, CAP_MIB):
        assert refusal(desktop.caller.call, "POST", "/v1/desktops", body).code == LARGE


def test_a_message_that_cannot_be_parsed_is_answered_by_its_id(untouched):
    with untouched.connect() as socket:
        for text in ["half \ud800", "nul \0"]:
            assert socket.ask(actions=[typing(text)])["error"]["code"] == "invalid_json"


def test_a_key_far_from_any_name_is_still_given_the_nearest(desktop):
    assert "null" not in refusal(desktop.act, key("qqqqqqqq")).message


def test_a_fork_or_a_screen_past_its_limit_starts_nothing(desktop):
    owner, snapshot = desktop.caller.service, desktop.snapshot(durable=False)
    before = owner.machines()
    for body, words in [({"count": 101}, "100"),
                        ({"screen": {"width": 3841, "height": 2160}}, "3840"),
                        ({"screen": {"width": 3840, "height": 1 << 40}}, "2160")]:
        refused = refusal(desktop.caller.fork, snapshot, **body)
        assert refused.code == INVALID and words in refused.message
    assert owner.machines() == before


def test_help_has_its_limits(desktop):
    with desktop.connect() as socket:
        asking = action("ask_human", message="?", timeout_ms=3600000)
        ids = [socket.send(actions=[asking]) for _ in range(17)]
        error = socket.reply(ids.pop())["error"]
        assert error["code"] == "too_many_requests" and "16" in error["message"]
        path = f"{desktop.path}/help/{desktop.show()['help'][0]['id']}"
        admin = desktop.caller.service.admin
        refused = refusal(admin.post, path, answer="x" * (16 * KIB + 1))
        assert refused.code == LARGE and str(16 * KIB) in refused.message
        admin.post(path, answer="x" * 16 * KIB)
        assert all(socket.ask(cancel=id)["cancelled"] for id in ids[1:])


def test_an_archive_that_would_expand_past_the_disk_is_not_unpacked(desktop):
    manifest, huge = tarfile.TarInfo("hotdesk.json"), tarfile.TarInfo("state.pages")
    manifest.size, huge.size = 512, 1 << 50
    plain = manifest.tobuf() + b'{"format":1}'.ljust(512) + huge.tobuf(tarfile.GNU_FORMAT)
    zeroes = bytes(count(16, 512) * MIB)
    packed = subprocess.run(["zstd"], input=plain + zeroes, capture_output=True, check=True).stdout
    owner = desktop.caller.service
    with capped(owner, 32):
        refused = refusal(owner.admin.call, "POST", "/v1/snapshots/import", packed,
                          identity=desktop.caller.name)
    assert refused.code == "disk_full" and "state.pages" in refused.message
    assert not list(owner.home.rglob("state.pages"))
