"""Workers, as the console, the command line and the clients show and drain them."""

import contextlib
import json

from console_page import Browser
from installed_clients import Node

pytest_plugins = ["installed_clients"]


def states(fleet):
    listed = json.loads(fleet.router.cli("worker", "list", "--json").stdout)
    return {worker["name"]: worker["state"] for worker in listed["items"]}


def test_the_command_line_drains_and_resumes(fleet):
    fleet.router.cli("worker", "drain", "one")
    assert states(fleet) == {"one": "draining", "two": "ready"}
    fleet.router.cli("worker", "resume", "one")
    assert states(fleet) == {"one": "ready", "two": "ready"}
    assert fleet.router.cli("worker", "delete", "one", check=False).returncode == 1


def test_the_console_drains_and_resumes(fleet):
    with contextlib.closing(Browser()) as browser:
        page = browser.open(f"{fleet.router.url}/#/admin/workers")
        page.sign_in(fleet.admin_token)
        page.press("Drain two")
        page.press("Drain", within="dialog")
        page.see("two is empty.", within=".toasts")
        assert states(fleet) == {"one": "ready", "two": "draining"}
        page.press("Resume two")
        page.wait("role=button[name='Drain two']")
        assert states(fleet) == {"one": "ready", "two": "ready"}
        page.click("role=link[name='two']")
        page.see("Room for more")
        page.finish()


def test_the_python_client_drains_and_resumes(fleet, hotdesk):
    client = hotdesk.Client(fleet.router.url, fleet.admin_token)
    assert client.drain_worker("one")["state"] == "draining"
    assert [worker["state"] for worker in client.list_workers()] == ["draining", "ready"]
    assert client.resume_worker("one")["state"] == "ready"


def test_the_typescript_client_drains_and_resumes(fleet, node_project):
    with contextlib.closing(Node(node_project)) as node:
        seen = node("""
            const client = new hotdesk.Client({ url, token });
            const drained = await client.drainWorker("one");
            return [drained, ...(await client.listWorkers()), await client.resumeWorker("one")];
        """, url=fleet.router.url, token=fleet.admin_token)
    assert [worker["state"] for worker in seen] == ["draining", "draining", "ready", "ready"]
