"""The list of issued URLs."""

import json

from harness import Caller, Socket, refusal, wait_until


def test_the_list_has_what_still_works_and_no_signature(service, agent, desktop):
    def listed(**query):
        return {url["id"]: url for url in agent.items(f"{desktop.path}/urls", **query)}

    person = service.operator()
    key = agent.post(f"/v1/identities/{agent.name}/keys", expires_in=300)
    kept = desktop.seen_by(person).url("assist", holder="Zoë <b>")
    revoked = desktop.url("view")
    of_key = desktop.seen_by(Caller(service, key["token"])).url("control")
    urls = listed(limit=1)
    assert list(urls) == [of_key["id"], revoked["id"], kept["id"]]
    assert urls[of_key["id"]]["expires_at"] == key["expires_at"]
    assert urls[kept["id"]] == {
        "id": kept["id"], "desktop": desktop.id, "scope": "assist", "holder": "Zoë <b>",
        "signed_by": {"kind": "operator", "name": person.name,
                      "key_id": person.key["access_key_id"]},
        "created_at": urls[kept["id"]]["created_at"], "expires_at": kept["expires_at"],
        "connections": 0, "port": None}

    agent.delete(f"/v1/urls/{revoked['id']}")
    agent.delete(f"/v1/keys/{key['access_key_id']}")
    assert list(listed()) == [kept["id"]]

    # A socket outlives its URL's expiry, so that URL must stay in view to be revoked.
    brief = desktop.url("view", expires_in=4)
    with Socket(brief["ws_url"]):
        unused = desktop.url("view", expires_in=4)
        wait_until(lambda: unused["id"] not in listed(), "both have expired")
        assert listed()[brief["id"]]["connections"] == 1
    wait_until(lambda: list(listed()) == [kept["id"]], "the expired URL has no socket")

    assert refusal(service.identity().get, f"{desktop.path}/urls").code == "not_found"
    assert refusal(person.get, "/v1/urls").code == "forbidden"
    assert refusal(listed, cursor="x").code == "invalid_request"
    assert service.admin.items("/v1/urls", identity=service.identity().name) == []
    assert json.loads(service.cli("url", "list", agent.name, "--json").stdout)["items"] == [
        urls[kept["id"]]]
    assert kept["id"].encode() in service.cli("url", "list").stdout
