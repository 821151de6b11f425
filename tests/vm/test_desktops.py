"""Making desktops, whose they are, and bad input."""

import contextlib
import json
import os
import shutil
import tempfile
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import Caller, refusal, wait_until
from storage import await_no_strays


def test_asking_twice_gives_the_same_desktop(agent):
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(lambda _: agent.raw("POST", "/v1/desktops", {}), range(3)))
    assert sorted(status for status, _, _ in replies) == [200, 200, 201]
    (id,) = {json.loads(body)["id"] for _, _, body in replies}
    conflict = refusal(agent.create, image="other")
    assert (conflict.status, conflict.code) == (409, "conflict") and id in conflict.message

    assert "nmae" in refusal(agent.get, "/v1/desktops", nmae="default").message
    assert "event" in refusal(agent.get, "/v1/desktops", event="act").message
    # Not through the harness, which holds each request to the OpenAPI file.
    request = urllib.request.Request(f"{agent.service.url}/v1/desktops?_=1799",
                                     headers={"Authorization": f"Bearer {agent.token}"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        assert agent.items("/v1/desktops")[0]["id"].encode() in reply.read()

    second = agent.create(name="second")
    first_page = agent.get("/v1/desktops", limit=1)
    assert [item["id"] for item in first_page["items"]] == [id] and first_page["next"]
    assert [item["id"] for item in agent.items("/v1/desktops", limit=1)] == [id, second.id]
    with second.connect() as socket:
        second.delete()
        assert socket.await_close().code == 4404
    assert refusal(second.show).status == 404


def test_an_identity_reaches_only_what_it_owns(service, agent, desktop):
    stranger = service.identity()
    snapshot = desktop.snapshot()
    theirs = desktop.seen_by(stranger)
    for call in (theirs.show, theirs.delete, theirs.url, theirs.snapshot, theirs.screenshot,
                 lambda: theirs.exec("true"), lambda: theirs.type("x"),
                 lambda: theirs.read("/etc/hostname"), lambda: stranger.fork(snapshot),
                 lambda: stranger.create(snapshot=snapshot["id"]),
                 lambda: stranger.delete(f"/v1/snapshots/{snapshot['id']}"),
                 lambda: stranger.get("/v1/desktops", identity=agent.name)):
        assert refusal(call).status == 404
    assert stranger.items("/v1/desktops") == stranger.items("/v1/snapshots") == []
    assert refusal(stranger.post, "/v1/identities", name="more").status == 403
    assert refusal(stranger.create, identity=agent.name).status == 403
    assert refusal(Caller(service, "guess").get, "/v1/desktops").status == 401

    key = agent.post(f"/v1/identities/{agent.name}/keys", permissions=["view"])
    watching = desktop.seen_by(Caller(service, key["token"]))
    assert watching.screenshot().size == (1280, 800)
    for call in (lambda: watching.type("x"), lambda: watching.exec("true"), watching.snapshot,
                 lambda: watching.read("/etc/hostname"), watching.url, watching.delete):
        assert refusal(call).status == 403


def test_bad_requests_name_their_cause_and_leave_the_socket_working(agent, desktop):
    with desktop.connect() as socket:
        socket.ws.send('{"id": "r", "actions": [')
        assert "line 1" in socket.reply(None)["error"]["message"]
        socket.ws.send_binary(b"\x00")
        assert socket.reply(None)["error"]["code"] == "invalid_json"
        typing = {"action": "type", "text": "echo refused >> log\n"}
        for request, code, words in [
            ({"actions": [typing, {"action": "left_clik"}]}, "unknown_action", "left_click"),
            ({"actions": [typing, {"action": "left_click", "coordinate": [1280, 0]}]},
             "out_of_bounds", "1280"),
            ({"actions": [typing], "observe": {"format": "gif"}}, "invalid_request", "jpeg or png"),
            ({"action": [typing]}, "invalid_request", '"action"'),
        ]:
            error = socket.ask(**request)["error"]
            assert error["code"] == code and words in error["message"]
            over_http = refusal(desktop.post, "actions", **request)
            assert (over_http.status, over_http.code) == (400, code)
        socket.type("echo accepted >> log\n")
    desktop.await_file("log", "accepted\n")

    assert refusal(agent.call, "POST", "/v1/desktops", b"{oops").code == "invalid_json"
    assert "../up" in refusal(agent.create, name="../up").message
    assert "width" in refusal(agent.create, name="tiny", screen={"width": 1, "height": 1}).message
    status, headers, _ = agent.raw("PUT", "/v1/desktops")
    assert (status, set(headers["Allow"].split(", "))) == (405, {"GET", "POST"})
    missing = refusal(agent.create, name="other", image="nothing")
    assert missing.code == "image_not_found" and "hotdesk image build" in missing.message
    assert len(agent.items("/v1/desktops")) == 1


@pytest.fixture
def programs():
    """A directory that QEMU's unprivileged user can reach too."""
    directory = Path(tempfile.mkdtemp())
    directory.chmod(0o755)
    yield directory
    shutil.rmtree(directory)


def test_a_qemu_that_dies_at_start_is_quoted_and_leaves_nothing(own_service, programs):
    broken = programs / "qemu-system-x86_64"
    broken.write_text(f'#!/bin/sh\nexec {shutil.which(broken.name)} "$@" -device no-such-card\n')
    broken.chmod(0o755)
    service = own_service("--pool", "0", env={"PATH": f"{programs}:{os.environ['PATH']}"})
    agent = service.identity()
    failure = refusal(agent.create)
    assert failure.code == "machine_failed"
    assert "'no-such-card' is not a valid device model name" in failure.message
    assert agent.items("/v1/desktops") == []
    await_no_strays(service)

    broken.unlink()
    assert agent.create().sh("echo fine") == "fine\n"


def test_qemu_is_unprivileged_and_can_write_only_its_top_layer(service, desktop):
    desktop.sh("echo data > file; sync")
    desktop.snapshot()
    process = Path("/proc", str(service.pid_of(desktop)))
    assert process.stat().st_uid != 0
    assert "Seccomp:\t2" in (process / "status").read_text()
    assert str(service.home) not in (process / "cmdline").read_text()
    top = service.record(desktop.id)["layers"][-1]["id"]
    links = {}

    def writes_only_the_top():
        """The frozen layer is closed just after the reply."""
        with contextlib.suppress(FileNotFoundError):
            links.clear()
            links.update((link, os.readlink(link)) for link in (process / "fd").iterdir())
            return {top} == {Path(target).stem for link, target in links.items()
                             if target.endswith(".qcow2") and link.lstat().st_mode & 0o200}

    wait_until(writes_only_the_top, "QEMU can write only its top layer", 30)
    template = next(link for link, target in links.items() if "hotdesk-memory" in target)
    with open(template, "r+b", buffering=0) as memory, pytest.raises(PermissionError):
        memory.write(b"x")
