"""The clients as a user gets them: built, and installed outside the checkout with no network.

A test file names this module in `pytest_plugins`. It imports it first, hence PYTEST_DONT_REWRITE.
"""

import functools
import http.server
import importlib
import json
import os
import re
import shutil
import subprocess
import sys
import threading

import pytest
from console_page import Browser
from harness import PATIENCE_S, ROOT

TSC = ROOT / "node_modules/.bin/tsc"


def run(*argv, cwd=None, **variables):
    """Gives the output of a program, which must succeed."""
    done = subprocess.run(argv, cwd=cwd, env={**os.environ, **variables}, text=True,
                          capture_output=True, timeout=5 * PATIENCE_S)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def credentials(caller):
    return {"HOTDESK_URL": caller.service.url, "HOTDESK_TOKEN": caller.token}


def snippets(page, language):
    found = re.findall(f"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    assert found
    return found


def copy_source(name, target):
    litter = shutil.ignore_patterns("build", "dist", "*.egg-info", "node_modules", "__pycache__")
    return shutil.copytree(ROOT / "clients" / name, target, ignore=litter)


@functools.cache
def install_wheel(base):
    source, site = copy_source("python", base / "python-source"), base / "python-site"
    pip = [sys.executable, "-m", "pip", "--isolated", "--disable-pip-version-check"]
    run(*pip, "wheel", "--no-index", "--no-build-isolation", "--wheel-dir", base, source)
    shutil.rmtree(source)
    run(*pip, "install", "--no-index", "--target", site, *base.glob("hotdesk-*.whl"))
    return site


@functools.cache
def install_tarball(base):
    source, project = copy_source("typescript", base / "node-source"), base / "node-project"
    project.mkdir()
    (project / "package.json").write_text('{"type": "module", "private": true}')
    run("npm", "pack", "--pack-destination", project, cwd=source,
        PATH=f"{TSC.parent}:{os.environ['PATH']}")
    shutil.rmtree(source)
    run("tar", "czf", project / "ws.tgz", "-C", ROOT / "node_modules", "ws")
    run("npm", "install", "--offline", "--no-audit", "--no-fund", *project.glob("*.tgz"),
        cwd=project)
    return project


@pytest.fixture(scope="session")
def python_site(tmp_path_factory):
    return install_wheel(tmp_path_factory.getbasetemp())


@pytest.fixture(scope="session")
def hotdesk(python_site):
    sys.path.insert(0, str(python_site))
    package = importlib.import_module("hotdesk")
    importlib.import_module("hotdesk.osworld")
    assert package.__file__.startswith(str(python_site))
    return package


@pytest.fixture(scope="session")
def node_project(tmp_path_factory):
    return install_tarball(tmp_path_factory.getbasetemp())


class Thrown(Exception):
    def __init__(self, fields):
        super().__init__(fields["message"])
        self.code, self.message = fields.get("code"), fields["message"]


class Script:
    """Runs the body of an async function, in which `hotdesk` is the package and each keyword is a
    constant. Gives what it returns, as JSON."""

    def __call__(self, body, **constants):
        given = "".join(f"const {name} = {json.dumps(value)};" for name, value in constants.items())
        reply = self.evaluate(
            f"(async () => {{ {given} {body} }})().then((value) => ({{ value }}),"
            " (error) => ({ thrown: { code: error.code, message: error.stack } }))"
        )
        if "thrown" in reply:
            raise Thrown(reply["thrown"])
        return reply.get("value")


class Node(Script):
    LOOP = """
        import { createInterface } from "node:readline";
        globalThis.hotdesk = await import("hotdesk");
        for await (const line of createInterface({ input: process.stdin })) {
          console.log(JSON.stringify(await (0, eval)(JSON.parse(line))));
        }"""

    def __init__(self, project):
        self.process = subprocess.Popen(["node", "--input-type=module", "--eval", self.LOOP],
                                        cwd=project, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        text=True)

    def evaluate(self, expression):
        print(json.dumps(expression), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def close(self):
        """It must end by itself: a closed handle keeps no timer or socket."""
        try:
            self.process.communicate(timeout=PATIENCE_S)
        finally:
            self.process.kill()
        assert self.process.returncode == 0


class Chromium(Script):
    """A page of another origin than the service's, which loads the package with no bundler."""

    def __init__(self, project):
        files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=project)
        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), files)
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        self.origin = f"http://127.0.0.1:{self.server.server_port}"
        self.browser = Browser()
        self.evaluate = self.browser.open(self.origin).evaluate
        self('globalThis.hotdesk = await import("/node_modules/hotdesk/dist/index.js");')

    def close(self):
        self.browser.close()
        self.server.shutdown()
        self.server.server_close()


@pytest.fixture(scope="module")
def node(node_project):
    script = Node(node_project)
    yield script
    script.close()


@pytest.fixture(scope="module")
def chromium(node_project):
    script = Chromium(node_project)
    yield script
    script.close()
