"""The current build opens all that the released build stored."""

import base64
import hashlib
import hmac
import json
import shutil
import time

import pytest
import websocket
from harness import HOTDESK, Caller, Service, Socket, refusal
from old_home import (ONCE, PASSWORD, ROWS, SCREEN, TOTP_SEED, assert_prints, assert_remembers,
                      remember, start_agent)
from release import BUILD, assert_kept
from servers import attempt
from x_restart import assert_set_up, end_x


def cli(home, *arguments, **options):
    return home.service.run(HOTDESK, *arguments, **options)


def totp(period):
    digest = hmac.digest(base64.b32decode(TOTP_SEED), period.to_bytes(8, "big"), "sha1")
    return f"{(int.from_bytes(digest[digest[-1] & 15:][:4], 'big') & 0x7FFFFFFF) % 10**6:06}"


def test_lists_and_settings_read_as_before(home):
    assert len(home.replies["/v1/desktops"]["items"]) == 4
    assert_kept(home.replies, home.replies_after)
    assert home.admin.get(f"/v1/snapshots/{home.first['id']}/thumbnail") == home.thumbnail


def test_a_running_desktop_is_adopted_with_its_old_guest_program(home):
    desktop = home.running
    assert_remembers(desktop, "running")
    released = hashlib.sha256((BUILD / "hotdesk-guest").read_bytes()).hexdigest()
    assert desktop.sh("sha256sum /usr/local/bin/hotdesk-guest").split()[0] == released

    assert_prints(desktop, "echo Řezáč 請", "Řezáč 請\n")
    desktop.caller.call("PUT", f"{desktop.path}/clipboard", {"text": "Größe"})
    assert desktop.sh("xclip -o -selection clipboard") == "Größe"
    (result,) = desktop.act({"action": "list_windows"})["results"]
    assert [window["class"] for window in result["windows"]] == ["XTerm"]
    desktop.act({"action": "mouse_move", "coordinate": [200, 150]})
    assert desktop.sh("xdotool getmouselocation").startswith("x:200 y:150 ")


def test_old_guests_say_what_they_can_do(home):
    everything = ["exec", "files", "clipboard", "windows", "unicode"]
    assert home.running.show()["capabilities"] == everything
    listed = {item["name"]: item["capabilities"]
              for item in home.replies_after["/v1/desktops"]["items"]}
    assert listed == {"default": everything, "suspended": everything, "stopped": [], "imported": []}


def test_an_old_guest_refuses_what_it_cannot_do_and_the_admin_has_gained_root(home):
    desktop = home.running.seen_by(home.admin)
    assert desktop.post("exec", command="echo $0")["stdout"] == "sh\n"
    for refused in [refusal(desktop.exec, "true", root=True),
                    refusal(desktop.post, "processes", argv=["true"]),
                    refusal(home.admin.get, f"{desktop.path}/directory"),
                    refusal(home.admin.get, f"{desktop.path}/archive", path=".")]:
        assert refused.code == "unsupported" and "build the image again" in refused.message
    assert refusal(home.running.exec, "true", root=True).code == "forbidden"


def test_an_adopted_desktop_takes_new_snapshots(home):
    snapshot = home.running.snapshot()
    assert snapshot["parent"] == home.second["id"]
    remember(home.running, "changed")
    home.running.restore(snapshot)
    assert_remembers(home.running, "running")


def test_a_suspended_desktop_resumes_and_restores_old_snapshots(home):
    assert_remembers(home.suspended, "suspended")
    for snapshot in home.second, home.first:
        home.suspended.restore(snapshot)
        assert_remembers(home.suspended, snapshot["label"])
    home.suspended.post("suspend")
    assert_remembers(home.suspended, "first")
    home.suspended.delete()


def test_an_old_snapshot_forks_and_the_fork_outlasts_a_restart_of_x(home, agent):
    (fork,) = home.admin.fork(home.second, identity=agent.name)
    assert_remembers(fork, "second")
    end_x(fork)
    assert_set_up(fork)


def test_an_old_disk_boots(home):
    desktop = home.stopped
    desktop.post("start")
    assert_prints(desktop, "echo $(cat disk) zy-/ä", "stopped zy-/ä\n")
    assert desktop.screenshot().size == (SCREEN["width"], SCREEN["height"])
    remember(desktop, "booted")
    desktop.restore(desktop.snapshot())
    assert_remembers(desktop, "booted")
    desktop.delete()


def test_a_committed_image_opens_for_those_who_have_a_grant(home, agent):
    assert refusal(agent.create, image="signed-in").code == "image_not_found"
    desktop = home.grantee.create(image="signed-in")
    assert_remembers(desktop, "second")
    desktop.delete()


def test_an_imported_guest_resumes_and_its_image_makes_more(home, agent):
    assert home.imported.read("/tmp/note") == b"imported"
    assert home.imported.show()["capabilities"] == ["exec", "files"]
    home.imported.type("!echo resumed > /tmp/note\n")
    home.imported.await_file("/tmp/note", "resumed\n")
    home.imported.delete()
    start_agent(agent.create(image="foreign"))


def test_keys_and_urls_open_what_they_did(home):
    viewer = home.running.seen_by(Caller(home.service, home.view_key["token"]))
    assert viewer.screenshot().size == home.running.seen_by(home.operator).screenshot().size
    assert refusal(viewer.type, "x").code == "forbidden"
    revoked = Caller(home.service, home.revoked_key["token"])
    assert refusal(revoked.get, "/v1/desktops").code == "unauthenticated"
    assert refusal(home.frozen.create, image="desktop").code == "frozen"

    with Socket(home.url["ws_url"]) as socket:
        socket.type("echo signed > by-url\n")
    home.running.await_file("by-url", "signed\n")
    with pytest.raises(websocket.WebSocketBadStatusException, match="403"):
        Socket(home.revoked_url["ws_url"])
    listed = {url["id"]: url for url in home.running.caller.items(f"{home.running.path}/urls")}
    assert listed[home.url["id"]]["scope"] is None and home.revoked_url["id"] not in listed


def test_secrets_are_typed(home):
    began = int(time.time()) // 30
    home.running.act({"action": "type", "text": "echo "},
                     {"action": "type_secret", "name": "password"},
                     {"action": "type", "text": " > password; echo "},
                     {"action": "type_secret", "name": "code"},
                     {"action": "type", "text": " > code; echo > typed\n"})
    home.running.await_file("typed", "\n")
    assert home.running.read("password").decode() == f"{PASSWORD}\n"
    codes = map(totp, range(began, int(time.time()) // 30 + 1))
    assert home.running.read("code").decode().strip() in codes


def test_network_rules_hold(home):
    assert attempt(home.running, "erp.internal", 8000) == "reached"
    assert attempt(home.running, "erp.internal", 8001) == "refused"


def test_a_retry_across_the_upgrade_runs_nothing(home):
    assert home.running.act(ONCE, idempotency_key="once")["replayed"]
    assert_prints(home.running, "cat retried", "once\n")


def test_a_flow_goes_on_from_its_journal(home):
    assert [row["state"] for row in home.flow_report["items"]] == ["done", "failed", "done"]
    report = cli(home, "flow", "report", "flow.yaml", "--json")
    assert_kept(home.flow_report, json.loads(report.stdout))
    (home.directory / "rows.csv").write_text(ROWS.replace("yes", "") + "D4;\n")
    cli(home, "flow", "run", "flow.yaml", "--rows", "rows.csv", "--desktop", "invoices",
        "--retry-failed")
    assert_prints(home.running, "cat ledger", "A1\nC3\nB2\nD4\n")


def test_a_recording_plays_and_goes_on(home):
    assert_prints(home.running, "echo recorded", "recorded\n")
    steps = home.admin.items(f"{home.recording}/steps")
    assert_kept(home.steps, steps[:len(home.steps)])
    assert "echo recorded" in steps[-1]["action"]["text"]
    for step, picture in home.pictures.items():
        assert home.recorded_picture(step).tobytes() == picture.tobytes()


def test_the_audit_record_is_whole_and_goes_on(home):
    entries = home.admin.items("/v1/audit", limit=1000)
    assert "word=first" in str(home.audit) and len(entries) > len(home.audit)
    assert_kept(home.audit, entries[:len(home.audit)])
    cli(home, "audit", "verify", "--checkpoint", "checkpoint.jsonl")
    cli(home, "audit", "verify", "audit.jsonl")
    cli(home, "audit", "export", "longer.jsonl")
    home.cli("audit", "verify", "longer.jsonl", "--checkpoint", "checkpoint.jsonl")


@pytest.fixture
def elsewhere(tmp_path):
    """A service that is not yet started, with no home and no images."""
    yield Service(tmp_path, "--pool", "0", "--images", tmp_path / "images")
    shutil.rmtree(tmp_path)


def test_an_archive_opens_on_another_host(home, elsewhere):
    with elsewhere:
        agent = elsewhere.identity()
        done = elsewhere.cli("snapshot", "import", home.directory / "snapshot.hotdesk",
                             "--identity", agent.name, "--json")
        assert_remembers(agent.fork(json.loads(done.stdout))[0], "second")


def test_a_backup_opens_on_another_host(home, elsewhere):
    cli(home, "home", "restore", "backup.tar.zst", "--home", elsewhere.home,
        "--images", elsewhere.directory / "images")
    with elsewhere:
        desktop = home.running.seen_by(Caller(elsewhere, home.agent.token))
        assert_remembers(desktop, "running")
        desktop.restore(home.first)
        assert_remembers(desktop, "first")
        for path in "/v1/snapshots", "/v1/identities/invoices/secrets":
            assert_kept(home.replies[path], elsewhere.admin.get(path))
        elsewhere.cli("audit", "verify")
