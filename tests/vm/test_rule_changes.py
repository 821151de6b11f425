"""Adding and removing single network rules. test_admin_console.py tries them in a guest."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import refusal

SERVICE = "erp.internal:80=127.0.0.1:8000"


@pytest.fixture
def change(service, agent):
    path = f"/v1/identities/{agent.name}/network"
    service.admin.call("PUT", path, {"allow": ["a.test:1", "b.test:2", "a.test:1"]})
    service.admin.call("PATCH", path, {"add": [SERVICE]})
    return lambda caller=service.admin, **body: caller.call("PATCH", path, body)


def rules_of(agent):
    return agent.get(f"/v1/identities/{agent.name}/network")


def test_changes_made_at_once_lose_no_rule(change, agent):
    added = [f"host{n}.test:443" for n in range(24)]
    bodies = [{"add": [rule]} for rule in added]
    bodies.insert(12, {"remove": ["a.test:1"]})
    with ThreadPoolExecutor(len(bodies)) as threads:
        list(threads.map(lambda body: change(**body), bodies))
    assert sorted(rules_of(agent)["allow"]) == sorted([*added, "b.test:2"])


def test_a_rule_is_known_in_any_spelling(change):
    assert change(add=["B.test.:2-2", SERVICE.upper()], remove=["A.TEST:1"]) == {
        "allow": ["b.test:2"], "services": {"erp.internal:80": "127.0.0.1:8000"},
        "desktops_with_own_rules": []}
    moved = change(remove=[SERVICE], add=["erp.internal:80=127.0.0.1:9000"])
    assert moved["services"] == {"erp.internal:80": "127.0.0.1:9000"}


def test_a_change_that_is_refused_changes_nothing(change, agent):
    before = rules_of(agent)
    for body, code, words in [
        ({}, "invalid_request", "give a list of rules"),
        ({"add": ["c.test:3", "d.test"]}, "invalid_request", 'the rule "d.test": write HOST:PORT'),
        ({"add": ["c.test:3", ""]}, "invalid_request", "write HOST:PORT"),
        ({"add": ["c.test:3", 4]}, "invalid_request", '"add" must be a list'),
        ({"add": ["c.test:3"], "remove": "a.test:1"}, "invalid_request", '"remove" must be a list'),
        ({"add": [f"h{n}.test:1" for n in range(254)]}, "invalid_request", "room for 256 rules"),
        ({"remove": ["a.test:1", "c.test:3"]}, "not_found", "there is no rule c.test:3"),
        ({"remove": ["erp.internal:80"]}, "not_found", "name a service with its target"),
        ({"remove": ["erp.internal:80=127.0.0.1:1"]}, "not_found", "there is no service"),
        ({"add": ["erp.internal:80=127.0.0.1:1"]}, "conflict", "already leads to 127.0.0.1:8000"),
        ({"add": ["c.test:3"], "caller": agent}, "forbidden", "admin"),
    ]:
        refused = refusal(change, **body)
        assert refused.code == code and words in refused.message, body
    assert rules_of(agent) == before


def test_the_command_line_adds_and_removes(service, agent, change):
    service.cli("network", "add", agent.name, "*.c.test:443", "db.internal:1=127.0.0.1:2")
    done = service.cli("network", "remove", agent.name, "a.test:1", SERVICE, "--json")
    assert json.loads(done.stdout) == rules_of(agent) == {
        "allow": ["b.test:2", "*.c.test:443"], "services": {"db.internal:1": "127.0.0.1:2"},
        "desktops_with_own_rules": []}
    failed = service.cli("network", "remove", agent.name, "a.test:1", check=False)
    assert failed.returncode == 1 and b"there is no rule a.test:1" in failed.stderr
