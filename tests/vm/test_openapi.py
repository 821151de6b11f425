"""The OpenAPI file. Every test's replies are held against it; here, every route gives one."""

import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from described import JSON, Exchange
from harness import ROOT, Caller, wait_until
from jobs import Job, sheet

# These take a boot, their command, a provider of single sign-on, or a fleet. Each has tests of its
# own.
LEFT_OUT = {"rebootDesktop", "stageBackup", "startSignOn", "finishSignOn", "drainWorker",
            "resumeWorker", "deleteWorker"}
SOCKETS = {"openSocket", "openVnc", "openPort"}


def test_a_stock_validator_accepts_what_is_served(service, description, tmp_path):
    served = Caller(service, None).get("/openapi.json")
    assert served == {**description.published, "servers": [{"url": service.url}]}
    (tmp_path / "openapi.json").write_text(json.dumps(served))
    verdict = subprocess.run([ROOT / "node_modules/.bin/validate-api", tmp_path / "openapi.json"],
                             capture_output=True, text=True)
    assert json.loads(verdict.stdout) == {"valid": True}
    assert '": ""' not in json.dumps(served), "an unquoted comma has split a YAML description"
    names = [operation["operationId"] for _, _, operation in description.operations]
    assert len(set(names)) == len(names)


@pytest.mark.parametrize("status, reply", [
    (200, {"ok": True}),
    (200, {"ok": True, "version": 1}),
    (200, {"ok": True, "version": "1", "more": 1}),
    (201, {"ok": True, "version": "1"}),
    (400, {"error": {"code": "novel", "message": ""}}),
])
def test_a_reply_that_differs_is_noticed(description, status, reply):
    with pytest.raises(AssertionError, match="api/openapi/ is wrong"):
        description.check(Exchange("GET", "/healthz", None, status, JSON, json.dumps(reply)))


def visit_identities(admin, desktop):
    own = f"/v1/identities/{desktop.caller.name}"
    admin.call("PUT", f"{own}/quota", {"desktops": 5})
    admin.call("PUT", f"{own}/secrets/erp", {"value": "x", "window": "ERP*"})
    admin.call("PUT", f"{own}/limits", {"running_time": 86400, "period": "week"})
    admin.call("PUT", f"{own}/network", {"allow": ["erp.example.test:8000"]})
    admin.call("PATCH", f"{own}/network", {"remove": ["erp.example.test:8000"]})
    admin.post(f"{own}/freeze", reason="a look")
    admin.post(f"{own}/unfreeze")
    for path in ["/v1/whoami", "/v1/sign-on", "/v1/identities", own]:
        admin.get(path)
    for part in ["quota", "keys", "secrets", "limits", "network"]:
        admin.get(f"{own}/{part}")
    admin.delete(f"{own}/secrets/erp")


def visit_keys(admin, desktop):
    made = admin.post(f"/v1/identities/{desktop.caller.name}/keys")
    key = f"/v1/keys/{made['access_key_id']}"
    admin.call("PATCH", key, {"permissions": ["view"]})
    admin.post(f"{key}/rotate", overlap=60)
    admin.delete(key)
    operator = f"/v1/operators/{admin.service.operator().name}"
    admin.post(f"{operator}/keys", expires_in=60)
    admin.get(f"{operator}/keys")
    admin.get("/v1/operators")
    admin.delete(operator)


def visit_audit(admin, desktop):
    admin.items("/v1/audit", identity=desktop.caller.name, order="newest")
    admin.get("/v1/audit/export", identity=desktop.caller.name)
    admin.get("/v1/audit/checkpoint")
    admin.get("/v1/events")


def visit_guest(admin, desktop):
    desktop.act({"action": "left_click", "coordinate": [9, 9]}, {"action": "list_windows"},
                {"action": "cursor_position"}, observe={"settle": False}, size=[640, 400])
    desktop.screenshot(region="0,0,9,9")
    desktop.exec("true")
    desktop.put("note", b"hello")
    assert admin.get(f"{desktop.path}/files", path="note", offset=1, length=3) == b"ell"
    process = f"{desktop.path}/processes/" + desktop.post("processes", argv=["cat"])["id"]
    admin.post(f"{process}/input", data="x")
    admin.get(process, wait_ms=1000)
    admin.delete(process)
    admin.get(f"{desktop.path}/processes")
    admin.call("PUT", f"{desktop.path}/archive", bytes(1024), path="empty")
    admin.get(f"{desktop.path}/archive", path="empty")
    admin.get(f"{desktop.path}/directory")
    admin.call("PUT", f"{desktop.path}/clipboard", {"text": "x"})
    admin.get(f"{desktop.path}/clipboard")
    with ThreadPoolExecutor() as threads:
        asking = threads.submit(desktop.act, {"action": "ask_human", "message": "?"})
        (asked,) = wait_until(lambda: desktop.show()["help"], "help is asked for")
        admin.post(f"{desktop.path}/help/{asked['id']}", answer="!")
        asking.result()


def visit_urls(admin, desktop):
    url = desktop.url("view")
    for socket in [url["ws_url"], url["vnc_url"], desktop.url("port", port=80)["ws_url"]]:
        assert admin.raw("GET", "/" + socket.split("/", 3)[3])[0] == 426
    admin.get("/v1/urls")
    admin.get(f"{desktop.path}/urls")
    admin.delete(f"/v1/urls/{url['id']}")
    admin.delete(f"{desktop.path}/urls")


def visit_snapshots(admin, desktop):
    snapshot = desktop.snapshot(label="tour")
    path = f"/v1/snapshots/{snapshot['id']}"
    desktop.restore(snapshot)
    admin.get("/v1/snapshots", desktop=desktop.id)
    admin.get(path)
    wait_until(lambda: admin.raw("GET", f"{path}/thumbnail")[0] == 200, "there is a thumbnail")
    archive = admin.get(f"{path}/archive", image="false")
    admin.call("POST", "/v1/snapshots/import", archive, identity=desktop.caller.name)
    admin.fork(snapshot)[0].post("stop", force=True)
    admin.delete(path)


def visit_recordings(admin, desktop):
    (recording,) = admin.items("/v1/recordings", desktop=desktop.id)
    path = f"/v1/recordings/{recording['id']}"
    admin.get(path)
    step = next(step for step in admin.items(f"{path}/steps") if step["pictures"])
    admin.get(f"{path}/picture", step=step["index"], when="before")
    admin.get(f"{path}/export", format="jsonl")
    admin.delete(path)


def visit_desktops(admin, desktop):
    admin.get("/v1/desktops", identity=desktop.caller.name)
    admin.call("PATCH", desktop.path, {"keep_snapshots": 9})
    admin.call("PUT", f"{desktop.path}/network", {"services": {"erp.internal:80": "127.0.0.1:9"}})
    admin.call("PATCH", f"{desktop.path}/network", {"add": ["erp.example.test:8000"]})
    admin.get(f"{desktop.path}/network")
    admin.delete(f"{desktop.path}/network")
    for verb in ["suspend", "resume", "start", "reset"]:
        desktop.post(verb)
    desktop.delete()


def visit_images(admin, desktop):
    desktop.post("commit", name="tour")
    grant = f"/v1/images/tour/grants/{admin.service.identity().name}"
    admin.call("PUT", grant)
    admin.get("/v1/images")
    admin.delete(grant)
    admin.delete("/v1/images/tour")
    admin.post("/v1/images/prune", dry_run=True)


def visit_quarantine(admin, desktop):
    ids = [desktop.snapshot()["id"] for _ in range(2)]
    for id in ids:
        directory = admin.service.directory_of(id)
        shutil.copytree(directory, directory.parents[1] / "quarantine/snapshots" / id)
        admin.delete(f"/v1/snapshots/{id}")
    admin.get("/v1/quarantine")
    admin.post(f"/v1/quarantine/{ids[0]}/recover", name="tour")
    admin.delete(f"/v1/quarantine/{ids[1]}")


def visit_erasure(admin, desktop):
    for subject in [desktop.path, f"/v1/identities/{desktop.caller.name}"]:
        admin.call("PUT", f"{subject}/hold", {"reason": "a dispute"})
        admin.get("/v1/holds")
        admin.post(f"{subject}/erase", dry_run=True)
        admin.delete(f"{subject}/hold")
        admin.post(f"{subject}/erase")


def visit_jobs(admin, desktop):
    desktop.put("gate", b"")
    job = Job(desktop.caller)
    job.update(schedule="0 0 29 2 *")
    admin.get(job.path)
    admin.get("/v1/jobs", identity=desktop.caller.name)
    run = job.start(sheet("1;1;gate", "2;2;/"), scheduled="true")
    run.post("cancel")
    run.post("resume")
    run.await_end("failed")
    job.runs()
    run.rows()
    admin.get(f"{run.path}/picture", row=2)
    run.post("decisions", decision="skip", all_held=True)
    admin.get(f"{run.path}/results")
    admin.get(f"{run.path}/file", file=admin.items(f"{run.path}/files")[0]["id"])
    admin.delete(f"{run.path}?force=true")
    admin.delete(job.path)


def visit_service(admin):
    for path in ["/healthz", "/openapi.json", "/", "/watch", "/metrics", "/v1/capacity",
                 "/v1/workers"]:
        admin.get(path)
    admin.post("/mcp", jsonrpc="2.0", id=1, method="ping")


def test_every_route_answers_as_described(service, description, exchanges):
    admin, agent = service.admin, service.identity()
    desktop = agent.create(image="desktop")
    visit_service(admin)
    for visit in [visit_identities, visit_keys, visit_guest, visit_urls, visit_snapshots,
                  visit_quarantine, visit_recordings, visit_jobs, visit_images,
                  visit_desktops, visit_audit,
                  visit_erasure]:
        visit(admin, desktop)
    admin.items("/v1/audit", identity=agent.key["id"])

    answered = set()
    for exchange in exchanges:
        operation = description.find(exchange)
        if exchange.status < 400 or operation["operationId"] in SOCKETS:
            answered.add(operation["operationId"])
            description.validate(exchange.body or "{}", description.body_schema(operation))
    described = {operation["operationId"] for _, _, operation in description.operations}
    assert described - answered == LEFT_OUT
