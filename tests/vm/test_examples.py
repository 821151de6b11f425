"""The examples, and the snippets in the clients' manual, against the installed clients.

No real model is asked: a scripted stand-in on loopback answers the real SDKs.
"""

import base64
import contextlib
import http.server
import json
import re
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import ROOT, picture, wait_until
from installed_clients import TSC, credentials, run, snippets

pytest_plugins = ["installed_clients"]


@contextlib.contextmanager
def stand_in(*replies):
    """Gives its address, and the requests that it has had."""
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(replies[len(requests) - 1]).encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def compiled(node_project):
    """The agents and the snippets, checked against the tarball's declarations."""
    folder = shutil.copytree(ROOT / "examples/agents", node_project / "agents",
                             ignore=shutil.ignore_patterns("dist"))
    (folder / "node_modules").mkdir()
    for name in ("@anthropic-ai", "openai", "@types"):
        (folder / "node_modules" / name).symlink_to(ROOT / "node_modules" / name)
    for number, text in enumerate(snippets("docs/guides/typescript.md", "ts")):
        (folder / f"snippet{number}.ts").write_text(text)
    run(TSC, "--project", folder)
    return folder / "dist"


@pytest.fixture(params=["typescript", "python"])
def anthropic_loop(request, python_site):
    if request.param == "typescript":
        return ["node", request.getfixturevalue("compiled") / "anthropic.js"]
    script = ROOT / "examples/agents/anthropic_loop.py"
    return ["env", f"PYTHONPATH={python_site}", sys.executable, script]


def test_the_anthropic_loop_with_a_stand_in_for_the_model(anthropic_loop, agent, desktop):
    def use(name, **fields):
        return {"type": "tool_use", "id": name, "toolset_name": "computer", "name": name,
                "input": fields, "caller": {"type": "direct"}}

    with stand_in(
        {"content": [use("key", text="Entre")]},
        {"content": [use("type", text="echo Größe >> told\n"), use("screenshot")]},
        {"content": [{"type": "text", "text": "All done."}]},
    ) as (url, requests):
        output = run(*anthropic_loop, "Tell.", ANTHROPIC_BASE_URL=url,
                     ANTHROPIC_API_KEY="stand-in", **credentials(agent))
    desktop.await_file("told", "Größe\n")
    task, _, (mistake,), _, (typed, seen) = (m["content"] for m in requests[-1]["messages"])
    assert (task, output.splitlines()[-1]) == ("Tell.", "All done.")
    assert mistake["is_error"] and '"Enter"' in mistake["content"]
    assert (typed["tool_use_id"], typed["is_error"]) == ("type", False)
    assert picture(base64.b64decode(seen["content"][0]["source"]["data"])).size == (1280, 800)


def test_the_openai_loop_with_a_stand_in_for_the_model(compiled, agent, desktop, service):
    def reply(id, item):
        return {"id": id, "object": "response", "output": [item]}

    def call(id, checks, *actions):
        return reply(id, {"type": "computer_call", "call_id": id, "actions": actions,
                          "pending_safety_checks": checks})

    checks = [{"id": "check", "message": "This writes a file."}]
    with stand_in(
        call("1", [], {"type": "click", "button": "left", "x": 5000, "y": 1}),
        call("2", checks, {"type": "type", "text": "echo Größe >> told"},
             {"type": "keypress", "keys": ["ENTER"]}),
        reply("3", {"type": "message", "content": [{"type": "output_text", "text": "All done."}]}),
    ) as (url, requests), ThreadPoolExecutor() as pool:
        loop = pool.submit(run, "node", compiled / "openai.js", "Tell.", OPENAI_BASE_URL=url,
                           OPENAI_API_KEY="stand-in", **credentials(agent))
        (asked,) = wait_until(lambda: loop.done() and loop.result() or desktop.show()["help"],
                              "it asks a person")
        service.admin.post(f"{desktop.path}/help/{asked['id']}", answer="yes")
        assert loop.result().splitlines()[-1] == "All done."
    desktop.await_file("told", "Größe\n")
    assert "5000" in requests[1]["input"][1]["content"]
    (seen,) = requests[2]["input"]
    assert (requests[2]["previous_response_id"], seen["call_id"]) == ("2", "2")
    assert seen["acknowledged_safety_checks"] == checks
    assert picture(base64.b64decode(seen["output"]["image_url"].split(",")[1])).size == (1280, 800)


def test_the_tree_search_opens_the_lock_and_leaves_nothing(python_site, agent, tmp_path):
    output = run(sys.executable, ROOT / "examples/tree_search.py", cwd=tmp_path,
                 PYTHONPATH=python_site, **credentials(agent))
    assert output.count("jammed") == 4
    assert output.endswith("The first desktop's lock says: ready click click\n")
    assert picture((tmp_path / "open.png").read_bytes()).size == (1280, 800)
    assert agent.items("/v1/desktops") == agent.items("/v1/snapshots") == []


@pytest.mark.full
def test_the_python_manual(python_site, agent, tmp_path):
    output = "".join(
        run(sys.executable, "-W", "error", "-c", text, cwd=tmp_path, PYTHONPATH=python_site,
            **credentials(agent))
        for page in ("python", "osworld") for text in snippets(f"docs/guides/{page}.md", "python")
    )
    assert re.fullmatch(r"not_found \[True, False\]\n.*'restored'.*\nb'root'\n1.0\n", output)
    assert (tmp_path / "note.txt").read_text() == "first"
    assert picture((tmp_path / "screen.png").read_bytes()).size == (1280, 800)
    assert [desktop["name"] for desktop in agent.items("/v1/desktops")] == ["default"]


@pytest.mark.full
def test_the_typescript_manual(compiled, agent, tmp_path):
    output = "".join(run("node", path, cwd=tmp_path, **credentials(agent))
                     for path in sorted(compiled.glob("snippet*.js")))
    assert output == "not_found [ true, false ]\nfirst\n200\n"
    assert picture((tmp_path / "screen.png").read_bytes()).size == (1280, 800)
    assert [desktop["name"] for desktop in agent.items("/v1/desktops")] == ["default"]
