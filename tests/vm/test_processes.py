"""Processes in the guest, and commands as root."""

import base64
import functools
import http.server
import json
import os
import subprocess
import threading

import pytest
from harness import refusal, wait_until

WITH_ROOT = ["view", "act", "exec", "files", "snapshot", "root"]


class Process:
    def __init__(self, desktop, command=None, **body):
        self.caller = desktop.caller
        self.started = desktop.post("processes", command=command, **body)
        self.id = self.started["id"]
        self.path = f"{desktop.path}/processes/{self.id}"
        self.cursor, self.stdout, self.stderr = "", "", ""

    def read(self, **query):
        reply = self.caller.get(self.path, cursor=self.cursor, wait_ms=1000, **query)
        self.cursor = reply["next"]
        self.stdout += reply["stdout"]
        self.stderr += reply["stderr"]
        return reply

    def expect(self, text):
        wait_until(lambda: self.read() and text in self.stdout, f"it prints {text!r}")

    def finish(self, **query):
        return wait_until(lambda: not (reply := self.read(**query))["running"] and reply, "it ends")

    def write(self, data=None, **body):
        return self.caller.post(f"{self.path}/input", data=data, **body)


@pytest.fixture(scope="module")
def desktop(service):
    shared = service.identity(permissions=WITH_ROOT).create(image="desktop")
    yield shared
    shared.delete()


def test_output_and_input_flow_while_it_runs(desktop, service):
    process = Process(desktop, 'echo "$PWD $V"; read a; echo "$a" >&2; cat; exit 3', cwd="/tmp",
                      env={"V": "é"})
    process.expect("/tmp é\n")
    assert (process.read()["running"], process.read()["exit_code"]) == (True, None)
    assert process.write("hunter2\n") == {"bytes": 8}
    process.write(base64.b64encode("請求".encode()[:4]).decode(), base64=True)
    process.expect("請")
    process.write(base64.b64encode("請求".encode()[4:]).decode(), base64=True, close=True)
    assert process.finish(max_output_bytes=4)["exit_code"] == 3
    assert (process.stdout, process.stderr) == ("/tmp é\n請求", "hunter2\n")
    assert refusal(process.write, "late").code == "conflict"
    again = desktop.caller.get(process.path, base64="true")
    assert base64.b64decode(again["stdout"]).decode() == process.stdout
    listed = {item["id"]: item for item in desktop.caller.items(f"{desktop.path}/processes")}
    assert listed[process.id]["exit_code"] == 3 and "read a" in listed[process.id]["command"]

    record = service.admin.items("/v1/audit", desktop=desktop.id)
    assert {"process.start", "process.read", "process.input"} <= {e["event"] for e in record}
    assert "read a" in json.dumps(record) and "hunter2" not in json.dumps(record)

    whole = Process(desktop, argv=["wc", "-c"], stdin="abc")
    assert (whole.finish()["exit_code"], whole.stdout) == (0, "3\n")


def test_a_terminal_has_its_size_and_its_keys(desktop):
    shell = Process(desktop, argv=["sh"], terminal={"rows": 30, "columns": 100},
                    stdin="stty size\n")
    shell.expect("30 100\r\n")
    shell.write("stty size\n", terminal={"rows": 40, "columns": 90})
    shell.expect("40 90\r\n")
    shell.write("sh -c 'echo be''gan; exec sleep 999'\n")
    shell.expect("began")
    shell.write("\x03")
    shell.write("echo code $? >&2\n")
    shell.expect("code 130")
    shell.write(close=True)
    assert (shell.finish()["exit_code"], shell.stderr) == (0, "")


def test_a_signal_or_a_time_out_ends_the_whole_group(desktop):
    process = Process(desktop, "trap 'echo term' TERM; (trap '' TERM; echo up; exec sleep 987) & "
                               "while :; do wait; done")
    process.expect("up")
    assert desktop.caller.call("DELETE", process.path, signal="TERM")["running"]
    process.expect("term")
    desktop.caller.delete(process.path)
    assert process.finish()["exit_code"] == 137
    wait_until(lambda: desktop.exec("pgrep", "-fx", "sleep 987")["exit_code"], "its child has gone")
    late = Process(desktop, argv=["sleep", "999"], timeout_ms=1).finish()
    assert (late["timed_out"], late["exit_code"]) == (True, 137)


@pytest.mark.full
def test_endless_output_is_bounded(desktop):
    process = Process(desktop, argv=["yes"])
    written = f"/proc/{process.started['pid']}/io"
    wait_until(lambda: int(desktop.sh(f"grep wchar {written}").split()[1]) > 50e6, "it wrote much")
    reply = process.read()
    assert len(reply["stdout"]) == 1 << 20 and reply["dropped_bytes"] > 45e6
    assert int(desktop.sh("ps -o rss= $PPID")) < 20_000
    desktop.caller.delete(process.path)


def test_it_outlives_the_service_and_goes_with_snapshots(own_service):
    service = own_service("--pool", "0")
    desktop = service.identity().create(image="desktop")
    process = Process(desktop, argv=["cat"])
    process.write("one\n")
    snapshot = desktop.snapshot()
    service.kill()
    service.start()
    process.write("two\n")
    process.expect("one\ntwo\n")
    desktop.restore(snapshot)
    assert refusal(process.read).code == "conflict"
    process.cursor = process.stdout = ""
    process.write("three\n", close=True)
    assert (process.finish()["exit_code"], process.stdout) == (0, "one\nthree\n")


def test_root_takes_its_own_permission(desktop, service):
    assert desktop.sh('id -u; echo "$HOME"; which ldconfig', root=True).split() == [
        "0", "/root", "/usr/sbin/ldconfig"]
    process = Process(desktop, "id -u; cat", root=True)
    process.expect("0\n")
    assert desktop.sh("id -u") == "1000\n"

    plain = service.operator()
    assert "root" not in plain.key["permissions"]
    for refused in [refusal(desktop.seen_by(plain).exec, "true", root=True),
                    refusal(Process, desktop.seen_by(plain), "true", root=True),
                    refusal(plain.get, process.path), refusal(plain.delete, process.path),
                    refusal(plain.post, f"{process.path}/input", data="x")]:
        assert refused.code == "forbidden" and '"root"' in refused.message
    desktop.caller.delete(process.path)
    record = service.admin.items("/v1/audit", desktop=desktop.id)
    assert any(entry["details"].get("root") for entry in record if entry["event"] == "exec")


def test_only_the_users_awaited_commands_lose_randomisation_under_emulation(desktop):
    show, usual = "cat /proc/self/personality", "00000000\n"
    assert desktop.sh(show) == ("00040000\n" if desktop.created["accel"] == "tcg" else usual)
    assert desktop.sh(show, root=True) == usual
    Process(desktop, show).expect(usual)
    desktop.post("exec", command=f"{show} > persona", background=True)
    desktop.await_file("persona", usual)


@pytest.fixture
def repository(tmp_path):
    """The address of an apt repository that holds the package `greeter`."""
    package = tmp_path / "greeter"
    for name, text in [("DEBIAN/control", "Package: greeter\nVersion: 1\nArchitecture: all\n"
                                          "Maintainer: a <a@example.org>\nDescription: greets\n"),
                       ("DEBIAN/postinst", "#!/bin/sh\necho hello > /etc/greeting\n"),
                       ("usr/bin/greeter", "#!/bin/sh\ncat /etc/greeting\n")]:
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        (package / name).write_text(text)
        (package / name).chmod(0o755)
    subprocess.run("dpkg-deb --root-owner-group -b greeter . && dpkg-scanpackages . > Packages",
                   shell=True, cwd=tmp_path, check=True)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.full
def test_a_package_is_installed_where_the_network_allows_it(desktop, service, repository):
    assert "-security main" in desktop.sh("cat /etc/apt/sources.list")
    desktop.sh("echo 'deb [trusted=yes] http://packages.internal ./' > /etc/apt/sources.list",
               root=True)
    install = "apt-get update --error-on=any -o Acquire::Retries=0 && apt-get install -y greeter"
    closed = Process(desktop, install, root=True)
    assert closed.finish()["exit_code"] == 100 and "packages.internal" in closed.stderr
    service.admin.call("PUT", f"{desktop.path}/network",
                       {"services": {"packages.internal:80": repository}})
    allowed = Process(desktop, install, root=True)
    assert allowed.finish()["exit_code"] == 0, allowed.stderr
    assert desktop.exec("greeter")["stdout"] == "hello\n"


def test_a_take_over_and_a_freeze_stop_every_call(desktop, service):
    process = Process(desktop, argv=["cat"])
    caller, path = desktop.caller, desktop.path

    def codes():
        return {refused.code for refused in [
            refusal(Process, desktop, "true"), refusal(process.read), refusal(process.write, "x"),
            refusal(caller.delete, process.path), refusal(caller.get, f"{path}/processes"),
            refusal(caller.get, f"{path}/directory"),
            refusal(caller.get, f"{path}/archive", path="."),
            refusal(caller.call, "PUT", f"{path}/archive", bytes(1024), path="."),
        ]}

    with desktop.seen_by(service.operator()).connect("assist") as person:
        assert person.ask(control="take")["ok"]
        assert codes() == {"control_held"}
        assert person.ask(control="release")["ok"]
    service.admin.post(f"/v1/identities/{caller.name}/freeze")
    assert codes() == {"frozen"}
    service.admin.post(f"/v1/identities/{caller.name}/unfreeze")
    process.write("x", close=True)
    assert (process.finish()["exit_code"], process.stdout) == (0, "x")


def test_bad_input_is_refused_with_its_cause(desktop):
    process = Process(desktop, "true")
    for name, body in [("argv", {}), ("command", {"command": "a", "argv": ["a"]}),
                       ("terminal", {"command": "a", "terminal": {"rows": 1}}),
                       ("terminal", {"command": "a", "terminal": True})]:
        refused = refusal(desktop.post, "processes", **body)
        assert refused.status == 400 and name in refused.message
    for name, value in [("cursor", "x"), ("cursor", "1-"), ("wait_ms", 60001), ("base64", "1"),
                        ("max_output_bytes", 3)]:
        refused = refusal(desktop.caller.get, process.path, **{name: value})
        assert refused.status == 400 and name in refused.message
    assert refusal(desktop.caller.call, "DELETE", process.path, signal="STOP").status == 400
    assert refusal(desktop.caller.get, f"{desktop.path}/processes/prc_%C3%A9").code == "not_found"
    assert refusal(Process, desktop, "true", cwd="nowhere").code == "not_found"
    assert refusal(Process, desktop, argv=["nothing"]).code == "guest_refused"
    first, second = (Process(desktop, "true", idempotency_key="k") for _ in range(2))
    assert first.id == second.id and second.started["replayed"]


def test_the_command_line_follows_a_process(desktop, service):
    def run(verb, *arguments, **options):
        return service.cli("process", verb, *arguments, **options)

    id = json.loads(run("start", "--json", "--root", desktop.id, "sh", "-c",
                        "cat; id -u >&2; exit 7").stdout)["id"]
    assert id in run("list", desktop.id, text=True).stdout
    noise = os.urandom(100_000)
    run("input", "--close", desktop.id, id, "-", input=noise)
    done = run("output", "--follow", desktop.id, id, check=False)
    assert (done.returncode, done.stdout, done.stderr.splitlines()[-1]) == (7, noise, b"0")
    assert json.loads(run("kill", "--json", desktop.id, id).stdout)["exit_code"] == 7
