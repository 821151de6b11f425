"""Admin as a role that named people hold."""

from harness import Caller, refusal


def test_a_named_admin_administers_under_their_own_name(service):
    ada = service.operator(permissions=["admin"])
    me = ada.get("/v1/whoami")
    assert (me["kind"], me["role"]) == ("operator", "admin")
    assert set(me["permissions"]) == {*service.admin.get("/v1/whoami")["permissions"], "admin"}

    name = f"made-by-{ada.name}"
    ada.post("/v1/identities", name=name)
    ada.post(f"/v1/identities/{name}/keys")
    ada.post(f"/v1/identities/{name}/freeze", reason="a look")
    entries = ada.items("/v1/audit", identity=name, outcome="ok")
    assert [(entry["event"], entry["actor"]["name"]) for entry in entries] == [
        (event, ada.name) for event in ["identity.create", "key.create", "identity.freeze"]]


def test_the_role_comes_only_from_an_admin_and_goes_only_to_operators(service):
    maria = service.operator()
    assert maria.get("/v1/whoami")["role"] == "operator"
    own_keys = f"/v1/operators/{maria.name}/keys"
    assert refusal(maria.post, own_keys, permissions=["admin"]).code == "forbidden"
    assert "only an operator's" in refusal(service.identity, permissions=["admin"]).message

    ada = service.operator(permissions=["admin"])
    key = ada.post(own_keys, permissions=["admin"])
    promoted, path = Caller(service, key["token"]), f"/v1/keys/{key['access_key_id']}"
    assert promoted.get("/v1/operators")["items"]
    assert refusal(maria.post, f"{path}/rotate").code == "forbidden"
    lesser = ada.post(f"/v1/operators/{ada.name}/keys")
    assert Caller(service, lesser["token"]).get("/v1/whoami")["role"] == "operator"

    ada.call("PATCH", path, {"permissions": ["view"]})
    assert refusal(promoted.get, "/v1/operators").code == "forbidden"


def test_no_named_admin_can_end_the_token_in_the_home(service):
    ada = service.operator(permissions=["admin"])
    path = f"/v1/keys/{service.admin.get('/v1/whoami')['key_id']}"
    assert "the way back in" in refusal(ada.delete, path).message
    assert refusal(ada.post, f"{path}/rotate").code == "forbidden"
    assert refusal(ada.call, "PATCH", path, {"expires_in": 1}).code == "forbidden"
    assert refusal(ada.delete, "/v1/operators/admin").code == "not_found"
    assert service.admin.get("/v1/whoami")["role"] == "admin"
