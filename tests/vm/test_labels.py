"""Labels on desktops."""

import json

import pytest
from harness import refusal


def test_labels_are_set_changed_found_and_kept(own_service):
    service = own_service("--pool", "0")
    agent = service.identity()
    desktop = agent.create(image="desktop", labels={"run": "7", "note": "a=ü &"})
    snapshot = desktop.snapshot()
    (bare,) = agent.fork(snapshot)
    done = service.cli("snapshot", "fork", snapshot["id"], "--labels", "run=8,team=tax", "--json")
    fork = json.loads(done.stdout)["items"][0]
    assert (bare.created["labels"], fork["labels"]) == ({}, {"run": "8", "team": "tax"})

    def found(query, caller=agent):
        return [it["id"] for it in caller.get(f"/v1/desktops?{query}")["items"]]

    assert found("label=run=7") == [desktop.id] == found("label=note%3Da%3D%C3%BC%20%26")
    assert found("label=run&label=team=tax") == [fork["id"]]
    assert found("label=run=") == found("label=ru") == found("label=run", service.identity()) == []
    paged = agent.items("/v1/desktops", label="run", limit=1)
    assert [it["id"] for it in paged] == [desktop.id, fork["id"]]

    assert agent.call("PATCH", desktop.path, {"keep_snapshots": 5})["labels"]["run"] == "7"
    assert agent.call("PATCH", desktop.path, {"labels": {"run": "9"}})["labels"] == {"run": "9"}
    assert desktop.restore(snapshot)["labels"] == {"run": "9"}
    entry = service.admin.items("/v1/audit", desktop=desktop.id, event="desktop.update")[-1]
    assert entry["details"]["labels"] == {"run": "9"}
    service.cli("desktop", "update", fork["id"], "--labels", "none")
    largest = {"a": "x" * 2040}
    agent.call("PATCH", bare.path, {"labels": largest})
    service.kill()
    service.start()
    assert bare.show()["labels"] == largest
    listed = json.loads(service.cli("desktop", "list", "--label", "run", "--json").stdout)
    assert [it["labels"] for it in listed["items"]] == [{"run": "9"}]


@pytest.mark.parametrize("labels, words", [
    (["run"], "must be an object"),
    ({"run": 7}, "must be a string"),
    ({"run": "7\n"}, "of one line"),
    ({"a=b": ""}, "a label's name"),
    ({"": ""}, "a label's name"),
    ({"a" * 64: ""}, "a label's name"),
    ({f"n{number}": "" for number in range(33)}, "up to 32"),
    ({"a": "x" * 2041}, "2048 bytes")])
def test_bad_labels_make_no_desktop(agent, labels, words):
    assert words in refusal(agent.create, image="desktop", labels=labels).message
    assert agent.items("/v1/desktops") == []


def test_a_bad_filter_is_refused(service, agent):
    assert "a label's name" in refusal(agent.get, "/v1/desktops", label="=7").message
    done = service.cli("desktop", "create", agent.name, "--labels", "run", check=False)
    assert done.returncode == 2 and b"run=7" in done.stderr
