"""Metrics, as Prometheus's own parser reads them, and the log."""

import json
import re
import signal

import pytest
from harness import ROOT, Caller, Service, refusal, wait_until
from prometheus_client.parser import text_string_to_metric_families

TYPE = {"action": "type", "text": "confidential"}


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """A service that has done a little of everything, and its desktop."""
    options = "--pool", "1", "--log-format", "json", "--log-level", "debug"
    with Service(tmp_path_factory.mktemp("watched"), *options) as service:
        desktop = service.identity("payroll").create(image="desktop")
        desktop.restore(desktop.snapshot(durable=False))
        with desktop.connect() as socket:
            socket.act(TYPE, TYPE)
            socket.ask(actions=[{"action": "focus_window", "title": "confidential"}])
            socket.ask(actions=[{"action": "confidential"}])
            for method in ["GET", "DELETE"]:
                service.admin.raw(method, "/v1/desktops/confidential")
                service.admin.raw(method, "/confidential")
            yield service, desktop


def families(service):
    return list(text_string_to_metric_families(service.cli("metrics").stdout.decode()))


def values(service):
    return {(sample.name.removeprefix("hotdesk_"), *sample.labels.values()): sample.value
            for family in families(service) for sample in family.samples}


def test_metrics_are_for_operators_and_the_admin(watched):
    service, desktop = watched
    assert refusal(Caller(service, None).get, "/metrics").status == 401
    assert refusal(desktop.caller.get, "/metrics").status == 403
    status, headers, _ = service.operator(permissions=["view"]).raw("GET", "/metrics")
    assert (status, headers["Content-Type"]) == (200, "text/plain; version=0.0.4; charset=utf-8")


def test_metrics_count_what_was_done(watched):
    service, _ = watched
    images = len(service.admin.items("/v1/images"))
    shown = wait_until(lambda: (now := values(service))["pool_ready",] == images and now,
                       "each image's pool is full")
    expected = {
        ("desktops", "running"): 1, ("desktops", "failed"): 0, ("pool_size",): images,
        ("sockets", "control"): 1, ("sockets", "view"): 0, ("stored_snapshots",): 1,
        ("actions_total", "type", "ok"): 2, ("actions_total", "focus_window", "not_found"): 1,
        ("action_duration_seconds_bucket", "type", "+Inf"): 2,
        ("socket_requests_total", "ok"): 1, ("socket_requests_total", "not_found"): 1,
        ("socket_requests_total", "unknown_action"): 1,
        ("snapshots_total", "ok"): 1, ("snapshot_pause_seconds_count",): 1,
        ("restores_total", "ok"): 1, ("restore_duration_seconds_count",): 1,
        ("http_requests_total", "POST", "/v1/desktops", "201"): 1,
        ("http_requests_total", "GET", "/v1/desktops/{desktop}", "404"): 1,
        ("http_requests_total", "other", "other", "404"): 2,
    }
    assert {key: shown.get(key) for key in expected} == expected
    assert 0 < shown["snapshot_pause_seconds_sum",] <= shown["snapshot_duration_seconds_sum",]
    for key in [("memory_bytes", "desktops"), ("memory_bytes", "bases"), ("disk_free_bytes",)]:
        assert shown[key] > 2**20
    assert not re.search("confidential|payroll|dsk_|idn_", str(shown))


def test_every_metric_is_typed_and_documented(watched):
    manual = (ROOT / "docs/guides/monitoring.md").read_text()
    for family in families(watched[0]):
        name = family.name.removeprefix("hotdesk_") + "_total" * (family.type == "counter")
        assert family.type != "unknown" and family.documentation and f"`{name}`" in manual


def test_the_log_is_json_with_ids_and_no_content(watched):
    service, desktop = watched
    desktop.post("suspend")
    text = re.sub(r"==\d+==WARNING: ASan doesn't fully.*\n", "", service.log.read_text())
    lines = [json.loads(line) for line in text.split("\n")[:-1]]
    assert all({"time", "level", "message"} <= set(line) for line in lines)
    own = [line for line in lines if line.get("desktop_id") == desktop.id]
    assert {line["identity_id"] for line in own} == {desktop.caller.key["id"]}
    assert [(line["event"], line.get("state")) for line in own if line["level"] == "info"] == [
        ("desktop.state", "running"), ("desktop.created", None), ("desktop.restored", None),
        ("desktop.state", "suspended")]
    assert any(line.get("route", "").endswith("/snapshots") and line["status"] == 201
               for line in own)
    assert not re.search("confidential|payroll|hdt_|X-Amz", text)
    desktop.post("resume")


def test_sigusr1_logs_each_task_and_what_it_waits_for(watched):
    service, desktop = watched

    def tasks():
        lines = service.log.read_text().split("\n")[:-1]
        found = [json.loads(line) for line in lines if '"service.task"' in line]
        is_whole = found and found[-1]["message"] == f"task {len(found)} of {len(found)}"
        return found if is_whole else None

    service.process.send_signal(signal.SIGUSR1)
    first, *others = wait_until(tasks, "the list of tasks")
    assert first["task"].endswith(".c:run") and first["waits_for"] == "condition"
    assert "stopping" in first["awaited"] and first["age_ms"] >= first["waited_ms"] > 0
    assert others and all(task["waits_for"] for task in others)
    assert desktop.show()["state"] == "running"


@pytest.mark.parametrize("option", ["--log-format", "--log-level"])
def test_an_unknown_choice_is_refused(watched, option):
    done = watched[0].cli("serve", option, "loud", check=False)
    assert done.returncode == 2 and f"{option} takes".encode() in done.stderr
