"""MCP's messages, byte by byte: what each revision asks of a server, and bad input."""

import http.client
import json
import os
import subprocess

import jsonschema
import pytest
from harness import HOTDESK, PATIENCE_S, wait_until
from mcp_host import HANDSHAKE, STATELESS

VERSION = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"


def message(method, id=1, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def post(caller, body, headers=(), path="/mcp"):
    """Gives the status and the JSON."""
    connection = http.client.HTTPConnection("127.0.0.1", caller.service.port, timeout=PATIENCE_S)
    headers = {"Authorization": f"Bearer {caller.token}",
               "Accept": "application/json, text/event-stream", **dict(headers)}
    connection.request("POST", path, body if isinstance(body, bytes) else json.dumps(body),
                       {name: value for name, value in headers.items() if value})
    with connection.getresponse() as response:
        return response.status, json.loads(response.read() or "null")


def stateless(caller, method, headers=(), meta=None, **params):
    meta = {VERSION: STATELESS, CAPABILITIES: {}} if meta is None else meta
    standard = {"MCP-Protocol-Version": meta.get(VERSION, STATELESS), "Mcp-Method": method,
                "Mcp-Name": params.get("name")}
    return post(caller, message(method, _meta=meta, **params), {**standard, **dict(headers)})


def code_of(answer):
    return answer[0], answer[1]["error"]["code"]


def stdio(url, token, *lines, options=()):
    lines = [line if isinstance(line, bytes) else json.dumps(line).encode() for line in lines]
    env = {**os.environ, "HOTDESK_URL": url, "HOTDESK_TOKEN": token, "G_SLICE": "always-malloc"}
    done = subprocess.run([HOTDESK, "mcp", *options], input=b"\n".join(lines), env=env,
                          capture_output=True, timeout=PATIENCE_S)
    return done, [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.parametrize("wish", [HANDSHAKE, "2025-06-18", "2025-03-26", "2024-11-05", "2099-01"])
def test_the_handshake_grants_a_known_revision(agent, wish):
    status, reply = post(agent, message("initialize", protocolVersion=wish, capabilities={}))
    granted = reply["result"]["protocolVersion"]
    assert (status, granted) == (200, HANDSHAKE if wish == "2099-01" else wish)
    assert post(agent, {"jsonrpc": "2.0", "method": "notifications/initialized"}) == (202, None)
    assert post(agent, message("ping"), {"MCP-Protocol-Version": granted})[1]["result"] == {}


def test_a_list_of_messages_is_answered_by_a_list(agent):
    note = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    _, replies = post(agent, [message("ping", "a"), note, message("nothing", "b"), 7])
    assert [(r.get("id"), r.get("error", {}).get("code")) for r in replies] == [
        ("a", None), ("b", -32601), (None, -32600)]
    assert post(agent, [note]) == (202, None)
    assert code_of(post(agent, [note] * 65)) == (400, -32600)


def test_discovery_and_lists_need_no_handshake(agent):
    found, listed = (stateless(agent, m)[1]["result"] for m in ("server/discover", "tools/list"))
    assert STATELESS in found["supportedVersions"] and found["capabilities"] == {"tools": {}}
    for result in (found, listed):
        assert (result["resultType"], result["cacheScope"]) == ("complete", "private")
        assert result["ttlMs"] >= 0
        assert result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"] == "hotdesk"
    assert listed["tools"] == post(agent, message("tools/list"))[1]["result"]["tools"]


def test_stateless_requests_must_agree_with_their_headers(agent):
    def call(headers):
        return stateless(agent, "tools/call", headers, name="list_desktops")

    for header in ["MCP-Protocol-Version", "Mcp-Method", "Mcp-Name"]:
        assert code_of(call({header: None})) == code_of(call({header: "other"})) == (400, -32020)
    assert not call({"Mcp-Name": "=?base64?bGlzdF9kZXNrdG9wcw==?="})[1]["result"]["isError"]
    for meta in [{}, {VERSION: STATELESS}, {CAPABILITIES: {}}]:
        assert code_of(stateless(agent, "tools/list", meta=meta)) == (400, -32602)
    for method in ["ping", "initialize", "resources/list"]:
        assert code_of(stateless(agent, method)) == (404, -32601)
    future = stateless(agent, "tools/list", meta={VERSION: "2099-01-01", CAPABILITIES: {}})
    assert code_of(future) == (400, -32022)
    assert future[1]["error"]["data"]["requested"] == "2099-01-01"
    assert STATELESS in future[1]["error"]["data"]["supported"]


@pytest.mark.parametrize("body, expected", [
    (b"", (400, -32700)),
    (b'{"jsonrpc": "\xff', (400, -32700)),
    (b"[" * 100_000, (400, -32600)),
    ([], (400, -32600)),
    ({"id": 1, "method": "ping"}, (400, -32600)),
    (message("ping", None), (400, -32600)),
    (message("ping\0"), (400, -32600)),
    (message("initialize"), (200, -32602)),
    (message("tools/call"), (200, -32602)),
    (message("tools/call", name="nothing"), (200, -32602)),
    (message("tools/call", name="type", arguments=[]), (200, -32602)),
], ids=lambda value: str(value)[:60])
def test_a_bad_message_gets_its_code(agent, body, expected):
    assert code_of(post(agent, body)) == expected


def test_the_endpoint_wants_a_token_a_post_and_known_settings(agent):
    ping = message("ping")
    assert code_of(post(agent, ping, {"Authorization": None})) == (401, "unauthenticated")
    assert code_of(post(agent, ping, {"MCP-Protocol-Version": "1.0"})) == (400, -32022)
    assert post(agent, ping, {"Origin": "https://elsewhere.example.test"})[0] == 403
    assert agent.raw("GET", "/mcp")[0] == agent.raw("DELETE", "/mcp")[0] == 405
    for query in ["size=big", "size=5x5", "desktop=a/b", "deskop=a", "tools=few"]:
        assert code_of(post(agent, ping, path=f"/mcp?{query}")) == (400, "invalid_request")


def test_every_tool_is_described_for_a_model(agent):
    tools = post(agent, message("tools/list"))[1]["result"]["tools"]
    by_name = {tool["name"]: tool for tool in tools}
    assert len(by_name) == len(tools)
    for tool in tools:
        jsonschema.Draft202012Validator.check_schema(tool["inputSchema"])
        assert tool["description"].endswith("."), tool["name"]
        assert all(field["description"] for field in tool["inputSchema"]["properties"].values())
    step = by_name["batch"]["inputSchema"]["properties"]["actions"]["items"]
    assert set(step["properties"]["action"]["enum"]) < by_name.keys()
    assert by_name["screenshot"]["annotations"]["readOnlyHint"]
    assert by_name["restore"]["annotations"]["destructiveHint"]


def test_a_desktop_that_cannot_be_had_is_explained(agent, service):
    call = message("tools/call", name="screenshot")
    assert "identity create" in str(post(service.admin, call)[1]["result"])
    assert "image_not_found" in str(post(agent, call, path="/mcp?image=missing")[1]["result"])


def test_standard_input_may_hold_anything(agent, service):
    half = b'{"jsonrpc":"2.0","id":"half","method":"ping","params":{"text":"\\ud83d"}}'
    lines = [b"nonsense", b" \r", half, b"x" * (16 * 2**20 + 1), message("ping", "last")]
    done, replies = stdio(service.url, agent.token, *lines)
    assert done.returncode == 0, done.stderr
    assert [(r.get("id"), r.get("error", {}).get("code")) for r in replies] == [
        (None, -32700), ("half", -32700), (None, -32600), ("last", None)]


def test_the_command_says_why_it_cannot_serve(agent, service, own_service):
    done, replies = stdio(service.url, "", options=["--home", service.home])
    assert done.returncode == 2 and b"HOTDESK_TOKEN" in done.stderr and not replies
    assert stdio(service.url, agent.token, options=["--size", "big"])[0].returncode == 2
    _, (reply,) = stdio(service.url, "wrong", message("initialize", protocolVersion=HANDSHAKE))
    assert "token" in reply["error"]["message"]
    stopped = own_service("--pool", "0")
    stopped.stop()
    _, (reply,) = stdio(stopped.url, agent.token, message("tools/call", name="screenshot"))
    assert reply["result"]["isError"] and "hotdesk serve" in reply["result"]["content"][0]["text"]


@pytest.mark.parametrize("ending", ["killed", "abandoned"])
def test_calls_end_with_the_command_or_its_host(desktop, service, ending):
    ask = message("tools/call", name="ask_human", arguments={"message": "?", "timeout_ms": 600_000})
    env = {**os.environ, "HOTDESK_URL": service.url, "HOTDESK_TOKEN": desktop.caller.token}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([HOTDESK, "mcp"], env=env, **pipes) as command:
        print(json.dumps(ask), file=command.stdin, flush=True)
        wait_until(lambda: desktop.show()["help"], "help is asked for")
        if ending == "killed":
            command.kill()
    wait_until(lambda: not desktop.show()["help"], "the request for help is withdrawn")
