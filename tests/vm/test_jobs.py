"""Jobs in the service, judged by the ledgers in the guests."""

import csv
import http.server
import io
import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import openpyxl
import pytest
from harness import PATIENCE_S, ROOT, Caller, Service, picture, refusal, wait_until
from jobs import FILES, LEDGER, Job, Run, sheet

sys.path.append(str(ROOT / "tests/transport"))
from transport_server import make_certificate  # noqa: E402


@pytest.fixture
def webhook():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            server.told.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.told, server.url = queue.Queue(), f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def ledger(desktop):
    """Its lines, once the last that a run types has come."""
    wait_until(lambda: desktop.sh("tail -n1 ledger; true") == "finished\n", "the run has finished")
    return desktop.read("ledger").decode().splitlines()


def runner_of(service):
    children = Path(f"/proc/{service.process.pid}/task/{service.process.pid}/children")
    (pid,) = [pid for pid in children.read_text().split()
              if Path(f"/proc/{pid}/comm").read_text() == "hotdesk-job\n"]
    return int(pid)


def has_anywhere(home, text):
    paths = [*home.glob("hotdesk.db*"), *home.glob("identities/*/jobs/*")]
    return any(text.encode() in path.read_bytes() for path in paths)


def test_a_run_on_two_desktops_survives_a_kill_and_keys_each_row_once(own_service, webhook):
    service = own_service("--pool", "0", "--job-webhook", webhook.url, env={"no_proxy": "*"})
    clerk = service.identity(permissions=["view", "act", "exec", "files", "recordings", "audit"])
    desktops = [clerk.create(image="desktop", name=name) for name in "ab"]
    job = Job(clerk, desktops=["a", "b"])
    cursor = clerk.get("/v1/events")["next"]

    run = job.start(sheet("Kx1;1,5;gate", "Kx2;2;gate", "Kx3;-3;", "Kx4;1.000,4;"),
                    file_name="monday.csv")
    assert {run.await_gate(key)["desktop"] for key in ["Kx1", "Kx2"]} == {d.id for d in desktops}
    assert "jobs" in clerk.get("/v1/events", cursor=cursor)["changed"]
    assert refusal(run.post, "decisions", decision="done", rows=[1]).code == "conflict"
    runner = runner_of(service)
    assert os.stat(f"/proc/{runner}").st_uid != 0
    service.kill()
    service.start()

    ended = run.await_end("needs_attention")
    assert run.states() == "held held rejected done"
    assert (ended["open"], ended["interruptions"]) == (2, 1)
    ledgers = [ledger(desktop) for desktop in desktops]
    assert [(lines[0], lines[2]) for lines in ledgers] == [("set up", "recovered")] * 2
    assert sorted(line for lines in ledgers for line in lines if line.startswith("Kx")) == [
        "Kx1 1.50", "Kx2 2.00", "Kx4 1000.40"]
    assert picture(clerk.get(f"{run.path}/picture", row=1)).size == (1280, 800)
    for row in run.rows(state="held").values():
        place = row["recording"]
        steps = clerk.items(f"/v1/recordings/{place['id']}/steps")
        assert place["first_step"] == 1 + next(step["index"] for step in steps
                                               if "set up" in str(step["action"]))
    place = run.rows()["Kx4"]["recording"]
    (step,) = clerk.get(f"/v1/recordings/{place['id']}/steps", cursor=place["first_step"],
                        limit=1)["items"]
    assert (step["index"], step["action"]["text"]) == (
        place["last_step"], "echo Kx4 1000.40 >> ledger\n")
    told = webhook.told.get(timeout=PATIENCE_S)
    assert told == {"event": "run.end", "run": job.runs()[0]}

    for desktop in desktops:
        desktop.sh("echo fetched-words > gate; rm ledger")
    operator = Run(service.operator("ada"), run.started)
    operator.post("decisions", decision="done", rows=[1])
    assert operator.post("decisions", decision="retry", all_held=True)["open"] == 1
    operator.post("resume")
    run.await_end("done")
    assert [line for d in desktops for line in ledger(d) if line.startswith("Kx")] == ["Kx2 2.00"]
    (fetched,) = clerk.items(f"{run.path}/files")
    assert clerk.get(f"{run.path}/file", file=fetched["id"]) == b"fetched-words\n"

    table = list(csv.DictReader(io.StringIO(clerk.get(f"{run.path}/results").decode("utf-8-sig"))))
    assert [(row["line"], row["state"], row["Amount"], row["Copy"]) for row in table] == [
        ("2", "done", "1.50", ""), ("3", "done", "2.00", "./gate"), ("4", "rejected", "-3.00", ""),
        ("5", "done", "1000.40", "")]
    workbook = openpyxl.load_workbook(io.BytesIO(clerk.get(f"{run.path}/results", format="xlsx")))
    assert [row[1] for row in workbook.active.values][1:] == [row["state"] for row in table]
    assert not any(has_anywhere(service.home, text)
                   for text in ["Kx4", "fetched-words", "echo {{Entry}}", "monday.csv", "IHDR"])

    metrics = service.admin.get("/metrics").decode()
    assert 'hotdesk_job_rows_total{state="done"} 2' in metrics
    assert 'hotdesk_job_runs_ended_total{state="needs_attention"} 1' in metrics
    entries = clerk.items("/v1/audit")
    lent = {entry["details"]["access_key_id"] for entry in entries if entry["event"] == "run.begin"}
    assert {entry["actor"]["key_id"] for entry in entries if entry["event"] == "act"} == lent
    keys = clerk.items(f"/v1/identities/{clerk.name}/keys")
    assert {key["access_key_id"] for key in keys if key["revoked_at"]} == lent
    assert {entry["actor"]["name"] for entry in entries
            if entry["event"] == "run.decide" and entry["outcome"] == "ok"} == {"ada"}


@pytest.mark.parametrize("settings, words", [
    ({"files": {"ledger.yaml": LEDGER}}, 'ledger.yaml:11: "files" has no text named "parts/post'),
    ({"files": {"f": "version: 2\nsetup: [{action: key, text: hyper+nope}]"}}, "f:2: "),
    ({"files": {"f": 7}}, "each file's text"),
    ({"desktops": []}, "1 to 16 desktops"),
    ({"desktops": ["a", "a"]}, "each once"),
    ({"desktops": ["a,b"]}, "desktop name"),
    ({"schedule": "0 24 * * *"}, 'hour is "24"'),
    ({"schedule": "0 0 30 feb *"}, "no day that exists"),
    ({"time_zone": "UTC+2"}, "no time zone"),
    ({"time_zone": "../../etc/passwd"}, "no time zone"),
])
def test_a_job_with_a_mistake_is_not_stored(agent, settings, words):
    refused = refusal(Job, agent, **settings)
    assert refused.status == 400 and words in refused.message
    assert agent.items("/v1/jobs") == []


def test_a_file_with_a_fault_fails_its_run_with_the_cell(service, agent, tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "rows.csv").write_bytes(sheet("1;12.50;"))
    job = [agent.name, "ledger"]
    service.cli("job", "set", *job, tmp_path / "ledger.yaml", "--desktops", "default")
    assert agent.get(f"/v1/identities/{agent.name}/jobs/ledger")["files"] == FILES

    failed = service.cli("job", "start", *job, tmp_path / "rows.csv", "--wait", check=False,
                         text=True)

    assert failed.returncode == 1
    assert 'rows.csv:2: cell B2 (Amount): "12.50" is not a number' in failed.stderr


def test_a_run_reaches_a_service_whose_certificate_is_for_another_name(tmp_path):
    certificate, key = make_certificate(tmp_path)
    (tmp_path / "f.yaml").write_text("version: 2\nsetup: [{action: key, text: a}]")
    service = Service(tmp_path, "--pool", "0", "--tls-cert", certificate, "--tls-key", key)
    with subprocess.Popen(service.command("--listen", "127.0.0.2:0"),
                          stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline().startswith(b"listening on https:")
            service.cli("identity", "create", "clerk")
            service.cli("job", "set", "clerk", "f", tmp_path / "f.yaml", "--desktops", "none")
            run = service.cli("job", "start", "clerk", "f", "--wait", check=False)
        finally:
            process.terminate()
    assert b"there is no desktop clerk/none" in run.stderr


def test_jobs_and_runs_are_their_identity_s_own(service, agent):
    job = Job(agent, schedule="0 0 29 2 *")
    run = job.start(sheet("1;1;"), scheduled="true")
    stranger, viewer = service.identity(), service.operator(permissions=["view"])

    assert stranger.items("/v1/jobs") == stranger.items("/v1/runs") == []
    for path in [job.path, run.path, f"{run.path}/rows", f"{run.path}/results"]:
        assert refusal(stranger.get, path).code == "not_found"
        viewer.get(path)
    assert refusal(viewer.post, f"{run.path}/cancel").code == "forbidden"
    assert refusal(service.operator().delete, job.path).code == "forbidden"
    assert "send a CSV file" in refusal(job.start).message

    weak = agent.post(f"/v1/identities/{agent.name}/keys", permissions=["view", "act"])
    job.caller = Caller(service, weak["token"])
    assert "secrets" in job.update(paused=True)["permissions"]
    assert job.update(flow="ledger.yaml", files=FILES)["permissions"] == ["view", "act"]


def test_a_start_is_made_late_or_recorded_as_skipped(agent):
    now = time.time()
    due = time.gmtime(now - 7200)
    job = Job(agent, schedule=f"{due.tm_min} {due.tm_hour} * * *")

    def fall_due():
        known = len(job.runs())
        job.fall_due(now - 7260)
        return wait_until(lambda: job.runs()[:-known or None], "the start is recorded")[0]

    waiting = job.start(sheet("1;1;"), scheduled="true")
    assert (fall_due()["cause"], waiting.show()["state"]) == ("missed", "waiting")
    job.update(catch_up=3 * 3600)
    job.fall_due(now - 7260)
    assert "no desktop" in waiting.await_end("failed")["error"]["message"]
    skipped = fall_due()
    assert (skipped["state"], skipped["cause"], skipped["trigger"]) == (
        "skipped", "no_file", "schedule")
    assert agent.get(job.path)["next_start_at"] == job.stored["next_start_at"]
    assert job.update(paused=True)["next_start_at"] is None


def test_a_hold_keeps_runs_and_erasure_takes_them(service):
    agent = service.identity()
    identity = f"/v1/identities/{agent.name}"
    job = Job(agent, schedule="0 0 29 2 *", keep_for=1)
    spent, kept = (job.start(sheet("1;1;"), scheduled="true") for _ in range(2))
    folder = service.home / "identities" / agent.key["id"] / "jobs"

    def look_again():
        job.update(paused=False)
        return [run["id"] for run in job.runs()]

    service.admin.call("PUT", f"{identity}/hold", {"reason": "a dispute"})
    spent.post("cancel")
    ended_s = time.time()
    wait_until(lambda: look_again() and time.time() > ended_s + 1.2, "its time is over")
    assert look_again() == [kept.id, spent.id]
    assert {refusal(agent.delete, path).code for path in [job.path, kept.path]} == {"legal_hold"}

    service.admin.delete(f"{identity}/hold")
    wait_until(lambda: look_again() == [kept.id] and len(list(folder.iterdir())) == 1, "it expires")
    service.admin.post(f"{identity}/erase")
    assert refusal(service.admin.get, kept.path).code == "not_found" and not folder.exists()


@pytest.mark.full
def test_cancelling_overruns_and_the_next_night(own_service):
    service = own_service("--pool", "0")
    clerk = service.identity()
    desktop = clerk.create(image="desktop")
    job = Job(clerk, schedule="0 0 * * *", catch_up=86400)
    first = job.start(sheet("1;1;one", "2;2;two", "3;3;three", "4;4;"))

    first.await_gate("1")
    job.fall_due(time.time() - 86400)
    wait_until(lambda: job.runs()[0]["cause"] == "overrun", "the start is skipped")
    assert first.post("cancel")["cancelling"]
    desktop.put("one", b"")
    first.await_end("cancelled")
    assert first.states() == "done pending pending pending"

    first.post("resume")
    first.await_gate("2")
    os.kill(runner_of(service), signal.SIGKILL)
    first.await_gate("3")
    service.stop()
    service.start()
    assert first.await_end("needs_attention")["interruptions"] == 1
    assert first.states() == "done held held done"

    second = job.start(sheet("3;3;three", "4;4;", "5;5;five"), new_batch="true")
    second.await_gate("5")
    assert refusal(first.post, "decisions", decision="done", rows=[3]).code == "conflict"
    assert first.post("decisions", decision="done", rows=[2])["state"] == "done"
    second.post("cancel", force=True)
    second.await_end("cancelled")
    assert second.states() == "held done held"
    assert second.rows()["4"]["recording"] == first.rows()["4"]["recording"]
    assert "force" in refusal(clerk.delete, second.path).message

    job.start(sheet("6;6;")).await_end("done")
    assert ledger(desktop) == [
        "set up", "1 1.00", "2 2.00", "recovered", "3 3.00", "recovered", "4 4.00", "finished",
        "set up", "5 5.00", "recovered", "set up", "6 6.00", "finished"]

    assert second.rows()["3"]["has_picture"]
    service.admin.call("PUT", f"{desktop.path}/hold", {"reason": "a dispute"})
    assert refusal(clerk.delete, f"{second.path}?force=true").code == "legal_hold"
    service.admin.delete(f"{desktop.path}/hold")
    desktop.seen_by(service.admin).post("erase")
    assert not second.rows()["3"]["has_picture"] and clerk.items(f"{first.path}/files") == []
    assert len(list(service.home.glob("identities/*/jobs/*"))) == 3  # the uploads
    assert second.states() == "held done held"


@pytest.mark.full
def test_a_long_file_is_stored_in_slices_and_a_kill_between_them_holds_no_row(own_service):
    service = own_service("--pool", "0")
    clerk = service.identity()
    clerk.create(image="desktop")
    job = Job(clerk)
    job.start(sheet("monday;1;")).await_end("done")
    count = 100_000

    run = job.start(sheet(*(f"K{number};1;gate" for number in range(count))))
    stored = wait_until(lambda: sum(run.show()["counts"].values()), "some rows are stored",
                        timeout=10 * PATIENCE_S)
    service.kill()
    assert stored < count
    service.start()

    wait_until(lambda: run.show()["counts"]["running"], "a row is begun", timeout=10 * PATIENCE_S)
    assert run.show()["counts"]["pending"] == count - 1
    run.post("cancel", force=True)
    run.await_end("cancelled")


@pytest.mark.full
def test_a_restored_home_keys_nothing_by_itself(own_service, tmp_path):
    service = own_service("--pool", "0")
    clerk = service.identity()
    desktop = clerk.create(image="desktop")
    run = Job(clerk).start(sheet("1;1;", "2;2;gate", "3;3;"))
    run.await_gate("2")
    service.cli("home", "backup", tmp_path / "backup", "--no-images")
    desktop.put("gate", b"")
    run.await_end("done")

    service.cli("home", "restore", tmp_path / "backup", "--home", tmp_path / "restored/home")
    with Service(tmp_path / "restored", "--pool", "0") as restored:
        run = Run(Caller(restored, clerk.token), run.started)
        assert run.await_end("failed")["cause"] == "restored"
        run.post("resume")
        run.await_end("needs_attention")
        assert run.states() == "done held held"
        assert "after the backup" in run.rows()["3"]["reason"]


@pytest.mark.full
def test_the_commands_drive_a_job_without_rows(service, agent, desktop, tmp_path):
    desktop.put("statement.txt", b"4711")
    (tmp_path / "f.yaml").write_text(
        "version: 2\nsetup: [{action: fetch_file, path: statement.txt, into: Copy}]")

    def cli(*words):
        return json.loads(service.cli(*words, "--json", cwd=tmp_path).stdout)

    job = [agent.name, "fetch"]
    cli("job", "set", *job, "f.yaml", "--desktops", "default")
    run = cli("job", "start", *job, "--wait")
    assert (run["state"], run["read"]) == ("done", {"Copy": "./statement.txt"})
    (file,) = cli("run", "files", run["id"])["items"]
    cli("run", "file", run["id"], file["id"], "copy")
    cli("run", "results", run["id"], "results.csv")
    assert (tmp_path / "copy").read_text() == "4711"
    assert (tmp_path / "results.csv").read_text("utf-8-sig") == '"Copy"\n"./statement.txt"\n'

    cli("job", "update", *job, "--schedule", "* * * * *", "--time-zone", "Asia/Kathmandu")
    wait_until(lambda: [run for run in cli("run", "list", "--job", "fetch")["items"]
                        if (run["trigger"], run["state"]) == ("schedule", "done")], "it has run")
    assert cli("job", "update", *job, "--schedule", "none")["next_start_at"] is None
    cli("run", "delete", run["id"])
    cli("job", "delete", *job)
    assert not list(service.home.glob(f"identities/{agent.key['id']}/jobs/*"))
